/** Notifications that have yet to be delivered. */
export const outbox: readonly string[] = [
  `create table outbox (
    project text not null, id text not null, due_at bigint, value text not null,
    primary key (project, id))`,
  "create index outbox_by_due on outbox (project, due_at)",
];
