// What the API takes and gives. The OpenAPI document is made from these, and the dashboard is typed by them.

import { z } from "zod";
import { RIGHTS } from "../core/approval.ts";
import { JOB_STATES } from "../core/job.ts";
import { KEPT_BECAUSE } from "../core/rollback-words.ts";
import {
  approval,
  branch,
  breaker,
  discarded,
  effect,
  entry,
  grade,
  job,
  landingResult,
  rule,
  time,
  withFields,
} from "./records.ts";

export { rule };

const text = z
  .string()
  .min(1)
  .max(2000)
  .refine((value) => !value.includes("\0"), "must hold no NUL");
const amount = z.number().positive().max(1e12).optional();
const limit = z.coerce.number().int().min(1).max(200).default(50);
const amounts = { tokens: amount, time_s: amount, cost_usd: amount };

export const failure = z.object({
  error: z.object({
    code: z.string(),
    message: z.string(),
    empty: z.literal(true).optional().describe("There is nothing to give, as for the diff of a job that never wrote."),
  }),
});

export const me = z.object({
  name: z.string(),
  right: z.enum(RIGHTS),
  max_grade: grade,
  project: z.string().describe("The one that a request is about if it names none. Empty if it must name one."),
  serves_all: z.boolean(),
  limited_because: z.string().nullable().describe("Why this sign-in may not approve, and what to do about it."),
});
export const signIn = z.strictObject({ secret: text.describe("A credential, or the code of a sign-in link.") });
export const signedIn = z.object({ token: z.string().describe("Send it as the bearer token."), me });

export const request = z.object({
  project: z.string(),
  approval,
  job: job.nullable(),
  steps: z.array(entry).describe("What the job did just before it asked, oldest first."),
});
export const decision = z.strictObject({
  approve: z.boolean(),
  comment: z.string().max(2000).optional(),
  always: z
    .strictObject({ pattern: text, every_project: z.boolean().optional() })
    .optional()
    .describe("With an approval, also add a lasting rule that allows what matches."),
});
export const rules = z.object({ rules: z.array(rule) });

const handoffItem = z.object({
  problem: z.string(),
  lines: z.array(z.string()),
  attempts: z.array(z.string()),
  why_human_needed: z.string(),
  options: z.array(
    z.object({
      letter: z.string(),
      action: z.enum(["continue", "reroute", "review", "rollback", "accept", "cancel"]),
      label: z.string(),
      proposal: z.string().nullable().describe("What the agent proposed, if the option is its own."),
      risk: grade,
      rationale: z.string(),
      recommended: z.boolean(),
    }),
  ),
});

export const inbox = z.object({
  requests: z.array(request),
  handoffs: z.array(z.object({ job, items: z.array(handoffItem) })),
  effects: z.array(withFields(effect, { project: z.string() })).describe("Those of unknown outcome."),
  breakers: z.array(withFields(breaker, { project: z.string() })).describe("Those that only a person can close."),
  more: z.boolean().describe("A list was cut at 50. Each has the oldest first."),
  waiting: z.array(z.string()).describe("A key for everything that waits, also beyond the cut."),
  ready: z.int().describe("How many branches wait to be landed."),
  projects: z.array(z.object({ name: z.string(), is_here: z.boolean() })),
  config_problem: z.string().nullable().describe("Why a project's settings cannot be read."),
});
export const resolution = z.strictObject({
  id: text,
  done: z.boolean(),
  result: z.unknown().optional(),
  seen: time.optional().describe("The effect's `updated_at`. It is refused if the effect has changed since."),
});

const searched = {
  next: z.string().nullable().describe("The `cursor` of the next page. A search may give few rows or none, and go on."),
};
export const jobQuery = z.strictObject({
  state: z.enum(JOB_STATES).optional(),
  lane: text.optional(),
  role: text.optional(),
  q: text.optional().describe("Words of the title or the task, or the start of the id."),
  from: text.optional().describe("The lane that the job was sent to at first."),
  since: time.optional().describe("The earliest time of submission."),
  cursor: z
    .string()
    .regex(/^-?\d{1,15}(-\w{8})?$/)
    .optional(),
  limit,
});
export const jobPage = z.object({ jobs: z.array(job).describe("Newest first."), ...searched });

