// What Belay notes about a job's folder. It is kept in that folder's repository, and is written last when the folder is
// prepared, so a folder without it is one in which no agent has worked.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Worktree } from "../../core/job.ts";
import { parseObject } from "../../core/json.ts";
import { readIfPresent, replaceFile } from "../files.ts";
import { gitFolderAt } from "./clone.ts";
import { statAt } from "./names.ts";

/** By path: the stamp of what the setup left, or null for a copied file. It is written once. */
const PREPARED = "belay-prepared.json";
/** Jobs of release 0.1.0 have none. */
const MORE = "belay-notes.json";

export interface Notes {
  prepared: Map<string, unknown>;
  /** By path, the stamps of the new files that checks and hooks wrote. */
  checked: Map<string, unknown>;
  /** The commits that were there before the job, in its submodules too. It started from the first. */
  tips: string[];
  /** All that `worktree.copy` brought, ignored or not. */
  copied: string[];
  /** Where the commit hooks were before the agent could change that. */
  hooksPath: string | null;
}

export function isPrepared({ path }: Worktree): boolean {
  return existsSync(join(gitFolderAt(path), PREPARED));
}

export function preparedAtMs({ path }: Worktree): number {
  return statSync(join(gitFolderAt(path), PREPARED)).mtimeMs;
}

export function readNotes({ path, base }: Worktree): Notes {
  const read = (name: string): object => parseObject(readIfPresent(join(gitFolderAt(path), name)) ?? "") ?? {};
  const { checked, ...more } = { checked: {}, tips: [base], copied: [], hooksPath: null, ...read(MORE) };
  return { ...more, prepared: new Map(Object.entries(read(PREPARED))), checked: new Map(Object.entries(checked)) };
}

export function writeNotes(worktree: Worktree, { prepared, checked, ...more }: Notes): void {
  const folder = gitFolderAt(worktree.path);
  replaceFile(join(folder, MORE), JSON.stringify({ ...more, checked: Object.fromEntries(checked) }));
  if (!isPrepared(worktree)) replaceFile(join(folder, PREPARED), JSON.stringify(Object.fromEntries(prepared)));
}

export function stampOf({ path: top }: Worktree, path: string): string {
  const stats = statAt(top, path);
  return stats ? `${stats.size} ${stats.ctimeMs}` : "absent";
}
