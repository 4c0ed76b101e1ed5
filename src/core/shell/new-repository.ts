import { posix } from "node:path";
import { Args, type Syntax } from "./args.ts";
import type { Scope } from "./scope.ts";
import { isKnown } from "./text.ts";

export const GIT_SYNTAX: Syntax = { valued: "-C|-c|--git-dir|--work-tree|--namespace|--config-env", optionsEndAt: 0 };

/** Notes the folder in which this git command makes a repository, if it does. */
export function afterGit(words: readonly string[], scope: Scope): Scope {
  const git = new Args(words, GIT_SYNTAX);
  if (git.operands[0] !== "init" || git.has("--git-dir|--work-tree")) return scope;
  const init = new Args(git.after(0), { valued: "-b|--initial-branch|--template|--object-format" });
  if (init.has("--separate-git-dir|--bare")) return scope;
  const { cwd } = scope.cd([...git.values("-C"), ...init.operands].reduce(joinFolders, "."));
  return isKnown(cwd) ? scope.set(noteFor(cwd), "yes", true) : scope;
}

/** Whether the same text has surely run `git init` in the current folder. */
export function wasInitialised(scope: Scope): boolean {
  return scope.get(noteFor(scope.cwd)) === "yes";
}

function joinFolders(outer: string, inner: string): string {
  return inner.startsWith("/") ? inner : `${outer}/${inner}`;
}

/** The note is a variable under a name that no shell can assign. */
function noteFor(folder: string): string {
  return `git init ${posix.join(folder, ".").replace(/\/$/, "")}`;
}
