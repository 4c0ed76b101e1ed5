import type { Exchange, Observation } from "../../agents/agent.ts";
import { actionDigest } from "../../core/approval.ts";
import { holderOf } from "../../core/calls.ts";
import type { Call } from "../../core/events.ts";
import { failedWith } from "../../core/job.ts";
import { isTooDeep, tooDeepMessage } from "../../core/json-depth.ts";
import { isPlanFile, type Place } from "../../core/risk/path-policy.ts";
import { isReadOnly } from "../../core/roles.ts";
import { startsBackgroundWork } from "../../core/shell/parse.ts";
import { formatDuration } from "../../core/text.ts";
import { combineVerdicts, type Ruling, type Verdict } from "../../core/verdict.ts";
import type { Span } from "../../host/snapshots/spans.ts";
import { BACKGROUND } from "../workspace/tracker.ts";
import type { Live } from "./context.ts";
import { holdForApproval } from "./hold.ts";
import { isWaived, ruleOn } from "./ruling.ts";

/** Looks at what some calls have changed, and gives the warnings that the agent should get. */
type AfterEdit = (live: Live, changes: readonly Promise<Span | null>[]) => Promise<string[]>;

/** Answers one agent's hooks, and ties its calls to the timeline of snapshots. */
export class Hooks {
  readonly #live: Live;
  readonly #afterEdit: AfterEdit;
  /** The calls that were allowed and have not reported back. */
  readonly #open = new Set<string>();
  #hasTasks = false;
  /** In the attempt's running time, which leaves out waiting for a person. */
  #lastSignMs = 0;
  /** Actions that a person has just approved, about which the agent's own settings may ask again. */
  readonly #approved = new Set<string>();
  /** Nothing tells Belay when a command started with `&` ends, so it is taken to run as long as the agent. */
  #detached = false;
  #answering = 0;
  #toldToStop = false;
  /** A hook has arrived, so the launch is guarded. */
  greeted = false;

  constructor(live: Live, afterEdit: AfterEdit) {
    this.#live = live;
    this.#afterEdit = afterEdit;
  }