export const jobRequest = z.strictObject({
  lane: text,
  prompt: z.string().regex(/\S/, "must not be empty"),
  title: text.optional(),
  role: text.optional(),
  key: text.optional().describe("If a job already has this key, it is given and nothing is queued."),
  after: text.optional(),
  worktree: z.boolean().optional(),
  protect: z.array(text).optional(),
});

export const submitted = withFields(job, { is_new: z.boolean().describe("False if a job already had the key.") });

export const message = z.strictObject({
  text: z.string().regex(/\S/, "must not be empty"),
  seen_messages: z
    .int()
    .min(0)
    .optional()
    .describe("How many messages the job had. The same text is not added twice after those."),
  ...amounts,
});

export const jobDetail = z.object({
  job,
  brief: z.string(),
  handoff: z.array(handoffItem),
  spend: z
    .array(z.object({ at: time, tokens: z.number(), cost_usd: z.number().nullable() }))
    .describe("Running totals of its own and its children's model replies, thinned to 200 points."),
  entry_count: z.int().describe("The `seq` of its newest entry."),
});
export const entryQuery = z.strictObject({
  after: z.coerce
    .number()
    .int()
    .min(0)
    .max(2 ** 31 - 1)
    .default(0),
});
export const entryPage = z.object({ entries: z.array(entry).describe("The next 500 after that `seq`.") });

export const resumption = z.strictObject({
  option: text.optional().describe("A letter of the handoff, or one for each of its problems, as in `A,C`."),
  message: z.string().min(1).optional(),
  ...amounts,
  seen: time.optional().describe("The job's `updated_at`. It is refused if the job has moved on since."),
  confirm: text
    .optional()
    .describe("For an option that rolls back: the `digest` of a preview. It is refused if the plan has changed."),
  keep: z.array(text).optional().describe("For an option that rolls back: paths of the preview to leave as they are."),
});

const uncovered = z.array(z.object({ path: z.string(), reason: z.string() })).describe("What no snapshot holds.");
const names = z.array(z.string());
const changedKeys = z.object({ added: names, changed: names, removed: names });
export const diffQuery = z.strictObject({
  max_bytes: z.coerce.number().int().min(1).max(20_000_000).default(1_000_000),
});
export const diff = z.object({
  checks: names.describe("The changed paths that are part of the project's checks."),
  changes: z.array(z.object({ path: z.string(), change: z.enum(["added", "modified", "deleted"]) })),
  uncovered,
  patch: z.string(),
  cut: z.boolean().describe("The patch was cut at the last whole line within `max_bytes`."),
  secret_files: z
    .array(z.object({ path: z.string(), keys: changedKeys.nullable() }))
    .describe("The changed files that the patch leaves out. For a `.env` file, `keys` names what changed."),
  redacted: z.boolean().describe("The value of a secret was replaced in the patch of another file."),
});
export const rollbackRequest = z.strictObject({
  scope: z.enum(["task_start", "last_operation", "undo"]).default("task_start"),
  confirm: text.optional().describe("The `digest` of a preview. Without it, nothing is changed."),
  keep: z.array(text).optional().describe("Paths of the preview to leave as they are."),
});
const keptBecause = z.enum(Object.keys(KEPT_BECAUSE) as (keyof typeof KEPT_BECAUSE)[]);
export const rollback = z.object({
  applied: z.boolean(),
  digest: z.string(),
  restored: z.array(z.string()),
  removed: z.array(z.string()),
  conflicts: z.array(z.object({ path: z.string(), reason: keptBecause })),
  uncovered,
  git: z
    .array(
      z.object({
        path: z.string(),
        action: z.enum(["restore", "remove", "keep"]),
        detail: z.string(),
        reason: keptBecause.optional(),
        kept_as: z.string().optional(),
      }),
    )
    .describe("What happens to git's state."),
  uncertain: z.array(z.string()).describe("The paths that changed during a script, and so may be a person's work."),
  kept: z.string().nullable().describe("The folder that gets plain copies of what may be a person's."),
});

