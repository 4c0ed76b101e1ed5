import { z } from "zod";
import { FAILURE_CLASSES, type FailureClass } from "../core/failures/classes.ts";
import { BREAKER_MODES } from "../core/lanes/settings.ts";
import { WHEN_OPEN } from "../core/policy.ts";
import { CLASS_ACTIONS, OPEN_ACTIONS, policyOfClass, STRATEGY_NAMES } from "../core/recovery.ts";
import {
  flag,
  name,
  oneOf,
  oneOrMore,
  path,
  pattern,
  protectedGlob,
  quantity,
  shellText,
  withShortForm,
  word,
  words,
} from "./fields.ts";
import { receiverSchema } from "./notify.ts";
import { pricesSchema } from "./prices.ts";
import { BYTES, countFrom, DOLLARS, DURATION, DURATION_OR_ZERO, TOKENS } from "./quantities.ts";
import { sandboxSchema } from "./sandbox.ts";
import { scheduleSchema } from "./schedules.ts";

const MAX_RECOMMENDATIONS = 9;

// Editors show these descriptions, and docs/reference/settings.md is generated from them. A test checks every default
// that is written as "Default: `value`."

export const budgetSchema = z.strictObject({
  token_budget_per_task: quantity(
    TOKENS,
    "The most tokens that a job may use, over all its attempts and subagents. Fresh input, cache writes and output count. By default, Belay prints a notice at 100k and stops the job at 500k.",
  ),
  time_budget_seconds: quantity(
    DURATION,
    "The longest that a job may run. Time spent waiting, or while the machine sleeps, does not count. By default, Belay prints a notice at 2m and stops the job at 2h.",
  ),
  cost_budget_per_session: quantity(
    DOLLARS,
    "The most that a job and its child jobs may cost, by Belay's estimate. By default, there is no limit.",
  ),
  idle_timeout_seconds: quantity(
    DURATION,
    "An attempt ends if its agent is silent for this long while it is not waiting for anything. Default: `120s`.",
  ),
  repeated_exploration_limit: quantity(
    countFrom(1),
    "How many times an agent may read the same unchanged lines or folder. Default: `3`.",
  ),
  max_subagent_depth: quantity(countFrom(0), "How many levels deep subagents may nest. Default: `3`."),
  max_subagents: quantity(countFrom(0), "How many subagents a job may start in total. Default: `50`."),
  peer_consult_timeout_seconds: quantity(
    DURATION,
    "How long a lane's `peer` may take to give its advice. Default: `120s`.",
  ),
  handoff_recommendations_min: quantity(
    countFrom(1, MAX_RECOMMENDATIONS),
    "The fewest options that a handoff offers for each problem. Default: `1`.",
  ),
  handoff_recommendations_max: quantity(
    countFrom(1, MAX_RECOMMENDATIONS),
    "The most options that a handoff offers for each problem. Default: `3`.",
  ),
});

export const breakerSchema = z.strictObject({
  threshold: quantity(countFrom(1, 10_000), "How many failures in a row open the breaker. Default: `3`."),
  window: quantity(
    DURATION,
    "The breaker also opens when `threshold` failures fall within this period, even with successes between them. By default, 30m for a lane's breakers, and no window for checks and scripts.",
  ),
  cooldown: quantity(
    DURATION,
    "How long the breaker stays open before it lets one try through, which is called a probe. By default, 45m for a lane's `infra` breaker, 15m for its other two, and 5m for checks and scripts.",
  ),
  max_cooldown: quantity(DURATION, "Each failed probe doubles the cooldown, up to this limit. Default: `2h`."),
});

export const recoverySchema = breakerSchema.extend({
  strategy: oneOf(STRATEGY_NAMES).describe(
    "`autofix` retries until `threshold` is reached. `escalation` takes the `on_open` action at the first failure. Default: `autofix`.",
  ),
  on_open: oneOf(OPEN_ACTIONS).describe(
    "What happens when the breaker opens. `escalate` goes to the lane's peer and then to a person, `rollback` also restores the files, and `skip` goes on without the failing step. Default: `escalate`.",
  ),
});

export const tuningSchema = breakerSchema.extend({
  mode: oneOf(BREAKER_MODES).describe(
    "`enforce` turns jobs away while the breaker is open. `observe` only logs that it would have. Default: `enforce`.",
  ),
});

