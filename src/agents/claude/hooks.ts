import { BelayError } from "../../core/errors.ts";
import { type JsonObject, objectsOf, stringOf } from "../../core/json.ts";
import type { Observation } from "../exchange.ts";
import type { HookExchange, HookReader, ReaderOptions, SilentEnd, Verdict } from "../hooks.ts";
import { PATIENCE_MS } from "../timeouts.ts";
import { waitWhile } from "../wait.ts";
import { backgroundIdOf, type CallOrigin, callOf, finishedCall, showsFailureInText } from "./calls.ts";
import { replyTo } from "./replies.ts";
import type { StreamReader } from "./stream.ts";
import { Transcripts } from "./transcripts.ts";
import { turnOf } from "./turn.ts";
import { UsageReader } from "./usage.ts";

const RESERVED = "Claude Code keeps this for a person, by an `ask` rule or because the file is sensitive.";
/** These tools need a person to talk to, which an approval cannot provide. */
const INTERACTIVE = ["AskUserQuestion", "ExitPlanMode"];

const TRANSCRIPT_WAIT_MS = 300;
const TRANSCRIPT_POLL_MS = 10;
const STREAM_WAIT_MS = 300;
const STREAM_POLL_MS = 2;
/** With this many replies streamed and none on disk, the transcript is not where the hooks say. */
const REPLIES_BEFORE_DOUBT = 10;

export class ClaudeHooks implements HookReader {
  readonly #options: ReaderOptions;
  /** The CLI's output, which only a run that Belay launched has. */
  readonly #stream: StreamReader | null;
  readonly #usage: UsageReader;
  #conversation = "";
  #transcripts: Transcripts | null = null;
  /** The commands that this turn has left running. */
  #background: string[] = [];

  constructor(options: ReaderOptions, stream: StreamReader | null = null) {
    this.#options = options;
    this.#stream = stream;
    this.#usage = stream?.usage ?? new UsageReader();
  }

  get silentEnd(): SilentEnd | undefined {
    const atMs = this.#transcripts?.interruptedAtMs;
    return atMs === undefined ? undefined : { atMs };
  }

  async read(payload: JsonObject): Promise<HookExchange> {
    const file = stringOf(payload.transcript_path);
    if (file && !this.#transcripts) {
      this.#conversation = stringOf(payload.session_id) ?? file;
      this.#transcripts = new Transcripts(file, this.#usage, this.#options.sinceMs);
    }
    // The CLI moves its transcript when the agent enters or leaves a worktree.
    if (file && !payload.agent_id) this.#transcripts?.moveTo(file);
    const uses = objectsOf(payload.tool_calls);
    await this.#waitForErrorFlags(uses);
    const exchange = this.#translate(payload);
    const usage = await this.#catchUp(uses[0]?.tool_use_id);
    const backgroundCommands = this.#stream ? undefined : this.#followBackground(payload);
    return { ...exchange, observations: [...usage, ...exchange.observations], backgroundCommands };
  }

  poll(): Observation[] {
    const events = this.#transcripts?.read() ?? [];
    return this.#transcriptIsLost()
      ? [{ type: "usage_unreadable", reason: "Claude Code's transcript was not found" }]
      : events;
  }

