import type { LineRange } from "../events.ts";
import type { View } from "./activity.ts";

// The state is saved with every result, so it is bounded. Forgetting can only lower a count.
const MAX_PATHS = 64;
const MAX_RUNS = 64;

/** Neighbouring lines that have been read equally often. */
type Run = readonly [first: number, last: number, reads: number];

/** Paths in the order they were last read. */
export type ReadCounts = readonly (readonly [path: string, runs: readonly Run[]])[];

/** Counts one call's views. `reads` is how often its least-read line has now been read. */
export function countReads(counts: ReadCounts, views: readonly View[]): { counts: ReadCounts; reads: number } {
  const byPath = new Map(counts);
  const reads = Math.min(...views.map(({ path, range }) => fewestReads(byPath.get(path) ?? [], range))) + 1;
  for (const { path, range } of views) {
    const runs = addRead(byPath.get(path) ?? [], range).slice(-MAX_RUNS);
    byPath.delete(path);
    byPath.set(path, runs);
  }
  return { counts: [...byPath].slice(-MAX_PATHS), reads };
}

export function forget(counts: ReadCounts, views: readonly View[]): ReadCounts {
  return counts.filter(([path]) => !views.some((view) => view.path === path));
}

function fewestReads(runs: readonly Run[], [first, last]: LineRange): number {
  const touched = split(runs, [first, last]).filter(([from, to]) => from >= first && to <= last);
  return Math.min(...touched.map(([, , reads]) => reads));
}

function addRead(runs: readonly Run[], [first, last]: LineRange): Run[] {
  const merged: Run[] = [];
  for (const [from, to, before] of split(runs, [first, last])) {
    const reads = from >= first && to <= last ? before + 1 : before;
    const previous = merged.at(-1);
    if (previous?.[1] === from - 1 && previous[2] === reads) merged[merged.length - 1] = [previous[0], to, reads];
    else if (reads > 0) merged.push([from, to, reads]);
  }
  return merged;
}

/** The same counts with the gaps filled in, cut so that no run crosses an end of the range. */
function split(runs: readonly Run[], [first, last]: LineRange): Run[] {
  const cuts = [...new Set([first, last + 1, ...runs.flatMap(([from, to]) => [from, to + 1])])].sort((a, b) => a - b);
  return cuts.slice(1).map((next, index) => {
    const from = cuts[index] ?? first;
    return [from, next - 1, runs.find((run) => run[0] <= from && from <= run[1])?.[2] ?? 0];
  });
}
