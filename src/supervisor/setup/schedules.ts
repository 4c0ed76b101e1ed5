import type { Config } from "../../config/load.ts";
import { policyFor } from "../../config/policy.ts";
import type { Schedule } from "../../config/schedules.ts";
import { formatDuration } from "../../core/text.ts";

const TICKS_SAMPLED = 50;
/** A trip that costs more ticks than this leaves a frequent schedule blind for too long. */
const MAX_LOST_TICKS = 10;

/** How a schedule's period and its lane's cooldown defeat each other, with the fix. Null if they do not. */
export function scheduleMismatch(
  config: Config,
  schedule: Schedule,
  nowMs: number,
): { detail: string; fix: string } | null {
  const { agent, command } = schedule.settings;
  const { lane } = policyFor(config, {
    target: command ? { program: command, cwd: "" } : { lane: agent ?? "claude" },
    limits: {},
  });
  const periodMs = shortestGap(schedule, nowMs);
  const { cooldownMs, maxCooldownMs, mode } = lane.breakers.infra;
  if (periodMs === null || mode === "observe") return null;
  const both = `it fires every ${formatDuration(periodMs)}, and lane ${lane.name} has a cooldown of ${formatDuration(cooldownMs)}`;
  if (cooldownMs < periodMs) {
    const effect =
      maxCooldownMs <= periodMs ? "never holds a tick back" : "holds no tick back until probes have failed too";
    return {
      detail: `${both}, so its breaker ${effect}`,
      fix: `If a failed run is costly, set the lane's \`breakers.cooldown\` above ${formatDuration(periodMs)}.`,
    };
  }
  const lost = Math.floor(cooldownMs / periodMs);
  return lost > MAX_LOST_TICKS
    ? {
        detail: `${both}, so one trip costs ${lost} ticks`,
        fix: "Lower the lane's `breakers.cooldown` and `max_cooldown`, or set `mode: observe`.",
      }
    : null;
}

function shortestGap({ tickAfter }: Schedule, nowMs: number): number | null {
  const gaps: number[] = [];
  for (let tickMs = tickAfter(nowMs); tickMs !== null && gaps.length < TICKS_SAMPLED; ) {
    const nextMs = tickAfter(tickMs);
    if (nextMs !== null) gaps.push(nextMs - tickMs);
    tickMs = nextMs;
  }
  return gaps.length > 0 ? Math.min(...gaps) : null;
}
