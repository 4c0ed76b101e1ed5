/** Which host holds a job's files, what each worker can run, and the keys that hosts seal with. */
export const fleet: readonly string[] = [
  "alter table jobs add column host text not null default ''",
  "alter table operations add column host text not null default ''",
  "alter table workers add column post text not null default 'null'",
  "create table public_keys (name text not null primary key, value text not null)",
];
