import type { InstalledHookEvent, InstalledHookResponse } from "../../../agents/installed-hooks.ts";
import { budgetByHand } from "../../../core/budget.ts";
import { callKey, resultOf } from "../../../core/calls.ts";
import { MAX_GAP_MS } from "../../../core/clock.ts";
import { sha256 } from "../../../core/digest.ts";
import type { AgentEvent, Call } from "../../../core/events.ts";
import { type Job, reasonOf } from "../../../core/job.ts";
import { currentRunMode } from "../../../core/run-mode.ts";
import { AgentRegistry } from "../../../host/bindings.ts";
import { listAttempts } from "../../../store/attempts.ts";
import { type ByHandConversation, findConversation, saveConversation } from "../../../store/conversations.ts";
import { requireJob } from "../../find-job.ts";
import { commitInputs, type GuardInput } from "../../guard/commit.ts";
import { judgeInAttempt } from "../../guard/judge-in-attempt.ts";
import { lastRenewedMs } from "../../jobs/orphan.ts";
import type { Runtime } from "../../runtime.ts";
import { recallReplacedSecrets, withJobSecrets } from "../../secrets.ts";
import { pathPolicyOf } from "../../workspace/path-policy.ts";
import { StoredTracker } from "./tracker.ts";

const PASS: InstalledHookResponse = { verdict: "pass" };
/** CLIs write the last reply to their transcript a moment after they report it. */
const TRANSCRIPT_LAG_MS = 150;

const INTERRUPTED_CALL_MS = 1000;

interface Task {
  rt: Runtime;
  key: string;
  job: Job;
  hook: InstalledHookEvent;
  tracker: StoredTracker;
}

const tasks = (): Promise<typeof import("./task.ts")> => import("./task.ts");

/** Answers one hook of an agent that a person started. Each prompt is a job with a single attempt. */
export async function handleByHandHook(
  shared: Runtime,
  agent: string,
  hook: InstalledHookEvent,
): Promise<InstalledHookResponse> {
  const { event } = hook;
  if (shared.env.TMUX && (event.type === "ready" || event.type === "prompt"))
    new AgentRegistry(shared.env).noteHooked();
  // A person is present, and answers the CLI's own permission dialog.
  if (event.type === "ready" || event.type === "permission") return PASS;
  const key = sha256(`${agent} ${hook.conversation}`);
  const { job, open, lastRenewedMs, writing, envFiles } = await latestTask(shared, key);
  const rt = job && open ? await withJobSecrets(shared, job, envFiles) : shared;
  if (job && open) await recallReplacedSecrets(rt, job);
  const taskOf = (job: Job, own = rt): Task => ({ rt: own, key, job, hook, tracker: new StoredTracker(own, job) });

  // Usage is read even here, because this may be the only hook that names a subagent's transcript.
  if (event.type === "ignored" || (event.type === "turn_end" && event.stillRunning === "subagents"))
    return job && open ? commit(taskOf(job), await spent(taskOf(job))).then(() => PASS) : PASS;
  if (event.type === "prompt" || event.type === "turn_end") {
    const answer = event.type === "turn_end" ? event.answer : null;
    // No hook reports an interrupted call. What changed long after it began is the person's work, not the agent's.
    if (job && open)
      await finish(taskOf(job), answer, answer === null ? lastRenewedMs + INTERRUPTED_CALL_MS : undefined);
    if (event.type === "prompt") await (await tasks()).startTask(rt, key, agent, hook, event.text);
    return PASS;
  }
  if (job && !open && wasStopped(job)) {
    return {
      verdict: "stop",
      reason: `Belay stopped this task. ${reasonOf(job.status)} A new prompt starts a new one.`,
    };
  }
  if (event.type === "results") return job && open ? onResults(taskOf(job), event.results, writing) : PASS;
  if (job && open) return onCall(taskOf(job), event.call);
  const started = await (await tasks()).startTask(rt, key, agent, hook, "(no prompt was seen)");
  return onCall(taskOf(started.job, started.rt), event.call);
}

function latestTask(
  rt: Runtime,
  key: string,
): Promise<
  { job: Job | null; open: boolean; lastRenewedMs: number } & Pick<ByHandConversation, "writing" | "envFiles">
> {
  return rt.store.read(async (tx) => {
    const conversation = await findConversation(tx, key);
    if (!conversation) return { job: null, open: false, lastRenewedMs: 0, writing: [] };
    const [attempt] = await listAttempts(tx, conversation.job);
    return {
      job: await requireJob(tx, conversation.job),
      open: attempt?.end === null,
      lastRenewedMs: attempt ? lastRenewedMs(rt, attempt) : 0,
      writing: conversation.writing,
      envFiles: conversation.envFiles,
    };
  });
}

