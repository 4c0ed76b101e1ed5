import type { Rate } from "./report.ts";

export function iso(ms: number): string {
  return new Date(ms).toISOString();
}

/** To the minute, in UTC. */
export function timeText(time: string): string {
  return time.slice(0, 16).replace("T", " ");
}

/** Only none is 0%, and only all is 100%. */
export function percent(rate: Rate): string {
  if (rate === null) return "-";
  if (rate > 0 && rate < 0.005) return "<1%";
  return rate < 1 && rate >= 0.995 ? ">99%" : `${Math.round(rate * 100)}%`;
}
