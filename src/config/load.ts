import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve } from "node:path";
import { BelayError } from "../core/errors.ts";
import type { AgentKind, Lane, Policy } from "../core/policy.ts";
import { isShell } from "../core/programs.ts";
import { BUDGET_FILE, PROJECT_FILE, settingsFile } from "./project.ts";
import { classPoliciesOf, recoveryOf, snapshotSettingsOf } from "./recovery.ts";
import { type ConfiguredRole, rolesOf, rulesOf } from "./roles.ts";
import {
  type BudgetSettings,
  budgetSchema,
  type CheckSettings,
  type LaneSettings,
  type ProjectSettings,
  projectSchema,
} from "./schema.ts";
import { parseYamlFile, type SourceText, type YamlFile } from "./yaml-file.ts";

const DEFAULT_CONCURRENCY = 4;
const SETUP_TIMEOUT_MS = 20 * 60_000;

export interface ConfiguredLane {
  lane: Lane;
  settings: LaneSettings;
  /** It stands in `belay.yaml`, as opposed to being there for each agent CLI by default. */
  declared: boolean;
}

export interface Config
  extends Pick<Policy, "recovery" | "classes" | "snapshots" | "rules" | "sandbox" | "worktree" | "source"> {
  roles: ReadonlyMap<string, ConfiguredRole>;
  approvals: NonNullable<ProjectSettings["approvals"]>;
  checks: readonly CheckSettings[];
  lanes: ReadonlyMap<string, ConfiguredLane>;
  budget: BudgetSettings;
  jobsDir: string;
}

export function loadConfig(
  root: string,
  agents: Readonly<Record<string, AgentKind>>,
  commit?: { ref: string; read(name: string): SourceText },
): Config {
  const read = commit?.read ?? ((name: string): SourceText => sourceOf(root, name));
  const project = parseYamlFile(read(PROJECT_FILE), projectSchema);
  const budget = parseYamlFile(read(BUDGET_FILE), budgetSchema);
  checkRecommendations(budget, [], budget.settings);

  const lanes = new Map<string, ConfiguredLane>();
  for (const [name, agent] of Object.entries(agents)) {
    if (agent.program) lanes.set(name, { lane: laneOf(name, {}, root), settings: {}, declared: false });
  }
  for (const [name, settings] of Object.entries(project.settings.lanes ?? {})) {
    const lane = laneOf(name, settings ?? {}, root);
    checkLane(project, lane, agents);
    checkRecommendations(project, ["lanes", name, "budget"], settings?.budget ?? {});
    lanes.set(name, { lane, settings: settings ?? {}, declared: true });
  }
  for (const [name, { settings }] of lanes) {
    if (!settings.peer || lanes.has(settings.peer)) continue;
    throw project.errorAt(
      ["lanes", name, "peer"],
      `lane \`${name}\`: \`peer\` must be one of: ${[...lanes.keys()].join(", ")}.`,
    );
  }
  const jobsDir = resolve(root, project.settings.jobs_dir ?? ".belay/jobs");
  const { copy, setup, timeout, dir } = project.settings.worktree ?? {};
  return {
    source: { root, ref: commit?.ref ?? null },
    worktree: {
      copy: copy ?? [],
      setup: setup ?? [],
      timeoutMs: timeout ?? SETUP_TIMEOUT_MS,
      folder: dir ? folderFrom(root, dir) : null,
    },
    lanes,
    jobsDir,
    budget: budget.settings,
    roles: rolesOf(project),
    rules: rulesOf(project),
    sandbox: project.settings.sandbox ?? "auto",
    approvals: project.settings.approvals ?? {},
    checks: project.settings.checks ?? [],
    recovery: recoveryOf(project.settings.breakers ?? {}),
    classes: classPoliciesOf(project.settings),
    snapshots: snapshotSettingsOf(project.settings, jobsDir === root ? [] : [jobsDir]),
  };
}

function folderFrom(root: string, path: string): string {
  return resolve(root, path.replace(/^~(?=\/|$)/, homedir));
}

export function laneOf(name: string, settings: LaneSettings, root: string): Lane {
  const agent = settings.agent ?? name;
  return {
    name,
    agent,
    command: settings.command ?? null,
    args: settings.args ?? [],
    cwd: null,
    model: settings.model ?? null,
    hooks: agent !== "command" || (settings.hooks ?? false),
    concurrency: settings.concurrency ?? DEFAULT_CONCURRENCY,
    workspace: settings.workspace ? folderFrom(root, settings.workspace) : null,
    foreground: settings.foreground ?? null,
    rerun: settings.rerun ?? false,
    env: settings.env ?? {},
    unsetEnv: settings.unset_env ?? [],
  };
}

function sourceOf(root: string, name: string): SourceText {
  const file = settingsFile(root, name);
  if (existsSync(file)) return { file, text: readFileSync(file, "utf8") };
  // Limits that are silently ignored are worse than none.
  const misnamed = file.replace(/yaml$/, "yml");
  if (existsSync(misnamed))
    throw new BelayError("bad_config", `Belay does not read ${misnamed}. Rename it to ${name}.`);
  return { file, text: "" };
}

function checkLane(file: YamlFile<ProjectSettings>, lane: Lane, agents: Readonly<Record<string, AgentKind>>): void {
  const agent = Object.hasOwn(agents, lane.agent) ? agents[lane.agent] : undefined;
  const problem = agent
    ? (foregroundProblem(lane) ?? agent.laneProblem(lane))
    : { key: "agent", text: `\`agent\` must be one of: ${Object.keys(agents).join(", ")}` };
  if (problem) throw file.errorAt(["lanes", lane.name, problem.key], `lane \`${lane.name}\`: ${problem.text}.`);
}

function foregroundProblem({ foreground, hooks }: Lane): { key: string; text: string } | null {
  if (foreground === null) return null;
  if (hooks) return { key: "foreground", text: "`foreground` is for a `command` lane without hooks. Remove it" };
  return isShell(basename(foreground))
    ? { key: "foreground", text: "Belay never types into a shell. Name the agent's own program, or its script" }
    : null;
}

function checkRecommendations(file: YamlFile<unknown>, path: readonly string[], budget: BudgetSettings): void {
  const { handoff_recommendations_min: min, handoff_recommendations_max: max } = budget;
  if (!min || !max || min <= max) return;
  throw file.errorAt(
    [...path, "handoff_recommendations_min"],
    `the minimum of ${min} is above the maximum of ${max}. Lower it.`,
  );
}