  /**
   * `payload` is what the exchange was read from. If that is nested too deeply, its call is denied in the agent's own
   * format, because some agents run a call whose hook gets an error. A result has already happened, and is recorded.
   */
  async answer<Reply>(
    exchange: Omit<Exchange, "reply"> & { reply(verdict: Verdict): Reply },
    payload?: unknown,
  ): Promise<Reply> {
    this.greeted = true;
    this.#answering++;
    try {
      const verdicts = [await this.#observed(exchange.observations)];
      const { asks } = exchange;
      if (asks) verdicts.push(await (isTooDeep(payload) ? this.#denyTooDeep(asks.call) : this.#asked(asks)));
      verdicts.push(await this.#observed(exchange.consequences?.(combineVerdicts(verdicts)) ?? []));
      const verdict = combineVerdicts([this.#live.gate.refusal() ?? { verdict: "allow" }, ...verdicts]);
      this.#toldToStop ||= verdict.verdict === "stop";
      return exchange.reply(verdict);
    } finally {
      this.#answering--;
      this.#lastSignMs = this.#live.heartbeat.ranMs;
    }
  }

  /** With the gate closed: the agent has been told to stop, or is about to be, and may well do so by itself. */
  expectsExit(): boolean {
    return this.#toldToStop || this.#answering > 0;
  }

  forgetCalls(): void {
    this.#open.clear();
  }

  /** Ends the attempt if the agent has long given no sign, with nothing to wait for. `occupied` is such a sign. */
  checkIdle(occupied: boolean): void {
    const { job, heartbeat, gate } = this.#live;
    const { idleMs } = job.policy;
    if (occupied || !this.greeted || this.#answering > 0 || this.#open.size > 0 || this.#hasTasks)
      this.#lastSignMs = heartbeat.ranMs;
    if (heartbeat.ranMs - this.#lastSignMs <= idleMs) return;
    const summary = `The agent was idle for ${formatDuration(idleMs)}: it sent no hook or output, and waited for no call or model.`;
    // The provider is not at fault, so there is nothing to wait out before the next try.
    gate.close(
      failedWith([
        { of: "agent", ofLane: true, class: "timeout", retryAfterS: null, fromTool: true, summary, output: "" },
      ]),
    );
  }

  /** For what the agent's output shows, with nobody waiting for an answer. */
  observe(observations: readonly Observation[]): void {
    const { gate, tracker } = this.#live;
    gate.backlog.add(observations);
    this.#lastSignMs = this.#live.heartbeat.ranMs;
    this.#follow(observations);
    const tasks = observations.findLast((each) => each.type === "tasks");
    if (tasks && !this.#detached)
      void (tasks.live.length > 0 && this.#mayWriteInBackground()
        ? tracker.hold(BACKGROUND)
        : tracker.release(BACKGROUND));
  }

  #follow(observations: readonly Observation[]): void {
    for (const each of observations) {
      if (each.type === "tasks") this.#hasTasks = each.live.length > 0;
      if (each.type === "result") this.#open.delete(holderOf(each.call));
    }
  }

  /** A read-only role's background work is its subagents, whose calls are seen one by one. */
  #mayWriteInBackground(): boolean {
    return !isReadOnly(this.#live.role);
  }

  async #observed(observations: readonly Observation[]): Promise<Verdict> {
    if (observations.length === 0) return { verdict: "allow" };
    this.#follow(observations);
    const verdict = await this.#live.gate.pass(observations);
    if (verdict.verdict !== "allow") return verdict;
    const closing = observations.flatMap((each) =>
      each.type === "result" ? [this.#live.tracker.release(holderOf(each.call))] : [],
    );
    const warnings = await this.#afterEdit(this.#live, closing);
    return combineVerdicts([verdict, ...warnings.map((warning): Verdict => ({ verdict: "allow", warning }))]);
  }

  #denyTooDeep(call: Call): Promise<Verdict> {
    const ruling = { grade: "R2", verdict: "deny", reason: tooDeepMessage("Its input") } as const;
    return this.#live.gate.pass([{ type: "call", call, ruling }]);
  }

  async #asked({ call, patienceMs, reserved }: NonNullable<Exchange["asks"]>): Promise<Verdict> {
    const live = this.#live;
    const judged = await ruleOn(live, call);
    if (reserved) return this.#reserved(call, judged, reserved, patienceMs);

    const { grade, verdict: ruled, reason } = judged;
    let verdict = await live.gate.pass([{ type: "call", call, ruling: { grade, verdict: ruled, reason } }]);
    if (verdict.verdict === "allow" && ruled === "ask") {
      verdict = await holdForApproval(live, call, judged, patienceMs);
      if (verdict.verdict === "allow") this.#approved.add(actionDigest(call));
    } else {
      this.#approved.delete(actionDigest(call));
    }
    if (verdict.verdict === "allow") this.#open.add(holderOf(call));
    // A read-only role's commands are watched too: a reader may not be what its name says.
    const watched = judged.writes || (call.kind === "shell" && isReadOnly(live.role));
    if (verdict.verdict === "allow" && call.kind !== "spawn" && watched) await this.#hold(call);
    return verdict;
  }

  /** The agent's own settings keep a call that Belay has allowed for a person, who is asked through Belay, once. */
  async #reserved(call: Call, judged: Ruling, reason: string, patienceMs: number): Promise<Verdict> {
    if (judged.verdict === "deny") return { verdict: "deny", reason: judged.reason };
    if (judged.verdict === "allow" && writesOwnPlan(call, this.#live.place)) return { verdict: "allow" };
    const grade = judged.grade === "R2" ? "R2" : "R1";
    if (this.#approved.delete(actionDigest(call)) || (await isWaived(this.#live, call, grade)))
      return { verdict: "allow" };
    return holdForApproval(this.#live, call, { grade, verdict: "ask", reason }, patienceMs);
  }

  async #hold(call: Call): Promise<void> {
    const { tracker } = this.#live;
    await tracker.hold(holderOf(call));
    if (call.command === undefined || !this.#mayWriteInBackground() || !startsBackgroundWork(call.command)) return;
    this.#detached = true;
    await tracker.hold(BACKGROUND);
  }
}

/** Claude Code counts all of its own folder as sensitive, and so asks about a plan that is written outside plan mode. */
function writesOwnPlan({ kind, paths }: Call, place: Place): boolean {
  const isChange = kind === "write" || kind === "edit";
  return isChange && paths.length > 0 && paths.every((path) => isPlanFile(place.realPath(path), place));
}