const byKind = {
  infra: tuningSchema
    .nullish()
    .describe("The lane breaker that counts provider faults, failed launches and idle agents."),
  evidence: tuningSchema.nullish().describe("The lane breaker that counts jobs whose evidence is missing."),
  signature: tuningSchema.nullish().describe("The lane breaker that counts other failures with the same wording."),
};

function dailyKeys(owner: string) {
  const effect = "further jobs wait until midnight. By default, there is no cap.";
  return {
    daily_tokens: quantity(TOKENS, `Once ${owner} has used this many tokens in a day, ${effect}`),
    daily_cost: quantity(DOLLARS, `Once ${owner} has reached this estimated cost in a day, ${effect}`),
  };
}

export const checkSchema = z.strictObject({
  run: shellText.describe("The shell command, which runs in the workspace. The check passes if it exits 0."),
  timeout: quantity(DURATION, "The check fails if it runs longer than this. Default: `10m`."),
  optional: flag.describe("Whether the job can be done although this check keeps failing. Default: `false`."),
  after_edit: oneOrMore(word).describe(
    "Globs, such as `*.py`. The check also runs whenever a matching file changes. By default, it runs only after the agent has answered.",
  ),
  ...recoverySchema.shape,
});

const checksSchema = z
  .array(
    withShortForm(["string", "boolean"], (run) => ({ run }), checkSchema),
    "must be a list, such as [npm test]",
  )
  .nullish();

export const classSchema = z.strictObject({
  action: oneOf(CLASS_ACTIONS).describe(
    "`retry` follows the `strategy`, `wait` tries again later without using up a retry, and `escalate` goes straight to a person. The default depends on the class.",
  ),
  backoff: quantity(
    DURATION,
    "The first wait, if the failure does not say how long to wait. Each later wait is twice as long. By default, 5m for `quota_exhausted` and 5s for the other classes.",
  ),
  max_waits: quantity(countFrom(0, 20), "How many times to wait before Belay stops trying on this lane. Default: `5`."),
});

const CLASS_MEANINGS: Record<FailureClass, string> = {
  timeout: "A request or a command took too long.",
  rate_limit: "The provider is limiting the rate of requests.",
  tool_error: "A tool or a command failed.",
  parse_error: "Some input could not be parsed.",
  retrieval_empty: "A search or a lookup found nothing.",
  malformed_output: "Some output did not have the expected form.",
  db_error: "A database reported an error.",
  permission: "Access to something was denied.",
  auth: "A login or a key was missing or rejected.",
  overloaded: "The provider is overloaded or unavailable.",
  quota_exhausted: "The account has used up its quota.",
  context_overflow: "The conversation no longer fits in the model's context.",
  unknown: "The failure fits no other class.",
};

const classKeys = FAILURE_CLASSES.map((failureClass) => {
  const { action } = policyOfClass(failureClass, {});
  const description = `${CLASS_MEANINGS[failureClass]} By default, its action is \`${action}\`.`;
  return [failureClass, classSchema.nullish().describe(description)] as const;
});

