import type { Report } from "../../../agents/agent.ts";
import type { Observation } from "../../../agents/exchange.ts";
import { type HookReader, originOf, type Turn } from "../../../agents/hooks.ts";
import { agentOf } from "../../../agents/index.ts";
import type { InstalledHooks } from "../../../agents/installed-hooks.ts";
import { MAX_ANSWER_CHARS } from "../../../agents/output.ts";
import { BelayError } from "../../../core/errors.ts";
import { type JsonObject, objectOf, stringOf } from "../../../core/json.ts";
import { clipStart } from "../../../core/text.ts";
import type { CallGuard } from "../../guard/call-guard.ts";
import type { AttemptContext } from "../../guard/context.ts";
import type { PaneView } from "../../workspace/tmux-watch.ts";
import { guardOfJob } from "../runner.ts";

/** As long as Claude Code itself waits for a background command when it runs headless. */
const BACKGROUND_MS = 600_000;
/** A screen can show its prompt a moment before the hook that ends the turn has run. */
const INTERRUPTED_MS = 15_000;

/** Follows an agent in tmux from the job's prompt to its answer, through its hooks or its `belay job` commands. */
export class TmuxTurn {
  readonly guard: CallGuard;
  readonly #context: AttemptContext;
  readonly #label: string;
  readonly #acknowledged = new AbortController();
  /** By conversation: the job's own, and those of any agents that its commands start. */
  readonly #readers = new Map<string, HookReader>();
  /** What was read with the hook that ended the turn. */
  readonly #lastUsage: Observation[] = [];
  /** Set when the job's prompt reaches the agent. What the conversation spent before is not charged to the job. */
  #delivery: { conversation: string; atMs: number } | null = null;
  /** An answer given while background work still runs. The agent wakes when that work ends, and may answer again. */
  #provisional: { report: Report; untilMs: number } | null = null;
  /** Since when the screen has looked idle although no hook has ended the turn. */
  #idleSinceMs: number | null = null;
  report: Report | null = null;

  constructor(context: AttemptContext, label: string) {
    this.guard = guardOfJob(context);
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
    const hook = objectOf(payload.hook);
    const { conversation } = originOf(hook);
    const turn = installedHooks.turnOf(hook);
    if (turn?.type === "prompt" && turn.text.includes(this.#label)) this.#noteDelivery(conversation);
    if (this.report || !this.#delivery) return {};

    const reader = this.#readerOf(conversation, installedHooks, this.#delivery.atMs);
    const exchange = await reader.read(hook);
    if (conversation === this.#delivery.conversation) this.#follow(turn, reader);
    // A message is not for an agent that the job's own agent has started.
    const reachesModel = conversation === this.#delivery.conversation ? exchange.reachesModel : undefined;
    if (!this.report) return { reply: await this.guard.answer({ ...exchange, reachesModel }, hook) };
    // The last usage is charged after the attempt's end, so that it cannot discard an answer that was already given.
    this.#lastUsage.push(...exchange.observations.filter(({ type }) => type === "usage"));
    return turn?.type === "end" ? { reply: await this.guard.answer({ ...exchange, observations: [] }) } : {};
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

  /** Follows a hook of the job's own conversation. */
  #follow(turn: Turn | null, { silentEnd }: HookReader): void {
    // The transcript counts too, because a person may type a new prompt before the screen is ever seen idle.
    const wasInterrupted = this.#idleSinceMs !== null || silentEnd !== undefined;
    this.#idleSinceMs = null;
    if (turn?.type === "prompt" && wasInterrupted) this.report = reportOf({ answer: null });
    if (turn?.type !== "end") return;
    const report = reportOf(turn);
    const untilMs =
      turn.stillRunning === "commands" ? this.#context.heartbeat.ranMs + BACKGROUND_MS : Number.POSITIVE_INFINITY;
    if (turn.stillRunning) this.#provisional = { report, untilMs };
    else this.report = report;
  }

  /** What has been used since the last look. */
  usage(): Observation[] {
    const polled = [...this.#readers.values()].flatMap((reader) => reader.poll());
    return [...this.#lastUsage.splice(0), ...polled];
  }

  #readerOf(conversation: string, installedHooks: InstalledHooks, sinceMs: number): HookReader {
    const isNearLimit = (): boolean => this.#context.writer.isNearLimit;
    const { env } = this.#context.rt;
    const reader = this.#readers.get(conversation) ?? installedHooks.openReader({ env, sinceMs, isNearLimit });
    this.#readers.set(conversation, reader);
    return reader;
  }

  #noteDelivery(conversation: string): void {
    if (this.#delivery) return;
    const { rt, writer } = this.#context;
    this.#delivery = { conversation, atMs: rt.clock.nowMs() };
    this.#acknowledge();
    writer.backlog.add([{ type: "conversation", id: conversation }]);
  }

  #acknowledge(): void {
    if (this.acknowledged.aborted) return;
    this.#context.writer.backlog.add([{ type: "job.delivered", session: this.#context.job.session?.name ?? "" }]);
    this.#context.inbox.confirm();
    this.#acknowledged.abort();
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
