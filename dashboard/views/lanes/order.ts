import type { Lane } from "../../data/types.ts";

export function isUsed({ running, queued, breakers, holds, fell_back, outcomes }: Lane): boolean {
  return running + queued + breakers.length + holds.length + fell_back.length + outcomes.jobs > 0;
}

/** Those in use come first. Every agent CLI is a lane, whether or not a project has it. */
export function byUse(lanes: readonly Lane[]): Lane[] {
  return lanes.toSorted((a, b) => Number(isUsed(b)) - Number(isUsed(a)));
}
