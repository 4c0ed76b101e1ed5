import type { Launch, Report, RunningAgent } from "../../agents/agent.ts";
import type { Observation } from "../../agents/exchange.ts";
import { agentOf } from "../../agents/index.ts";
import { KeyLineFilter } from "../../core/audit/key-lines.ts";
import type { Secrets } from "../../core/audit/redact.ts";
import { renderBrief, withMessage } from "../../core/brief.ts";
import { BelayError, hasCode, messageOf } from "../../core/errors.ts";
import { failedWith, launchFailure } from "../../core/job.ts";
import type { JsonObject } from "../../core/json.ts";
import { withoutHidden } from "../../core/lane-env.ts";
import type { Stream } from "../../core/machine.ts";
import { isReadOnly } from "../../core/roles.ts";
import { isByHand } from "../../core/run-mode.ts";
import { NO_NEEDS } from "../../core/sandbox/agent-needs.ts";
import type { Spend } from "../../core/spend.ts";
import { formatDuration } from "../../core/text.ts";
import type { Child } from "../../host/processes/launcher.ts";
import { listAttempts, updateLiveAttempt } from "../../store/attempts.ts";
import type { CallGuard } from "../guard/call-guard.ts";
import type { AttemptContext } from "../guard/context.ts";
import { viewFile } from "../jobs/record.ts";
import type { Confinement } from "../sandbox/attempt-sandbox.ts";
import {
  type AgentResult,
  announceLaunch,
  EXIT_GRACE_MS,
  endingOf,
  guardOfJob,
  laneEnv,
  type Runner,
} from "./runner.ts";

const FIRST_HOOK_MS = 60_000;

const NO_HOOK = launchFailure(
  "The agent sent no hook, so Belay could not guard it. Check that its version supports hooks and that no managed setting disables them; a `command` lane that sends none needs `hooks: false`.",
);

/** With this class and `fromTool`, the retry starts at once. */
const LOST_HOOKS = failedWith([
  {
    of: "agent",
    ofLane: false,
    class: "timeout",
    retryAfterS: null,
    fromTool: true,
    summary: "The agent's CLI dropped Belay's hooks, so Belay stopped it. Its last calls may not have run.",
    output: "",
  },
]);

/** Runs the agent as a child process. When `run` returns or throws, all that the agent started has been stopped. */
export class ProcessRunner implements Runner {
  readonly #context: AttemptContext;
  readonly #spend: Spend;
  readonly #guard: CallGuard;
  #running: RunningAgent | undefined;

  constructor(context: AttemptContext, spend: Spend) {
    this.#context = context;
    this.#spend = spend;
    this.#guard = guardOfJob(context);
  }

