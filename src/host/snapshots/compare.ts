import { sameVersion, type Version } from "../../core/edits.ts";
import { isMissing, isUnreadable, modeOf, statOf, targetOf } from "./disk.ts";
import { hashOfFile } from "./hash.ts";

/** Whether exactly this version is on disk now. It trusts no cache, since the answer decides what may be destroyed. */
export async function isOnDisk(absolute: string, version: Version): Promise<boolean> {
  const stats = statOf(absolute);
  if (!stats) return version.kind === "absent";
  if (stats.isDirectory()) return sameVersion(version, { kind: "folder", mode: modeOf(stats) });
  if (stats.isSymbolicLink()) return sameVersion(version, { kind: "link", target: targetOf(absolute) });
  if (!stats.isFile() || version.kind !== "file") return false;
  if (version.size !== stats.size || version.mode !== modeOf(stats)) return false;
  const seen = await hashOfFile(absolute).catch((error) => {
    if (!isMissing(error) && !isUnreadable(error)) throw error;
  });
  return seen?.hash === version.hash;
}
