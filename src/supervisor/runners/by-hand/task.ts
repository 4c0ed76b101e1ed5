import type { Exchange, Observation } from "../../../agents/exchange.ts";
import type { HookExchange, HookReader, Turn, Verdict } from "../../../agents/hooks.ts";
import type { AuditEntry } from "../../../core/audit/chain.ts";
import { budgetByHand } from "../../../core/budget.ts";
import { MAX_GAP_MS } from "../../../core/clock.ts";
import { messageOf } from "../../../core/errors.ts";
import type { Call } from "../../../core/events.ts";
import type { GuardResponse, Ruling } from "../../../core/guard-response.ts";
import { AGENT_ENDED, type Ending } from "../../../core/job.ts";
import type { JsonObject } from "../../../core/json.ts";
import { describesGuess } from "../../../core/prices.ts";
import type { Rule } from "../../../core/risk/judge.ts";
import { currentRunMode } from "../../../core/run-mode.ts";
import { clip } from "../../../core/text.ts";
import { runsCommandSince } from "../../../host/processes/own.ts";
import { systemTable } from "../../../host/processes/table.ts";
import { saveConversation } from "../../../store/conversations.ts";
import { CurrentConfig } from "../../config.ts";
import { CallGuard } from "../../guard/call-guard.ts";
import type { GuardContext } from "../../guard/context.ts";
import { Heartbeat } from "../../guard/heartbeat.ts";
import { AttemptWriter } from "../../guard/writer.ts";
import { lastRenewedMs } from "../../jobs/orphan.ts";
import { SILENT } from "../../jobs/watcher.ts";
import { pathPolicyOf } from "../../workspace/path-policy.ts";
import { snapshotOwnerOf } from "../../workspace/timeline.ts";
import { BACKGROUND, Tracker } from "../../workspace/tracker.ts";
import type { ByHandAgent } from "./agent.ts";
import { type OpenTask, settleTask } from "./stored-task.ts";

/** CLIs write the last reply to their transcript a moment after they report it. */
const TRANSCRIPT_LAG_MS = 150;
/** How long a call that never reported its end is taken to have run. */
const UNREPORTED_CALL_MS = 1000;
/**
 * How long a task waits for its background commands once the agent has answered. A server never ends, and meanwhile the
 * person's own edits would count as the task's.
 */
const BACKGROUND_MS = 60_000;

const ADDED = "The person added: ";
const MAX_ADDED_CHARS = 2000;

const ANSWERED: Ending = { type: "answered" };
const CUT_SHORT: Ending = { type: "answered", cutShort: true };

interface Provisional {
  ending: Ending;
  answer: string | null;
  /** The agent wakes when its subagents end, and answers again. */
  waitsForSubagents: boolean;
  untilMs: number;
}

/** One prompt of an agent started by hand. Its calls pass the same guard and tracker as those of any job. */
export class Task {
  readonly #open: OpenTask;
  readonly #agent: ByHandAgent;
  readonly #reader: HookReader;
  readonly #context: GuardContext;
  readonly #guard: CallGuard;
  readonly #settings: CurrentConfig;
  /** The calls that are being answered, with what the person is to be asked about each. */
  readonly #asking = new WeakMap<Call, { hasDialog: boolean; question?: string }>();
  /** Lines for the person, which go out with the next reply. */
  readonly #notices: string[] = [];
  /** As the store has them. A new supervisor holds them again at its first hook. */
  #holders: readonly string[];
  #holding: Promise<unknown> | null = null;
  #lastHookMs: number;
  /** Set while the agent has been silent for so long that the person is taken to be away. */
  #away: AbortController | null = null;
  /** Set once the turn has ended, if something that the agent started still runs. */
  #provisional: Provisional | null = null;
  /** When the earliest call that may still be writing began. */
  #writingSinceMs: number;
  readonly #addedRules = new Map<string, Rule>();
  #closing: Promise<void> | null = null;
  isOver = false;

