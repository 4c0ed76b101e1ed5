import { chmodSync, linkSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { lineage, parentOf } from "../../core/edits.ts";
import type { Copy } from "../../core/rollback.ts";
import { isOnDisk } from "./compare.ts";
import { statOf } from "./disk.ts";
import { encodePath } from "./names.ts";
import { pace } from "./pace.ts";
import { saveFile } from "./save-file.ts";
import type { Trees } from "./trees.ts";

/** Writes plain copies into a folder, under their own paths. It overwrites nothing, so it can be repeated. */
export async function keepCopies(trees: Trees, copies: readonly Copy[], folder: string): Promise<void> {
  for (const copy of copies) {
    await pace();
    const place = await placeFor(copy, folder);
    if (place) await write(trees, copy, place);
  }
}

/** A second version of a path goes under `version-2`, and so on. Undefined if this one is there already. */
async function placeFor({ path, version }: Copy, folder: string): Promise<string | undefined> {
  for (let number = 1; ; number++) {
    const top = number === 1 ? folder : join(folder, `version-${number}`);
    // A kept link must not lead a later copy out of the folder.
    const isBlocked = lineage(parentOf(path)).some((above) => statOf(join(top, above))?.isDirectory() === false);
    if (isBlocked) continue;
    if (!statOf(join(top, path))) return join(top, path);
    if (await isOnDisk(join(top, path), version)) return undefined;
  }
}

/** Skips a version that no snapshot stored, and that is no longer in the workspace. */
async function write({ objects, shadow }: Trees, { path, version }: Copy, place: string): Promise<void> {
  mkdirSync(encodePath(dirname(place)), { recursive: true });
  if (version.kind === "link") return symlinkSync(encodePath(version.target), encodePath(place));
  const absolute = shadow.absolute(path);
  const stats = statOf(absolute);
  if (version.unsaved && stats && (await isOnDisk(absolute, version))) {
    // The rollback is about to unlink the original, so a hard link saves a large file for nothing.
    if (tryLink(absolute, place)) return;
    await saveFile(objects, absolute, stats, Number.POSITIVE_INFINITY, { fate: "overwritten" });
  }
  if (version.unsaved && !objects.has(version.hash)) return;
  await objects.writeTo(version.hash, encodePath(place));
  chmodSync(encodePath(place), version.mode);
}

function tryLink(from: string, to: string): boolean {
  try {
    linkSync(encodePath(from), encodePath(to));
    return true;
  } catch {
    return false;
  }
}
