/** Keys, trees and worktrees of jobs, and the workers that run them. */
export const queue: readonly string[] = [
  "alter table jobs add column key text",
  "alter table jobs add column root text",
  "alter table jobs add column worktree text",
  "create index jobs_by_key on jobs (project, key, ordinal) where key is not null",
  "create index jobs_by_root on jobs (project, root, ordinal) where root is not null",
  "create index jobs_by_worktree on jobs (project, worktree) where worktree is not null",
  "create index jobs_by_change on jobs (project, updated_at)",
  `create table workers (
    project text not null, id text not null, supervisor text not null, seen_at bigint not null,
    primary key (project, id))`,
];
