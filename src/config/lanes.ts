import { homedir } from "node:os";
import { basename, resolve } from "node:path";
import { withoutUnset } from "../core/json.ts";
import { type DailyCaps, LANE_BREAKERS, type LaneBreakerSettings, type TunableKind } from "../core/lanes/settings.ts";
import { WITHHELD } from "../core/machine.ts";
import type { AgentKind, Lane } from "../core/policy.ts";
import { isShell } from "../core/programs.ts";
import { hasBrokenReference, REFERENCE_EXAMPLE, referencedNames } from "../core/references.ts";
import { sandboxOf } from "./sandbox.ts";
import type { LaneSettings, ProjectSettings, TuningSettings } from "./schema.ts";
import type { YamlFile } from "./yaml-file.ts";

const DEFAULT_CONCURRENCY = 4;

export interface ConfiguredLane {
  lane: Lane;
  settings: LaneSettings;
  /** It stands in `belay.yaml`, as opposed to being there for each agent CLI by default. */
  declared: boolean;
}

export type LaneDefaults = Pick<ProjectSettings, "breakers" | "sandbox">;

export function lanesOf(
  file: YamlFile<ProjectSettings>,
  root: string,
  agents: Readonly<Record<string, AgentKind>>,
  roles: readonly string[],
): Map<string, ConfiguredLane> {
  const defaults = file.settings;
  const lanes = new Map<string, ConfiguredLane>();
  for (const [name, agent] of Object.entries(agents)) {
    if (agent.program) lanes.set(name, { lane: laneOf(name, {}, root, defaults), settings: {}, declared: false });
  }
  for (const [name, settings] of Object.entries(file.settings.lanes ?? {})) {
    const lane = laneOf(name, settings ?? {}, root, defaults);
    checkLane(file, lane, agents);
    lanes.set(name, { lane, settings: settings ?? {}, declared: true });
  }
  for (const [name, { lane, settings }] of lanes) {
    const references = [
      ["peer", settings.peer ? [settings.peer] : [], [...lanes.keys()]],
      ["fallback", settings.fallback ?? [], [...lanes.keys()]],
      ["roles", lane.roles ?? [], roles],
    ] as const;
    for (const [key, named, known] of references) {
      if (named.every((each) => known.includes(each))) continue;
      throw file.errorAt(["lanes", name, key], `lane \`${name}\`: \`${key}\` must be one of: ${known.join(", ")}.`);
    }
  }
  return lanes;
}

/** Why this lane cannot review, or null. */
export function reviewerProblem(lanes: ReadonlyMap<string, ConfiguredLane>, name: string): string | null {
  const lane = lanes.get(name)?.lane;
  if (!lane) return `there is no lane \`${name}\`. Use one of: ${[...lanes.keys()].join(", ")}.`;
  if (!lane.command && lane.foreground) return `lane \`${name}\` has no \`command\` to launch. Use another lane.`;
  if (lane.roles?.includes("reviewer") === false)
    return `lane \`${name}\` does not take the reviewer role. Add \`reviewer\` to its \`roles\`.`;
  return null;
}

/** A lane's fallbacks, then theirs, each once. */
export function fallbacksOf(lanes: ReadonlyMap<string, ConfiguredLane>, name: string): Lane[] {
  const names = new Set([name]);
  for (const each of names) for (const next of lanes.get(each)?.settings.fallback ?? []) names.add(next);
  return [...names].slice(1).flatMap((each) => lanes.get(each)?.lane ?? []);
}

export function folderFrom(root: string, path: string): string {
  return resolve(root, path.replace(/^~(?=\/|$)/, homedir));
}

