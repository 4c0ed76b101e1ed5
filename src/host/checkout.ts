import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import type { Env } from "../core/machine.ts";
import { gitIn } from "./git.ts";

export interface Checkout {
  gitFolder: string;
  head: string;
  /** From the top of the checkout to the folder that was asked about. */
  prefix: string;
  /** It has changes or new files that no commit holds. */
  isDirty: boolean;
}

/** Null outside a repository, or before its first commit. */
export async function inspectCheckout(folder: string, env: Env): Promise<Checkout | null> {
  const git = gitIn(folder, env);
  const found = await git.maybe("rev-parse", "--git-common-dir", "--show-prefix", "--verify", "HEAD^{commit}");
  if (found === null) return null;
  const [common = "", prefix = "", head = ""] = found.split("\n");
  const isDirty = (await git.run("status", "--porcelain", "--untracked-files=normal")) !== "";
  return { gitFolder: realpathSync(resolve(folder, common)), head, prefix, isDirty };
}

/** The repository's shared folder, if it holds this commit. */
export async function gitFolderWith(folder: string, commit: string, env: Env): Promise<string | null> {
  const found =
    existsSync(folder) &&
    (await gitIn(folder, env).maybe("rev-parse", "--git-common-dir", "--verify", `${commit}^{commit}`));
  return found ? realpathSync(resolve(folder, found.split("\n")[0] ?? "")) : null;
}
