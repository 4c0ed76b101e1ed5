import { appendFileSync, chmodSync, renameSync, rmdirSync, rmSync, unlinkSync } from "node:fs";
import { dirname } from "node:path";
import { sha256 } from "../../core/digest.ts";
import { PRIVATE_FILE } from "../files.ts";
import { modeOf, readText, realPathOf, statOf } from "./disk.ts";
import { encodePath } from "./names.ts";
import { pace } from "./pace.ts";
import type { Shadow } from "./shadow.ts";

export const OWNER_ACCESS = 0o700;

/**
 * A restore passes through states that no snapshot has, and that would look like a human's edits. It notes each one
 * before entering it, so that the state can be left again even after a kill.
 */
type Note =
  /** A draft of the path's replacement may exist, complete or not. */
  | { state: "drafting"; path: string }
  /** The draft is complete, and the path may have been removed to make way. */
  | { state: "swapping"; path: string }
  /** A read-only folder of this mode may have been made writable. */
  | { state: "opened"; path: string; mode: number };

export function note(shadow: Shadow, entry: Note): void {
  appendFileSync(shadow.file("journal"), `${JSON.stringify(entry)}\n`, { mode: PRIVATE_FILE });
}

/** Beside its path, since a rename is atomic only within one file system. */
export function draftOf(absolute: string): string {
  return `${dirname(absolute)}/.belay-${sha256(absolute).slice(0, 16)}`;
}

/** False if a folder above the path is missing or has become a link. */
export function isDirect(absolute: string): boolean {
  const parent = dirname(absolute);
  return statOf(parent)?.isDirectory() === true && realPathOf(parent) === parent;
}

/** Never recursive: a folder that still holds anything stays. */
export function removeOne(absolute: string): void {
  const stats = statOf(absolute);
  if (stats?.isDirectory()) rmdirSync(encodePath(absolute));
  else if (stats) unlinkSync(encodePath(absolute));
}

/** Leaves every noted state, newest first. Safe to repeat. */
export async function settle(shadow: Shadow): Promise<void> {
  const lines = readText(shadow.file("journal"))?.split("\n").slice(0, -1);
  if (!lines) return;
  for (const line of lines.reverse()) {
    const entry: Note = JSON.parse(line);
    const absolute = shadow.absolute(entry.path);
    if (isDirect(absolute)) leave(entry, absolute);
    await pace();
  }
  rmSync(shadow.file("journal"));
}

function leave(entry: Note, absolute: string): void {
  const [stats, draft] = [statOf(absolute), draftOf(absolute)];
  switch (entry.state) {
    case "drafting":
      removeOne(draft);
      break;
    case "swapping":
      if (!stats && statOf(draft)) renameSync(encodePath(draft), encodePath(absolute));
      break;
    case "opened":
      if (stats?.isDirectory() && modeOf(stats) === (entry.mode | OWNER_ACCESS))
        chmodSync(encodePath(absolute), entry.mode);
  }
}
