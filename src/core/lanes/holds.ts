// Why a lane starts no job now, for a person who looks at the lane and not at a job.
import { admitAmongOthers } from "../admit.ts";
import { viewBreaker } from "../breaker.ts";
import type { Job } from "../job.ts";
import type { Lane } from "../policy.ts";
import { contextsOf, type LaneBreaker, modeOf } from "./breakers.ts";
import { type LaneHealth, reachedCap } from "./route.ts";
import type { Block } from "./routing.ts";
import type { DailyCaps } from "./settings.ts";

export interface LaneHold {
  cause: "daily_cap" | "provider" | "breaker";
  /** A whole sentence. */
  reason: string;
  /** Null if only a person can end it. */
  untilMs: number | null;
}

const BREAKER_REASONS: Record<LaneBreaker["kind"], string> = {
  infra: "Jobs keep failing",
  quota: "The account's quota is spent",
  login: "The account's login fails",
  evidence: "A queued task keeps lacking its evidence",
  signature: "A queued task keeps failing in the same way",
};

/** `caps` are the project's, and `queued` are the jobs in this lane's queue. */
export function holdsOn(lane: Lane, caps: DailyCaps, health: LaneHealth, queued: readonly Job[]): LaneHold[] {
  const cap = reachedCap(caps, lane, health);
  const holds: LaneHold[] = [
    ...(cap ? [{ cause: "daily_cap", reason: `Today ${cap}.`, untilMs: health.today.endsAtMs } as const] : []),
    ...health.breakers.flatMap((each) => holdOfBreaker(each, lane, health.nowMs)),
    ...queued.flatMap((job) => holdsOfJob(job, lane, health)),
  ];
  // Of equal reasons, the one that ends first is kept.
  const latestFirst = holds.toSorted((a, b) => (b.untilMs ?? Number.MAX_VALUE) - (a.untilMs ?? Number.MAX_VALUE));
  return [...new Map(latestFirst.map((hold) => [hold.reason, hold])).values()];
}

function holdOfBreaker(stored: LaneBreaker, lane: Lane, nowMs: number): LaneHold[] {
  const { kind, context, breaker, settings } = stored;
  const { infra, quota, login } = contextsOf(lane, "");
  const { waitMs } = viewBreaker(breaker, settings, nowMs);
  const holds = [infra, quota, login].includes(context) && modeOf(lane, kind) === "enforce";
  if (!holds || (waitMs === 0 && kind !== "login")) return [];
  return [{ cause: "breaker", reason: reasonOf(stored, lane), untilMs: kind === "login" ? null : nowMs + waitMs }];
}

function reasonOf({ kind, lane: failedOn }: Pick<LaneBreaker, "kind" | "lane">, lane: Lane): string {
  return `${BREAKER_REASONS[kind]}${failedOn === lane.name ? "" : `, as lane ${failedOn} has found`}.`;
}

function holdsOfJob(job: Job, lane: Lane, health: LaneHealth): LaneHold[] {
  if (job.status.state !== "queued") return [];
  const { why } = job.status;
  const admission = admitAmongOthers(job, why, { ...health, running: [], predecessor: null });
  if (admission.type !== "hold") return [];
  const waiting = { cause: "provider", reason: "Its provider is limiting requests, or is overloaded." } as const;
  if (admission.on === "retry") return why.cause === "wait" ? [{ ...waiting, untilMs: admission.untilMs ?? null }] : [];
  const ofBlock = ({ kind, context, untilMs }: Block): LaneHold[] => {
    const breaker = health.breakers.find((each) => each.context === context);
    if (!breaker) return untilMs === null ? [] : [{ ...waiting, untilMs }];
    return kind === "signature" || kind === "evidence"
      ? [{ cause: "breaker", reason: reasonOf(breaker, lane), untilMs }]
      : [];
  };
  return (admission.blocks ?? []).filter((block) => block.lane === lane.name).flatMap(ofBlock);
}
