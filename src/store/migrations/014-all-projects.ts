/** What lists are read by when they cover every project. */
export const allProjects: readonly string[] = [
  "create index jobs_by_time on jobs (created_at, id)",
  "create index jobs_by_state_and_time on jobs (state, created_at, id)",
  "drop index approvals_by_waiver",
  "create index approvals_by_waiver on approvals (waiver_expires_at) where waiver_expires_at is not null",
];
