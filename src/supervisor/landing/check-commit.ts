// Runs checks on a commit that no branch has yet, in a folder that is prepared like any job's.
import { mkdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Config } from "../../config/load.ts";
import { withCurrentSandbox } from "../../config/policy.ts";
import { checkOf } from "../../config/recovery.ts";
import { sha256 } from "../../core/digest.ts";
import { BelayError } from "../../core/errors.ts";
import type { Worktree } from "../../core/job.ts";
import { withheldFrom } from "../../core/notify/receivers.ts";
import { below } from "../../core/paths.ts";
import type { Policy } from "../../core/policy.ts";
import type { PathPolicy } from "../../core/risk/path-policy.ts";
import { narrowest } from "../../core/sandbox/settings.ts";
import { describeLacks } from "../../core/sandbox/wording.ts";
import { clipStart, oneLine } from "../../core/text.ts";
import { makeIgnoredFolder } from "../../host/files.ts";
import { removeCopy } from "../../host/workspace-copy.ts";
import { checkoutOf, createClone } from "../../host/worktrees/clone.ts";
import type { Runtime } from "../runtime.ts";
import { supportFor } from "../sandbox/attempt-sandbox.ts";
import { mentionedVariables } from "../sandbox/hidden-variables.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { prepareGit } from "../sandbox/workspace-git.ts";
import { repositoryOf } from "../workspace/job-repository.ts";
import { worktreePath } from "../workspace/location.ts";
import { pathPolicyOf } from "../workspace/path-policy.ts";
import { attemptFolder } from "../workspace/sandbox-files.ts";
import type { Placed } from "../workspace/sandbox-spec.ts";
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
  const worktree = {
    ...own,
    source,
    path,
    branch: "belay/landing",
    follows: null,
    base: commit,
    commit: null,
    landings: [],
  };
  const job = { id: "landing", workspace, worktree, ancestors: [], policy: await landingPolicy(context, jobs) };
  await removeCopy(path);
  makeIgnoredFolder(dirname(path));
  mkdirSync(path);
  const { lane } = job.policy;
  const marker = `landing-${sha256(own.gitFolder).slice(0, 8)}`;
  await removeCopy(attemptFolder(rt, marker));
  const pathPolicy = (): PathPolicy => pathPolicyOf(workspace, job.policy, rt.env);
  const sandbox = new Sandbox(rt, {
    job,
    lane,
    marker,
    support: await supportFor(rt, lane),
    caches: null,
    addresses: [],
    pathPolicy,
  });
  try {
    await createClone(await repositoryOf(rt, job, worktree), context.project, "unpinned");
    await prepareGit(rt, job, sandbox, { marker, isReadOnly: false });
    const env = { ...sandbox.env(), ...withheldFrom(config), BELAY_PORT: await freePort(rt) };
    const shell: Shell = { rt, env, sandbox: (cwd) => sandbox.words(cwd), stop: signal };
    const failure = await setUpAndRun(context, shell, checks, { source, workspace, path });
    if (!failure) return null;
    const variables = await mentionedVariables(sandbox, workspace, [failure.reason, failure.output]);
    const lacks = describeLacks([...(sandbox.network?.refused ?? [])], variables);
    return { ...failure, reason: [failure.reason, ...lacks].join(" ") };
  } finally {
    await sandbox.close();
    await removeCopy(path);
  }
}

async function setUpAndRun(
  { rt, config, signal, say }: LandingContext,
  shell: Shell,
  checks: readonly PlacedCheck[],
  { source, workspace, path }: { source: string; workspace: string; path: string },
): Promise<CheckFailure | null> {
  const { failure } = await setUpFolder(rt, { settings: config.worktree, source, workspace, shell, say });
  stopIfCalledOff(signal);
  if (failure) return { outcome: "setup_failed", reason: failure, output: "" };
  for (const { command, timeoutMs, folder } of checks) {
    const shown = oneLine(rt.secrets.redact(command), 200);
    say(`  check ${shown}`);
    const { how, output } = await runInShell(shell, command, timeoutMs, join(path, folder));
    stopIfCalledOff(signal);
    const end = clipStart(rt.secrets.redact(output), SHOWN_CHARS);
    if (how) return { outcome: "checks_failed", command, reason: `The check \`${shown}\` ${how}.`, output: end };
  }
  return null;
}

/** The code of every job runs here, so it gets what the most confined of them would get today. */
async function landingPolicy({ rt, config }: LandingContext, jobs: readonly [Placed, ...Placed[]]): Promise<Policy> {
  const policies = jobs.map(({ policy, ancestors }) =>
    ancestors.length > 0 ? policy : withCurrentSandbox(policy, config),
  );
  const lanes = policies.map(({ lane }) => lane);
  const common = lanes.map(({ sandbox }) => sandbox).reduce(narrowest);
  const mode = config.laneDefaults.sandbox?.mode === "require" ? "require" : common.mode;
  const problem = mode === "require" ? (await rt.launcher.sandboxSupport()).problem : null;
  if (problem) throw new BelayError("refused", `The checks of this landing require a sandbox, but ${problem}.`);
  const [{ policy: first }] = jobs;
  return {
    ...first,
    lane: { ...first.lane, unsetEnv: lanes.flatMap(({ unsetEnv }) => unsetEnv), sandbox: { ...common, mode } },
    notify: policies.flatMap(({ notify }) => notify),
    rules: [...config.rules, ...policies.flatMap(({ rules }) => rules)],
    addresses: policies.flatMap(({ addresses }) => addresses),
    protect: [],
  };
}

export function stopIfCalledOff(signal: AbortSignal): void {
  if (signal.aborted)
    throw new BelayError("refused", "The landing was stopped. What has landed stays, and landing again carries on.");
}
