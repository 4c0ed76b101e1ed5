import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Config } from "../../config/load.ts";
import { type PolicyRequest, policyFor } from "../../config/policy.ts";
import type { Schedule, ScheduleSettings } from "../../config/schedules.ts";
import { withoutUnset } from "../../core/json.ts";
import { unfitness } from "../../core/lanes/fitness.ts";
import { formatDuration } from "../../core/text.ts";

const TICKS_SAMPLED = 50;
/** The doctor warns if one cooldown of a lane's breaker would skip more of a schedule's ticks than this. */
const MAX_LOST_TICKS = 10;

/** A schedule with ticks this far apart gets no warning, because nobody wants a cooldown long enough to match it. */
const RARE_MS = 12 * 3_600_000;

/** Why every tick of a schedule would be skipped. Null if it would not. */
export function scheduleProblem(config: Config, { name, settings }: Schedule): string | null {
  const { prompt_file: file, after, title, role, needs } = settings;
  if (file && !existsSync(resolve(config.source.root, file))) return `Its \`prompt_file\`, ${file}, is missing.`;
  if (after && !config.schedules.some((each) => each.name === after) && !/^(last|[0-9a-f]{1,8})$/.test(after))
    return `Its \`after\`, ${after}, is no schedule or job.`;
  const policy = policyFor(config, {
    target: targetOfSchedule(settings),
    limits: {},
    ...withoutUnset({ title: title ?? name, role, needs }),
  });
  return unfitness(policy.lane, policy);
}

function targetOfSchedule({ agent, command }: ScheduleSettings): PolicyRequest["target"] {
  return command ? { program: command, cwd: "" } : { lane: agent ?? null };
}

/** Says if a lane's cooldown is too short to hold back any tick, or so long that it skips many. Null if it fits. */
export function scheduleMismatch(
  config: Config,
  schedule: Schedule,
  nowMs: number,
): { detail: string; fix: string } | null {
  const { command } = schedule.settings;
  const { lane } = policyFor(config, { target: targetOfSchedule(schedule.settings), limits: {} });
  const periodMs = shortestGap(schedule, nowMs);
  const { cooldownMs, maxCooldownMs, mode } = lane.breakers.infra;
  if (periodMs === null || periodMs >= RARE_MS || mode === "observe") return null;
  const key = command ? "the project's `breakers.infra.cooldown`" : "the lane's `breakers.cooldown`";
  const both = `it fires every ${formatDuration(periodMs)}, and lane ${lane.name} has a cooldown of ${formatDuration(cooldownMs)}`;
  if (cooldownMs < periodMs) {
    const consequence =
      maxCooldownMs <= periodMs ? "never holds a tick back" : "holds no tick back until probes have failed too";
    return {
      detail: `${both}, so its breaker ${consequence}`,
      fix: `If a failed run is costly, set ${key} above ${formatDuration(periodMs)}.`,
    };
  }
  const lost = Math.floor(cooldownMs / periodMs);
  return lost > MAX_LOST_TICKS
    ? {
        detail: `${both}, so one trip costs ${lost} ticks`,
        fix: `Lower ${key} and its \`max_cooldown\`, or set \`mode: observe\`.`,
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