  async answerHook(payload: JsonObject): Promise<unknown> {
    if (!this.#running) throw new BelayError("refused", "No agent is running.");
    // The agent has started, with whatever messages were in its prompt.
    if (!this.#guard.hasHooked) this.#context.inbox.confirm();
    return this.#guard.answer(await this.#running.hook(payload), payload);
  }

  async run(): Promise<AgentResult> {
    const { rt, job, mode, writer, tracker, heartbeat, sandbox } = this.#context;
    const words = await heartbeat.uncharged(() => wordsFor(this.#context));
    const cwd = mode.lane.cwd ?? job.workspace;
    let running: RunningAgent;
    let confinement: Confinement;
    try {
      confinement = await heartbeat.uncharged(() => confine(this.#context, cwd));
      const launch = { ...launchOf(this.#context, this.#spend, confinement), cwd, ...words };
      running = await agentOf(mode.lane).open({ ...launch, sinceMs: await usageSinceMs(this.#context) });
    } catch (error) {
      if (!hasCode(error, "bad_config")) throw error;
      return { ending: launchFailure(messageOf(error)), answer: null };
    }
    this.#running = running;
    // A plain program reports no calls, so its whole run is one snapshot operation.
    if (!mode.seesCalls) await tracker.hold("program");
    if (agentOf(mode.lane).hasShortHookTimeout) await tracker.caughtUp();
    // The halt's own ending takes the place of this one.
    if (writer.halt) return { ending: { type: "lost" }, answer: null };

    const child = await this.#spawn(running, cwd, confinement);
    try {
      announceLaunch(this.#context, running.billing);
      this.#saveOwnership(child);
      if (!mode.seesCalls) this.#context.inbox.confirm();
      await this.#waitForEnd(child, running);
    } finally {
      const survivors = await heartbeat.uncharged(() => child.finish());
      if (survivors.length > 0) writer.notice(`These processes could not be stopped: ${survivors.join(", ")}.`);
      await heartbeat.uncharged(() => sandbox.release());
    }

    // The agent may have made a `.env` file that no call named, and its last words may quote it.
    await heartbeat.uncharged(async () => rt.envFiles?.search(rt.env));
    const report = running.finish(await child.exited);
    // The last usage is charged after `end`, so that going over budget cannot discard an answer that was already given.
    await writer.pass([{ type: "end" }, ...writer.backlog.take(), ...(report.observations ?? [])]);
    return this.#resultOf(report, running);
  }

  #spawn(running: RunningAgent, cwd: string, { words }: Confinement): Promise<Child> {
    const { rt, attempt, writer } = this.#context;
    const readLine = outputReader(running, rt.secrets);
    return rt.launcher.launch({
      argv: running.argv,
      env: running.env,
      stdin: running.stdin,
      cwd,
      marker: attempt.ownership.marker,
      sandbox: words,
      onLine: (line, stream) => {
        this.#guard.observe(readLine(line, stream));
        if (!this.#guard.hasHooked && running.isWorking()) writer.close(NO_HOOK);
        if (running.hasLostHooks?.()) writer.close(LOST_HOOKS);
      },
    });
  }

  /** Not awaited, so that the agent can be stopped while the store is unreachable. Its marker is already stored. */
  #saveOwnership({ ownership }: Child): void {
    const { rt, job, attempt, writer, sandbox } = this.#context;
    rt.store
      .write(job, (tx) =>
        updateLiveAttempt(tx, job, attempt.number, { ownership, sandbox: sandbox.report ?? undefined }),
      )
      .catch((fault) => writer.fail(fault));
  }

  /** Returns when the agent has exited, or when the attempt must end. */
  async #waitForEnd(child: Child, running: RunningAgent): Promise<void> {
    const { rt, writer, heartbeat } = this.#context;
    const exit = new AbortController();
    void child.exited.then(() => exit.abort());
    heartbeat.onBeat = () => this.#checkOn(running);
    await rt.clock.sleep(Number.POSITIVE_INFINITY, AbortSignal.any([exit.signal, writer.closed]));
    heartbeat.onBeat = () => {};
    if (this.#guard.expectsExit()) await heartbeat.uncharged(() => rt.clock.sleep(EXIT_GRACE_MS, exit.signal));
  }

  /** At each heartbeat: reads new usage, and ends an agent that is idle, unguarded or out of time. */
  #checkOn(running: RunningAgent): void {
    const { job, mode, writer, heartbeat } = this.#context;
    writer.backlog.add(running.poll());
    if (mode.seesCalls) this.#guard.checkIdle(running.awaitsModel());
    if (this.#lacksFirstHook() && heartbeat.ranMs > FIRST_HOOK_MS) writer.close(NO_HOOK);
    const { consultTimeoutMs } = job.policy;
    if (mode.purpose === "consult" && heartbeat.ranMs > consultTimeoutMs) {
      const reason = `The peer gave no advice within ${formatDuration(consultTimeoutMs)}.`;
      writer.close({ type: "failed", reason, failures: [] });
    }
  }

  #lacksFirstHook(): boolean {
    return this.#context.mode.seesCalls && !this.#guard.hasHooked;
  }

  #resultOf(report: Report, running: RunningAgent): AgentResult {
    const { mode, writer } = this.#context;
    const { answer } = report;
    const hasAnswered = report.outcome.type === "answered";
    if (mode.seesCalls && writer.halt && hasAnswered && running.isWorking())
      writer.notice("The agent had given an answer, but its background work was still running.");
    // An answer from a run that Belay never guarded is not accepted.
    if (hasAnswered && this.#lacksFirstHook()) return { ending: NO_HOOK, answer };
    return { ending: endingOf(this.#context, report, this.#lacksFirstHook()), answer };
  }
}

/** A job that was started by hand is one prompt of a conversation that may have had many. */
async function usageSinceMs({ rt, job, attempt }: AttemptContext): Promise<number> {
  const [first] = attempt.number > 1 ? await rt.store.read((tx) => listAttempts(tx, job)) : [];
  return first && isByHand(first.why) ? first.startedAtMs : 0;
}

type Words = Pick<Launch, "prompt" | "brief" | "briefFile" | "message">;

async function wordsFor(context: AttemptContext): Promise<Words> {
  const { job, attempt, mode, inbox } = context;
  const message = await inbox.opening();
  if (mode.purpose === "review") {
    const { brief, briefFile } = await (await import("./review-brief.ts")).writeReviewBrief(context);
    return { prompt: withMessage(brief, message), brief, briefFile, message };
  }
  const prompt = mode.purpose === "consult" ? withMessage(job.prompt, message) : job.prompt;
  return { prompt, brief: renderBrief(job, attempt.why), briefFile: viewFile(job, "brief.md"), message };
}

/** Gives the agent what its login and its settings need, and nothing more. */
async function confine({ rt, mode, sandbox, tracker }: AttemptContext, cwd: string): Promise<Confinement> {
  const { lane } = mode;
  const env = laneEnv(withoutHidden(rt.env, lane), lane, rt.env);
  const needs = lane.sandbox.mode === "off" ? undefined : await agentOf(lane).sandboxNeeds?.({ lane, cwd, env });
  const confinement = await sandbox.confine(needs ?? NO_NEEDS, cwd, tracker);
  return { ...confinement, env: { ...laneEnv(confinement.env, lane, rt.env), ...confinement.proxyEnv, PWD: cwd } };
}

/** What an agent's adapter is told, to build its command line from. */
function launchOf(
  { job, attempt, mode, sandbox, endpoint, writer }: AttemptContext,
  spend: Spend,
  { env, lists, proxyEnv }: Confinement,
): Omit<Launch, "sinceMs" | "cwd" | keyof Words> {
  const { lane, role } = mode;
  // An agent counts cost at list prices, so it is not given the limit if the project sets its own prices.
  const costLimit = job.policy.prices.length > 0 ? undefined : job.policy.budget.limits.cost;
  return {
    lane,
    env,
    scratch: sandbox.own.scratch,
    sandboxed: sandbox.own.isOn,
    ownSandbox: lists,
    proxyEnv,
    // An agent's own read-only mode would make no exception for an artifact.
    readOnly: isReadOnly(role) && !role.artifacts?.length,
    endpoint,
    conversation: attempt.conversation,
    costLeftUsd: costLimit === undefined ? null : costLimit - spend.costUsd,
    isNearLimit: () => writer.isNearLimit,
  };
}

/**
 * Returns the function that passes each line of the agent's output to its adapter. Secrets are redacted before the text
 * is shortened, because half a secret would not be recognised.
 */
function outputReader(running: RunningAgent, secrets: Secrets): (line: string, stream: Stream) => Observation[] {
  const keys = { stdout: new KeyLineFilter(), stderr: new KeyLineFilter() };
  return (line, stream) => {
    // An adapter keeps only the end of stderr.
    if (stream === "stderr") return running.line(secrets.redactAnswer(keys.stderr.pass(line)), stream);
    // Stdout may be a protocol, or an answer that is yet to be verified, so the adapter must get it unchanged.
    return running
      .line(line, stream)
      .map((each) => (each.type === "output" ? { ...each, text: keys.stdout.pass(each.text) } : each));
  };
}
