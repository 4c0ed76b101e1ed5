import { existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "./disk.ts";
import { pace } from "./pace.ts";
import type { Trees } from "./trees.ts";

/**
 * Release 0.1.0 kept each workspace's contents in its shadow, as git's loose objects, with the snapshots' markers in
 * `taken`. This moves them to the shared store. `taken` goes last, so that a killed migration is repeated.
 */
export async function adoptLooseObjects(trees: Trees): Promise<void> {
  const { shadow, objects } = trees;
  const [loose, taken] = [join(shadow.dir, "objects"), join(shadow.dir, "taken")];
  if (!existsSync(taken)) return;
  const prefixes = namesIn(loose).filter((name) => /^[0-9a-f]{2}$/.test(name));
  for (const prefix of prefixes) {
    for (const rest of namesIn(join(loose, prefix)).filter((name) => /^[0-9a-f]{38}$/.test(name))) {
      objects.blobs.addPacked(prefix + rest, readFileSync(join(loose, prefix, rest)));
      await pace();
    }
  }
  await objects.flush();
  for (const id of namesIn(taken)) renameSync(join(taken, id), trees.markerOf(id));
  for (const name of [...prefixes.map((prefix) => `objects/${prefix}`), "usage", "taken"])
    rmSync(join(shadow.dir, name), { recursive: true, force: true });
}
