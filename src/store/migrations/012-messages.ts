/** What people and leads have told jobs. */
export const messages: readonly string[] = [
  `create table messages (
    project text not null, job text not null, seq integer not null, sent_at bigint not null, delivered_at bigint,
    value text not null,
    primary key (project, job, seq))`,
];
