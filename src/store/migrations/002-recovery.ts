/** Breakers, and each job's timeline of snapshots. */
export const recovery: readonly string[] = [
  `create table breakers (
    project text not null, key text not null, job text, escalated integer not null, value text not null,
    primary key (project, key))`,
  "create index breakers_by_job on breakers (project, job, escalated)",
  `create table operations (
    project text not null, owner text not null, seq integer not null, workspace text not null,
    type text not null, kind text not null, before text not null, after text, started_at bigint not null,
    primary key (project, owner, seq))`,
  "create index operations_by_workspace on operations (workspace)",
  "create index operations_by_type on operations (project, type, started_at)",
];
