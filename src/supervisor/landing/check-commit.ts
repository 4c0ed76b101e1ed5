// Runs checks on a commit that no branch has yet, in a folder that is prepared like any job's.
import { dirname, join, relative } from "node:path";
import type { Config } from "../../config/load.ts";
import { checkOf } from "../../config/recovery.ts";
import { sha256 } from "../../core/digest.ts";
import { BelayError } from "../../core/errors.ts";
import type { Job, Worktree } from "../../core/job.ts";
import { withoutHidden } from "../../core/lane-env.ts";
import { withheldFrom } from "../../core/notify/receivers.ts";
import { below } from "../../core/paths.ts";
import { clipStart, oneLine } from "../../core/text.ts";
import { makeIgnoredFolder } from "../../host/files.ts";
import { removeCopy } from "../../host/workspace-copy.ts";
import { checkoutOf, createClone } from "../../host/worktrees/clone.ts";
import { JobRepository } from "../../host/worktrees/repository.ts";
import type { Runtime } from "../runtime.ts";
import { worktreePath } from "../workspace/location.ts";
import { pathPolicyOf } from "../workspace/path-policy.ts";
import { setUpFolder } from "../workspace/set-up-folder.ts";
import { freePort, runInShell, type Shell } from "../workspace/shell.ts";

const SHOWN_CHARS = 6000;

export interface LandingContext {
  rt: Runtime;
  project: string;
  config: Config;
  /** Calls the landing off. */
  signal: AbortSignal;
  say(text: string): void;
}

export interface CheckFailure {
  outcome: "checks_failed" | "setup_failed";
  reason: string;
  output: string;
  /** The check that failed. */
  command?: string;
}

type Placed = Pick<Job, "policy" | "workspace" | "worktree">;

/** `folder` is relative to the top of the checkout. */
interface PlacedCheck {
  command: string;
  timeoutMs: number;
  folder: string;
}

/** The project's checks as they are now, and then each job's own. An optional check holds nothing up. */
export function checksOf(config: Config, jobs: readonly Placed[]): PlacedCheck[] {
  const placed = jobs.flatMap(({ policy, workspace, worktree }) => {
    const folder = worktree ? relative(worktree.path, workspace) : "";
    const root = worktree && below(checkoutOf(worktree), config.source.root);
    const configured =
      root === null ? [] : config.checks.map((check) => ({ ...checkOf(check, config.recovery), folder: root }));
    return [...configured, ...policy.checks.map((check) => ({ ...check, folder }))].filter(({ optional }) => !optional);
  });
  return [
    ...new Map(
      placed.map(({ command, timeoutMs, folder }) => [`${folder}\n${command}`, { command, timeoutMs, folder }]),
    ).values(),
  ];
}

/** `jobs` are those whose work the commit holds. Null if every check passes. The caller holds the repository's lock. */
export async function checkCommit(
  context: LandingContext,
  commit: string,
  jobs: readonly [Placed, ...Placed[]],
): Promise<CheckFailure | null> {
  return checksOf(context.config, jobs).length > 0 ? setUpAndCheck(context, commit, jobs) : null;
}

export async function setUpAndCheck(
  context: LandingContext,
  commit: string,
  jobs: readonly [Placed, ...Placed[]],
): Promise<CheckFailure | null> {
  const { rt, config, signal } = context;
  const checks = checksOf(config, jobs);
  const own = jobs[0].worktree as Worktree;
  const checkout = checkoutOf(own);
  // Always the same place, so that the next landing removes what a killed one left.
  const path = worktreePath(rt, config, `landing-${sha256(own.gitFolder).slice(0, 8)}`);
  const workspace = join(path, relative(own.path, jobs[0].workspace));
  const source = join(checkout, relative(own.path, jobs[0].workspace));
  const shell = await shellFor(context, jobs, workspace);
  await removeCopy(path);
  makeIgnoredFolder(dirname(path));
  try {
    const worktree = {
      gitFolder: own.gitFolder,
      source,
      path,
      branch: "belay/landing",
      follows: null,
      base: commit,
      commit: null,
      removed: false,
    };
    const { env, sandbox } = shell();
    await createClone(
      new JobRepository(worktree, env, sandbox ? await rt.launcher.sandboxWords(sandbox) : []),
      context.project,
      "unpinned",
    );
    const { failure } = await setUpFolder(rt, {
      settings: config.worktree,
      source,
      workspace,
      shell,
      say: context.say,
    });
    stopIfCalledOff(signal);
    if (failure) return { outcome: "setup_failed", reason: failure, output: "" };
    for (const { command, timeoutMs, folder } of checks) {
      const shown = oneLine(rt.secrets.redact(command), 200);
      context.say(`  check ${shown}`);
      const { how, output } = await runInShell(shell(), command, timeoutMs, join(path, folder));
      stopIfCalledOff(signal);
      if (how)
        return {
          outcome: "checks_failed",
          command,
          reason: `The check \`${shown}\` ${how}.`,
          output: clipStart(rt.secrets.redact(output), SHOWN_CHARS),
        };
    }
    return null;
  } finally {
    await removeCopy(path);
  }
}

/** The code of every job runs here, so it gets what the most confined of them got. */
async function shellFor(
  { rt, config, signal }: LandingContext,
  jobs: readonly Placed[],
  workspace: string,
): Promise<() => Shell> {
  const modes = [config.sandbox, ...jobs.map(({ policy }) => policy.sandbox)];
  const isOff = jobs.every(({ policy }) => policy.sandbox === "off") && config.sandbox !== "require";
  const problem = isOff ? "it is turned off" : await rt.launcher.sandboxProblem();
  if (problem && modes.includes("require"))
    throw new BelayError("refused", `The checks of this landing require a sandbox, but ${problem}.`);
  const inherited = jobs.reduce(
    (env, { policy }) => ({ ...withoutHidden(env, policy.lane), ...withheldFrom(policy) }),
    rt.env,
  );
  const env = { ...inherited, ...withheldFrom(config), BELAY_PORT: await freePort(rt) };
  const sandbox = (): Shell["sandbox"] => ({
    pathPolicy: pathPolicyOf(workspace, { ...config, protect: [] }, rt.env),
    writable: null,
  });
  return () => ({ rt, env, sandbox: problem ? null : sandbox(), stop: signal });
}

export function stopIfCalledOff(signal: AbortSignal): void {
  if (signal.aborted)
    throw new BelayError("refused", "The landing was stopped. What has landed stays, and landing again carries on.");
}
