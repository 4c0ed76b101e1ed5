import type { Exchange, Observation, Report } from "../../../agents/agent.ts";
import { agentOf } from "../../../agents/index.ts";
import type { InstalledHookEvent } from "../../../agents/installed-hooks.ts";
import { MAX_ANSWER_CHARS } from "../../../agents/output.ts";
import { PATIENCE_MS } from "../../../agents/timeouts.ts";
import { callKey, deniedResult } from "../../../core/calls.ts";
import { BelayError } from "../../../core/errors.ts";
import type { GuardResponse } from "../../../core/guard-response.ts";
import { type JsonObject, objectOf, stringOf } from "../../../core/json.ts";
import { clipStart } from "../../../core/text.ts";
import { checksAfterEdit } from "../../checks/after-edit.ts";
import { CallGuard } from "../../guard/call-guard.ts";
import type { AttemptContext } from "../../guard/context.ts";
import type { PaneView } from "../../workspace/tmux-watch.ts";
import { handleByHandHook } from "../by-hand/hook.ts";

/** As long as Claude Code itself waits for a background command when it runs headless. */
const BACKGROUND_MS = 600_000;
/** A screen can show its prompt a moment before the hook that ends the turn has run. */
const INTERRUPTED_MS = 15_000;
const RESERVED = "The agent's own settings keep this for a person.";

/** Follows an agent in tmux from the job's prompt to its answer, through its hooks or its `belay job` commands. */
export class TmuxTurn {
  readonly guard: CallGuard;
  readonly #context: AttemptContext;
  readonly #label: string;
  readonly #acknowledged = new AbortController();
  /** By conversation: the job's own, and those of any agents that its commands start. */
  readonly #usage = new Map<string, { hook: InstalledHookEvent; cursor: unknown }>();
  #conversation: string | null = null;
  /** An answer given while background work still runs. The agent wakes when that work ends, and may answer again. */
  #provisional: { report: Report; untilMs: number } | null = null;
  /** Since when the screen has looked idle although no hook has ended the turn. */
  #idleSinceMs: number | null = null;
  #interruptsAtDelivery: number | null = null;
  report: Report | null = null;

  constructor(context: AttemptContext, label: string) {
    this.guard = new CallGuard(context, checksAfterEdit);
    this.#context = context;
    this.#label = label;
  }

  get acknowledged(): AbortSignal {
    return this.#acknowledged.signal;
  }

