import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BelayError } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import { oneLine } from "../core/text.ts";
import { type Ran, runBriefly } from "./processes/run.ts";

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
/** git sets these for its hooks. If a hook started Belay, they would point every command at the hook's repository. */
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
  /** For a command whose output matters even if it fails. Null if git is not installed. */
  attempt(...args: string[]): Promise<Ran | null>;
}

/** Names the cause and the fix. `ran` is null if there was no git to run. */
function explainGitFailure(cwd: string, ran: Ran | null): string {
  if (!ran) return `git is not installed, and Belay needs it in ${cwd}. Install it, or put it on PATH.`;
  // git ends this refusal with the command that lifts it, which is the same in every language.
  const trustCommand = /git config --global --add safe\.directory .*/.exec(ran.stderr)?.[0];
  if (trustCommand) {
    const cause = `git refuses to work in ${cwd}, because another user owns the repository ("dubious ownership").`;
    return `${cause} Run Belay as that user or, if you trust the repository, run: ${trustCommand}`;
  }
  return `git failed in ${cwd} (${oneLine(ran.stderr, 300)}). Mend that, and try again.`;
}

interface GitOptions {
  /** Makes the error for a command that failed. Its argument is null if git is not installed. */
  failure?(ran: Ran | null): BelayError;
  /** The words that put git in a sandbox, for a repository whose settings a job may have written. */
  sandbox?: readonly string[] | undefined;
  /** The folder is a repository's own, and has no working tree. Git may be set to refuse to find that out itself. */
  isGitFolder?: boolean;
}

export function gitIn(cwd: string, env: Env, options: GitOptions = {}): Git {
  const { sandbox = [], failure = (ran) => new BelayError("git_failed", explainGitFailure(cwd, ran)) } = options;
  const program = [...sandbox, "git", "-C", cwd, ...(options.isGitFolder ? ["--git-dir=."] : []), ...OPTIONS];
  const start = (input: string, args: readonly string[]): Promise<Ran | null> =>
    runBriefly([...program, ...args], { env: { ...env, ...LOCATORS }, input, timeoutMs: TIMEOUT_MS });
  async function exec(input: string, args: readonly string[]): Promise<string> {
    const ran = await start(input, args);
    if (ran?.ok) return ran.stdout;
    throw failure(ran);
  }
  const feed = async (input: string, ...args: string[]): Promise<string> =>
    (await exec(input, args)).replace(/\n$/, "");
  return {
    feed,
    attempt: (...args) => start("", args),
    raw: (...args) => exec("", args),
    run: (...args) => feed("", ...args),
    maybe: (...args) => feed("", ...args).catch(() => null),
  };
}

/** Gives `work` an environment in which git writes new objects to a temporary folder, and not to the repository. */
export async function withScratchObjects<T>(gitFolder: string, env: Env, work: (env: Env) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "belay-objects-"));
  // In quotes, since a colon would otherwise end the path.
  const existing = JSON.stringify(join(gitFolder, "objects"));
  try {
    return await work({ ...env, GIT_OBJECT_DIRECTORY: folder, GIT_ALTERNATE_OBJECT_DIRECTORIES: existing });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Splits the output of a command with `-z`. */
export function recordsOf(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

export function asRecords(items: readonly string[]): string {
  return items.map((item) => `${item}\0`).join("");
}
