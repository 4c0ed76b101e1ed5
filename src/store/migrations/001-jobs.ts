/** Jobs, attempts, guard state and the audit trail. */
export const jobs: readonly string[] = [
  `create table jobs (
    project text not null, id text not null, ordinal bigint not null,
    state text not null, lane text not null, role text not null,
    status text not null, task text not null, policy text not null, answer text not null, changes text not null,
    created_at bigint not null, updated_at bigint not null,
    primary key (project, id))`,
  "create unique index jobs_in_order on jobs (project, ordinal)",
  "create index jobs_by_state on jobs (project, state, ordinal)",
  `create table attempts (
    project text not null, job text not null, number integer not null,
    ordinal integer not null, turn text not null,
    lane text not null, model text not null, conversation text not null,
    supervisor text not null, ownership text not null, cancelled_by text,
    lease_expires_at bigint not null, started_at bigint not null, outcome text,
    primary key (project, job, number))`,
  `create table guard_states (
    project text not null, job text not null, scope text not null, state text not null,
    primary key (project, job, scope))`,
  `create table replies (
    project text not null, job text not null, id text not null, usage text not null, at bigint not null,
    primary key (project, job, id))`,
  `create table audit_entries (
    project text not null, chain text not null, seq integer not null,
    at text not null, event text not null, prev text, hash text not null,
    primary key (project, chain, seq))`,
  `create table audit_heads (
    project text not null, chain text not null, seq integer not null,
    hash text not null, key text not null, signature text not null,
    primary key (project, chain))`,
];
