import { lstatSync, mkdirSync, readdirSync, type Stats, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { BelayError, messageOf } from "../../core/errors.ts";
import { below } from "../../core/paths.ts";
import { withRealPaths } from "../../core/risk/path-policy.ts";
import { realPath } from "../../host/real-path.ts";
import { preparedAtMs } from "../../host/worktrees/notes.ts";
import { listAttempts } from "../../store/attempts.ts";
import type { AttemptContext } from "../guard/context.ts";

const MAX_FILES = 10_000;

export function makeArtifactFolders({ job, mode }: AttemptContext): void {
  for (const path of mode.role.artifacts ? job.policy.evidence.artifacts : [])
    makeFolder(path.endsWith("/") ? path : dirname(path));
}

/** Makes one level at a time, because Node's `recursive` option never returns in a folder such as /proc. */
function makeFolder(folder: string): void {
  if (statOf(folder)?.isDirectory()) return;
  makeFolder(dirname(folder));
  try {
    mkdirSync(folder);
  } catch (cause) {
    if (!statOf(folder)?.isDirectory())
      throw new BelayError(
        "not_writable",
        `Cannot make ${folder} for an artifact (${messageOf(cause)}). Check the path.`,
        { cause },
      );
  }
}

/**
 * Null if the artifact exists, is not empty, and was written while this job's agent ran. A folder must hold such a
 * file.
 */
export async function artifactProblem({ rt, job, pathPolicy }: AttemptContext, path: string): Promise<string | null> {
  const stats = statOf(path);
  if (!stats) return "does not exist";
  const real = realPath(path);
  if (withRealPaths(pathPolicy).protectedPaths.some((own) => below(own, real) !== null))
    return "is one of Belay's own files";
  const files = (stats.isDirectory() ? filesIn(real) : [stats]).filter((each) => each.isFile() && each.size > 0);
  if (files.length === 0) return "is empty";
  const attempts = await rt.store.read((tx) => listAttempts(tx, job));
  const readyMs = job.worktree ? preparedAtMs(job.worktree) : 0;
  // Unlike mtime, ctime cannot be set by a program, and also changes when a file is renamed into place.
  const isOwn = ({ ctimeMs }: Stats): boolean =>
    ctimeMs > readyMs &&
    attempts.some(
      ({ startedAtMs, end }) => startedAtMs <= ctimeMs && ctimeMs <= (end?.answeredAtMs ?? end?.atMs ?? Infinity),
    );
  return files.some(isOwn) ? null : "was not written by this job";
}

function filesIn(folder: string): Stats[] {
  const found: Stats[] = [];
  const folders = [folder];
  for (const each of folders) {
    for (const entry of found.length + folders.length < MAX_FILES ? readdirSync(each, { withFileTypes: true }) : []) {
      if (entry.name === ".git" || entry.name === ".belay") continue;
      if (entry.isDirectory()) folders.push(join(each, entry.name));
      else found.push(lstatSync(join(each, entry.name)));
    }
  }
  return found;
}

/** Null on any error, because an agent may name a path that is too long or that leads through a file. */
function statOf(path: string): Stats | null {
  try {
    return statSync(path);
  } catch {
    return null;
  }
}
