import { messageOf } from "../../core/errors.ts";
import { type JsonObject, objectsOf, stringOf } from "../../core/json.ts";
import type { Observation } from "../exchange.ts";
import type { HookExchange, HookReader, ReaderOptions, SilentEnd, Verdict } from "../hooks.ts";
import { PATIENCE_MS } from "../timeouts.ts";
import { CallMatcher } from "./call-matcher.ts";
import { replyTo } from "./replies.ts";
import { type Recorded, Transcripts } from "./transcripts.ts";
import { UsageReader } from "./usage.ts";

export class GeminiHooks implements HookReader {
  /** Has read the replies that came after the first hook. */
  readonly usage = new UsageReader();
  readonly calls = new CallMatcher();
  readonly #transcripts: Transcripts;
  /** Only the reply to a result or a denial reaches the model, so warnings are kept here until the next such reply. */
  readonly #warnings = new Set<string>();
  #hasReadEarlierReplies = false;
  /** The CLI's last hook was a request to the model, which Belay allowed. */
  isWaitingForModel = false;
  #cancelledAtMs: number | undefined;

  constructor({ sinceMs }: Pick<ReaderOptions, "sinceMs">) {
    this.#transcripts = new Transcripts(sinceMs);
  }

  get silentEnd(): SilentEnd | undefined {
    const atMs = Math.max(this.#cancelledAtMs ?? 0, this.#transcripts.cancelledAtMs ?? 0);
    return atMs > 0 ? { atMs } : undefined;
  }

  async read(payload: JsonObject): Promise<HookExchange> {
    // On resume, `SessionStart` names a transcript that is not the conversation's.
    const usage = payload.hook_event_name === "SessionStart" ? [] : this.#follow(payload);
    const exchange = this.#translate(payload);
    return { ...exchange, observations: [...usage, ...exchange.observations] };
  }

  poll(): Observation[] {
    return this.#readReplies(this.usage);
  }

  #translate(payload: JsonObject): HookExchange {
    const event = payload.hook_event_name;
    const reply = (verdict: Verdict): JsonObject => this.#reply(event, verdict, payload.tool_input);
    switch (event) {
      case "SessionStart":
      case "BeforeAgent":
        // What the last turn left unreported must not turn up in this one.
        return { observations: [...this.calls.takeUnhooked(), { type: "start" }], reply };
      case "BeforeModel":
        return { observations: this.calls.takeUnhooked(), reply };
      case "BeforeTool": {
        const { call, refused } = this.calls.ask(payload);
        return {
          observations: this.calls.takeUnhooked(),
          asks: { call, patienceMs: PATIENCE_MS },
          consequences: (response) => (response.verdict === "allow" ? [] : [refused(response.reason)]),
          reachesModel: ({ verdict }) => verdict === "deny" && !call.subagent,
          reply,
        };
      }
      case "AfterTool": {
        const result = this.calls.finish(payload);
        return { observations: [result], reachesModel: () => "call" in result && !result.call.subagent, reply };
      }
      default:
        return { observations: [], reply };
    }
  }

  #reply(event: unknown, verdict: Verdict, input: unknown): JsonObject {
    this.isWaitingForModel = event === "BeforeModel" && verdict.verdict === "allow";
    if (verdict.verdict === "stop") return replyTo(event, verdict);
    if ("reason" in verdict)
      return replyTo(event, { ...verdict, reason: [verdict.reason, ...this.#takeWarnings()].join("\n") });
    if (verdict.warning) this.#warnings.add(verdict.warning);
    return replyTo(event, { ...verdict, warning: event === "AfterTool" ? this.#takeWarnings().join("\n") : "" }, input);
  }

  #takeWarnings(): string[] {
    const warnings = [...this.#warnings];
    this.#warnings.clear();
    return warnings;
  }

  /**
   * At the first hook, the transcript may hold replies of an earlier process or supervisor. The last may not have been
   * charged yet, but their calls are over, and the totals that this process reports at its end leave them out.
   */
  #follow(payload: JsonObject): Observation[] {
    this.#transcripts.follow(payload);
    this.calls.cwd = stringOf(payload.cwd) ?? this.calls.cwd;
    if (this.#hasReadEarlierReplies) return this.poll();
    this.#hasReadEarlierReplies = true;
    const usage = this.#readReplies(new UsageReader());
    this.calls.forget();
    return usage;
  }

  #readReplies(usage: UsageReader): Observation[] {
    const observations: Observation[] = [];
    try {
      for (const recorded of this.#transcripts.read()) {
        observations.push(...usage.reply(recorded.reply));
        this.calls.record(recorded);
        this.#cancelledAtMs = interruptOf(recorded) ?? this.#cancelledAtMs;
      }
    } catch (error) {
      observations.push({ type: "usage_unreadable", reason: messageOf(error) });
    }
    return observations;
  }
}

/** The CLI ends its turn, with no hook, when a person has cancelled every call of a reply. */
function interruptOf({ reply, subagent }: Recorded): number | undefined {
  const uses = objectsOf(reply.toolCalls);
  const isInterrupt = subagent === undefined && uses.length > 0 && uses.every(({ status }) => status === "cancelled");
  return isInterrupt ? Date.parse(String(reply.timestamp)) : undefined;
}
