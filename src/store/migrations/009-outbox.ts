/** Notifications that have yet to be delivered, and the one courier of each project that waits to try them again. */
export const outbox: readonly string[] = [
  `create table outbox (
    project text not null, id text not null, target text not null, created_at bigint not null, due_at bigint,
    lease text, value text not null,
    primary key (project, id))`,
  "create index outbox_by_due on outbox (project, due_at)",
  "create table couriers (project text primary key, process text not null)",
];
