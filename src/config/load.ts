import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { BelayError } from "../core/errors.ts";
import { withoutUnset } from "../core/json.ts";
import type { Env } from "../core/machine.ts";
import type { AgentKind, Policy } from "../core/policy.ts";
import type { Rule } from "../core/risk/judge.ts";
import { ruleProblem } from "../core/risk/rules.ts";
import { type ConfiguredLane, dailyCapsOf, folderFrom, type LaneDefaults, lanesOf, reviewerProblem } from "./lanes.ts";
import { layered, type SettingSource, sourcesOf } from "./layers.ts";
import { receiversOf } from "./notify.ts";
import { pricesOf } from "./prices.ts";
import { BUDGET_FILE, inheritedSettingsFolder, PROJECT_FILE, settingsFile } from "./project.ts";
import { classPoliciesOf, recoveryOf, snapshotSettingsOf } from "./recovery.ts";
import { type ConfiguredRole, rolesOf } from "./roles.ts";
import { type Schedule, schedulesOf } from "./schedules.ts";
import {
  type BudgetSettings,
  budgetSchema,
  type CheckSettings,
  type ProjectSettings,
  projectSchema,
  type UserSettings,
  userSchema,
} from "./schema.ts";
import { userSettingsFile, userSettingsFolder } from "./user.ts";
import { parseYamlFile, type SourceText, type YamlFile } from "./yaml-file.ts";

const SETUP_TIMEOUT_MS = 20 * 60_000;

export interface Config
  extends Pick<
    Policy,
    | "recovery"
    | "classes"
    | "snapshots"
    | "rules"
    | "worktree"
    | "source"
    | "daily"
    | "logFile"
    | "notify"
    | "prices"
    | "protect"
  > {
  roles: ReadonlyMap<string, ConfiguredRole>;
  approvals: NonNullable<ProjectSettings["approvals"]>;
  checks: readonly CheckSettings[];
  review: ProjectSettings["review"];
  lanes: ReadonlyMap<string, ConfiguredLane>;
  laneDefaults: LaneDefaults;
  titleRules: readonly { match: RegExp; needs: readonly string[] }[];
  schedules: readonly Schedule[];
  budget: BudgetSettings;
  jobsDir: string;
  /** The file of each setting. Those of rules are in the order of `rules`. */
  sources: readonly SettingSource[];
}

export function loadConfig(
  root: string,
  agents: Readonly<Record<string, AgentKind>>,
  env: Env,
  commit?: { ref: string | null; read(name: string): SourceText },
): Config {
  const read = commit?.read ?? ((name: string): SourceText => sourceOf(root, name));
  const own = parseYamlFile(read(PROJECT_FILE), projectSchema);
  const user = userFileOf(env);
  const project = layered(user, own);
  const budget = parseYamlFile(read(BUDGET_FILE), budgetSchema);
  checkRecommendations(budget, [], budget.settings);

  // Paths in a file that the project inherits start from that file's own folder, as its author meant them.
  const inheritedFrom = commit ? null : inheritedSettingsFolder(root);
  const base = inheritedFrom ?? root;
  const roles = rolesOf(project);
  const lanes = lanesOf(project, base, agents, [...roles.keys()]);
  for (const [name, { settings }] of lanes)
    checkRecommendations(project, ["lanes", name, "budget"], settings.budget ?? {});
  const { breakers, sandbox, title_rules, log_file, review } = project.settings;
  const unfit = review && reviewerProblem(lanes, review.lane);
  if (unfit) throw project.errorAt(["review"], `\`review\`: ${unfit}`);
  const jobsDir = resolve(root, project.settings.jobs_dir ?? ".belay/jobs");
  const { copy, setup, timeout, dir } = project.settings.worktree ?? {};
  return {
    source: { root, ref: commit?.ref ?? null },
    worktree: {
      copy: copy ?? [],
      setup: setup ?? [],
      timeoutMs: timeout ?? SETUP_TIMEOUT_MS,
      folder: dir ? folderFrom(base, dir) : null,
    },
    lanes,
    jobsDir,
    budget: budget.settings,
    roles,
    laneDefaults: { breakers, sandbox },
    daily: dailyCapsOf(project.settings),
    prices: pricesOf(project.settings.prices),
    logFile: log_file ? folderFrom(base, log_file) : null,
    titleRules: (title_rules ?? []).map(({ match, needs }) => ({ match: new RegExp(match, "i"), needs: needs ?? [] })),
    // A worker in each repository would otherwise fire them all again.
    schedules: inheritedFrom ? [] : schedulesOf(project, { lanes, roles }),
    notify: receiversOf([
      { file: own, folder: base },
      { file: user, folder: userSettingsFolder(env) },
    ]),
    rules: [...rulesOf(own), ...rulesOf(user)],
    sources: sourcesOf([own, budget], user),
    approvals: project.settings.approvals ?? {},
    checks: project.settings.checks ?? [],
    protect: project.settings.protect ?? [],
    review,
    recovery: recoveryOf(project.settings.breakers ?? {}),
    classes: classPoliciesOf(project.settings),
    snapshots: snapshotSettingsOf(project.settings, jobsDir === root ? [] : [jobsDir]),
  };
}

