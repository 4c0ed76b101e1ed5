/** Requests for approval, and who may decide them. */
export const approvals: readonly string[] = [
  `create table approvals (
    project text not null, id text not null, job text not null, seq integer not null,
    state text not null, waiver_expires_at bigint, value text not null,
    primary key (project, id))`,
  "create unique index approvals_by_job on approvals (project, job, seq)",
  "create index approvals_by_state on approvals (project, state)",
  "create index approvals_by_waiver on approvals (project, waiver_expires_at)",
  "create table approvers (name text not null primary key, credential_hash text not null unique, value text not null)",
];
