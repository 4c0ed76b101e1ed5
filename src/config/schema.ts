import { z } from "zod";
import { FAILURE_CLASSES } from "../core/failures/classes.ts";
import { BREAKER_MODES } from "../core/lanes/settings.ts";
import { SANDBOX_MODES, WHEN_OPEN } from "../core/policy.ts";
import { CLASS_ACTIONS, OPEN_ACTIONS, STRATEGY_NAMES } from "../core/recovery.ts";
import { flag, name, oneOf, oneOrMore, path, pattern, quantity, shellText, word, words } from "./fields.ts";
import { receiverSchema } from "./notify.ts";
import { pricesSchema } from "./prices.ts";
import { BYTES, countFrom, DOLLARS, DURATION, DURATION_OR_ZERO, TOKENS } from "./quantities.ts";
import { scheduleSchema } from "./schedules.ts";

const MAX_RECOMMENDATIONS = 9;

export const budgetSchema = z.strictObject({
  token_budget_per_task: quantity(TOKENS, "Fresh input, cache writes and output, over all attempts and subagents."),
  time_budget_seconds: quantity(DURATION, "Running time. Waiting and a sleeping machine are not counted."),
  cost_budget_per_session: quantity(DOLLARS, "Estimated US dollars for a job and its children."),
  idle_timeout_seconds: quantity(DURATION, "How long an agent may give no sign while it waits for nothing."),
  repeated_exploration_limit: quantity(countFrom(1), "How often the same unchanged lines or folder may be read."),
  max_subagent_depth: quantity(countFrom(0), "How deeply subagents may nest."),
  max_subagents: quantity(countFrom(0), "How many subagents a job may start in all."),
  peer_consult_timeout_seconds: quantity(DURATION, "How long a consulted peer may take."),
  handoff_recommendations_min: quantity(countFrom(1, MAX_RECOMMENDATIONS), "The fewest options in a handoff."),
  handoff_recommendations_max: quantity(countFrom(1, MAX_RECOMMENDATIONS), "The most options in a handoff."),
});

const breakerKeys = {
  threshold: quantity(countFrom(1, 10_000), "The failures that open a breaker."),
  window: quantity(DURATION, "Failures this close together count even with successes between them."),
  cooldown: quantity(DURATION, "How long an open breaker waits before one probe."),
  max_cooldown: quantity(DURATION, "A failed probe doubles the cooldown up to this."),
};
const recoveryKeys = { ...breakerKeys, strategy: oneOf(STRATEGY_NAMES), on_open: oneOf(OPEN_ACTIONS) };

const tuningSchema = z.strictObject({ ...breakerKeys, mode: oneOf(BREAKER_MODES) });
const byKind = { infra: tuningSchema.nullish(), evidence: tuningSchema.nullish(), signature: tuningSchema.nullish() };

const dailyKeys = {
  daily_tokens: quantity(TOKENS, "Once this many are used, further jobs wait for the next day."),
  daily_cost: quantity(DOLLARS, "The same, in estimated US dollars."),
};

const recoverySchema = z.strictObject(recoveryKeys);
const checkSchema = z.strictObject({
  run: shellText,
  timeout: quantity(DURATION, "The check fails if it runs longer."),
  optional: flag.describe("The job may be done although this check keeps failing."),
  after_edit: oneOrMore(word).describe("Globs of files whose edits also run it."),
  ...recoveryKeys,
});

const checksSchema = z
  .array(
    z.preprocess(
      (value) => (typeof value === "string" || typeof value === "boolean" ? { run: value } : value),
      checkSchema,
    ),
    "must be a list, such as [npm test]",
  )
  .nullish()
  .describe("Commands that must pass for a job to be done.");

const classSchema = z.strictObject({
  action: oneOf(CLASS_ACTIONS),
  backoff: quantity(DURATION, "The first wait, where the failure states none. It doubles each time."),
  max_waits: quantity(countFrom(0, 20), "How often to wait before a handoff."),
});

