/** The breakers of lanes, what they spend in a day, and schedules. */
export const lanes: readonly string[] = [
  "alter table jobs add column family text",
  "alter table jobs add column schedule text",
  "create index jobs_by_family on jobs (project, family, state, updated_at)",
  "create index jobs_by_schedule on jobs (project, schedule, state) where schedule is not null",
  `create table lane_breakers (
    project text not null, key text not null, relevant_until bigint, changed_at bigint not null, value text not null,
    primary key (project, key))`,
  "create index lane_breakers_tripped on lane_breakers (project, relevant_until)",
  `create table daily_spend (
    project text not null, day text not null, lane text not null, tokens bigint not null, cost double precision not null,
    primary key (project, day, lane))`,
  `create table schedules (
    project text not null, name text not null, value text not null,
    primary key (project, name))`,
];
