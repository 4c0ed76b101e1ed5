import { BelayError } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import { oneLine } from "../core/text.ts";
import { runBriefly } from "./processes/run.ts";

/** A large repository takes its time to check out. */
const TIMEOUT_MS = 30 * 60_000;
/** Nobody is there to watch a hook run, and an agent could have written one. */
const OPTIONS = [
  "-c",
  "core.hooksPath=/dev/null",
  "-c",
  "core.fsmonitor=",
  "--literal-pathspecs",
  "--no-optional-locks",
];
/** Set for the hooks of a repository, from one of which Belay may have been started. */
export const LOCATORS = {
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_PREFIX: undefined,
};

/** The user's own git, with their settings. All but `raw` give the output without its last line break. */
export interface Git {
  raw(...args: string[]): Promise<string>;
  run(...args: string[]): Promise<string>;
  feed(input: string, ...args: string[]): Promise<string>;
  /** Null if it fails. */
  maybe(...args: string[]): Promise<string | null>;
}

export function gitIn(cwd: string, env: Env): Git {
  async function exec(input: string, args: readonly string[]): Promise<string> {
    const ran = await runBriefly(["git", "-C", cwd, ...OPTIONS, ...args], {
      env: { ...env, ...LOCATORS },
      input,
      timeoutMs: TIMEOUT_MS,
    });
    if (ran?.ok) return ran.stdout;
    const why = ran ? oneLine(ran.stderr, 300) : "it is not installed";
    throw new BelayError("git_failed", `git failed in ${cwd} (${why}). Mend that, and try again.`);
  }
  const feed = async (input: string, ...args: string[]): Promise<string> =>
    (await exec(input, args)).replace(/\n$/, "");
  return {
    feed,
    raw: (...args) => exec("", args),
    run: (...args) => feed("", ...args),
    maybe: (...args) => feed("", ...args).catch(() => null),
  };
}
