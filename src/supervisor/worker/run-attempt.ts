// One attempt from top to bottom: set up, run the agent, check its answer, and store what follows.
import { existsSync } from "node:fs";
import type { AuditEntry } from "../../core/audit/chain.ts";
import { BEAT_MS } from "../../core/clock.ts";
import { BelayError, explainSystemError, hasCode, messageOf } from "../../core/errors.ts";
import { agentBlock } from "../../core/handoff/agent-block.ts";
import type { Ending, Job } from "../../core/job.ts";
import { laneVariables } from "../../core/lane-env.ts";
import type { Lane } from "../../core/policy.ts";
import { readReview } from "../../core/review.ts";
import type { PathPolicy } from "../../core/risk/path-policy.ts";
import { isReadOnly } from "../../core/roles.ts";
import { isPlainProgram, isWork, runModeOf, sinceLastDone } from "../../core/run-mode.ts";
import { type ChangeSummary, summariseChanges } from "../../core/test-files.ts";
import { homeOf } from "../../host/home.ts";
import { listAttempts } from "../../store/attempts.ts";
import { JobScripts } from "../breakers/in-job.ts";
import { makeArtifactFolders } from "../checks/artifacts.ts";
import { restoreProtectedPaths, watchProtectedPaths } from "../checks/protected-paths.ts";
import { quarantine } from "../checks/quarantine.ts";
import { recheckIfChanged } from "../checks/recheck.ts";
import { runStages } from "../checks/stages.ts";
import type { AttemptContext, AttemptStart } from "../guard/context.ts";
import { Heartbeat } from "../guard/heartbeat.ts";
import { Inbox } from "../guard/inbox.ts";
import { roleWatch } from "../guard/role-watch.ts";
import { AttemptWriter } from "../guard/writer.ts";
import { type BegunAttempt, beginAttempt } from "../jobs/begin.ts";
import { type AttemptOutcome, previewTransition, settleAttempt } from "../jobs/settle.ts";
import { publishViews } from "../jobs/views.ts";
import { runnerFor } from "../runners/index.ts";
import type { Runner } from "../runners/runner.ts";
import type { Runtime } from "../runtime.ts";
import { AttemptSandbox } from "../sandbox/attempt-sandbox.ts";
import { recallReplacedSecrets, withJobSecrets } from "../secrets.ts";
import { commitWork } from "../workspace/commit-worktree.ts";
import { changesOf } from "../workspace/diff.ts";
import { pathPolicyOf } from "../workspace/path-policy.ts";
import { remarksOn, rollBack } from "../workspace/rollback.ts";
import { collectCaches } from "../workspace/sandbox-files.ts";
import { freePort } from "../workspace/shell.ts";
import { snapshotOwnerOf } from "../workspace/timeline.ts";
import { untilSessionIsIdle } from "../workspace/tmux-idle.ts";
import { Tracker } from "../workspace/tracker.ts";
import { serveAttempt } from "./attempt-server.ts";
import type { RunControls } from "./controls.ts";
import { prepareWorktree } from "./prepare-worktree.ts";

/** What the end of an attempt stored. `next` is the job's next attempt, if that could begin at once. */
interface Concluded {
  entries: AuditEntry[];
  next: BegunAttempt | null;
}

/** Runs a job's attempts for as long as each is admitted straight after the last. */
export async function runAttempts(shared: Runtime, first: BegunAttempt, controls: RunControls): Promise<void> {
  const { job } = first;
  const { watcher } = controls;
  try {
    const rt = await withJobSecrets(shared, job);
    await recallReplacedSecrets(rt, job);
    let begun: BegunAttempt | null = first;
    while (begun) {
      await publishViews(rt, job, watcher);
      const { entries, next }: Concluded = await runAttempt(rt, begun, controls);
      watcher.entries(entries);
      begun = next;
    }
    watcher.left(await publishViews(rt, job, watcher));
    if (first.attempt.ownership.sandboxed) await collectCaches(rt, job.project);
  } catch (cause) {
    const error = explainSystemError(cause);
    if (!(error instanceof BelayError) || error.code === "lease_lost") throw error;
    const wayOn = job.foregroundProcess ? `\`belay resume ${job.id}\` carries on` : "a worker will take its job back";
    throw new BelayError(error.code, `${error.message} The agent was stopped; ${wayOn}.`, { cause });
  }
}

