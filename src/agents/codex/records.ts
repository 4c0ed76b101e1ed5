import type { AgentEvent } from "../../core/events.ts";
import type { FailureReport } from "../../core/failures/classify.ts";
import { countOf, isObject, type JsonObject, objectOf, parseObject, stringOf } from "../../core/json.ts";

export const USAGE_RECORD = "token_usage_record";

/** One line of a transcript. Its type is the payload's, where that has one. */
export function recordOf(line: string): { type: unknown; timestamp: unknown; payload: JsonObject } {
  const record = parseObject(line);
  const payload = objectOf(record?.payload);
  return { type: payload.type ?? record?.type, timestamp: record?.timestamp, payload };
}

/**
 * What one reply used, unpriced. The running totals beside it are ignored, since resumed and forked threads inherit
 * them. Codex counts cached input as part of the input.
 */
export function usageOf(payload: JsonObject): AgentEvent {
  const usage = objectOf(payload.usage);
  const id = stringOf(payload.response_id);
  const [input, output] = [countOf(usage.input_tokens), countOf(usage.output_tokens)];
  if (!id || input === undefined || output === undefined)
    return { type: "usage_unreadable", reason: "Codex reports it in a form that Belay does not know" };
  const cacheRead = countOf(usage.cached_input_tokens) ?? 0;
  const cacheWrite = countOf(usage.cache_write_input_tokens) ?? 0;
  const tokens = { input: Math.max(0, input - cacheRead - cacheWrite), cacheWrite, cacheRead, output };
  return { type: "usage", reply: { id, model: stringOf(payload.model) ?? null, tokens, costUsd: null } };
}

/** From an `item_completed`. A negative code stands for a signal. */
export function exitOf(payload: JsonObject): { id: unknown; code: number } | undefined {
  const { id, exit_code: code } = objectOf(payload.item);
  return typeof code === "number" ? { id, code } : undefined;
}

/** From a subagent's `session_meta`. Hooks name a subagent but not its parent. */
export function depthOf(payload: JsonObject): number | undefined {
  return countOf(objectOf(objectOf(objectOf(payload.source).subagent).thread_spawn).depth);
}

/** From a `task_complete`. The cause is a name, or an object with that name as its only key. */
export function causeOf(payload: JsonObject): Pick<FailureReport, "code" | "status"> {
  const info = objectOf(payload.error).codex_error_info;
  const [code, details] = isObject(info) ? (Object.entries(info)[0] ?? []) : [stringOf(info)];
  return { code, status: countOf(objectOf(details).http_status_code) };
}
