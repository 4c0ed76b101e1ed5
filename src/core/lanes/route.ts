import { type Hold, hold, type Refusal, type Start } from "../admission.ts";
import { askBreaker, viewBreaker } from "../breaker.ts";
import { formatAmount } from "../budget.ts";
import type { AttemptReason, Job } from "../job.ts";
import type { Lane } from "../policy.ts";
import { contextsOf, type LaneBreaker, modeOf } from "./breakers.ts";
import type { Block } from "./routing.ts";
import type { BreakerKind, DailyCaps } from "./settings.ts";

export interface LaneHealth {
  nowMs: number;
  running: readonly Pick<Job, "id">[];
  /** The breakers that are not closed. */
  breakers: readonly LaneBreaker[];
  today: { endsAtMs: number; spent: readonly { lane: string; tokens: number; cost: number }[] };
}

export const LOG_CODES: Record<BreakerKind, string> = {
  infra: "AGENT_INFRA_CB_BLOCKED",
  quota: "AGENT_INFRA_CB_BLOCKED",
  login: "AGENT_INFRA_CB_BLOCKED",
  evidence: "AGENT_EVIDENCE_GATE_CB_BLOCKED",
  signature: "BUS_CB_BLOCKED",
};

export const RETRY_DEFERRED = "llm_infra_failure_retry_deferred";

const WHY: Record<BreakerKind, string> = {
  infra: "which keeps failing",
  quota: "whose quota is spent",
  login: "whose login fails",
  evidence: "where this task keeps lacking its evidence",
  signature: "as this task keeps failing in the same way",
};

/**
 * Chooses the lane for a job's next attempt: its own lane, else a fallback that it has not tried, else one that has
 * recovered.
 */
export function route(job: Job, why: AttemptReason, health: LaneHealth): Start | Hold | Refusal {
  const { policy, routing } = job;
  // Daily caps do not hold a job's retries or children. Its budget limits them, and holding them would waste what it
  // has spent.
  const capOn = (lane: Lane): string | null =>
    routing.tried.includes(lane.name) || job.ancestors.length > 0 ? null : reachedCap(policy.daily, lane, health);
  const others = policy.route.filter(({ name }) => name !== policy.lane.name);
  const untried = others.filter(({ name }) => !routing.tried.includes(name));
  const blocks: Block[] = [];
  let cap: string | null = null;
  for (const lane of [policy.lane, ...untried, ...others.filter((each) => !untried.includes(each))]) {
    const { probes, found } = inspectLane(job, why, lane, health);
    blocks.push(...found);
    if (found.some(({ observed }) => !observed)) continue;
    cap = capOn(lane);
    if (!cap) return { type: "start", why, lane, probes, blocks };
    if (lane === policy.lane) return { ...hold("lane", `the next day, as ${cap}`), untilMs: health.today.endsAtMs };
  }
  return noRoute(
    job,
    blocks.filter(({ observed }) => !observed),
    cap === null ? null : health.today.endsAtMs,
  );
}

function noRoute({ policy, routing, schedule }: Job, blocks: Block[], capEndsMs: number | null): Hold | Refusal {
  const lanes = [...new Set(blocks.map(({ lane }) => lane))].map((name) => {
    const own = blocks.filter(({ lane }) => lane === name);
    const untilMs = Math.max(...own.map((each) => each.untilMs ?? Infinity));
    return { untilMs, text: `lane ${name}, ${own.map(({ kind }) => WHY[kind]).join(" and ")}` };
  });
  const text = lanes.map((each) => each.text).join(", or ");
  const drops = (policy.lane.whenOpen ?? (schedule ? "drop" : "hold")) === "drop" && routing.tried.length === 0;
  if (drops) return { type: "refuse", state: "dropped", reason: `It would have had to wait for ${text}.`, blocks };
  const untilMs = Math.min(capEndsMs ?? Infinity, ...lanes.map((each) => each.untilMs));
  return untilMs === Infinity ? { ...hold("person", text), blocks } : { ...hold("lane", text), untilMs, blocks };
}

function inspectLane(
  job: Job,
  why: AttemptReason,
  lane: Lane,
  health: LaneHealth,
): { probes: LaneBreaker[]; found: Block[] } {
  const { nowMs, running } = health;
  const excluded = job.routing.excluded[lane.name];
  const probes: LaneBreaker[] = [];
  const found: Block[] = [];
  if (excluded === "never" || (typeof excluded === "number" && excluded > nowMs))
    found.push({
      kind: "infra",
      lane: lane.name,
      context: null,
      untilMs: excluded === "never" ? null : excluded,
      observed: false,
    });

  for (const each of health.breakers.filter((one) => bearsOn(one, job, why, lane))) {
    const { kind, context, breaker, settings } = each;
    const holder = breaker.state === "half_open" ? breaker.probe.holder : null;
    // The probe's children may pass too. The probe waits for them, so holding them would deadlock.
    if (holder && [job.id, ...job.ancestors].includes(holder)) continue;
    // A job that met a failed login waits for a person. When a person resumes it, it probes without waiting for the
    // cooldown.
    const isBarred = running.some(({ id }) => id === holder) || (kind === "login" && excluded === "login");
    const isDue = kind === "login" && why.byPerson && breaker.state === "open";
    const asked = askBreaker(isDue ? { ...breaker, untilMs: nowMs } : breaker, settings, job.id, nowMs);
    if (asked.admitted && !isBarred) {
      probes.push({ ...each, breaker: asked.breaker });
      continue;
    }
    const untilMs =
      kind === "login" && excluded === "login" ? null : nowMs + viewBreaker(breaker, settings, nowMs).waitMs;
    found.push({
      kind,
      lane: lane.name,
      context,
      untilMs,
      observed: modeOf(lane, kind) === "observe" && excluded !== kind,
    });
  }
  return { probes, found };
}

/**
 * Whether a breaker applies to this job. A job that is under way is not stopped by other jobs' failures, unless the
 * account's quota or login has failed.
 */
function bearsOn(
  { kind, context, marks }: LaneBreaker,
  { family, routing, policy }: Job,
  { cause }: AttemptReason,
  lane: Lane,
): boolean {
  const started = routing.tried.length > 0;
  if (kind === "signature") return !started && marks.some((mark) => mark.counted && mark.family === family);
  if (context !== contextsOf(lane, family)[kind]) return false;
  if (kind === "evidence") return !routing.tried.includes(lane.name);
  return kind !== "infra" || lane !== policy.lane || !["retry", "advice", "approval"].includes(cause);
}

/** `ofProject` are the project's caps. */
export function reachedCap(ofProject: DailyCaps, lane: Lane, { today }: LaneHealth): string | null {
  const scopes = [
    { who: "the project", caps: ofProject, spent: today.spent },
    { who: `lane ${lane.name}`, caps: lane.daily, spent: today.spent.filter((each) => each.lane === lane.name) },
  ];
  for (const { who, caps, spent } of scopes) {
    for (const meter of ["tokens", "cost"] as const) {
      const cap = caps[meter];
      if (cap !== undefined && spent.reduce((sum, each) => sum + each[meter], 0) >= cap)
        return `${who} has used its daily ${formatAmount(meter, cap)}`;
    }
  }
  return null;
}
