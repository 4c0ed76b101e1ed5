import { formatDuration, oneLine } from "../../core/text.ts";
import type { BreakerRecord } from "../../supervisor/breakers/breakers.ts";
import { out, safe, table } from "./terminal.ts";

function stateText({ state, wait_s }: BreakerRecord): string {
  if (state === "open") return `open for ${formatDuration(wait_s * 1000)}`;
  return state === "closed" ? state : wait_s > 0 ? "half_open, probe taken" : "half_open";
}

export function breakerLine(breaker: BreakerRecord): string {
  return `${safe(oneLine(breaker.context, 100))}: ${stateText(breaker)}, errors ${breaker.error_count} of ${breaker.threshold}`;
}

export function breakerTable(breakers: readonly BreakerRecord[]): string {
  const rows = breakers.map((each) => [
    safe(oneLine(each.context, each.kind === "script" ? 60 : 300)),
    stateText(each) + (each.escalated ? " (escalated)" : ""),
    `${each.error_count} of ${each.threshold}`,
    safe(oneLine(each.last_error ?? "", 80)),
  ]);
  return table([["CONTEXT", "STATE", "ERRORS", "LAST ERROR"].map(out.dim), ...rows]);
}
