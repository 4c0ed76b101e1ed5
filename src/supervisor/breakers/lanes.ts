import { type LaneBreaker, relevantUntil } from "../../core/lanes/breakers.ts";
import { allLaneBreakers, trippedBreakers } from "../../store/lane-breakers.ts";
import type { Runtime } from "../runtime.ts";
import { type BreakerRecord, breakerRecord } from "./breakers.ts";

/** The lane breakers that count at least one failure now. */
export async function viewLaneBreakers(rt: Runtime, project: string, only?: "tripped"): Promise<BreakerRecord[]> {
  const nowMs = rt.clock.nowMs();
  const stored = await rt.store.read((tx) =>
    only ? trippedBreakers(tx, project, nowMs) : allLaneBreakers(tx, project),
  );
  return stored
    .filter((each) => (relevantUntil(each) ?? nowMs) >= nowMs)
    .map((each) => recordOfLane(each, nowMs))
    .filter(({ error_count }) => error_count > 0)
    .sort((a, b) => (a.context < b.context ? -1 : 1));
}

/** A failed login is shown as escalated, because only a person can fix it. */
export function recordOfLane(stored: LaneBreaker, nowMs: number): BreakerRecord {
  const { kind, lane, breaker } = stored;
  const escalation = kind === "login" && breaker.state !== "closed" ? { atMs: nowMs, file: null } : null;
  return { ...breakerRecord({ ...stored, escalation }, nowMs), kind, lane };
}
