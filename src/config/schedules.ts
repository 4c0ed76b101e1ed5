import { Cron, CronPattern } from "croner";
import { z } from "zod";
import { type BelayError, messageOf } from "../core/errors.ts";
import { ON_ASK } from "../core/policy.ts";
import { SANDBOX_MODES } from "../core/sandbox/settings.ts";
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
  word,
  words,
} from "./fields.ts";
import { DOLLARS, DURATION, TOKENS } from "./quantities.ts";
import type { YamlFile } from "./yaml-file.ts";

const text = word.refine((value) => value.trim() !== "", "must not be empty").nullish();

/** Apart from `cron` and `timezone`, these are the options of `belay submit`. */
export const scheduleSchema = z.strictObject({
  cron: z
    .string('must be a cron pattern in quotes, such as "0 3 * * *"')
    .describe(
      "When to submit the job: five cron fields such as `0 3 * * *`, six with seconds first, or a name such as `@daily`.",
    ),
  timezone: name
    .nullish()
    .describe("The time zone of `cron`, such as `Asia/Seoul`. By default, the worker's time zone."),
  agent: name.nullish().describe("The lane that runs the job. By default, `claude`."),
  agent_session: z
    .string()
    .regex(/^tmux:./, "must be tmux:NAME")
    .nullish()
    .describe("A tmux session to send the job to, written `tmux:NAME`."),
  command: words
    .min(1, "must name a program")
    .nullish()
    .describe("A plain program and its arguments, to run in place of a lane."),
  prompt: text.describe(
    "The task. `{date}` stands for the current day, here and in the title, command, key, checks and evidence.",
  ),
  prompt_file: path.nullish().describe("A file that holds the task, in place of `prompt`."),
  title: text.describe("A short name for the job. By default, the schedule's name."),
  role: name.nullish().describe("The job's role. By default, `worker`."),
  model: name.nullish().describe("The model to use. By default, the lane's model."),
  check: oneOrMore(shellText).describe(
    "Checks that must pass before the job is done, in addition to the configured checks.",
  ),
  protect: oneOrMore(protectedGlob).describe(
    "Globs of paths that the job may not change, in addition to the configured ones.",
  ),
  allow_check_changes: flag.describe("Whether the job may change its checks. By default, `false`."),
  review: name.nullish().describe("The lane that must approve the work. By default, the project's `review`."),
  artifact: oneOrMore(path).describe("Files that the job must write, even in a read-only role."),
  verify: shellText.nullish().describe("A shell command that must succeed, as evidence that the job is done."),
  expect: pattern
    .nullish()
    .describe(
      "A regular expression that the output of `verify` must match. Without `verify`, the agent's answer must match it.",
    ),
  needs: oneOrMore(name).describe("The capabilities that the job needs from its lane."),
  no_fallback: flag.describe("Whether to keep the job from moving to a fallback lane. By default, `false`."),
  worktree: flag.describe("Whether the job gets its own git worktree and branch. By default, `false`."),
  after: name
    .nullish()
    .describe(
      "Another schedule's name, or a job's id. The job starts once that schedule's latest job, or that job, is done.",
    ),
  key: text.describe("Prevents duplicates: if a job already has this key, no new job is queued."),
  on_ask: oneOf(ON_ASK).describe("What to do when a call needs approval. By default, `wait`."),
  sandbox: oneOf(SANDBOX_MODES).describe("Whether the agent runs in a sandbox. By default, the project's `sandbox`."),
  config_ref: name
    .nullish()
    .describe("A git commit from which to read the job's settings. By default, the files on disk are read."),
  tokens: quantity(TOKENS, "The job's token limit. By default, the budget's `token_budget_per_task`."),
  time: quantity(DURATION, "The job's time limit. By default, the budget's `time_budget_seconds`."),
  cost: quantity(DOLLARS, "The job's cost limit. By default, the budget's `cost_budget_per_session`."),
  idle: quantity(DURATION, "How long the agent may be silent. By default, the budget's `idle_timeout_seconds`."),
});

