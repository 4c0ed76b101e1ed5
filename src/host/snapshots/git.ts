import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from "node:child_process";
import { buffer, text } from "node:stream/consumers";
import { BelayError, hasCode } from "../../core/errors.ts";
import type { Shadow } from "./shadow.ts";

interface GitOptions {
  /** Names an index, a folder of objects, and so on. */
  env?: Record<string, string>;
  config?: readonly string[];
  workTree?: string;
  /** Runs in one of the user's repositories, whose files keep the modes that its own settings give them. */
  gitDir?: string;
}

export interface GitProcess {
  child: ChildProcessWithoutNullStreams;
  /** Settles when git ends, with the fault if it failed. Never rejects. */
  ended: Promise<BelayError | undefined>;
}

// A project's configuration must start no program, and a name that is reserved on another system is still a file.
const CONFIG = [
  "core.fsmonitor=",
  "core.hooksPath=/dev/null",
  "core.protectNTFS=false",
  "core.protectHFS=false",
  "core.quotePath=false",
];
/** The mode of the index files and objects that git writes. */
const PRIVATE = "core.sharedRepository=0600";
const SYNC_LIMIT_MS = 10_000;

/** Nothing of the user's environment but `PATH`, and no global or system configuration. */
function environmentFor(gitDir: string, workTree: string): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    LC_ALL: "C",
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_ATTR_NOSYSTEM: "1",
    // A partial clone would otherwise fetch a missing object, through whatever program its settings name.
    GIT_ALLOW_PROTOCOL: "none",
    GIT_NO_REPLACE_OBJECTS: "1",
    GIT_DIR: gitDir,
    GIT_WORK_TREE: workTree,
  };
}

/** For a short question to one of the user's repositories. Undefined if git fails. */
export function gitSync(args: readonly string[], gitDir: string, workTree: string): Buffer | undefined {
  const settings = CONFIG.flatMap((setting) => ["-c", setting]);
  const options = {
    env: environmentFor(gitDir, workTree),
    maxBuffer: Number.POSITIVE_INFINITY,
    timeout: SYNC_LIMIT_MS,
  };
  const { status, stdout } = spawnSync("git", ["-C", workTree, ...settings, ...args], options);
  return status === 0 ? stdout : undefined;
}

export function startGit(shadow: Shadow, args: readonly string[], options: GitOptions = {}): GitProcess {
  const { env, config = [], workTree = shadow.dir, gitDir } = options;
  const settings = [...CONFIG, ...(gitDir ? [] : [PRIVATE]), ...config].flatMap((setting) => ["-c", setting]);
  const child = spawn("git", ["-C", workTree, ...settings, ...args], {
    // A terminal sends Ctrl-C to a whole process group. That must not end a snapshot which a job still relies on.
    detached: true,
    env: { ...environmentFor(gitDir ?? shadow.dir, workTree), HOME: shadow.dir, ...env },
  });
  // If git stops reading, its exit status says why.
  child.stdin.on("error", () => {});
  const stderr = text(child.stderr).catch(() => "");
  const ended = new Promise<BelayError | undefined>((resolve) => {
    child.on("error", (cause) => {
      const problem = hasCode(cause, "ENOENT") ? "it is not on PATH" : cause.message;
      resolve(new BelayError("snapshot_failed", `Snapshots need git, but ${problem}; install git 2.30 or later.`));
    });
    child.on("close", async (status, signal) => {
      if (status === 0) return resolve(undefined);
      const problem = (await stderr).trim().split("\n").at(-1) || `it ended with ${signal ?? status}`;
      resolve(new BelayError("snapshot_failed", `git ${args[0]} failed (${problem}); fix that and try again.`));
    });
  });
  return { child, ended };
}

export async function git(
  shadow: Shadow,
  args: readonly string[],
  options: GitOptions & { input?: string | Buffer },
): Promise<Buffer> {
  const { child, ended } = startGit(shadow, args, options);
  child.stdin.end(options.input);
  const [output, fault] = await Promise.all([buffer(child.stdout), ended]);
  if (fault) throw fault;
  return output;
}

/** The start of git's output. Git is stopped once it has given `maxBytes`. */
export async function gitUpTo(
  shadow: Shadow,
  args: readonly string[],
  options: GitOptions & { input?: string | Buffer },
  maxBytes: number,
): Promise<Buffer> {
  const { child, ended } = startGit(shadow, args, options);
  child.stdin.end(options.input);
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of child.stdout) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes < maxBytes) continue;
    child.kill("SIGKILL");
    break;
  }
  const fault = await ended;
  if (fault && bytes < maxBytes) throw fault;
  return Buffer.concat(chunks, Math.min(bytes, maxBytes));
}