/** The heartbeat renews the attempt's lease through all of these steps, so that no other process takes the job. */
export async function runAttempt(rt: Runtime, begun: BegunAttempt, controls: RunControls): Promise<Concluded> {
  const { job, attempt, unsandboxed } = begun;
  const writer = new AttemptWriter(rt, job, attempt.number, controls.watcher);
  const stopListening = closeOnSignals(writer, controls);
  const scripts = new JobScripts(rt, job);
  const server = await serveAttempt(rt, begun, controls.watcher, scripts);
  const heartbeat = new Heartbeat(rt.clock, writer);
  let sandbox: AttemptSandbox | undefined;
  try {
    const mode = runModeOf(job, attempt.why);
    const { endpoint } = server;
    const variables = {
      BELAY_JOB: job.id,
      BELAY_PORT: await freePort(rt),
      BELAY_URL: endpoint.url,
      BELAY_TOKEN: endpoint.token,
    };
    const paths = new AttemptPaths(rt, begun, mode.lane);
    const notice = (text: string): void => writer.notice(text);
    sandbox = await AttemptSandbox.open({
      rt,
      job,
      attempt,
      mode,
      variables,
      notice,
      pathPolicy: () => paths.current(),
    });
    const start = {
      rt,
      job,
      attempt,
      mode,
      unsandboxed,
      ask: controls.ask,
      writer,
      heartbeat,
      scripts,
      endpoint,
      sandbox,
    };
    const context = await heartbeat.uncharged(() => setUpWorkspace(start, paths));
    const runner = await runnerFor(context, begun.spend, controls.loop);
    server.attach(context, runner);
    const outcome = await workAndCheck(context, runner);
    // Before the next attempt can begin, which uses the same caches.
    await heartbeat.uncharged(() => context.sandbox.close());
    return await heartbeat.uncharged(() => conclude(rt, begun, outcome, controls));
  } finally {
    heartbeat.stop();
    stopListening();
    server.close();
    await sandbox?.close();
  }
}

/** A signal cancels the job, and an interrupt leaves it for another process. Returns the way to stop listening. */
function closeOnSignals(writer: AttemptWriter, { signal, interrupt }: RunControls): () => void {
  const cancel = (): void => writer.close({ type: "cancelled", reason: `Cancelled by ${signal.reason}.` });
  const leave = (): void => writer.close({ type: "lost" });
  if (signal.aborted) cancel();
  if (interrupt?.aborted) leave();
  signal.addEventListener("abort", cancel);
  interrupt?.addEventListener("abort", leave);
  return () => {
    signal.removeEventListener("abort", cancel);
    interrupt?.removeEventListener("abort", leave);
  };
}

// Step 1: the workspace

/** The paths of an attempt depend on which files exist, so they are worked out afresh until the workspace is ready. */
class AttemptPaths {
  readonly #find: () => PathPolicy;
  #fixed: PathPolicy | undefined;

  constructor(rt: Runtime, { job, attempt }: BegunAttempt, lane: Lane) {
    const env = { ...rt.env, ...laneVariables(lane, rt.env), BELAY_HOME: homeOf(rt.env) };
    this.#find = () => pathPolicyOf(job.workspace, job.policy, env, { job: job.id, ownership: attempt.ownership });
  }

  current(): PathPolicy {
    return this.#fixed ?? this.#find();
  }

  fix(): PathPolicy {
    this.#fixed = this.#find();
    return this.#fixed;
  }
}

