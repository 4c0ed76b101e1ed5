import { appendFileSync, existsSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { below } from "../../core/paths.ts";
import { type Git, recordsOf } from "../git.ts";
import { checkoutOf } from "./clone.ts";
import { copyHooks } from "./hooks.ts";
import { stampOf, writeNotes } from "./notes.ts";
import { partsOf } from "./parts.ts";
import type { JobRepository } from "./repository.ts";
import { statusOf } from "./status.ts";

/**
 * Ends the preparation. Belay never commits what was copied, and whatever else differs from the commit now only if it
 * changes again. `tips` are the commits that were there before the job.
 */
export async function markPrepared(
  repository: JobRepository,
  tips: string[],
  copies: readonly string[],
  hadSetup: boolean,
): Promise<void> {
  const { worktree, own } = repository;
  const hooksPath = await hooksPathOf(own);
  const hooks = hooksPath === null ? [] : copyIgnoredHooks(repository, hooksPath);
  const given = copies.map((path) => relative(worktree.path, path));
  // A file that the commit has too is changed by its copy, and stays a file of the project.
  const tracked = given.length > 0 ? recordsOf(await own.raw("ls-files", "-z", "--", ...given)) : [];
  const copied = [...given.filter((path) => !tracked.some((each) => below(path, each) !== null)), ...hooks];
  // On files that have just been written, `git status` reads them all again.
  const status = hadSetup || given.length + hooks.length > 0 ? await statusOf(await partsOf(repository)) : [];
  const isCopy = (path: string): boolean =>
    [...given, ...hooks].some((each) => below(each, path.replace(/\/$/, "")) !== null);
  const exposed = status.filter(({ path, state }) => state === "new" && isCopy(path));
  // So that the agent's own `git add -A` leaves them out too.
  const rules = exposed.map(({ path }) => `\n/${path.replace(/[\\*?[ ]/g, "\\$&")}`);
  if (rules.length > 0) appendFileSync(join(worktree.path, ".git/info/exclude"), `${rules.join("")}\n`);
  const prepared = new Map(status.map(({ path }) => [path, isCopy(path) ? null : stampOf(worktree, path)]));
  writeNotes(worktree, { prepared, checked: new Map(), tips, copied, hooksPath: hooksPath ?? ".git/hooks" });
}

/** Belay's own commands turn hooks off on their command line, which is not the setting that is wanted here. */
async function hooksPathOf(git: Git): Promise<string | null> {
  const lines = (await git.run("config", "--show-scope", "--type=path", "--get-all", "core.hooksPath")).split("\n");
  return lines.findLast((line) => !line.startsWith("command\t"))?.replace(/^\w+\t/, "") ?? null;
}

/** A tool such as husky keeps its hooks in an ignored folder, which no commit brings along. */
function copyIgnoredHooks({ worktree }: JobRepository, hooksPath: string): string[] {
  const [original, copy] = [join(checkoutOf(worktree), hooksPath), join(worktree.path, hooksPath)];
  if (isAbsolute(hooksPath) || below(worktree.path, copy) === null || existsSync(copy) || !existsSync(original))
    return [];
  copyHooks({ original, copy }, { original: checkoutOf(worktree), copy: worktree.path });
  return [relative(worktree.path, copy)];
}
