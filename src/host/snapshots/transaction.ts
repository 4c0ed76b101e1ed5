import { setTimeout } from "node:timers/promises";
import { BelayError, hasCode, messageOf } from "../../core/errors.ts";
import { makePrivateFolder } from "../files.ts";
import { tryLock } from "../lock.ts";
import { settle } from "./journal.ts";
import { Objects } from "./objects.ts";
import type { Shadow } from "./shadow.ts";
import { Trees } from "./trees.ts";

/** Runs `work` alone on a shadow, after tidying up whatever a killed restore left. Throws only `BelayError`. */
export async function withTrees<T>(shadow: Shadow, maxBytes: number, work: (trees: Trees) => Promise<T>): Promise<T> {
  try {
    makePrivateFolder(shadow.dir);
    return await withLock(shadow.file("lock"), async () => {
      shadow.initialise();
      await settle(shadow);
      const objects = new Objects(shadow, maxBytes);
      try {
        return await work(new Trees(shadow, objects));
      } finally {
        await objects.close();
      }
    });
  } catch (cause) {
    throw explain(shadow, cause);
  }
}

export function explain({ workspace }: Shadow, cause: unknown): BelayError {
  if (cause instanceof BelayError) return cause;
  const problem = `Snapshots of ${workspace} failed (${messageOf(cause)})`.replaceAll("\n", " ");
  return hasCode(cause, "ENOSPC", "EDQUOT")
    ? new BelayError("snapshot_full", `${problem}; free some disk, or run \`belay gc\`.`, { cause })
    : new BelayError("snapshot_failed", `${problem}; fix that and try again.`, { cause });
}

const POLL_MS = 10;
const PATIENCE_MS = 10 * 60_000;

/** Runs `work` while no other caller, in any process, holds the same file. */
async function withLock<T>(file: string, work: () => Promise<T>): Promise<T> {
  const deadlineMs = performance.now() + PATIENCE_MS;
  for (;;) {
    const lock = tryLock(file);
    if (lock) return work().finally(lock.release);
    if (performance.now() > deadlineMs)
      throw new BelayError("snapshot_failed", `Another process has held ${file} for ten minutes; resume or end it.`);
    await setTimeout(POLL_MS);
  }
}
