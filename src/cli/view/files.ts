import type { Uncovered } from "../../core/edits.ts";
import { listOf } from "../../core/text.ts";
import { safe } from "./terminal.ts";

/** A file's name may hold a newline, and must not pass for two entries. */
export function pathText(path: string): string {
  return /\p{Cc}/u.test(path) ? safe(JSON.stringify(path)) : safe(path);
}

export function uncoveredLines(uncovered: readonly Uncovered[]): string[] {
  const items = uncovered.map(({ path, reason }) => `${pathText(path)} (${reason.replace("_", " ")})`);
  return items.length > 0 ? [`Not covered by snapshots: ${listOf(items, 20)}`] : [];
}
