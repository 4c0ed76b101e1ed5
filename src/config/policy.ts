import { type Amounts, type Budget, PRESETS } from "../core/budget.ts";
import { BelayError } from "../core/errors.ts";
import type { Evidence } from "../core/evidence.ts";
import { withoutUnset } from "../core/json.ts";
import { unfitness } from "../core/lanes/fitness.ts";
import { DEFAULT_LANE, type Lane, mapLanes, overriding, type Policy } from "../core/policy.ts";
import { protectProblem } from "../core/protect.ts";
import { isReadOnly, SERVICE_ROLE } from "../core/roles.ts";
import type { SandboxMode } from "../core/sandbox/settings.ts";
import { type ConfiguredLane, fallbacksOf, laneOf, reviewerProblem } from "./lanes.ts";
import type { Config } from "./load.ts";
import { checkOf } from "./recovery.ts";
import { roleNamed } from "./roles.ts";
import type { BudgetSettings } from "./schema.ts";

const DEFAULT_SUBAGENT_DEPTH = 3;
const DEFAULT_SUBAGENTS = 50;
const DEFAULT_APPROVAL_WAIT_MS = 600_000;
const DEFAULT_APPROVAL_LIFE_MS = 12 * 3_600_000;
const DEFAULT_CONSULT_MS = 120_000;
const DEFAULT_REVIEW_ROUNDS = 2;
const LOOP_CONCURRENCY = 1000;
const MAX_TITLE_CHARS = 500;
const DEFAULT_IDLE_MS = 120_000;

export interface PolicyRequest {
  /** A lane's name, a plain program and the folder that it was typed in, or the lane of a library's own loop. */
  /** A `lane` of null is the default one. */
  target: { lane: string | null } | { program: readonly string[]; cwd: string } | { loop: string };
  limits: Amounts;
  idleMs?: number | undefined;
  model?: string | undefined;
  role?: string | undefined;
  sandbox?: SandboxMode | undefined;
  onAsk?: Policy["approvals"]["onAsk"] | undefined;
  title?: string | undefined;
  needs?: readonly string[] | undefined;
  noFallback?: boolean | undefined;
  evidence?: { [Key in keyof Evidence]?: Evidence[Key] | undefined } | undefined;
  /** Run as well as the configured ones. */
  checks?: readonly string[] | undefined;
  allowCheckChanges?: boolean | undefined;
  /** Protected as well as the configured globs. */
  protect?: readonly string[] | undefined;
  /** A lane's name. */
  review?: string | undefined;
}

/** Flag, then lane, then role, then budget file, then default. */
export function policyFor(config: Config, request: PolicyRequest): Policy {
  const { lane, settings: own } = targetOf(config, request.target);
  const isService = lane.inProcess && request.role === undefined;
  const { role, budget } = isService ? { role: SERVICE_ROLE, budget: {} } : roleNamed(config.roles, request.role);
  const settings = { ...config.budget, ...withoutUnset(budget), ...withoutUnset(own.budget ?? {}) };
  // A role that cannot change the tree cannot mend what its checks find.
  const configured = isReadOnly(role) ? [] : (own.checks ?? config.checks);
  const flagged = new Set(request.checks);
  // A check that is asked for by name is required, whatever the file says of it.
  const checks = [
    ...configured.map((check) => (flagged.delete(check.run) ? { ...check, optional: false } : check)),
    ...[...flagged].map((run) => ({ run })),
  ];
  const min = settings.handoff_recommendations_min ?? 1;
  const others = [...config.lanes.values()].filter((each) => each.declared && each.lane.agent !== "command");
  const needs = needsOf(config, request);
  // A job keeps its workspace, in which another lane's command might not even exist.
  const canTakeOver = (other: Lane): boolean =>
    other.name !== lane.name &&
    other.workspace === lane.workspace &&
    !other.foreground &&
    !unfitness(other, { role, needs });
  const first = { ...lane, model: request.model ?? lane.model };
  const fallbacks = request.noFallback || !("lane" in request.target) ? [] : fallbacksOf(config.lanes, lane.name);
  const policy: Policy = {
    lane: first,
    route: [first, ...fallbacks.filter(canTakeOver)],
    otherLanes: (lane.inProcess ? [] : others).map((each) => each.lane).filter(canTakeOver),
    needs,
    evidence: { artifacts: [], verify: null, expect: null, ...withoutUnset(request.evidence ?? {}) },
    daily: config.daily,
    prices: config.prices,
    logFile: config.logFile,
    notify: config.notify,
    role,
    rules: config.rules,
    addresses: [],
    approvals: approvalSettingsOf(config, request.onAsk),
    budget: budgetOf(settings, request.limits),
    checks: checks.map((check) => checkOf(check, config.recovery)),
    allowCheckChanges: request.allowCheckChanges ?? false,
    protect: [...new Set([...config.protect, ...(request.protect ?? []).map(requireProtectable)])],
    // Work that only reads leaves no diff to review, and a loop in a program cannot be sent back.
    review: reviewOf(config, request.review ?? (isReadOnly(role) || lane.inProcess ? undefined : config.review?.lane)),
    recovery: config.recovery,
    classes: config.classes,
    peer: (!lane.inProcess && config.lanes.get(own.peer ?? "")?.lane) || null,
    consultTimeoutMs: settings.peer_consult_timeout_seconds ?? DEFAULT_CONSULT_MS,
    snapshots: isService ? { ...config.snapshots, enabled: false } : config.snapshots,
    recommendations: { min, max: Math.max(min, settings.handoff_recommendations_max ?? 3) },
    jobsDir: config.jobsDir,
    idleMs: request.idleMs ?? settings.idle_timeout_seconds ?? DEFAULT_IDLE_MS,
    worktree: config.worktree,
    source: config.source,
    overridden: overriding({
      ...request.limits,
      model: request.model,
      checks: request.checks?.[0],
      fallback: request.noFallback || undefined,
    }),
  };
  return mapLanes(policy, (each) => ({
    ...each,
    sandbox: { ...each.sandbox, mode: request.sandbox ?? each.sandbox.mode },
  }));
}

