import { setTimeout as sleep } from "node:timers/promises";
import type { Ownership } from "../../core/job.ts";
import { type LaunchRecord, markerHolders } from "./launch-record.ts";
import { keyOf, MARKER_PREFIX, OwnedProcesses } from "./owned.ts";
import type { ProcessTable } from "./table.ts";

const GRACE_MS = 3000;
const KILL_PATIENCE_MS = 3000;

export interface Stopped {
  found: number;
  /** The ids of those that would not end. */
  survivors: number[];
}

/** The marker is in the variable's name, so that a job inside a job adds its own and keeps its parent's. */
export function markerEnv(marker: string): Record<string, string> {
  return { [MARKER_PREFIX + marker]: "1" };
}

/**
 * Ends all that an attempt started, politely and then by force.
 * Agents give each command a session of its own, so signalling one process group would miss most of them.
 * The process that made the launch passes `owned`, which knows what it has seen since then.
 */
export async function stopOwned(
  table: ProcessTable,
  { marker, root, sandboxed }: Ownership,
  records: readonly LaunchRecord[] = [],
  owned: OwnedProcesses = new OwnedProcesses(marker),
): Promise<Stopped> {
  if (root) owned.remember(root);
  for (const identity of records.flatMap((record) => record.seen())) owned.remember(identity);
  // To the sandbox a polite signal is a kill, which would give the agent inside no time to save its conversation.
  const asked = new Set(sandboxed && root ? [keyOf(root)] : []);
  const found = new Set<string>();
  const startMs = performance.now();
  let kills = 0;
  for (;;) {
    const graceIsOver = performance.now() - startMs >= GRACE_MS;
    const holders = await markerHolders(records);
    const alive = owned.among(await table.list(), holders);
    if (alive.length === 0) {
      for (const record of records) record.remove();
      return { found: found.size, survivors: [] };
    }
    if (kills > KILL_PATIENCE_MS / table.pollMs) return { found: found.size, survivors: alive.map(({ pid }) => pid) };
    for (const each of alive) {
      found.add(keyOf(each));
      if (graceIsOver) signalProcess(each.pid, "SIGKILL");
      else if (!asked.has(keyOf(each))) signalProcess(each.pid, "SIGTERM");
      asked.add(keyOf(each));
    }
    if (graceIsOver) kills++;
    await sleep(table.pollMs);
  }
}

export function signalProcess(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has just ended, or is not ours to signal and will be reported as a survivor.
  }
}
