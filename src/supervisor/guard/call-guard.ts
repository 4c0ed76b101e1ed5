import type { Exchange, Observation } from "../../agents/exchange.ts";
import { actionDigest } from "../../core/approval.ts";
import { callKey } from "../../core/calls.ts";
import type { Call } from "../../core/events.ts";
import { combineResponses, type GuardResponse, type Ruling } from "../../core/guard-response.ts";
import { failedWith } from "../../core/job.ts";
import { isTooDeep, tooDeepMessage } from "../../core/json-depth.ts";
import { isPlanFile, type PathPolicy } from "../../core/risk/path-policy.ts";
import { isReadOnly } from "../../core/roles.ts";
import { startsBackgroundWork } from "../../core/shell/parse.ts";
import { formatDuration } from "../../core/text.ts";
import type { Span } from "../../host/snapshots/spans.ts";
import type { CallAccess } from "../sandbox/call-access.ts";
import { ANY_FILE } from "../workspace/claim.ts";
import { BackgroundWork } from "./background.ts";
import type { GuardContext } from "./context.ts";
import { type AttemptJudgement, isWaived, judgeInAttempt } from "./judge-in-attempt.ts";

/** A call by hand that takes longer than this may have been waiting in the CLI's own permission dialog. */
const DIALOG_MS = 3000;

/** The steps that differ between a job and an agent that a person has started by hand. */
export interface GuardSteps {
  /** Gets a person's decision on a call. `patienceMs` is how long the agent is sure to wait. */
  approve(call: Call, ruling: Ruling, patienceMs: number): Promise<GuardResponse>;
  /** Looks at what some calls have changed, and gives the warnings that the agent should get. */
  afterEdit(changes: readonly Promise<Span | null>[]): Promise<string[]>;
  /** What the job has been told since the last look. */
  takeMessages(): Promise<string | null>;
}

/** Answers one agent's hooks, and has snapshots taken around the calls that may write. */
export class CallGuard {
  readonly #context: GuardContext;
  readonly #steps: GuardSteps;
  /** The calls that were allowed and have not reported back. */
  readonly #open = new Set<string>();
  #hasTasks = false;
  /** When the agent was last active, on `heartbeat.ranMs`, which does not count waiting for a person. */
  #lastActiveMs = 0;
  /** Actions that a person has just approved, about which the agent's own settings may ask again. */
  readonly #approved = new Set<string>();
  readonly #background: BackgroundWork;
  #answering = 0;
  #toldToStop = false;
  /** A hook has arrived, so the launch is guarded. */
  hasHooked = false;

  constructor(context: GuardContext, steps: GuardSteps) {
    this.#context = context;
    this.#steps = steps;
    this.#background = new BackgroundWork(context);
  }

