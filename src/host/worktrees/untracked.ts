// The files that a new checkout would lack, and that a job may need.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../../core/machine.ts";
import { ignoredAmong } from "../env-files.ts";
import { gitIn, recordsOf } from "../git.ts";

const INCLUDE_FILE = ".worktreeinclude";

/** What `.worktreeinclude` lists, in the syntax of .gitignore. As in other tools, only what git ignores counts. */
export async function includedFiles(top: string, env: Env): Promise<string[]> {
  if (!existsSync(join(top, INCLUDE_FILE))) return [];
  const listed = await gitIn(top, env).raw("ls-files", "-z", "--others", "--ignored", `--exclude-from=${INCLUDE_FILE}`);
  const paths = recordsOf(listed).filter((path) => !path.endsWith("/") && !path.startsWith(".belay/"));
  return ignoredAmong(top, paths, env);
}

/** Files such as `.env` that git does not track, in the top three levels. Empty outside a repository. */
export async function untrackedEnvFiles(folder: string, env: Env): Promise<string[]> {
  const globs = ["", "*/", "*/*/"].flatMap((above) => [`:(glob)${above}.env`, `:(glob)${above}.env.*`]);
  const listed = await gitIn(folder, env).maybe("--no-literal-pathspecs", "ls-files", "-z", "--others", "--", ...globs);
  // A job should not get the keys of production because they happened to lie there.
  const isUnwanted =
    /(^|\/)(node_modules|\.?venv|\.belay)\/|\.(example|sample|template|bak|old|prod|production|staging)\b/;
  return recordsOf(listed ?? "").filter((path) => !isUnwanted.test(path));
}
