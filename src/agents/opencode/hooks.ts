import { type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";
import type { Observation } from "../exchange.ts";
import type { HookExchange, HookReader, ReaderOptions, Verdict } from "../hooks.ts";
import { PATIENCE_MS } from "../timeouts.ts";
import { callOf, failureFrom, resultFrom, subagentOf } from "./calls.ts";
import { followsCall, replyTo } from "./replies.ts";
import { UsageReader } from "./usage.ts";

/** The plugin sends all that there is to know, so no transcript is read. */
export class OpenCodeHooks implements HookReader {
  readonly silentEnd = undefined;
  readonly #usage: UsageReader;
  /** By thread. Only the reply to a result or a denial reaches the model, so warnings wait for the next such reply. */
  readonly #warnings = new Map<string, string[]>();
  /** By thread: a name for its latest request to the model, which the calls of that reply share. */
  readonly #turns = new Map<string, string>();
  #requests = 0;

  constructor({ sinceMs }: Pick<ReaderOptions, "sinceMs">) {
    this.#usage = new UsageReader(sinceMs);
  }

  async read(payload: JsonObject): Promise<HookExchange> {
    const news = objectsOf(payload.events).flatMap((event) => this.#observe(event, payload));
    const exchange = this.#translate(payload);
    return { ...exchange, observations: [...news, ...exchange.observations] };
  }

  poll(): Observation[] {
    return [];
  }

  /** A call that failed or was denied shows only in an event. */
  #observe({ type, properties, lineage }: JsonObject, payload: JsonObject): Observation[] {
    if (type === "message.updated") return this.#usage.read(objectOf(objectOf(properties).info));
    const part = objectOf(objectOf(properties).part);
    if (part.type !== "tool") return [];
    const { input: args, error } = objectOf(part.state);
    const call = callOf({ tool: part.tool, callID: part.callID, args, lineage }, payload);
    return [{ type: "result", call, result: failureFrom(error, this.#turns.get(threadOf(lineage))) }];
  }

  #translate(payload: JsonObject): HookExchange {
    const { hook_event_name: event, lineage } = payload;
    const [input, output] = [objectOf(payload.input), objectOf(payload.output)];
    const thread = threadOf(lineage);
    const use = { tool: input.tool, callID: input.callID, lineage };
    // What a script's own calls return goes to that script. The CLI numbers them after the script's call.
    const isHeard = subagentOf(lineage) === undefined && !/\/\d+$/.test(stringOf(input.callID) ?? "");
    const reply = (verdict: Verdict): JsonObject => this.#reply(event, thread, verdict);
    switch (event) {
      case "chat.message":
        return { observations: subagentOf(lineage) ? [] : [{ type: "start" }], reply };
      case "chat.params":
        this.#turns.set(thread, `${Date.now()} ${this.#requests++}`);
        return { observations: [], reply };
      case "tool.execute.before": {
        const asks = { call: callOf({ ...use, args: output.args }, payload), patienceMs: PATIENCE_MS };
        return { observations: [], asks, reachesModel: ({ verdict }) => verdict === "deny" && isHeard, reply };
      }
      case "tool.execute.after": {
        const call = callOf({ ...use, args: input.args }, payload);
        const result = resultFrom(call, output, this.#turns.get(thread));
        return { observations: [{ type: "result", call, result }], reachesModel: () => isHeard, reply };
      }
      case "session.status": {
        const wait = retryOf(payload);
        return { observations: wait ? [{ type: "provider_wait", ms: wait.ms }] : [], reply };
      }
      default:
        return { observations: [], reply };
    }
  }

  #reply(event: unknown, thread: string, verdict: Verdict): JsonObject {
    if (verdict.verdict === "stop") return replyTo(event, verdict);
    const waiting = this.#warnings.get(thread) ?? [];
    this.#warnings.delete(thread);
    if ("reason" in verdict) return replyTo(event, { ...verdict, reason: [verdict.reason, ...waiting].join("\n") });
    const warnings = [...new Set([...waiting, ...(verdict.warning ? [verdict.warning] : [])])];
    if (!followsCall(event) && warnings.length > 0) this.#warnings.set(thread, warnings);
    return replyTo(event, { ...verdict, warning: warnings.join("\n") });
  }
}

/** Set if the hook says that the CLI waits to try its provider again. */
export function retryOf(payload: JsonObject): { ms: number; message: string } | null {
  const { type, next, message } = objectOf(objectOf(payload.input).status);
  if (type !== "retry" || typeof next !== "number") return null;
  return { ms: Math.max(0, next - Date.now()), message: String(message) };
}

function threadOf(lineage: unknown): string {
  return subagentOf(lineage)?.id ?? "main";
}