/** Makes the job's worktree if it needs one, and begins the first snapshot. */
async function setUpWorkspace(start: AttemptStart, paths: AttemptPaths): Promise<AttemptContext> {
  const { rt, job, writer, heartbeat, sandbox } = start;
  await prepareWorktree(start);
  const pathPolicy = paths.fix();
  if (!writer.halt) await sandbox.prepare().catch((error) => writer.close(endingOfError(error)));

  const owner = snapshotOwnerOf(job);
  // A worktree that could not be made has nothing to capture.
  const settings = writer.halt ? { ...owner.settings, enabled: false } : owner.settings;
  const tracker = new Tracker(rt, { ...owner, settings }, writer, roleWatch(start), heartbeat);
  tracker.start();
  if (job.changes?.count && (await tracker.summary())?.changes.length === 0) {
    writer.notice(
      "The snapshots of earlier attempts are gone. Their changes cannot be rolled back, or compared with the original checks.",
    );
  }
  return { ...start, pathPolicy, tracker, inbox: new Inbox(start) };
}

// Step 2: the agent, and the stages that check its answer

async function workAndCheck(context: AttemptContext, runner: Runner): Promise<AttemptOutcome> {
  const { rt, attempt, writer, heartbeat, tracker, pathPolicy } = context;
  const absentSettings = context.unsandboxed ? [] : pathPolicy.protectedPaths.filter((path) => !existsSync(path));
  let outcome: AttemptOutcome = { ending: { type: "lost" }, answer: null, checks: [] };
  try {
    // After a pause or an outage, another process may have taken the job. A commit finds that out before any launch.
    if (rt.clock.nowMs() - attempt.startedAtMs > BEAT_MS) await heartbeat.uncharged(() => writer.pass([]));
    if (!writer.halt) {
      makeArtifactFolders(context);
      await heartbeat.uncharged(() => watchProtectedPaths(context));
      outcome = { ...outcome, ...(await (context.mode.purpose === "review" ? review(context, runner) : runner.run())) };
    }
    await heartbeat.uncharged(() => tracker.releaseAll());
    if (claimsToBeDone(context, outcome) && !writer.halt) {
      const answeredAtMs = rt.clock.nowMs();
      outcome = { ...outcome, answeredAtMs, ...(await runStages(context, outcome.answer ?? "")) };
    }
  } catch (error) {
    outcome = { ...outcome, ending: endingOfError(error) };
  }

  // Read before the last commit, so that time which runs out during it cannot undo a finished attempt.
  const { halt } = writer;
  const failures = outcome.ending.type === "failed" ? outcome.ending.failures : [];
  await heartbeat.uncharged(() => context.sandbox.finish(failures));
  outcome = { ...outcome, sandbox: context.sandbox.report ?? undefined };
  const changes = await heartbeat.uncharged(() => recordChanges(context, absentSettings));
  if (writer.halt && "fault" in writer.halt) throw writer.halt.fault;
  if (halt && "ending" in halt) outcome = { ...outcome, ending: halt.ending };
  return changes ? { ...outcome, changes } : outcome;
}

/** Checks that fail by now take the place of the review's own ending, and go back to the author. */
async function review(context: AttemptContext, runner: Runner): Promise<Partial<AttemptOutcome>> {
  const before = await recheckIfChanged(context, null);
  if (before && before.ending.type !== "answered") return before;
  const result = await runner.run();
  const isApproved = result.ending.type === "answered" && readReview(result.answer ?? "").verdict === "approve";
  await context.tracker.releaseAll();
  const after = isApproved && !context.writer.halt ? await recheckIfChanged(context, before) : null;
  return { ...before, ...result, ...after };
}

/** An answer with a `blocked:` list asks for help, and a second agent's answer is only about the work. */
function claimsToBeDone({ mode }: AttemptContext, { ending, answer }: AttemptOutcome): boolean {
  if (ending.type !== "answered" || mode.purpose !== "work") return false;
  return agentBlock(answer ?? "", isPlainProgram(mode)).length === 0;
}

/** A fault of the machine fails the attempt. Any other error is Belay's own, and is thrown on. */
function endingOfError(error: unknown): Ending {
  const explained = explainSystemError(error);
  if (explained === error && !hasCode(error, "launch_failed", "tmux_failed", "not_writable", "git_failed")) throw error;
  return { type: "failed", reason: messageOf(explained), failures: [], launch: hasCode(error, "launch_failed") };
}