export function laneOf(name: string, settings: LaneSettings, root: string, defaults: LaneDefaults): Lane {
  const agent = settings.agent ?? name;
  const hooks = agent !== "command" || (settings.hooks ?? false);
  const sandbox = { project: defaults.sandbox, lane: settings.sandbox };
  return {
    name,
    agent,
    command: settings.command ?? null,
    args: settings.args ?? [],
    cwd: null,
    model: settings.model ?? null,
    hooks,
    concurrency: settings.concurrency ?? DEFAULT_CONCURRENCY,
    workspace: settings.workspace ? folderFrom(root, settings.workspace) : null,
    foreground: settings.foreground ?? null,
    rerun: settings.rerun ?? false,
    roles: settings.roles?.map((role) => role.toLowerCase()) ?? null,
    capabilities: settings.capabilities ?? [],
    account: settings.account ?? null,
    whenOpen: settings.when_open ?? null,
    reportsEvidence: settings.evidence === "required",
    breakers: {
      infra: tuningOf("infra", settings.breakers, defaults.breakers ?? {}),
      evidence: tuningOf("evidence", settings.breakers, defaults.breakers ?? {}),
      signature: tuningOf("signature", settings.breakers, defaults.breakers ?? {}),
    },
    daily: dailyCapsOf(settings),
    env: settings.env ?? {},
    unsetEnv: settings.unset_env ?? [],
    sandbox: sandboxOf(sandbox, { agent, hooks }, (path) => folderFrom(root, path)),
  };
}

/** The narrowest setting wins: the lane's for this kind, the lane's, the project's for this kind, the project's mode. */
function tuningOf(
  kind: TunableKind,
  own: LaneSettings["breakers"],
  project: NonNullable<LaneDefaults["breakers"]>,
): LaneBreakerSettings {
  const layers: TuningSettings[] = [{ mode: project.mode }, project[kind] ?? {}, own ?? {}, own?.[kind] ?? {}];
  const set: Partial<LaneBreakerSettings> = Object.assign(
    {},
    ...layers.map((each) =>
      withoutUnset({
        threshold: each.threshold,
        windowMs: each.window,
        cooldownMs: each.cooldown,
        maxCooldownMs: each.max_cooldown,
        mode: each.mode,
      }),
    ),
  );
  const settings = { ...LANE_BREAKERS[kind], ...set };
  // A ceiling that somebody set holds. The default one gives way to a longer cooldown.
  return set.maxCooldownMs === undefined
    ? { ...settings, maxCooldownMs: Math.max(settings.maxCooldownMs, settings.cooldownMs) }
    : { ...settings, cooldownMs: Math.min(settings.cooldownMs, settings.maxCooldownMs) };
}

export function dailyCapsOf({
  daily_tokens,
  daily_cost,
}: Pick<LaneSettings, "daily_tokens" | "daily_cost">): DailyCaps {
  return withoutUnset({ tokens: daily_tokens, cost: daily_cost });
}

function checkLane(file: YamlFile<ProjectSettings>, lane: Lane, agents: Readonly<Record<string, AgentKind>>): void {
  const agent = Object.hasOwn(agents, lane.agent) ? agents[lane.agent] : undefined;
  const problem = agent
    ? (foregroundProblem(lane) ?? envProblem(lane) ?? agent.laneProblem(lane))
    : { key: "agent", text: `\`agent\` must be one of: ${Object.keys(agents).join(", ")}` };
  if (problem) throw file.errorAt(["lanes", lane.name, problem.key], `lane \`${lane.name}\`: ${problem.text}.`);
}

function envProblem({ env }: Lane): { key: string; text: string } | null {
  for (const [name, value] of Object.entries(env)) {
    if (hasBrokenReference(value)) {
      const text = `\`env.${name}\` must write a variable as ${REFERENCE_EXAMPLE}. For a literal \`\${\`, write \`$\${\``;
      return { key: "env", text };
    }
    const withheld = referencedNames(value).find((source) => Object.hasOwn(WITHHELD, source));
    if (withheld)
      return { key: "env", text: `\`env.${name}\` refers to ${withheld}, which no agent may have. Remove it` };
  }
  return null;
}

function foregroundProblem({ foreground, hooks }: Lane): { key: string; text: string } | null {
  if (foreground === null) return null;
  if (hooks) return { key: "foreground", text: "`foreground` is for a `command` lane without hooks. Remove it" };
  return isShell(basename(foreground))
    ? { key: "foreground", text: "Belay never types into a shell. Name the agent's own program, or its script" }
    : null;
}
