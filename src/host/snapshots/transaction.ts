import { BelayError, hasCode, messageOf } from "../../core/errors.ts";
import { makePrivateFolder } from "../files.ts";
import { settle } from "./journal.ts";
import { withLock } from "./lock.ts";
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
