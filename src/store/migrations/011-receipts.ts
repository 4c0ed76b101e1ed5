/** What tells a write whose answer was lost whether it has committed. */
export const receipts: readonly string[] = [
  "create table receipts (id text primary key, serial bigint not null, at bigint not null)",
];