  constructor(open: OpenTask, agent: ByHandAgent, reader: HookReader) {
    const { rt, job, attempt } = open;
    this.#open = open;
    this.#agent = agent;
    this.#reader = reader;
    this.#holders = open.holders;
    this.#lastHookMs = lastRenewedMs(rt, attempt);
    this.#writingSinceMs = attempt.startedAtMs;
    this.#settings = new CurrentConfig(job.policy.source.root, rt.env, (text) => this.#notices.push(`Belay: ${text}`));
    this.#context = contextOf(open, agent, (entries) => this.#notices.push(...entries.flatMap(noticeOf)));
    this.#context.heartbeat.onBeat = () => this.#checkOn();
    this.#guard = new CallGuard(this.#context, {
      approve: async (call, ruling) => this.#putToPerson(call, ruling),
      afterEdit: async () => [],
      takeMessages: async () => null,
    });
  }

  get isNearLimit(): boolean {
    return this.#context.writer.isNearLimit;
  }

  /** If the task is ending, this waits until the store shows how. */
  async isOpen(): Promise<boolean> {
    if (this.#hasFault()) void this.leave();
    await this.#closing?.catch(() => {});
    return this.#closing === null;
  }

  /** Answers a hook that is no prompt and no end of a turn. Throws if it could not be recorded. */
  async answer(exchange: HookExchange, payload: JsonObject): Promise<JsonObject> {
    const { writer } = this.#context;
    await this.#noteHook();
    // The result of a command that outlived its turn does not begin another.
    if (exchange.asks || exchange.observations.some(({ type }) => type === "start")) this.#provisional = null;
    if (this.#context.tracker.holders.length === 0) this.#writingSinceMs = this.#lastHookMs;
    const asks = this.#questionOf(exchange);
    if (asks) this.#addNewRules();
    const response = await this.#guard.answer({ ...exchange, asks, reply: (given) => given }, payload);
    await this.#storeHolders().catch((fault) => writer.fail(fault));
    if (writer.halt && "fault" in writer.halt) throw writer.halt.fault;
    if (writer.halt) await this.#end(writer.halt.ending, null);
    return exchange.reply(this.#verdictOf(response, asks?.call));
  }

  async turnEnded({ answer, failure, stillRunning }: Turn & { type: "end" }, exchange: Exchange): Promise<void> {
    const { rt, writer } = this.#context;
    // Where no hook reports an interrupt, a session may be closed long after its last call was cut off.
    const isPunctual = answer !== null || this.#agent.installedHooks.reportsInterrupts;
    if (!isPunctual && failure === undefined) return this.endUnreported(exchange.observations);
    await this.#noteHook();
    const answered = answer === null ? CUT_SHORT : ANSWERED;
    const ending: Ending = failure === undefined ? answered : { type: "failed", reason: failure, failures: [] };
    const { backgroundCommands, observations } = exchange;
    if (backgroundCommands) this.#guard.observe([{ type: "tasks", live: backgroundCommands }]);
    const waitsForSubagents = stillRunning === "subagents";
    if (!waitsForSubagents && !this.#isStillWriting()) return this.#end(ending, answer, observations);
    const waitMs = waitsForSubagents ? Number.POSITIVE_INFINITY : BACKGROUND_MS;
    this.#provisional = { ending, answer, waitsForSubagents, untilMs: rt.clock.nowMs() + waitMs };
    writer.backlog.add(observations);
  }

  /**
   * A person may type while a command runs. The agent then goes on with the same turn, and so does the task, or the rest
   * of that command would belong to none. Otherwise the task ends, and this gives false.
   */
  async takesPrompt(text: string, lastRead: readonly Observation[]): Promise<boolean> {
    const isInTurn = this.#provisional?.waitsForSubagents ?? this.#silentEnd() === undefined;
    if (!isInTurn || !this.#isCallRunning()) return this.endUnreported(lastRead).then(() => false);
    await this.#noteHook();
    this.#provisional = null;
    this.#context.writer.backlog.add(lastRead);
    this.#context.writer.notice(`${ADDED}${clip(this.#context.rt.secrets.redact(text), MAX_ADDED_CHARS)}`);
    return true;
  }

  /** Ends a task whose turn was over some time ago, although no hook said so. */
  endUnreported(lastRead: readonly Observation[]): Promise<void> {
    const waited = this.#provisional;
    if (waited) return this.#end(waited.ending, waited.answer, lastRead);
    return this.#end(this.#silentEnd() ?? CUT_SHORT, null, lastRead, this.#lastHookMs + UNREPORTED_CALL_MS);
  }

  agentEnded(): Promise<void> {
    this.#context.writer.backlog.add(this.#reader.poll());
    return this.#end(this.#provisional?.ending ?? this.#silentEnd() ?? AGENT_ENDED, this.#provisional?.answer ?? null);
  }

  /** Stops following the task. It stays open in the store, and is taken up from there at the next hook. */
  leave(): Promise<void> {
    return this.#close(async () => {
      await this.#context.tracker.caughtUp();
      await this.#context.writer.pass([]);
    });
  }

  async #noteHook(): Promise<void> {
    const { rt, tracker } = this.#context;
    this.#lastHookMs = rt.clock.nowMs();
    this.#away?.abort();
    this.#away = null;
    this.#holding ??= Promise.all(this.#open.holders.map((holder) => tracker.hold(holder)));
    await this.#holding;
  }

  /** The person answers the CLI's own permission dialogs, so the guard is not asked about those. */
  #questionOf({ asks }: Exchange): Exchange["asks"] {
    if (!asks || asks.reserved) return undefined;
    // The task has no checks for a worktree to evade, and the person may have asked for the worktree.
    const call = { ...asks.call, leavesWorkspace: false };
    this.#asking.set(call, { hasDialog: asks.hasDialog ?? false });
    return { ...asks, call };
  }

  /** With a dialog, the call may go on to run, so the guard treats it as allowed. */
  #putToPerson(call: Call, { grade, reason }: Ruling): GuardResponse {
    const hasDialog = this.#asking.get(call)?.hasDialog ?? false;
    const question = `Belay (${grade}): ${reason}`;
    this.#asking.set(call, { hasDialog, question });
    return hasDialog ? { verdict: "allow" } : { verdict: "deny", reason: question };
  }

  #verdictOf(response: GuardResponse, call: Call | undefined): Verdict {
    if (response.verdict === "stop") return response;
    const question = call && this.#asking.get(call)?.question;
    if (question) return { verdict: "ask", reason: response.verdict === "deny" ? response.reason : question };
    if (response.verdict === "deny") return response;
    return { verdict: "pass", warning: response.warning, notice: this.#notices.splice(0).join("\n") };
  }

  /**
   * A rule that denies or asks holds from the next call. Every other change of the settings waits for the next prompt,
   * so that nothing which the agent runs can loosen its own task.
   */
  #addNewRules(): void {
    const { job } = this.#open;
    const stricter = this.#settings.get()?.rules.filter(({ verdict }) => verdict !== "allow") ?? [];
    for (const rule of stricter) this.#addedRules.set(JSON.stringify(rule), rule);
    const rules = [...job.policy.rules, ...this.#addedRules.values()];
    this.#context.job = { ...job, policy: { ...job.policy, rules } };
  }

  async #storeHolders(): Promise<void> {
    const { job, key } = this.#open;
    const { tracker, writer } = this.#context;
    const { holders } = tracker;
    if (writer.halt || holders.join() === this.#holders.join()) return;
    this.#holders = holders;
    await writer.write((tx) => saveConversation(tx, key, { job: { project: job.project, id: job.id }, holders }));
  }

  /** At each heartbeat: reads new usage, and notices what no hook reports. */
  #checkOn(): void {
    const { rt, writer, heartbeat } = this.#context;
    if (this.#closing) return;
    writer.backlog.add(this.#reader.poll());
    this.#endIfDue()?.catch((error) => rt.log(`Job ${this.#open.job.id} could not end: ${messageOf(error)}`, null));
    if (this.#away || rt.clock.nowMs() - this.#lastHookMs < MAX_GAP_MS) return;
    const away = new AbortController();
    this.#away = away;
    void heartbeat.uncharged(() => rt.clock.sleep(Number.POSITIVE_INFINITY, away.signal));
  }

  #endIfDue(): Promise<void> | undefined {
    const { rt, writer, tracker } = this.#context;
    const { halt } = writer;
    if (halt && "fault" in halt) return this.leave();
    // A call that is under way cannot be stopped, so a limit waits for it, and its changes stay the task's.
    if (halt && (writer.cancelled.aborted || tracker.holders.length === 0)) return this.#end(halt.ending, null);
    const waited = this.#provisional;
    if (!waited) {
      const ending = this.#silentEnd();
      return ending && this.#end(ending, null);
    }
    const isOver = !waited.waitsForSubagents && (rt.clock.nowMs() > waited.untilMs || !this.#isStillWriting());
    return isOver ? this.#end(waited.ending, waited.answer) : undefined;
  }

  /** How the turn ended, if only the transcript shows that. */
  #silentEnd(): Ending | undefined {
    const { atMs = 0, failure } = this.#reader.silentEnd ?? {};
    if (!(atMs > this.#open.attempt.startedAtMs)) return undefined;
    return failure === undefined ? CUT_SHORT : { type: "failed", reason: failure, failures: [] };
  }

  #isStillWriting(): boolean {
    return this.#context.tracker.holders.includes(BACKGROUND) || this.#isCallRunning();
  }

  /** A call that was refused or cut off never reports its end, so only its processes can tell. */
  #isCallRunning(): boolean {
    const hasOpenCall = this.#context.tracker.holders.some((holder) => holder !== BACKGROUND);
    return hasOpenCall && runsCommandSince(systemTable(), this.#agent.process.pid, this.#writingSinceMs);
  }

  #end(
    ending: Ending,
    answer: string | null,
    lastRead: readonly Observation[] = [],
    aliveUntilMs?: number,
  ): Promise<void> {
    const { rt, writer, tracker } = this.#context;
    return this.#close(async () => {
      // The agent may have made a `.env` file that no call named, and its answer may quote it.
      await Promise.all([rt.clock.sleep(TRANSCRIPT_LAG_MS), tracker.caughtUp(), rt.envFiles?.search(rt.env)]);
      const earlier = writer.halt && "ending" in writer.halt ? writer.halt.ending : null;
      // The last usage is charged after `end`, so that going over budget cannot discard an answer that was given.
      await writer.pass([{ type: "end" }, ...writer.backlog.take(), ...lastRead, ...this.#reader.poll()]);
      await settleTask(this.#open, earlier ?? ending, answer, aliveUntilMs);
    });
  }

  /** Only the first reason to close counts. */
  #close(work: () => Promise<void>): Promise<void> {
    const { heartbeat } = this.#context;
    this.#closing ??= heartbeat.uncharged(work).finally(() => {
      heartbeat.stop();
      this.#away?.abort();
      this.isOver = true;
    });
    return this.#closing;
  }

  #hasFault(): boolean {
    const { halt } = this.#context.writer;
    return halt !== null && "fault" in halt;
  }
}

