/** Who is signed in to a server and where that is, and what its lists are read by. */
export const serve: readonly string[] = [
  "create table sign_ins (token_hash text not null primary key, expires_at bigint not null, value text not null)",
  "create table servers (project text not null primary key, url text not null)",
  "create index jobs_by_lane on jobs (project, lane, ordinal, state)",
  "create index jobs_by_role on jobs (project, role, ordinal)",
  "create index attempts_by_start on attempts (project, started_at)",
  "create index audit_entries_by_time on audit_entries (project, at, chain, seq)",
];