function wasStopped({ status }: Job): boolean {
  return status.state === "cancelled" || (status.state === "blocked" && status.signal !== null);
}

async function onCall(task: Task, asked: Call): Promise<InstalledHookResponse> {
  // A job started by hand has no checks for a worktree to evade, and the person may have asked for the worktree.
  const call = { ...asked, leavesWorkspace: false };
  const { rt, job, hook, tracker } = task;
  const pathPolicy = pathPolicyOf(job.workspace, job.policy, rt.env, { conversation: hook.conversation });
  const {
    grade,
    verdict: ruled,
    reason,
    writes,
  } = await judgeInAttempt({ rt, job, mode: currentRunMode(job), pathPolicy, tracker }, call);
  const passed = await pass(task, [{ type: "call", call, ruling: { grade, verdict: ruled, reason } }]);
  const response: InstalledHookResponse =
    passed.verdict === "pass" && ruled === "ask" ? { verdict: "ask", reason: `Belay (${grade}): ${reason}` } : passed;
  const mayRun = response.verdict === "pass" || (response.verdict === "ask" && hook.reportsDenials);
  if (mayRun && writes && call.kind !== "spawn") {
    await changeConversation(task, ({ writing }) => ({ writing: [...writing, callKey(call)] }));
    await tracker.open();
  }
  if (!("reason" in response)) return { ...response, notice: tracker.notice ?? response.notice };
  if (hook.reportsDenials || response.verdict === "stop") return response;
  const after = await pass(task, [{ type: "result", call, result: resultOf(response.reason, { ok: false }) }]);
  return "reason" in after
    ? after
    : { ...response, reason: [response.reason, after.warning].filter(Boolean).join("\n") };
}

async function onResults(
  task: Task,
  results: readonly (AgentEvent & { type: "result" })[],
  writing: readonly string[],
): Promise<InstalledHookResponse> {
  const done = new Set(results.map(({ call }) => callKey(call)));
  if (writing.some((holder) => done.has(holder))) await release(task, done);
  return pass(task, [...(await spent(task)), ...results]);
}

/** Closes the snapshot operation once the last call that may write has reported its result. */
async function release(task: Task, done: ReadonlySet<string>): Promise<void> {
  const { before, after } = await changeConversation(task, ({ writing }) => ({
    writing: writing.filter((holder) => !done.has(holder)),
  }));
  if (before.writing.length > 0 && after.writing.length === 0) await task.tracker.close();
}

async function finish(task: Task, answer: string | null, aliveUntilMs: number | undefined): Promise<void> {
  await task.rt.clock.sleep(TRANSCRIPT_LAG_MS);
  await commit(task, [{ type: "end" }, ...(await spent(task))]);
  await (await tasks()).endTask(task.rt, task.job, { type: "answered" }, answer, aliveUntilMs);
}

/** The time and the usage since the previous hook. */
async function spent(task: Task): Promise<GuardInput[]> {
  const { rt, hook } = task;
  let events: AgentEvent[] = [];
  const { before, after } = await changeConversation(task, (conversation) => {
    const read = hook.usage(conversation.cursor);
    events = read.events;
    return { cursor: read.cursor, lastSeenMs: rt.clock.nowMs() };
  });
  const elapsedMs = Math.min(MAX_GAP_MS, Math.max(0, after.lastSeenMs - before.lastSeenMs));
  return [{ type: "tick", elapsedMs }, ...events];
}

async function pass(task: Task, inputs: readonly GuardInput[]): Promise<InstalledHookResponse> {
  const { response, state, entries } = await commit(task, inputs);
  const { stop } = state.attempt;
  if (stop) await (await tasks()).endTask(task.rt, task.job, { type: "stopped", stop }, null);
  if (response.verdict !== "allow") return response;
  const told = entries.flatMap(({ event }) =>
    event.type === "notice" ? [`Belay: ${event.text}`] : event.type === "warning" ? [event.text] : [],
  );
  return { verdict: "pass", warning: response.warning, notice: told.join("\n") || undefined };
}

function commit({ rt, job }: Task, inputs: readonly GuardInput[]): ReturnType<typeof commitInputs> {
  return commitInputs(rt, { ...job, policy: { ...job.policy, budget: budgetByHand(job.policy.budget) } }, 1, inputs);
}

function changeConversation(
  { rt, key }: Task,
  change: (conversation: ByHandConversation) => Partial<ByHandConversation>,
): Promise<{ before: ByHandConversation; after: ByHandConversation }> {
  return rt.store.write({ project: "", id: key }, async (tx) => {
    const before = (await findConversation(tx, key)) as ByHandConversation;
    const after = { ...before, ...change(before) };
    await saveConversation(tx, key, after);
    return { before, after };
  });
}