function contextOf(
  { rt, job, attempt }: OpenTask,
  { installedHooks, process }: ByHandAgent,
  entries: (committed: readonly AuditEntry[]) => void,
): GuardContext {
  const policy = { ...job.policy, budget: budgetByHand(job.policy.budget) };
  const writer = new AttemptWriter(rt, { ...job, policy }, attempt.number, { ...SILENT, entries });
  writer.backlog.open();
  const heartbeat = new Heartbeat(rt.clock, writer);
  const caller = { agentPid: process.pid, conversation: attempt.conversation ?? "" };
  return {
    rt,
    job,
    mode: currentRunMode(job),
    writer,
    heartbeat,
    conversation: attempt.conversation ?? undefined,
    pathPolicy: pathPolicyOf(job.workspace, job.policy, rt.env, caller),
    // It is not started, so a task that only reads needs no snapshot.
    tracker: new Tracker(rt, snapshotOwnerOf(job), writer, null, heartbeat),
    personAllows: (call, commands) => installedHooks.personAllows?.(call, commands, job.workspace, rt.env) ?? false,
  };
}

function noticeOf({ event }: AuditEntry): string[] {
  // How a cost was estimated belongs in the log. The person would be told it at every prompt.
  if (event.type === "notice")
    return describesGuess(event.text) || event.text.startsWith(ADDED) ? [] : [`Belay: ${event.text}`];
  return event.type === "warning" ? [event.text] : [];
}
