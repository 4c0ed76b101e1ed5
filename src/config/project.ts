import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";

export const PROJECT_FILE = "belay.yaml";
export const BUDGET_FILE = ".claude/agent-budget.yaml";

export interface Project {
  /** What keys the store. */
  name: string;
  /** Holds the configuration, and is where jobs run. */
  root: string;
}

/** Needs no valid configuration, so that a job can still be watched and cancelled after `belay.yaml` is broken. */
export async function locateProject(cwd: string): Promise<Project> {
  const start = realpathSync(cwd);
  const configured = nearest(start, (folder) => existsSync(join(folder, PROJECT_FILE)));
  if (configured) return { name: (await declaredName(join(configured, PROJECT_FILE))) ?? configured, root: configured };
  const worktree = nearest(start, isWorktree);
  // A linked worktree shares the main one's jobs, but a job started in it must not edit the main one's files.
  if (!worktree) return { name: start, root: start };
  const file = settingsFile(worktree, PROJECT_FILE);
  return { name: (existsSync(file) ? await declaredName(file) : null) ?? mainWorktreeOf(worktree), root: worktree };
}

/** A linked worktree lacks the files that git does not track, so it takes those from the main one. */
export function settingsFile(root: string, name: string): string {
  const own = join(root, name);
  return existsSync(own) || !isWorktree(root) ? own : join(mainWorktreeOf(root), name);
}

function nearest(folder: string, isWanted: (folder: string) => boolean): string | null {
  if (isWanted(folder)) return folder;
  return dirname(folder) === folder ? null : nearest(dirname(folder), isWanted);
}

/** The name alone proves nothing: while Codex's sandbox runs a command, it keeps an empty `.git` in `/tmp`. */
function isWorktree(folder: string): boolean {
  const dotGit = join(folder, ".git");
  if (!existsSync(dotGit)) return false;
  const stats = statSync(dotGit, { throwIfNoEntry: false });
  return stats?.isFile() ? stats.size > 0 : existsSync(join(dotGit, "HEAD"));
}

async function declaredName(file: string): Promise<string | null> {
  const text = readFileSync(file, "utf8");
  // Most projects set no name, and are spared loading the parser.
  if (!/^[^#\n]*\bproject["']? *:/m.test(text)) return null;
  return (await import("./project-name.ts")).projectNameIn(text);
}

function mainWorktreeOf(worktree: string): string {
  const dotGit = join(worktree, ".git");
  if (statSync(dotGit).isDirectory()) return worktree;
  const gitFolder = resolve(
    worktree,
    readFileSync(dotGit, "utf8")
      .replace(/^gitdir:/, "")
      .trim(),
  );
  // A submodule's folder has no `commondir`, and is a project of its own.
  if (!existsSync(join(gitFolder, "commondir"))) return worktree;
  const common = realpathSync(resolve(gitFolder, readFileSync(join(gitFolder, "commondir"), "utf8").trim()));
  return basename(common) === ".git" ? dirname(common) : common;
}
