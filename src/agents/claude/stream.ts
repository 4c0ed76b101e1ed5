import type { FailureReport } from "../../core/failures/classify.ts";
import { countOf, type JsonObject, objectOf, objectsOf, parseObject, stringOf } from "../../core/json.ts";
import { clipStart } from "../../core/text.ts";
import type { Report } from "../agent.ts";
import type { Observation } from "../exchange.ts";
import { MAX_ANSWER_CHARS } from "../output.ts";
import type { UsageReader } from "./usage.ts";

/** Reads the output of `--output-format stream-json`. */
export class StreamReader {
  /** The transcripts are read with it too, so that a reply which both show is counted once. */
  readonly usage: UsageReader;
  /** One process can give several results, one for each wake-up by background work. The last one stands. */
  #result: JsonObject | null = null;
  /** The main thread's last words. They are shown once it goes on, and are its answer if it does not. */
  #said: string | null = null;
  #unshown = false;
  readonly depths = new Map<unknown, number>();
  readonly endedCalls = new Set<unknown>();
  readonly failedCalls = new Set<unknown>();
  replies = 0;

  constructor(usage: UsageReader) {
    this.usage = usage;
  }

  read(line: string): Observation[] {
    const record = parseObject(line);
    if (record?.type === "assistant") return this.#assistant(record);
    if (record?.type === "system") return this.#system(record);
    if (record?.type === "user") {
      for (const block of objectsOf(objectOf(record.message).content)) {
        if (block.type === "tool_result") this.endedCalls.add(block.tool_use_id);
        if (block.is_error) this.failedCalls.add(block.tool_use_id);
      }
    }
    if (record?.type === "result") this.#result = record;
    return [];
  }

  /** Null if the CLI gave no result. Its exit code and `subtype` both say "success" in cases that are none. */
  report(): Report | null {
    const result = this.#result;
    if (!result) return null;
    const text = stringOf(result.result) ?? "";
    const ending = stringOf(result.terminal_reason);
    if (ending === "completed" && !result.is_error)
      return { outcome: { type: "answered" }, answer: clipStart(text, MAX_ANSWER_CHARS) || null };
    if (ending === "budget_exhausted")
      return { outcome: { type: "over_budget", meter: "cost" }, answer: this.lastWords() };
    const errors = Array.isArray(result.errors) ? result.errors.join(" ") : "";
    const reason =
      (result.is_error === true && (text || errors)) ||
      `Claude Code ended early (${ending ?? "a hook refused the prompt"}). ${text}`;
    const fault =
      ending === "api_error" || (result.is_error === true && result.subtype === "success")
        ? this.#providerFault(result, text)
        : undefined;
    return { outcome: { type: "failed", reason, fault }, answer: this.lastWords() };
  }

  lastWords(): string | null {
    return this.#unshown && this.#said ? clipStart(this.#said, MAX_ANSWER_CHARS) : null;
  }

  #providerFault(result: JsonObject, text: string): FailureReport {
    return {
      text,
      source: "provider",
      status: countOf(result.api_error_status),
      code: stringOf(result.api_error_type),
    };
  }

  #assistant(record: JsonObject): Observation[] {
    const observations: Observation[] = [];
    if (!record.parent_tool_use_id) this.#result = null;
    // Only now is there a conversation that `--resume` will find.
    const conversation = stringOf(record.session_id);
    if (this.replies++ === 0 && conversation) observations.push({ type: "conversation", id: conversation });
    observations.push(...this.usage.reply(record));
    if (record.parent_tool_use_id || record.is_api_error_message) return observations;
    for (const block of objectsOf(objectOf(record.message).content)) {
      if (this.#unshown && this.#said) observations.push({ type: "output", text: this.#said });
      this.#unshown = block.type === "text";
      if (this.#unshown) this.#said = stringOf(block.text) ?? null;
    }
    return observations;
  }

  #system(record: JsonObject): Observation[] {
    if (record.subtype === "task_started") this.depths.set(record.task_id, countOf(record.spawn_depth) ?? 1);
    if (record.subtype === "background_tasks_changed") {
      return [{ type: "tasks", live: objectsOf(record.tasks).flatMap((task) => stringOf(task.task_id) ?? []) }];
    }
    if (record.subtype !== "api_retry") return [];
    return [
      { type: "provider_wait", ms: countOf(record.retry_delay_ms) ?? 0 },
      {
        type: "output",
        text: `Claude Code is retrying its provider (${record.error}, try ${record.attempt} of ${record.max_retries})`,
      },
    ];
  }
}
