import { setTimeout as sleep } from "node:timers/promises";
import type { Ownership, ProcessIdentity } from "../../core/job.ts";
import type { ProcessInfo, ProcessTable } from "./table.ts";

const GRACE_MS = 3000;
const KILL_PATIENCE_MS = 3000;
const POLL_MS = 25;

export interface Stopped {
  found: number;
  /** The ids of those that would not end. */
  survivors: number[];
}

/** The marker is in the variable's name, so that a job inside a job adds its own and keeps its parent's. */
export function markerEnv(marker: string): Record<string, string> {
  return { [markerName(marker)]: "1" };
}

function markerName(marker: string): string {
  return `BELAY_OWNER_${marker}`;
}

/**
 * Ends all that an attempt started, politely and then by force.
 * Agents give each command a session of its own, so signalling one process group would miss most of them.
 */
export async function stopOwned(table: ProcessTable, ownership: Ownership): Promise<Stopped> {
  const known = new Set(ownership.root ? [keyOf(ownership.root)] : []);
  // To the sandbox a polite signal is a kill, which would give the agent inside no time to save its conversation.
  const asked = new Set(ownership.sandboxed ? known : []);
  const seen = new Set<string>();
  let kills = 0;
  for (const startMs = performance.now(); ; ) {
    const waitedMs = performance.now() - startMs;
    const owned = ownedAmong(table(), known, `${markerName(ownership.marker)}=`);
    if (owned.length === 0 || kills > KILL_PATIENCE_MS / POLL_MS)
      return { found: seen.size, survivors: owned.map(({ pid }) => pid) };
    for (const each of owned) {
      // Remembered, because a child that cleared its environment has nothing else to show once its parent is gone.
      known.add(keyOf(each));
      seen.add(keyOf(each));
      if (waitedMs >= GRACE_MS) signalProcess(each.pid, "SIGKILL");
      else if (!asked.has(keyOf(each))) signalProcess(each.pid, "SIGTERM");
      asked.add(keyOf(each));
    }
    if (waitedMs >= GRACE_MS) kills++;
    await sleep(POLL_MS);
  }
}

/** Those known or marked, their descendants, and the members of their groups. */
function ownedAmong(processes: readonly ProcessInfo[], known: ReadonlySet<string>, marker: string): ProcessInfo[] {
  // A job may itself ask for its end, and a process that stops others must outlive them.
  const others = processes.filter(({ pid }) => pid !== process.pid);
  const owned = new Set(others.filter((each) => known.has(keyOf(each)) || each.carries(marker)));
  for (const { pid } of owned) {
    for (const each of others) if (each.parent === pid || each.group === pid) owned.add(each);
  }
  return [...owned];
}

function keyOf({ pid, started }: ProcessIdentity): string {
  return `${pid} ${started}`;
}

export function signalProcess(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has just ended, or is not ours to signal and will be reported as a survivor.
  }
}