/** Commits what is left of the attempt's events, and says what the job has changed. Null without snapshots. */
async function recordChanges(
  context: AttemptContext,
  absentSettings: readonly string[],
): Promise<ChangeSummary | null> {
  const { job, writer, tracker } = context;
  await tracker.releaseAll();
  await context.inbox.caughtUp();
  await restoreProtectedPaths(context);
  writer.backlog.open();
  const own = await tracker.summary();
  quarantine(context, absentSettings, own?.changes ?? []);
  // A job that only reads also reports what others changed meanwhile, so that nobody takes that for its work.
  const showsOthers = own !== null && isReadOnly(job.policy.role);
  const all = showsOthers
    ? await tracker.useFresh((snapshots, after) => snapshots.changes([{ before: own.start, after }]))
    : null;
  const inFollowUp = await countFollowUpChanges(context);
  // A job's own repository has none of the person's branches or stashes.
  const git = own && !job.worktree ? ((await tracker.gitChanges()) ?? []) : [];
  await writer.pass([]);
  return (
    own && {
      ...summariseChanges(own.changes, all ?? []),
      in_follow_up: inFollowUp,
      ...(git.length > 0 && { git: git.slice(0, 100) }),
    }
  );
}

async function countFollowUpChanges({ rt, job, attempt, tracker }: AttemptContext): Promise<number | undefined> {
  const attempts = attempt.number > 1 && job.changes ? await rt.store.read((tx) => listAttempts(tx, job)) : [];
  const [first] = sinceLastDone(attempts);
  return first?.why.cause === "follow_up" ? (await tracker.summary(first.startedAtMs))?.changes.length : undefined;
}

// Step 3: what follows

/** Stores the job's next state, which `decideNext` in core/ladder.ts chooses. */
async function conclude(
  rt: Runtime,
  begun: BegunAttempt,
  outcome: AttemptOutcome,
  { signal, leaving }: RunControls,
): Promise<Concluded> {
  const answer = isWork(begun.attempt) ? outcome.answer : begun.job.answer;
  const finished = await finishWorkspace(rt, begun.job, outcome, answer);
  return rt.store.write(finished.job, async (tx) => {
    const { job, entries } = await settleAttempt(rt, tx, finished.job, begun.attempt.number, finished.outcome);
    if (job.status.state !== "queued") return { entries: [], next: null };
    if (signal.aborted || leaving?.aborted) return { entries, next: null };
    // In the same transaction, so that no other job slips into a workspace whose work is half done.
    const next = await beginAttempt(rt, tx, job);
    return { entries, next: next.type === "begun" ? next : null };
  });
}

/**
 * Rolls back or commits the files, if the job's next state calls for that. Neither can happen inside a transaction,
 * so the next state is previewed here, and decided again when it is stored.
 */
async function finishWorkspace(
  rt: Runtime,
  job: Job,
  outcome: AttemptOutcome,
  answer: string | null,
): Promise<{ job: Job; outcome: AttemptOutcome }> {
  const { rollback, status } = await rt.store.read((tx) => previewTransition(rt, tx, job, outcome));
  if (rollback) return { job, outcome: { ...outcome, ...(await rollBackAll(rt, job)) } };
  if (status.state !== "done") return { job, outcome };
  try {
    return { job: await commitWork(rt, job, answer), outcome };
  } catch (error) {
    if (!hasCode(error, "git_failed")) throw error;
    return { job, outcome: { ...outcome, ending: { type: "failed", reason: messageOf(error), failures: [] } } };
  }
}

/** The job is on its way to a person in any case, so a rollback that fails is reported in the handoff. */
async function rollBackAll(rt: Runtime, job: Job): Promise<Partial<AttemptOutcome>> {
  const owner = snapshotOwnerOf(job);
  try {
    await untilSessionIsIdle(rt, job);
    const report = await rollBack(rt, owner, { scope: "task_start" }, async () => true);
    const done = `The job's changes were rolled back; \`belay rollback ${job.id} --undo\` brings them back.`;
    const rolledBack = [done, ...remarksOn(report)].join(" ");
    return { rolledBack, changes: await changesOf(rt, owner) };
  } catch (error) {
    if (error instanceof BelayError) return { rolledBack: `Rolling back the job's changes failed: ${error.message}` };
    throw error;
  }
}