  /** Returns no `reply` for a hook that does not belong to this job. */
  async answer(payload: JsonObject): Promise<{ reply?: unknown }> {
    const installedHooks = await agentOf(this.#context.job.policy.lane).installedHooks?.();
    if (!installedHooks) return this.#answerJobCommand(payload);
    if (payload.belay_job) throw new BelayError("refused", "This agent's hooks report for it. Just give your answer.");
    const hook = installedHooks.read(objectOf(payload.hook));
    const { event } = hook;
    if (this.report || !(this.acknowledged.aborted || (await this.#isDelivery(hook)))) return {};
    if (hook.conversation === this.#conversation && !this.#follow(event)) return {};
    this.#usage.set(hook.conversation, { hook, cursor: this.#usage.get(hook.conversation)?.cursor ?? null });
    return { reply: await this.guard.answer(this.#exchangeOf(hook), payload.hook) };
  }

  /** Notices from the screen what no hook reports, such as a person interrupting the agent. */
  see(screen: PaneView["state"], reportsInterrupts: boolean): void {
    const { ranMs } = this.#context.heartbeat;
    const looksIdle = screen === "idle" || screen === "draft";
    if (looksIdle) this.guard.forgetCalls();
    this.guard.checkIdle(!looksIdle || !reportsInterrupts || this.#provisional !== null);
    this.#idleSinceMs = looksIdle && !reportsInterrupts && !this.#provisional ? (this.#idleSinceMs ?? ranMs) : null;
    if (looksIdle && this.#provisional && ranMs > this.#provisional.untilMs) this.report ??= this.#provisional.report;
    if (ranMs - (this.#idleSinceMs ?? ranMs) > INTERRUPTED_MS) this.report ??= reportOf({ answer: null });
  }

  /** Follows an event of the job's conversation. False for a prompt that a person typed after interrupting the job. */
  #follow(event: InstalledHookEvent["event"]): boolean {
    // Interrupts are counted too, because a person may type a new prompt before the screen is ever seen idle.
    const interrupts = event.type === "prompt" ? (event.countInterrupts?.() ?? 0) : 0;
    this.#interruptsAtDelivery ??= interrupts;
    const takenOver =
      event.type === "prompt" && (this.#idleSinceMs !== null || interrupts > this.#interruptsAtDelivery);
    this.#idleSinceMs = null;
    if (takenOver) this.report = reportOf({ answer: null });
    if (event.type !== "turn_end") return !takenOver;
    const report = reportOf(event);
    const untilMs =
      event.stillRunning === "commands" ? this.#context.heartbeat.ranMs + BACKGROUND_MS : Number.POSITIVE_INFINITY;
    if (event.stillRunning) this.#provisional = { report, untilMs };
    else this.report = report;
    return true;
  }

  /** What has been used since the last look. */
  usage(): Observation[] {
    return [...this.#usage.values()].flatMap((each) => {
      const { events, cursor } = each.hook.usage(each.cursor);
      each.cursor = cursor;
      return events;
    });
  }

  async #isDelivery(hook: InstalledHookEvent): Promise<boolean> {
    if (hook.event.type !== "prompt" || !hook.event.text.includes(this.#label)) return false;
    const { rt, job, writer } = this.#context;
    // What the conversation spent earlier is not charged to the job. It goes to the person's last task, if that is
    // still open.
    this.#usage.set(hook.conversation, { hook, cursor: hook.usage(null).cursor });
    this.#conversation = hook.conversation;
    this.#acknowledge();
    writer.backlog.add([{ type: "conversation", id: hook.conversation }]);
    await handleByHandHook(rt, job.policy.lane.agent, { ...hook, event: { type: "turn_end", answer: null } });
    return true;
  }

  #acknowledge(): void {
    if (this.acknowledged.aborted) return;
    this.#context.writer.backlog.add([{ type: "job.delivered", session: this.#context.job.session?.name ?? "" }]);
    this.#acknowledged.abort();
  }

  #exchangeOf({ event, reply, reportsDenials }: InstalledHookEvent): Exchange {
    const exchange = { observations: this.report ? [] : this.usage(), reply };
    switch (event.type) {
      case "prompt":
        return { ...exchange, observations: [...exchange.observations, { type: "start" }] };
      case "results":
        return { ...exchange, observations: [...exchange.observations, ...event.results] };
      case "permission":
        return { ...exchange, asks: { call: event.call, patienceMs: PATIENCE_MS, reserved: RESERVED } };
      case "call": {
        const { call } = event;
        // Nothing reports when it ends, so whatever changes from now on is taken to be its work.
        if (event.inBackground) this.guard.observe([{ type: "tasks", live: [callKey(call)] }]);
        const consequences = (response: GuardResponse): Observation[] =>
          response.verdict === "allow" || reportsDenials ? [] : [deniedResult(call, response)];
        return { ...exchange, asks: { call, patienceMs: PATIENCE_MS }, consequences };
      }
      default:
        return exchange;
    }
  }

  #answerJobCommand({ belay_job: verb, result, error }: JsonObject): { reply?: unknown } {
    if (verb !== "ack" && verb !== "done") return {};
    const refused = this.#context.writer.refusal();
    if (refused && refused.verdict !== "allow")
      throw new BelayError("refused", `${refused.reason} Stop working on it.`);
    this.#acknowledge();
    if (verb === "done") this.report ??= reportOf({ answer: stringOf(result) ?? "", failure: stringOf(error) });
    return { reply: {} };
  }
}

function reportOf({ answer, failure }: { answer: string | null; failure?: string | undefined }): Report {
  if (failure !== undefined)
    return { outcome: { type: "failed", reason: failure, fault: { text: failure } }, answer: null };
  if (answer === null)
    return {
      outcome: { type: "failed", reason: "The turn was interrupted, or the agent was closed, before it answered." },
      answer,
    };
  return { outcome: { type: "answered" }, answer: clipStart(answer, MAX_ANSWER_CHARS) || null };
}
