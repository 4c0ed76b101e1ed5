/** Conversations of agents that a person started. */
export const sessions: readonly string[] = [
  "create table sessions (key text not null primary key, value text not null)",
];
