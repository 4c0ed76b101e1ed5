import { join } from "node:path";
import { childOf, lineage, TOP } from "../core/edits.ts";
import { BelayError } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import { oneLine } from "../core/text.ts";
import { LOCATORS } from "./git.ts";
import { runBriefly } from "./processes/run.ts";

/**
 * Files as a commit has them. They are taken from the nearest folder, from `cwd` upwards, in which the commit has the
 * first of them, or else from the top of the repository: the working tree has no say in it.
 */
export async function filesAtRef(
  cwd: string,
  ref: string,
  names: readonly string[],
  env: Env,
): Promise<{ folder: string; commit: string; files: Map<string, string> }> {
  async function git(...args: string[]): Promise<string> {
    const ran = await runBriefly(["git", "--literal-pathspecs", ...args], { env: { ...env, ...LOCATORS }, cwd });
    if (ran?.ok) return ran.stdout;
    const why = ran ? oneLine(ran.stderr, 200) : "git is not installed";
    throw new BelayError(
      "bad_usage",
      `Cannot read settings from \`${ref}\` (${why}). Name a commit that this clone has fetched.`,
    );
  }
  const commit = (await git("rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`)).trim();
  const [top = "", prefix = ""] = (await git("rev-parse", "--show-toplevel", "--show-prefix")).split("\n");
  const folders = lineage(prefix.slice(0, -1) || TOP);
  const wanted = folders.flatMap((folder) => names.map((name) => childOf(folder, name)));
  const present = (await git("ls-tree", "-z", "--name-only", "--full-tree", commit, "--", ...wanted)).split("\0");
  const folder = folders.find((each) => present.includes(childOf(each, names[0] ?? ""))) ?? TOP;
  const files = new Map<string, string>();
  for (const name of names) {
    if (present.includes(childOf(folder, name)))
      files.set(name, await git("cat-file", "blob", `${commit}:${childOf(folder, name)}`));
  }
  return { folder: join(top, folder), commit, files };
}
