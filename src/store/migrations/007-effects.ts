/** Effects, each under the digest of its action id. */
export const effects: readonly string[] = [
  `create table effects (
    project text not null, key text not null, state text not null, updated_at bigint not null, value text not null,
    primary key (project, key))`,
  "create index effects_by_state on effects (project, state, updated_at)",
];
