import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { BelayError } from "../core/errors.ts";
import type { AgentKind, Lane, Policy } from "../core/policy.ts";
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

export interface ConfiguredLane {
  lane: Lane;
  settings: LaneSettings;
  /** It stands in `belay.yaml`, as opposed to being there for each agent CLI by default. */
  declared: boolean;
}

export interface Config extends Pick<Policy, "recovery" | "classes" | "snapshots" | "rules" | "sandbox"> {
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
  read = (name: string): SourceText => sourceOf(root, name),
): Config {
  const project = parseYamlFile(read(PROJECT_FILE), projectSchema);
  const budget = parseYamlFile(read(BUDGET_FILE), budgetSchema);
  checkRecommendations(budget, [], budget.settings);

  const lanes = new Map<string, ConfiguredLane>();
  for (const [name, agent] of Object.entries(agents)) {
    if (agent.program) lanes.set(name, { lane: laneOf(name, {}), settings: {}, declared: false });
  }
  for (const [name, settings] of Object.entries(project.settings.lanes ?? {})) {
    const lane = laneOf(name, settings ?? {});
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
  return {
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

export function laneOf(name: string, settings: LaneSettings): Lane {
  return {
    name,
    agent: settings.agent ?? name,
    command: settings.command ?? null,
    args: settings.args ?? [],
    cwd: null,
    model: settings.model ?? null,
    hooks: settings.hooks ?? false,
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
    ? agent.laneProblem(lane)
    : { key: "agent", text: `\`agent\` must be one of: ${Object.keys(agents).join(", ")}` };
  if (problem) throw file.errorAt(["lanes", lane.name, problem.key], `lane \`${lane.name}\`: ${problem.text}.`);
}

function checkRecommendations(file: YamlFile<unknown>, path: readonly string[], budget: BudgetSettings): void {
  const { handoff_recommendations_min: min, handoff_recommendations_max: max } = budget;
  if (!min || !max || min <= max) return;
  throw file.errorAt(
    [...path, "handoff_recommendations_min"],
    `the minimum of ${min} is above the maximum of ${max}. Lower it.`,
  );
}
