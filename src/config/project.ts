import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { ORIGIN_FILE, type Origin, parseOrigin } from "../core/origin.ts";
import { below } from "../core/paths.ts";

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
  const repository = nearest(start, isWorktree);
  const worktree = repository && !isTooWide(repository, start) ? repository : null;
  const configured = nearest(start, hasProjectFile);
  // A job's own repository belongs to the job's project, even though it has a copy of belay.yaml.
  const origin = worktree && originOf(worktree);
  if (origin)
    return { name: origin.project, root: configured && below(worktree, configured) !== null ? configured : worktree };
  if (configured && !isTooWide(configured, start))
    return { name: (await declaredName(join(configured, PROJECT_FILE))) ?? configured, root: configured };
  if (!worktree) return { name: start, root: start };
  // A linked worktree shares the main one's jobs, but a job started in it must not edit the main one's files.
  const main = mainWorktreeOf(worktree);
  const declared = hasProjectFile(main) ? await declaredName(join(main, PROJECT_FILE)) : null;
  return { name: declared ?? main, root: worktree };
}

/**
 * Whether `folder`, which is `start` or lies above it, holds far more than the project that `start` is in. That is so
 * for the home folder and those above it, seen from a folder inside home or from a repository of its own.
 */
export function isTooWide(folder: string, start: string): boolean {
  const home = realHome();
  if (folder === start || below(folder, home) === null) return false;
  const repository = nearest(start, isWorktree);
  return isInside(home, start) || (repository !== null && isInside(folder, repository));
}

/**
 * The home folder, or one above it, whose `belay.yaml` governs a project that has none of its own. That file holds
 * the person's rules, which must not lapse because the project is a folder further down. Null if there is none.
 */
export function inheritedSettingsFolder(root: string): string | null {
  const main = isWorktree(root) ? mainWorktreeOf(root) : root;
  if (hasProjectFile(root) || hasProjectFile(main)) return null;
  for (const start of new Set([main, root])) {
    const folder = nearest(start, hasProjectFile);
    if (folder && isTooWide(folder, start)) return folder;
  }
  return null;
}

/** A linked worktree lacks the files that git does not track, so it takes those from the main one. */
export function settingsFile(root: string, name: string): string {
  const own = join(root, name);
  if (existsSync(own)) return own;
  const shared = isWorktree(root) ? join(mainWorktreeOf(root), name) : own;
  const inherited = existsSync(shared) ? null : inheritedSettingsFolder(root);
  return inherited ? join(inherited, name) : shared;
}

function hasProjectFile(folder: string): boolean {
  return existsSync(join(folder, PROJECT_FILE));
}

function isInside(folder: string, path: string): boolean {
  return path !== folder && below(folder, path) !== null;
}

function realHome(): string {
  const home = homedir();
  return existsSync(home) ? realpathSync(home) : home;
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

function originOf(worktree: string): Origin | null {
  const file = join(worktree, ORIGIN_FILE);
  return existsSync(file) ? parseOrigin(readFileSync(file, "utf8")) : null;
}

function mainWorktreeOf(worktree: string): string {
  const dotGit = join(worktree, ".git");
  if (statSync(dotGit).isDirectory()) return originOf(worktree)?.checkout ?? worktree;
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