const laneSchema = z.strictObject({
  agent: name
    .nullish()
    .describe(
      "The kind of program: an agent CLI that Belay knows, such as `claude`, or `command` for any executable. By default, the lane's name.",
    ),
  command: words
    .min(1, "must name a program")
    .nullish()
    .describe("The program and its arguments. A `command` agent needs this. By default, the agent's CLI on PATH."),
  args: words.nullish().describe("More arguments for the program. By default, none."),
  model: name.nullish().describe("The model that the agent uses. By default, the agent chooses."),
  peer: name
    .nullish()
    .describe("The lane to ask for advice, read-only, when a job's retries run out. By default, none."),
  rerun: flag.describe(
    "Whether a plain program (a `command` agent without hooks) may run again after a failure. Default: `false`.",
  ),
  concurrency: quantity(countFrom(1, 1000), "How many of the lane's jobs may run at once. Default: `4`."),
  workspace: path
    .nullish()
    .describe("The folder that the lane's jobs run in, relative to the project's root. By default, the root itself."),
  foreground: name
    .nullish()
    .describe(
      "For an agent without hooks: the program that a tmux session must be running before Belay types a job into it.",
    ),
  roles: oneOrMore(name).describe("The roles whose jobs the lane accepts. By default, every role."),
  capabilities: oneOrMore(name).describe(
    "What the lane offers to jobs that ask with `--needs` or through `title_rules`. By default, nothing.",
  ),
  fallback: oneOrMore(name).describe(
    "The lanes that take over, in order, while a breaker of this lane is open. By default, none.",
  ),
  when_open: oneOf(WHEN_OPEN).describe(
    "What happens to a job when a breaker is open and no fallback can take the job. `hold` keeps it queued, and `drop` gives it up. By default, a scheduled job is dropped and any other job is held.",
  ),
  account: name
    .nullish()
    .describe("Lanes with the same account share their quota and their login. By default, the lane's name."),
  evidence: oneOf(["required", "optional"]).describe(
    "Whether the agent's answer must name its evidence. Default: `optional`.",
  ),
  breakers: tuningSchema
    .extend(byKind)
    .nullish()
    .describe(
      "Settings for all three of the lane's breakers, or for one of them under its name. They override the project's.",
    ),
  ...dailyKeys("the lane"),
  checks: checksSchema.describe("Checks that replace the project's `checks` for this lane. By default, the project's."),
  hooks: flag.describe("Whether a `command` agent reports its calls through Belay's hook protocol. Default: `false`."),
  env: z
    .record(z.string(), word, "must be a map of names to values")
    .nullish()
    .describe(
      `Environment variables to set for the agent. \`\${NAME}\` is filled in at each launch. Write \`$\${\` for a literal \`\${\`.`,
    ),
  unset_env: z
    .array(name, "must be a list of names")
    .nullish()
    .describe(
      "Environment variables to hide from the agent, its checks and a worktree's setup. Globs such as `AWS_*` work.",
    ),
  sandbox: sandboxSchema.describe("The lane's own `sandbox`. Its lists are added to the project's."),
  budget: budgetSchema
    .nullish()
    .describe("Limits for this lane's jobs. They override the role's budget and the budget file."),
});

const roleSchema = z.strictObject({
  tools: words.nullish().describe("Globs of the names of the tools that the role may call. By default, every tool."),
  write: z
    .union([z.boolean(), words], "must be a list of globs, such as [reports/**], or true")
    .nullish()
    .describe(
      "Globs of the files that the role may change, such as `reports/**`, or `true` for a worker's rights. By default, a new role may change nothing.",
    ),
  instructions: word
    .nullish()
    .describe("Text that is added to the brief of each job in this role. By default, a new role has none."),
  budget: budgetSchema.nullish().describe("Limits for jobs in this role. They override the budget file."),
});

const ruleSchema = z.strictObject({
  command: word
    .nullish()
    .describe(
      "A shell command to match, such as `git push origin feature/*`. `*` stays within one word. An `allow` rule must match every word, while `ask` and `deny` rules also match longer commands.",
    ),
  tool: word.nullish().describe("A glob of tool names to match, such as `mcp__mail__*`."),
  path: word
    .nullish()
    .describe("A glob of paths to match, such as `data/raw/**`. It applies to both reads and changes."),
  verdict: z
    .enum(["allow", "ask", "deny"], "must be one of: allow, ask, deny")
    .describe("The verdict for a matching call. If several rules match, the strictest wins."),
  reason: word.nullish().describe("The explanation that is shown with the verdict."),
});

const titleRuleSchema = z.strictObject({
  match: pattern.describe("A regular expression that is tested against a job's title, in any letter case."),
  needs: oneOrMore(name).describe("The capabilities that a matching job needs from its lane."),
});