  /**
   * Answers one hook. `payload` is the raw JSON that `exchange` was read from. If it is nested too deeply, the call is
   * denied in the agent's own format, because some agents run a call whose hook returns an error. Results are recorded
   * anyway, as they have already happened.
   */
  async answer<Reply>(
    exchange: Omit<Exchange, "reply"> & { reply(response: GuardResponse): Reply },
    payload?: unknown,
  ): Promise<Reply> {
    this.hasHooked = true;
    this.#answering++;
    try {
      if (exchange.backgroundCommands) this.observe([{ type: "tasks", live: exchange.backgroundCommands }]);
      const responses = [await this.#recordObservations(exchange.observations)];
      const asks = exchange.asks && { ...exchange.asks, call: this.#asWritten(exchange.asks.call) };
      if (asks) responses.push(await (isTooDeep(payload) ? this.#denyTooDeep(asks.call) : this.#judgeCall(asks)));
      responses.push(await this.#recordObservations(exchange.consequences?.(combineResponses(responses)) ?? []));
      const decided = combineResponses([this.#context.writer.refusal() ?? { verdict: "allow" }, ...responses]);
      const isHeard = decided.verdict !== "stop" && exchange.reachesModel?.(decided);
      const news = isHeard ? [...(this.#access?.takeRefusals() ?? []), await this.#steps.takeMessages()] : [];
      const warning = news.filter(Boolean).join("\n");
      const response = warning ? combineResponses([decided, { verdict: "allow", warning }]) : decided;
      this.#toldToStop ||= response.verdict === "stop";
      return exchange.reply(response);
    } finally {
      this.#answering--;
      this.#lastActiveMs = this.#context.heartbeat.ranMs;
    }
  }

  /** For a halted attempt: whether the agent has been told to stop, or is about to be, and so may exit by itself. */
  expectsExit(): boolean {
    return this.#toldToStop || this.#answering > 0;
  }

  forgetCalls(): void {
    this.#open.clear();
  }

  /**
   * Ends the attempt if the agent has been silent for too long while it waits for nothing. `occupied` counts as
   * activity.
   */
  checkIdle(occupied: boolean): void {
    const { job, heartbeat, writer } = this.#context;
    const { idleMs } = job.policy;
    if (occupied || !this.hasHooked || this.#answering > 0 || this.#open.size > 0 || this.#hasTasks)
      this.#lastActiveMs = heartbeat.ranMs;
    if (heartbeat.ranMs - this.#lastActiveMs <= idleMs) return;
    const summary = `The agent was idle for ${formatDuration(idleMs)}: it sent no hook or output, and waited for no call or model.`;
    // `fromTool` makes the retry start at once. The provider is not at fault, so waiting would not help.
    writer.close(
      failedWith([
        { of: "agent", ofLane: true, class: "timeout", retryAfterS: null, fromTool: true, summary, output: "" },
      ]),
    );
  }

  /** Records what the agent's output shows. Unlike a hook, it needs no answer. */
  observe(observations: readonly Observation[]): void {
    this.#context.writer.backlog.add(observations);
    this.#lastActiveMs = this.#context.heartbeat.ranMs;
    this.#follow(observations);
    const tasks = observations.findLast((each) => each.type === "tasks");
    if (tasks) this.#background.noteTasks(tasks.live.length > 0 && this.#mayWriteInBackground());
  }

  get #access(): CallAccess | null {
    return this.#context.sandbox?.access ?? null;
  }

  #asWritten(call: Call): Call {
    return this.#access?.asWritten(call) ?? call;
  }

  #follow(observations: readonly Observation[]): void {
    for (const each of observations) {
      if (each.type === "tasks") this.#hasTasks = each.live.length > 0;
      if (each.type === "result") this.#open.delete(callKey(each.call));
    }
  }

  /** A read-only role runs only subagents in the background, and each of their calls is judged. */
  #mayWriteInBackground(): boolean {
    return !isReadOnly(this.#context.mode.role);
  }

  async #recordObservations(seen: readonly Observation[]): Promise<GuardResponse> {
    if (seen.length === 0) return { verdict: "allow" };
    const observations = seen.map((each) =>
      each.type === "result" ? { ...each, call: this.#asWritten(each.call) } : each,
    );
    const ended = observations.flatMap((each) => (each.type === "result" ? callKey(each.call) : []));
    this.#follow(observations);
    await this.#access?.shut(ended);
    const response = await this.#context.writer.pass(observations);
    if (response.verdict !== "allow") return response;
    for (const key of ended) this.#background.noteResult(key);
    const closing = ended.map((key) => this.#context.tracker.release(key));
    const warnings = await this.#steps.afterEdit(closing);
    return combineResponses([response, ...warnings.map((warning): GuardResponse => ({ verdict: "allow", warning }))]);
  }

  #denyTooDeep(call: Call): Promise<GuardResponse> {
    const ruling = { grade: "R2", verdict: "deny", reason: tooDeepMessage("Its input") } as const;
    return this.#context.writer.pass([{ type: "call", call, ruling }]);
  }

  async #judgeCall({ call, patienceMs, reserved }: NonNullable<Exchange["asks"]>): Promise<GuardResponse> {
    const context = this.#context;
    const judged = await judgeInAttempt(context, call);
    if (reserved) return this.#askForAgent(call, judged, reserved, patienceMs);

    const review = await this.#access?.review(call, judged, judged.rules ?? context.job.policy.rules);
    const { grade, verdict: ruled, reason } = review?.ruling ?? judged;
    let response = await context.writer.pass([{ type: "call", call, ruling: { grade, verdict: ruled, reason } }]);
    if (response.verdict === "allow" && ruled === "ask") {
      response = await this.#steps.approve(review?.shown ?? call, { grade, verdict: ruled, reason }, patienceMs);
      if (response.verdict === "allow") this.#approved.add(actionDigest(call));
    } else {
      this.#approved.delete(actionDigest(call));
    }
    if (response.verdict === "allow") this.#open.add(callKey(call));
    // A read-only role's shell commands get snapshots too, because a command that seems only to read may write.
    const watched = judged.writes || (call.kind === "shell" && isReadOnly(context.mode.role));
    if (response.verdict === "allow" && call.kind !== "spawn" && watched)
      // What was saved before a person was asked may be out of date.
      await this.#trackChanges(call, ruled === "ask" ? { ...judged, claim: undefined } : judged);
    if (response.verdict !== "allow" || !review) return response;
    return { ...response, ...(await this.#access?.open(call, review)) };
  }

  /**
   * For a call that Belay has allowed, but that the agent's own settings want a person to approve. Belay asks the
   * person, unless they have just approved the same call.
   */
  async #askForAgent(call: Call, judged: Ruling, reason: string, patienceMs: number): Promise<GuardResponse> {
    if (judged.verdict === "deny") return { verdict: "deny", reason: judged.reason };
    if (judged.verdict === "allow" && writesOwnPlan(call, this.#context.pathPolicy)) return { verdict: "allow" };
    const grade = judged.grade === "R2" ? "R2" : "R1";
    if (this.#approved.delete(actionDigest(call)) || (await isWaived(this.#context, call, grade)))
      return { verdict: "allow" };
    return this.#steps.approve(call, { grade, verdict: "ask", reason }, patienceMs);
  }

  async #trackChanges(call: Call, { writes, footprint, claim }: AttemptJudgement): Promise<void> {
    const { tracker, mode } = this.#context;
    // A call that was held for a person has no claim yet, and the person may have been editing meanwhile.
    const saved = claim ?? (writes ? (await tracker.save(footprint)).claim : ANY_FILE);
    const own = isReadOnly(mode.role) ? { ...saved, mayHaveChanged: ANY_FILE.mayHaveChanged } : saved;
    await tracker.hold(callKey(call), mode.kind === "by_hand" ? { ...own, certainForMs: DIALOG_MS } : own);
    if (call.command !== undefined && this.#mayWriteInBackground() && startsBackgroundWork(call.command))
      await this.#background.noteDetachingCall(callKey(call));
  }
}

/** Claude Code counts all of its own folder as sensitive, and so asks about a plan that is written outside plan mode. */
function writesOwnPlan({ kind, paths }: Call, pathPolicy: PathPolicy): boolean {
  const isChange = kind === "write" || kind === "edit";
  return isChange && paths.length > 0 && paths.every((path) => isPlanFile(pathPolicy.realPath(path), pathPolicy));
}
