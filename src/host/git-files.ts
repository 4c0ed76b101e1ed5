import { BelayError } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import { oneLine } from "../core/text.ts";
import { runBriefly } from "./processes/run.ts";

/** The files as a commit has them, by their paths from `folder`. One that the commit lacks is left out. */
export async function filesAtRef(
  folder: string,
  ref: string,
  names: readonly string[],
  env: Env,
): Promise<Map<string, string>> {
  async function git(...args: string[]): Promise<string> {
    const ran = await runBriefly(["git", ...args], { env, cwd: folder });
    if (ran?.ok) return ran.stdout;
    const why = ran ? oneLine(ran.stderr, 200) : "git is not installed";
    throw new BelayError(
      "bad_usage",
      `Cannot read settings from \`${ref}\` (${why}). Name a commit that this clone has fetched.`,
    );
  }
  const commit = (await git("rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`)).trim();
  const present = (await git("ls-tree", "-z", "--name-only", commit, "--", ...names)).split("\0").filter(Boolean);
  return new Map(
    await Promise.all(
      present.map(async (name) => [name, await git("cat-file", "blob", `${commit}:./${name}`)] as const),
    ),
  );
}
