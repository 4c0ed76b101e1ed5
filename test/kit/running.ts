import { setTimeout as sleep } from "node:timers/promises";
import { systemTable } from "../../src/host/processes/table.ts";
import { isAlive } from "./project.ts";

/** Gives their ids. For a moment a new child looks like its parent, so the children of a match are left out. */
export function processesWhere(matches) {
  const found = systemTable().filter(matches);
  const pids = found.map(({ pid }) => pid);
  return found.filter(({ parent }) => !pids.includes(parent)).map(({ pid }) => pid);
}

/** Resolves once they have ended. One may have ended by itself since it was listed. */
export async function killAll(pids) {
  for (const pid of pids) {
    try {
      process.kill(pid, "SIGKILL");
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
  }
  while (pids.some(isAlive)) await sleep(20);
}
