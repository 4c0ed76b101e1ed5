import type { Replayed } from "../../analysis/replay/replay.ts";
import type { Suggestion } from "../../analysis/replay/suggest.ts";
import { countLacks, limitsInForce, SIGNAL_GROUPS } from "../../analysis/replay/untried.ts";
import type { Budget } from "../../core/budget.ts";
import type { JsonObject } from "../../core/json.ts";
import { knownCostUsd, knownTokens } from "../../core/spend.ts";
import { isoOf } from "../../core/text.ts";
import type { Skipped } from "../replay-sources.ts";

/** Null is unknown. */
export type Spent = { tokens: number | null; time_s: number | null; cost_usd?: number | null };

export function replayJson(
  runs: readonly Replayed[],
  budget: Budget,
  skipped: Skipped,
  suggestion: Suggestion | null,
): JsonObject {
  return {
    runs: runs.map((run) => ({
      id: run.id,
      stopped_at: run.stop?.step ?? null,
      signal: run.stop?.signal ?? null,
      reason: run.stop?.reason ?? null,
      steps: run.steps,
      resolved: run.resolved,
      source: run.source,
      title: run.title,
      started_at: isoOf(run.startedAtMs) ?? null,
      usage: usageOf(run),
      after_stop: afterStop(run),
      asks: run.questions,
      unjudged_steps: run.unjudged,
      unhooked_calls: run.unhooked,
      not_tried: run.untried,
    })),
    not_tried: notTried(runs, budget),
    skipped_lines: { cut: skipped.cut, unknown: skipped.unknown },
    skipped_files: skipped.files.map(({ file, why }) => ({ file, reason: `It ${why}` })),
    ...(suggestion && { suggestion: { file: suggestion.file, stopped_share: suggestion.stoppedShare } }),
  };
}

/** Null stands for a limit that is not set, or that --signals left out. */
function notTried(runs: readonly Replayed[], budget: Budget): JsonObject {
  const inForce = limitsInForce(budget);
  const entries = SIGNAL_GROUPS.map((limit) => {
    if (!inForce.includes(limit)) return [limit, null];
    const count = runs.filter(({ untried }) => untried[limit]).length;
    return [limit, { runs: count, reasons: Object.fromEntries(countLacks(runs, limit)) }];
  });
  return Object.fromEntries(entries);
}

export function usageOf({ spend, timed }: Replayed): Spent {
  return { tokens: knownTokens(spend), time_s: timed ? spend.timeMs / 1000 : null };
}

export function afterStop({ stop, timed }: Replayed): Spent | null {
  if (!stop) return null;
  const { after } = stop;
  const usd = knownCostUsd(after);
  return {
    tokens: knownTokens(after),
    time_s: timed ? after.timeMs / 1000 : null,
    cost_usd: usd && Number(usd.toFixed(6)),
  };
}
