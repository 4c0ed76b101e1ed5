import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { BelayError, hasCode, messageOf } from "../../core/errors.ts";
import { makePrivateFolder } from "../files.ts";
import { type LockMode, tryLock } from "../lock.ts";
import { settle } from "./journal.ts";
import { adoptLooseObjects } from "./migrate.ts";
import { Objects } from "./objects.ts";
import type { Shadow } from "./shadow.ts";
import { Trees } from "./trees.ts";

/**
 * Runs `work` alone on a shadow, after tidying up whatever a killed restore left. Other workspaces may use the same
 * contents meanwhile, unless `contents` is `exclusive`. Throws only `BelayError`.
 */
export async function withTrees<T>(
  shadow: Shadow,
  work: (trees: Trees) => Promise<T>,
  contents: "shared" | "exclusive" = "shared",
): Promise<T> {
  try {
    makePrivateFolder(shadow.dir);
    return await withLock(shadow.file("lock"), "single", async () => {
      shadow.initialise();
      await settle(shadow);
      const folder = await shadow.contentsFolder();
      return withLock(join(folder, "lock"), contents, async () => {
        const trees = new Trees(shadow, new Objects(shadow, folder));
        await adoptLooseObjects(trees);
        return work(trees);
      });
    });
  } catch (cause) {
    throw explain(shadow, cause);
  }
}

/** For a quick look at a snapshot that no prune will take, such as a running job's latest. It needs no lock. */
export async function peekAtTrees<T>(shadow: Shadow, work: (trees: Trees) => Promise<T>): Promise<T> {
  try {
    return await work(new Trees(shadow, new Objects(shadow, await shadow.contentsFolder())));
  } catch (cause) {
    throw explain(shadow, cause);
  }
}

export function explain({ workspace }: Shadow, cause: unknown): BelayError {
  if (cause instanceof BelayError) return cause;
  const problem = `Snapshots of ${workspace} failed (${messageOf(cause)})`.replaceAll("\n", " ");
  const isDiskFull = hasCode(cause, "ENOSPC", "EDQUOT") || problem.includes("disk is full");
  return isDiskFull
    ? new BelayError("snapshot_full", `${problem}; free some disk, or run \`belay gc\`.`, { cause })
    : new BelayError("snapshot_failed", `${problem}; fix that and try again.`, { cause });
}

const POLL_MS = 10;
const PATIENCE_MS = 10 * 60_000;

async function withLock<T>(file: string, mode: LockMode, work: () => Promise<T>): Promise<T> {
  const deadlineMs = performance.now() + PATIENCE_MS;
  for (;;) {
    const lock = tryLock(file, mode);
    if (lock) return work().finally(lock.release);
    if (performance.now() > deadlineMs)
      throw new BelayError("snapshot_failed", `Another process has held ${file} for ten minutes; resume or end it.`);
    await setTimeout(POLL_MS);
  }
}