  /** The last usage, with the totals that the CLI writes as it exits. */
  finish(): Observation[] {
    const observations = this.poll();
    // The totals are those of the whole conversation, of which a job that was started by hand is only a part.
    const summary = this.#transcripts?.hasEarlierReplies ? null : this.#transcripts?.summary;
    return summary ? [...observations, ...this.#usage.summary(summary, this.#conversation)] : observations;
  }

  #translate(payload: JsonObject): HookExchange {
    const event = payload.hook_event_name;
    const where = this.#originOfCalls(payload);
    const reply = (verdict: Verdict): JsonObject => replyTo(event, verdict, payload.tool_input);
    switch (event) {
      case "UserPromptSubmit":
        return { observations: [{ type: "start" }], reply };
      case "PreToolUse":
      case "PreSkillShellCommand": {
        if (!stringOf(payload.tool_name) || !payload.tool_input)
          throw new BelayError("bad_input", "The hook's input names no call.");
        const asks = { call: callOf(payload, where), patienceMs: PATIENCE_MS, hasDialog: event === "PreToolUse" };
        return { observations: [], asks, reply };
      }
      // It fires only for what a PreToolUse `allow` does not cover: the user's `ask` rules and sensitive files.
      case "PermissionRequest": {
        const call = callOf(payload, where);
        if (this.#stream && INTERACTIVE.includes(call.tool))
          return { observations: [], reply: () => reply({ verdict: "deny", reason: "Nobody is present." }) };
        return { observations: [], asks: { call, patienceMs: PATIENCE_MS, reserved: RESERVED }, reply };
      }
      case "PostToolBatch":
        return {
          observations: this.#resultsOf(objectsOf(payload.tool_calls), where),
          reachesModel: () => !where.subagent,
          reply,
        };
      default:
        return { observations: [], reply };
    }
  }

  #resultsOf(uses: readonly JsonObject[], where: CallOrigin): Observation[] {
    const turn = stringOf(uses[0]?.tool_use_id);
    return uses.map((use) => {
      const hasFailed = this.#stream?.failedCalls.has(use.tool_use_id) ?? false;
      return { type: "result", ...finishedCall(use, where, turn, hasFailed) };
    });
  }

  #originOfCalls(payload: JsonObject): CallOrigin {
    const where = { cwd: stringOf(payload.cwd), transcript: stringOf(payload.transcript_path) };
    const id = stringOf(payload.agent_id);
    if (id === undefined) return where;
    const depth = this.#stream?.depths.get(id) ?? this.#transcripts?.depthOf(id) ?? 1;
    return { ...where, subagent: { id, depth } };
  }

  /** A result says that a command goes on, and only the end of a turn says which still do. Undefined for no change. */
  #followBackground(payload: JsonObject): readonly string[] | undefined {
    if (turnOf(payload)?.type === "prompt") this.#background = [];
    const before = this.#background;
    if (payload.hook_event_name === "Stop") {
      const running = objectsOf(payload.background_tasks).map(({ id }) => id);
      this.#background = before.filter((id) => running.includes(id));
    } else {
      this.#background = [...before, ...objectsOf(payload.tool_calls).flatMap((use) => backgroundIdOf(use) ?? [])];
    }
    return this.#background.length === before.length ? undefined : this.#background;
  }

  /**
   * The CLI writes its transcript a moment after a reply, and makes the next request as soon as this hook is answered.
   * Near a limit, waiting for the write lets a reply that overran the budget be the last. Otherwise the next hook or
   * heartbeat counts the reply.
   */
  async #catchUp(toolUse: unknown): Promise<Observation[]> {
    const observations = this.poll();
    if (!this.#options.isNearLimit()) return observations;
    const behind = (): boolean =>
      toolUse !== undefined && this.#transcripts?.hasToolUse(toolUse) === false && !this.#transcriptIsLost();
    await waitWhile(behind, TRANSCRIPT_WAIT_MS, TRANSCRIPT_POLL_MS, () => observations.push(...this.poll()));
    return observations;
  }

  /** The stream says whether a call failed, and can arrive a moment after the hook that reports the call's result. */
  async #waitForErrorFlags(uses: readonly JsonObject[]): Promise<void> {
    const inDoubt = uses.filter((use) => !showsFailureInText(use));
    const behind = (): boolean => inDoubt.some((use) => this.#stream?.endedCalls.has(use.tool_use_id) === false);
    await waitWhile(behind, STREAM_WAIT_MS, STREAM_POLL_MS);
  }

  #transcriptIsLost(): boolean {
    return (this.#stream?.replies ?? 0) >= REPLIES_BEFORE_DOUBT && !this.#transcripts?.replies;
  }
}