const laneSchema = z.strictObject({
  agent: name.nullish().describe("The kind of program. A lane that is named after an agent needs none."),
  command: words.min(1, "must name a program").nullish().describe("The program and its arguments."),
  args: words.nullish().describe("More arguments for the program."),
  model: name.nullish(),
  peer: name.nullish().describe("The lane to consult, read-only, when retries run out."),
  rerun: flag.describe("A plain program may be run again after a failure."),
  concurrency: quantity(countFrom(1, 1000), "How many of its jobs may run at once."),
  workspace: path.nullish().describe("The folder that its jobs run in, from the project's root."),
  foreground: name.nullish().describe("The program that a tmux session must be running, for an agent without hooks."),
  roles: oneOrMore(name).describe("The roles that it takes. By default, any."),
  capabilities: oneOrMore(name).describe("What it offers to jobs that need something."),
  fallback: oneOrMore(name).describe("The lanes that take its jobs while it is open."),
  when_open: oneOf(WHEN_OPEN).describe("With no fallback. By default a scheduled job is dropped, and any other held."),
  account: name.nullish().describe("Lanes with the same one share their quota and their login."),
  evidence: oneOf(["required", "optional"]).describe("Whether the agent's answer must name its evidence."),
  breakers: tuningSchema.extend(byKind).nullish().describe("For all three of its breakers, or for one."),
  ...dailyKeys,
  checks: checksSchema,
  hooks: flag.describe("The `command` speaks Belay's hook protocol."),
  env: z
    .record(z.string(), word, "must be a map of names to values")
    .nullish()
    .describe(
      `Variables to set for the agent. \`\${NAME}\` is filled in at each launch, and \`$\${\` is a literal \`\${\`.`,
    ),
  unset_env: z
    .array(name, "must be a list of names")
    .nullish()
    .describe("Variables to hide from the agent, its checks and a worktree's setup. Globs such as `AWS_*` work."),
  budget: budgetSchema.nullish().describe("Overrides the budget file for this lane."),
});

const roleSchema = z.strictObject({
  tools: words.nullish().describe("Globs of the tool names that it may call. By default, any."),
  write: z
    .union([z.boolean(), words], "must be a list of globs, such as [reports/**], or true")
    .nullish()
    .describe("What it may change. By default, nothing; true is a worker's rights."),
  instructions: word.nullish(),
  budget: budgetSchema.nullish(),
});

const ruleSchema = z.strictObject({
  command: word.nullish(),
  tool: word.nullish(),
  path: word.nullish(),
  verdict: z.enum(["allow", "ask", "deny"], "must be one of: allow, ask, deny"),
  reason: word.nullish(),
});

export const projectSchema = z.strictObject({
  project: name.nullish().describe("Names the project across hosts. By default its path does."),
  jobs_dir: name.nullish().describe("Where briefs, results and handoffs are written."),
  checks: checksSchema,
  roles: z.record(name, roleSchema.nullable(), "must be a map of role names to their settings").nullish(),
  rules: z.array(ruleSchema, "must be a list of rules").nullish(),
  sandbox: oneOf(SANDBOX_MODES),
  approvals: z
    .strictObject({
      wait: quantity(DURATION_OR_ZERO, "How long a call is held before the job parks."),
      expires: quantity(DURATION, "How long an approval can be used."),
    })
    .nullish(),
  breakers: recoverySchema
    .extend({ mode: oneOf(BREAKER_MODES), ...byKind })
    .nullish()
    .describe("Defaults for checks and for scripts' breakers. `mode` and the three kinds are for every lane."),
  ...dailyKeys,
  prices: pricesSchema,
  log_file: path.nullish().describe("Where refusals are logged."),
  title_rules: z
    .array(z.strictObject({ match: pattern, needs: oneOrMore(name) }), "must be a list of rules")
    .nullish()
    .describe("What a job needs if its title matches, in any letter case."),
  schedules: z.record(name, scheduleSchema, "must be a map of schedule names to their settings").nullish(),
  notify: z
    .array(receiverSchema, "must be a list of receivers, each starting with `-`")
    .nullish()
    .describe("Who is told of approvals, handoffs, trips and finished jobs."),
  failures: z.strictObject(Object.fromEntries(FAILURE_CLASSES.map((each) => [each, classSchema.nullish()]))).nullish(),
  snapshots: z
    .strictObject({
      enabled: flag,
      max_size: quantity(BYTES, "The disk ceiling for each workspace."),
      keep: quantity(DURATION, "The age past which `belay gc` removes an ended job's snapshots."),
    })
    .nullish(),
  worktree: z
    .strictObject({
      copy: oneOrMore(
        path.refine(
          (text) => !/^[/~]|(^|\/)\.\.(\/|$)|^\.\/?$|\*\*/.test(text),
          "must be a path inside the workspace, such as .env or packages/*/.env, with no **",
        ),
      ).describe("Files and folders that git does not track, to copy into each worktree."),
      setup: oneOrMore(shellText).describe("Commands that prepare a worktree, before the budget starts."),
      timeout: quantity(DURATION, "How long each of those may run."),
      dir: path.nullish().describe("Where worktrees are made."),
    })
    .nullish(),
  lanes: z.record(name, laneSchema.nullable(), "must be a map of lane names to their settings").nullish(),
});

export type BudgetSettings = z.output<typeof budgetSchema>;
export type LaneSettings = z.output<typeof laneSchema>;
export type ProjectSettings = z.output<typeof projectSchema>;
export type RecoverySettings = z.output<typeof recoverySchema>;
export type CheckSettings = z.output<typeof checkSchema>;
export type TuningSettings = z.output<typeof tuningSchema>;
