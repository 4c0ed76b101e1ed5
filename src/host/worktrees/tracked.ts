// What git tracked when the job started. Under another name it is still part of the project.
import { basename } from "node:path";
import { lineage, parentOf } from "../../core/edits.ts";
import type { LeftOut } from "../../core/left-out.ts";
import type { Git } from "../git.ts";
import { listing, pathIn } from "./names.ts";
import type { Part } from "./parts.ts";

/** The hash of the empty file, with SHA-1 and with SHA-256. */
const EMPTY_BLOB = /^(e69de29bb2d1d643|473a0f4c3be8a936)/;

interface TrackedFile {
  path: string;
  blob: string;
  git: Git;
  /** The job has moved or deleted it. */
  isGone: boolean;
}

export interface Tracked {
  files: Map<string, TrackedFile>;
  byBlob: Map<string, TrackedFile[]>;
  goneByName: Map<string, TrackedFile[]>;
  folders: Set<string>;
}

export async function readTracked(parts: readonly Part[]): Promise<Tracked> {
  const tracked: Tracked = { files: new Map(), byBlob: new Map(), goneByName: new Map(), folders: new Set() };
  for (const { git, prefix, start } of parts) {
    const [entries, deletions] = await Promise.all([
      listing(git, ["ls-tree", "-r", start]),
      listing(git, ["diff-index", "--diff-filter=D", "--ignore-submodules", start, "--"]),
    ]);
    const gone = new Set(deletions.map(pathIn));
    for (const entry of entries) {
      const [, , blob = ""] = entry.split(/\s/);
      const name = pathIn(entry);
      const file = { path: prefix + name, blob, git, isGone: gone.has(name) };
      tracked.files.set(file.path, file);
      addTo(tracked.byBlob, blob, file);
      if (file.isGone) addTo(tracked.goneByName, basename(name), file);
      for (const folder of lineage(parentOf(file.path))) tracked.folders.add(folder);
    }
  }
  return tracked;
}

function addTo(groups: Map<string, TrackedFile[]>, key: string, file: TrackedFile): void {
  const group = groups.get(key) ?? [];
  group.push(file);
  groups.set(key, group);
}

/** Empty for a file that was not tracked. */
export async function trackedText({ files }: Tracked, path: string): Promise<string> {
  const file = files.get(path);
  return file ? file.git.raw("cat-file", "blob", file.blob) : "";
}

/**
 * Whether a new file, which would be left out, is a tracked one that was moved or copied. Equal content is not enough
 * among dependencies, where a licence or an empty file equals one of the project's by chance.
 */
export function isTrackedContent(tracked: Tracked, path: string, blob: string, leftOut: LeftOut): boolean {
  const { reason } = leftOut;
  const isOther = (file: TrackedFile): boolean => file.path !== path;
  const equals = (tracked.byBlob.get(blob) ?? []).filter(isOther);
  if (!EMPTY_BLOB.test(blob) && equals.some(({ isGone }) => isGone)) return true;
  if (reason === "secret") return equals.length > 0;
  // A file may have been edited after its move.
  const namesakes = (tracked.goneByName.get(basename(path)) ?? []).filter(isOther);
  const related = [...equals, ...namesakes];
  if (reason === "too_large") return related.length > 0;
  const fromCache = `/${basename(leftOut.path)}${path.slice(leftOut.path.replace(/\/$/, "").length)}`;
  return reason === "cache" && related.some((file) => `/${file.path}`.endsWith(fromCache));
}