export function sourceOf(root: string, name: string): SourceText {
  refuseMisnamed(join(root, name));
  return textOf(settingsFile(root, name));
}

function textOf(file: string): SourceText {
  refuseMisnamed(file);
  return { file, text: existsSync(file) ? readFileSync(file, "utf8") : "" };
}

/** Limits that are silently ignored are worse than none. */
function refuseMisnamed(file: string): void {
  const misnamed = file.replace(/yaml$/, "yml");
  if (!existsSync(file) && existsSync(misnamed))
    throw new BelayError("bad_config", `Belay does not read ${misnamed}. Rename it to ${basename(file)}.`);
}

function userFileOf(env: Env): YamlFile<UserSettings> {
  const user = parseYamlFile(textOf(userSettingsFile(env)), projectSchema);
  const allowed = Object.keys(userSchema.shape);
  const other = Object.keys(withoutUnset(user.settings)).find((key) => !allowed.includes(key));
  if (other)
    throw user.errorAt(
      [other],
      `\`${other}\` belongs in a project's own belay.yaml. This file takes: ${allowed.join(", ")}.`,
    );
  return user;
}

/** Changes whenever the settings may have, and costs no parsing. A file misnamed `.yml` breaks them too. */
export function settingsMark(root: string, env: Env): string {
  const files = [settingsFile(root, PROJECT_FILE), settingsFile(root, BUDGET_FILE), userSettingsFile(env)];
  return [...files, ...files.map((file) => file.replace(/yaml$/, "yml"))].map(stampOf).join(" ");
}

function stampOf(file: string): string {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats ? `${stats.size}@${stats.ctimeMs}` : "absent";
  } catch {
    return "unreadable";
  }
}

function checkRecommendations(file: YamlFile<unknown>, path: readonly string[], budget: BudgetSettings): void {
  const { handoff_recommendations_min: min, handoff_recommendations_max: max } = budget;
  if (!min || !max || min <= max) return;
  throw file.errorAt(
    [...path, "handoff_recommendations_min"],
    `the minimum of ${min} is above the maximum of ${max}. Lower it.`,
  );
}

function rulesOf(file: YamlFile<UserSettings>): Rule[] {
  return (file.settings.rules ?? []).map(({ verdict, reason, ...targets }, index) => {
    const target = withoutUnset(targets);
    const rule = { ...target, verdict, ...withoutUnset({ reason }) } as Rule;
    const problem =
      Object.keys(target).length === 1 ? ruleProblem(rule) : "needs exactly one of `command`, `tool` and `path`";
    if (problem) throw file.errorAt(["rules", index], `a rule ${problem}.`);
    return rule;
  });
}