/** A host or a variable that the sandbox lacks can only be added in the settings, so a person's resume takes their lists afresh. */
export function withCurrentSandbox(policy: Policy, { lanes }: Config): Policy {
  return mapLanes(policy, (lane) => {
    const current = lanes.get(lane.name)?.lane;
    const isSame = current?.agent === lane.agent && current.hooks === lane.hooks;
    return isSame ? { ...lane, sandbox: { ...current.sandbox, mode: lane.sandbox.mode } } : lane;
  });
}

function requireProtectable(glob: string): string {
  const problem = glob.trim() === "" ? "must not be empty" : protectProblem(glob);
  if (problem) throw new BelayError("bad_usage", `The protected glob \`${glob}\` ${problem}.`);
  return glob;
}

function reviewOf({ lanes, review }: Config, name: string | undefined): Policy["review"] {
  if (name === undefined) return null;
  const [lane, problem] = [lanes.get(name)?.lane, reviewerProblem(lanes, name)];
  if (!lane || problem) throw new BelayError("bad_usage", `The job cannot be reviewed: ${problem}`);
  return { lane, rounds: review?.rounds ?? DEFAULT_REVIEW_ROUNDS };
}

export function approvalSettingsOf({ approvals }: Config, onAsk: PolicyRequest["onAsk"] = "wait"): Policy["approvals"] {
  return {
    onAsk,
    waitMs: approvals.wait ?? DEFAULT_APPROVAL_WAIT_MS,
    expiresMs: approvals.expires ?? DEFAULT_APPROVAL_LIFE_MS,
  };
}

/** What a job asks for itself, and what the rules make of its title. */
export function needsOf({ titleRules }: Config, request: Pick<PolicyRequest, "title" | "needs">): string[] {
  const ruled = titleRules.filter(({ match }) => match.test(request.title?.slice(0, MAX_TITLE_CHARS) ?? ""));
  return [...new Set([...(request.needs ?? []), ...ruled.flatMap((rule) => rule.needs)])];
}

/** A limit that nobody set gives a notice at the `standard` value, and stops the job only at the `coding` one. */
export function budgetOf(settings: BudgetSettings, flags: Amounts): Budget {
  const tokens = flags.tokens ?? settings.token_budget_per_task;
  const time = flags.time ?? settings.time_budget_seconds;
  const { standard, coding } = PRESETS;
  return {
    limits: {
      tokens: tokens ?? coding.tokens,
      time: time ?? coding.timeS * 1000,
      cost: flags.cost ?? settings.cost_budget_per_session ?? undefined,
    },
    notices: { tokens: tokens ? undefined : standard.tokens, time: time ? undefined : standard.timeS * 1000 },
    explorationLimit: settings.repeated_exploration_limit ?? coding.exploration,
    subagentDepth: settings.max_subagent_depth ?? DEFAULT_SUBAGENT_DEPTH,
    subagents: settings.max_subagents ?? DEFAULT_SUBAGENTS,
  };
}

function targetOf(config: Config, target: PolicyRequest["target"]): Pick<ConfiguredLane, "lane" | "settings"> {
  if ("program" in target)
    return {
      lane: {
        ...laneOf("command", { command: [...target.program] }, config.source.root, config.laneDefaults),
        cwd: target.cwd,
      },
      settings: {},
    };
  if ("loop" in target) {
    const settings = { concurrency: LOOP_CONCURRENCY, ...withoutUnset(config.lanes.get(target.loop)?.settings ?? {}) };
    const lane = laneOf(
      target.loop,
      { ...settings, agent: "command", hooks: true, rerun: false },
      config.source.root,
      config.laneDefaults,
    );
    return { lane: { ...lane, inProcess: true }, settings };
  }
  const found = config.lanes.get(target.lane ?? DEFAULT_LANE);
  if (found) return found;
  const known = [...config.lanes.keys()].join(", ");
  throw new BelayError(
    "bad_usage",
    `There is no lane \`${target.lane}\`. Use one of: ${known}; or add it under \`lanes\` in belay.yaml.`,
  );
}