export const projectSchema = z.strictObject({
  project: name
    .nullish()
    .describe("A name that identifies the project on every host that shares a store. By default, the project's path."),
  jobs_dir: name.nullish().describe("The folder for each job's brief, result and handoff. Default: `.belay/jobs`."),
  checks: checksSchema.describe(
    "The checks that must pass before a job is done. Each is a shell command, or a map with more settings. By default, none.",
  ),
  protect: oneOrMore(protectedGlob).describe(
    "Globs of the paths that no job may change, such as `test/**`. Jobs may still read and run them. By default, none.",
  ),
  review: withShortForm(
    ["string"],
    (lane) => ({ lane }),
    z.strictObject({
      lane: name.describe("The lane that reviews."),
      rounds: quantity(
        countFrom(1, 20),
        "How many reviews may ask for changes before a person is asked. Default: `2`.",
      ),
    }),
  )
    .nullish()
    .describe("A lane that must approve the work of each writing job, after its checks have passed. By default, none."),
  roles: z
    .record(name, roleSchema.nullable(), "must be a map of role names to their settings")
    .nullish()
    .describe(
      "Your own roles, by name. A role says what a job may do. `worker`, `planner` and `reviewer` are built in.",
    ),
  rules: z
    .array(ruleSchema, "must be a list of rules")
    .nullish()
    .describe(
      "Rules that replace Belay's own verdict on matching calls. Each rule has exactly one of `command`, `tool` and `path`. No rule overrides a role or Belay's self-protection.",
    ),
  sandbox: sandboxSchema.describe("What the sandbox lets jobs reach besides the usual, or just its `mode`."),
  approvals: z
    .strictObject({
      wait: quantity(
        DURATION_OR_ZERO,
        "How long a call is held for a decision. After that the agent is stopped, and the job is `waiting`. Default: `10m`.",
      ),
      expires: quantity(DURATION, "How long an approval stays valid. Default: `12h`."),
    })
    .nullish()
    .describe("Time limits for calls that need approval."),
  breakers: recoverySchema
    .extend({
      mode: oneOf(BREAKER_MODES).describe(
        "The `mode` of every lane breaker that does not set its own. Default: `enforce`.",
      ),
      ...byKind,
    })
    .nullish()
    .describe(
      "The project's breaker settings. `mode`, `infra`, `evidence` and `signature` apply to every lane. The other keys apply to a job's retries, to checks and to the breakers of scripts.",
    ),
  ...dailyKeys("the project"),
  prices: pricesSchema,
  log_file: path
    .nullish()
    .describe(
      "The file that logs each job that a breaker holds, drops or reroutes. By default, `belay.log` in BELAY_HOME.",
    ),
  title_rules: z
    .array(titleRuleSchema, "must be a list of rules")
    .nullish()
    .describe("Rules that work out from a job's title which capabilities the job needs."),
  schedules: z
    .record(name, scheduleSchema, "must be a map of schedule names to their settings")
    .nullish()
    .describe("Jobs that a running worker submits at set times, by name."),
  notify: z
    .array(receiverSchema, "must be a list of receivers, each starting with `-`")
    .nullish()
    .describe(
      "The receivers of notifications. Each receiver has exactly one of `webhook`, `slack`, `ntfy` and `command`.",
    ),
  failures: z
    .strictObject(Object.fromEntries(classKeys))
    .nullish()
    .describe("What Belay does after each class of failure."),
  snapshots: z
    .strictObject({
      enabled: flag.describe("Whether Belay takes snapshots. Default: `true`."),
      max_size: quantity(BYTES, "The most disk space that one project's snapshots may use. Default: `2GB`."),
      keep: quantity(DURATION, "Belay removes an ended job's snapshots once they are this old. Default: `14d`."),
    })
    .nullish()
    .describe("Settings for the snapshots that `belay diff` and `belay rollback` rely on."),
  worktree: z
    .strictObject({
      copy: oneOrMore(
        path.refine(
          (text) => !/^[/~]|(^|\/)\.\.(\/|$)|^\.\/?$|\*\*/.test(text),
          "must be a path inside the workspace, such as .env or packages/*/.env, with no **",
        ),
      ).describe("Untracked files and folders to copy into each worktree, such as `.env`. By default, none."),
      setup: oneOrMore(shellText).describe(
        "Shell commands that prepare each worktree, such as `npm ci`. They do not count against the job's budget. By default, none.",
      ),
      timeout: quantity(DURATION, "How long each `setup` command may run. Default: `20m`."),
      dir: path
        .nullish()
        .describe(
          "The folder in which worktrees are made. By default, a folder beside BELAY_HOME, such as `~/.local/state/belay-worktrees`.",
        ),
    })
    .nullish()
    .describe("How Belay prepares the git worktree of a job that has `--worktree`."),
  lanes: z
    .record(name, laneSchema.nullable(), "must be a map of lane names to their settings")
    .nullish()
    .describe(
      "Your lanes, by name. A lane is a configured agent that jobs are sent to. Each agent CLI that Belay knows has a lane of its own name by default.",
    ),
});

/** What the person's own file may set. */
export const userSchema = projectSchema.pick({ rules: true, lanes: true, prices: true, notify: true, sandbox: true });

export type UserSettings = z.output<typeof userSchema>;
export type BudgetSettings = z.output<typeof budgetSchema>;
export type LaneSettings = z.output<typeof laneSchema>;
export type ProjectSettings = z.output<typeof projectSchema>;
export type RecoverySettings = z.output<typeof recoverySchema>;
export type CheckSettings = z.output<typeof checkSchema>;
export type TuningSettings = z.output<typeof tuningSchema>;
