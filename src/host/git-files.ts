import { join } from "node:path";
import { childOf, lineage, TOP } from "../core/edits.ts";
import { BelayError } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import { oneLine } from "../core/text.ts";
import { gitIn } from "./git.ts";
import type { Ran } from "./processes/run.ts";

/**
 * Reads files as a commit has them. They come from the nearest folder, from `cwd` upwards, in which the commit has the
 * first of `names`, or else from the top of the repository. The working tree plays no part in that choice.
 */
export async function filesAtRef(
  cwd: string,
  ref: string,
  names: readonly string[],
  env: Env,
): Promise<{ folder: string; commit: string; files: Map<string, string> }> {
  const failure = (ran: Ran | null): BelayError => {
    const why = ran ? oneLine(ran.stderr, 200) : "git is not installed";
    const message = `Cannot read settings from \`${ref}\` (${why}). Name a commit that this clone has fetched.`;
    return new BelayError("bad_usage", message);
  };
  const git = gitIn(cwd, env, { failure });
  const commit = await git.run("rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`);
  const [top = "", prefix = ""] = (await git.raw("rev-parse", "--show-toplevel", "--show-prefix")).split("\n");
  const folders = lineage(prefix.slice(0, -1) || TOP);
  const wanted = folders.flatMap((folder) => names.map((name) => childOf(folder, name)));
  const present = (await git.raw("ls-tree", "-z", "--name-only", "--full-tree", commit, "--", ...wanted)).split("\0");
  const folder = folders.find((each) => present.includes(childOf(each, names[0] ?? ""))) ?? TOP;
  const files = new Map<string, string>();
  for (const name of names) {
    if (present.includes(childOf(folder, name)))
      files.set(name, await git.raw("cat-file", "blob", `${commit}:${childOf(folder, name)}`));
  }
  return { folder: join(top, folder), commit, files };
}
