import type { ProcessIdentity } from "../../core/job.ts";
import type { ProcessInfo } from "./table.ts";

export const MARKER_PREFIX = "BELAY_OWNER_";

/**
 * Picks out the processes that one launch started, from one list of processes after another. It remembers what it
 * finds, because a process without a visible marker has nothing else to show once its parent has gone.
 */
export class OwnedProcesses {
  readonly #markerText: string;
  #known = new Set<string>();
  #groups = new Set<number>();

  constructor(marker: string) {
    this.#markerText = `${MARKER_PREFIX}${marker}=`;
  }

  remember(identity: ProcessIdentity): void {
    this.#known.add(keyOf(identity));
  }

  /** Only for a group that is known to be the launch's at this moment, since a group's id is reused in time. */
  rememberGroup(group: number): void {
    this.#groups.add(group);
  }

  /** Those remembered or marked, their descendants, and the members of their groups. */
  among(processes: readonly ProcessInfo[], markedPids: readonly number[] = []): ProcessInfo[] {
    // A job may itself ask for its end, and a process that stops others must outlive them.
    const others = processes.filter(({ pid }) => pid !== process.pid);
    // The system gives no new process the id of a group that still has members, so these cannot be strangers' groups.
    const livePids = new Set(processes.map(({ pid }) => pid));
    const leaderlessGroups = new Set([...this.#groups].filter((group) => !livePids.has(group)));
    const isOwned = (each: ProcessInfo): boolean =>
      this.#known.has(keyOf(each)) ||
      leaderlessGroups.has(each.group) ||
      markedPids.includes(each.pid) ||
      each.carries(this.#markerText);

    const owned = new Set(others.filter(isOwned));
    for (const { pid } of owned) {
      for (const each of others) if (each.parent === pid || each.group === pid) owned.add(each);
    }

    const found = [...owned];
    const inOwnGroups = found.filter(({ pid, group }) => pid === group || leaderlessGroups.has(group));
    this.#known = new Set(found.map(keyOf));
    this.#groups = new Set(inOwnGroups.map(({ group }) => group));
    return found;
  }
}

export function keyOf({ pid, started }: ProcessIdentity): string {
  return `${pid} ${started}`;
}
