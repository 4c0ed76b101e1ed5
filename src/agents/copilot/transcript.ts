import { join } from "node:path";
import type { AgentEvent } from "../../core/events.ts";
import { countOf, type JsonObject, objectOf, parseObject, stringOf } from "../../core/json.ts";
import { isBefore, type ReaderOptions, type SilentEnd } from "../hooks.ts";
import { FileTail } from "../tail.ts";
import { sessionsFolder } from "./paths.ts";

/** The records that are written as the hooks begin which follow a reply: those of its calls, or of its turn's end. */
const AFTER_REPLY = ["preToolUse", "agentStop"];
/** A hook's payload may be dated a moment after its record. */
const DATING_ERROR_MS = 20;

/** When a record or a hook's payload was made. */
export function timeOf({ timestamp }: JsonObject): number {
  return Date.parse(String(timestamp));
}

/** Follows a session's `events.jsonl`, which covers its subagents too. The CLI writes it up to a second late. */
export class Transcript {
  readonly #tail: FileTail;
  readonly #sinceMs: number;
  #repliesUntilMs = 0;
  hasCounts = false;
  /** The main agent's last words. */
  answer: string | undefined;
  silentEnd: SilentEnd | undefined;

  constructor(session: string, { env, sinceMs }: ReaderOptions) {
    this.#tail = new FileTail(join(sessionsFolder(env), session, "events.jsonl"));
    this.#sinceMs = sinceMs;
  }

  /** Whether the reply that led to this hook has been read. */
  hasReached(payload: JsonObject): boolean {
    return !(this.#repliesUntilMs < timeOf(payload) - DATING_ERROR_MS);
  }

  /** The usage that was written since the last call. Throws if the file cannot be read. */
  read(onRecord: (record: JsonObject) => void): AgentEvent[] {
    const usage: AgentEvent[] = [];
    for (const line of this.#tail.lines()) {
      const record = parseObject(line);
      if (!record || isBefore(record, this.#sinceMs)) continue;
      if (record.type === "session.usage_record") usage.push(usageOf(record));
      this.#note(record);
      onRecord(record);
    }
    this.hasCounts ||= usage.length > 0;
    return usage;
  }

  #note(record: JsonObject): void {
    const data = objectOf(record.data);
    const atMs = timeOf(record);
    if (record.type === "hook.start" && AFTER_REPLY.includes(String(data.hookType))) this.#repliesUntilMs = atMs;
    if (record.agentId !== undefined) return;
    if (record.type === "user.message") this.answer = undefined;
    if (record.type === "assistant.message") this.answer = stringOf(data.content);
    if (record.type === "abort") this.silentEnd = { atMs };
    if (record.type === "session.error") this.silentEnd = { atMs, failure: String(data.message) };
  }
}

/** The record's id lasts, so a reply that is read again after a resume is charged once. */
function usageOf(record: JsonObject): AgentEvent {
  const usage = objectOf(objectOf(record.data).usage);
  const id = stringOf(record.id);
  const allInput = countOf(usage.inputTokens);
  const output = countOf(usage.outputTokens);
  if (id === undefined || allInput === undefined || output === undefined)
    return { type: "usage_unreadable", reason: "Copilot CLI reports it in a form that Belay does not know" };
  const cacheRead = countOf(usage.cacheReadTokens) ?? 0;
  const cacheWrite = countOf(usage.cacheWriteTokens) ?? 0;
  // The CLI counts cached tokens as part of the input.
  const tokens = { input: Math.max(0, allInput - cacheRead - cacheWrite), cacheWrite, cacheRead, output };
  return { type: "usage", reply: { id, model: stringOf(usage.model) ?? null, tokens, costUsd: null } };
}