export const branches = z.object({
  branches: z.array(branch),
  problems: z.array(z.object({ project: z.string(), message: z.string() })).describe("Why a project's are missing."),
});
export const landingRequest = z.strictObject({
  branches: z
    .array(z.strictObject({ id: text, commit: text }))
    .min(1)
    .max(1000)
    .describe("As `/api/branches` gave them, with those that they follow. One whose commit has changed is left out."),
  squash: z.boolean().default(false),
  resolve: z.boolean().default(false).describe("Send a job that conflicts or fails back to its agent."),
  pull_request: z.boolean().default(false).describe("Open pull requests instead."),
});
export const landing = z.object({
  id: z.string(),
  project: z.string(),
  jobs: names,
  titles: z.record(z.string(), z.string()).describe("Of those jobs, by id."),
  pull_request: z.boolean(),
  by: z.string(),
  started_at: time,
  state: z.enum(["running", "ended", "failed"]),
  progress: names,
  results: z.array(landingResult),
  error: z.string().nullable(),
});
export const landings = z.object({ landings: z.array(landing).describe("Newest first.") });
export const discardRequest = z.strictObject({
  confirm: text.optional().describe("The `digest` of a preview. Without it, nothing is changed."),
});
export const discard = withFields(discarded, { applied: z.boolean(), digest: z.string() });

export const laneQuery = z.strictObject({ period: z.enum(["24h", "7d"]).default("24h") });
export const lane = z.object({
  name: z.string(),
  agent: z.string().nullable().describe("Null for a lane that is not in the settings, or while those cannot be read."),
  concurrency: z.int().nullable(),
  running: z.int(),
  queued: z.int(),
  fallback: z.array(z.string()),
  fell_back: z
    .array(z.object({ to: z.string(), jobs: z.int() }))
    .describe("The period's jobs that left it for another lane."),
  holds: z
    .array(
      z.object({ cause: z.enum(["daily_cap", "provider", "breaker"]), reason: z.string(), until: time.nullable() }),
    )
    .describe("Why it starts no job now. `until` is null if only a person can end that."),
  breakers: z.array(breaker).describe("Those that count any failure now."),
  outcomes: z
    .object({
      jobs: z.int(),
      done: z.int(),
      failed: z.int(),
      cancelled: z.int(),
      dropped: z.int(),
      open: z.int(),
      completion: z.number().nullable(),
      failure_rate: z.number().nullable(),
    })
    .describe("Of the period's jobs, as `belay report` counts them."),
  history: z
    .array(z.object({ at: time, attempts: z.int(), failed: z.int() }))
    .describe("By time of submission, in 24 equal steps. `attempts` counts the jobs that are done or failed."),
});
export const lanes = z.object({
  project: z.string(),
  from: time.describe("The start of the period."),
  lanes: z.array(lane),
  scripts: z.array(breaker).describe("The breakers of scripts."),
  roles: z.array(z.string()),
  config_problem: z.string().nullable(),
});
export const reset = z.strictObject({
  context: text.describe("A breaker's, or the name of a lane."),
  of: z
    .enum(["script", "lane"])
    .optional()
    .describe("Whose name it is. By default a script's, if a script has used it."),
});
export const breakers = z.object({ breakers: z.array(breaker) });

export const auditQuery = z.strictObject({
  q: text
    .optional()
    .describe("Text in the entry as the dashboard words it, or in one of its values, in any letter case."),
  type: text.optional().describe("The start of an event's type, such as `approval`."),
  job: text.optional(),
  cursor: z
    .string()
    .regex(/^[\w:.-]{1,40} \w{1,8} \d{1,9}$/)
    .optional(),
  limit,
});
export const auditPage = z.object({
  entries: z.array(entry).describe("Newest first."),
  titles: z.record(z.string(), z.string()).describe("Of their jobs, by id."),
  ...searched,
});
export const verification = z.object({
  ok: z.boolean(),
  entries: z.int(),
  chains: z.int(),
  problems: z.array(z.string()),
  checked_at: time,
});

export type Me = z.output<typeof me>;
export type SignedIn = z.output<typeof signedIn>;
export type Request = z.output<typeof request>;
export type HandoffItem = z.output<typeof handoffItem>;
export type Inbox = z.output<typeof inbox>;
export type JobPage = z.output<typeof jobPage>;
export type JobDetail = z.output<typeof jobDetail>;
export type Diff = z.output<typeof diff>;
export type Rollback = z.output<typeof rollback>;
export type Lane = z.output<typeof lane>;
export type Lanes = z.output<typeof lanes>;
export type AuditPage = z.output<typeof auditPage>;
export type Verification = z.output<typeof verification>;
export type Submitted = z.output<typeof submitted>;
export type Branch = z.output<typeof branch>;
export type Branches = z.output<typeof branches>;
export type Landing = z.output<typeof landing>;
export type Discard = z.output<typeof discard>;
export type Rule = z.output<typeof rule>;