export type ScheduleSettings = z.output<typeof scheduleSchema>;

export interface Schedule {
  name: string;
  settings: ScheduleSettings;
  /** Null if there is none. */
  tickAfter(ms: number): number | null;
}

export function schedulesOf(
  file: YamlFile<{ schedules?: Record<string, ScheduleSettings> | null | undefined }>,
  known: { lanes: ReadonlyMap<string, unknown>; roles: ReadonlyMap<string, unknown> },
): Schedule[] {
  return Object.entries(file.settings.schedules ?? {}).map(([name, settings]) => {
    const fault = (key: string, problem: string): BelayError =>
      file.errorAt(["schedules", name, key], `schedule \`${name}\`: ${problem}.`);
    const { agent, role, command, prompt, prompt_file, timezone } = settings;
    if (agent && !known.lanes.has(agent))
      throw fault("agent", `\`agent\` must be one of: ${[...known.lanes.keys()].join(", ")}`);
    if (role && !known.roles.has(role.toLowerCase()))
      throw fault("role", `\`role\` must be one of: ${[...known.roles.keys()].join(", ")}`);
    if (agent && command) throw fault("command", "give `agent` or `command`, not both");
    if (prompt ? prompt_file : !prompt_file && !command)
      throw fault("prompt", "give the task once, as `prompt` or `prompt_file`");
    if (timezone && !isTimeZone(timezone))
      throw fault("timezone", "`timezone` must be a name such as Asia/Seoul or UTC");
    try {
      const pattern = inStandardForm(settings.cron);
      // With a colon in it, the library would take the pattern for a single date.
      new CronPattern(pattern);
      const cron = new Cron(pattern, { timezone: timezone ?? undefined });
      if (!cron.nextRun(new Date(0))) throw new Error("that day never comes");
      return { name, settings, tickAfter: (ms) => tickAfter(cron, ms) };
    } catch (error) {
      throw fault(
        "cron",
        `\`cron\` must be a pattern such as "0 3 * * *" (${messageOf(error).replace(/^CronPattern: |\.$/g, "")})`,
      );
    }
  });
}

/** The last value of each field: second, minute, hour, day, month, weekday and year. */
const LAST_VALUES = [59, 59, 23, 31, 12, 6, 9999];

/** Rewrites the short forms of other crons, which the library refuses or misreads. */
function inStandardForm(pattern: string): string {
  const fields = pattern.trim().split(/\s+/);
  const lastValues = fields.length === 5 ? LAST_VALUES.slice(1) : LAST_VALUES;
  const rewritten = fields.map((field, index) => {
    const items = field.split(",").map((item) => standardItem(item, lastValues[index]));
    return items.join(",");
  });
  return rewritten.join(" ");
}

function standardItem(item: string, lastValue: number | undefined): string {
  // The library would read `0 0 ? * MON` as "every day, or Monday".
  if (item === "?") return "*";
  if (item.startsWith("/")) return `*${item}`;
  // `5/15` means "from 5 to the end, in steps of 15".
  return item.replace(/^(\w+)\//, `$1-${lastValue}/`);
}

const HOUR_MS = 3_600_000;

/**
 * When the clocks go back, the library knows the repeated hour only as it first came, and gives times in the past.
 * A pattern for every hour fires in both. Any other fires in the first alone.
 */
function tickAfter(cron: Cron, ms: number): number | null {
  const next = (fromMs: number): number => cron.nextRun(new Date(fromMs))?.getTime() ?? Infinity;
  let tickMs = next(ms);
  for (let fromMs = ms; tickMs <= ms; fromMs += 60_000) tickMs = next(fromMs);
  const isHourly = new CronPattern(cron.getPattern() ?? "").hour.every(Boolean);
  const repeatMs = next(ms - HOUR_MS) + HOUR_MS;
  const repeats = isHourly && repeatMs > ms && repeatMs < tickMs && cron.match(new Date(repeatMs));
  return repeats ? repeatMs : tickMs === Infinity ? null : tickMs;
}

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    return true;
  } catch {
    return false;
  }
}
