import { randomUUID } from "node:crypto";
import type { Stats } from "node:fs";

/** The kernel dates files by a clock that ticks as seldom as every 10 ms. */
const TICK_MS = 25;

/** Some file systems keep only whole seconds, or even ones. Git compares whole seconds on all of them. */
export const COARSE_MS = 2000 + TICK_MS;

/** True only if the inode certainly last changed before this time. */
export function changedBefore({ ctimeMs }: Stats, timeMs: number): boolean {
  return ctimeMs + (ctimeMs % 1000 === 0 ? COARSE_MS : TICK_MS) < timeMs;
}

/**
 * Equal stamps mean that nothing changed between them. An inode that changed just before `seenAtMs` could change
 * again within the same tick, so its stamp equals no other.
 */
export function stampOf(stats: Stats | undefined, seenAtMs: number): string {
  if (!stats) return "absent";
  return changedBefore(stats, seenAtMs) ? `${stats.ino}:${stats.size}:${stats.ctimeMs}` : randomUUID();
}
