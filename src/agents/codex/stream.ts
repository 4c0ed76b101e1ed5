import { type JsonObject, objectOf, parseObject, stringOf } from "../../core/json.ts";
import { clipStart } from "../../core/text.ts";
import type { Observation } from "../exchange.ts";
import { MAX_ANSWER_CHARS } from "../output.ts";

/** Items that only a model's reply can cause. Others, such as warnings, come before the first hook. */
const WORK = /^(agent_message|reasoning|command_execution|file_change|(mcp|collab)_tool_call|web_search|todo_list)$/;
/** Codex announces a retry but not its delay, which starts here and doubles. */
const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 60_000;

/** Reads the output of `codex exec --json`. It omits denied calls, subagents and live usage. */
export class StreamReader {
  /** The last words. They are shown once the agent says more, and are its answer if it does not. */
  #said: string | null = null;
  conversation: string | undefined;
  working = false;
  ending: { type: "completed" } | { type: "failed"; text: string } | null = null;

  read(line: string): Observation[] {
    const record = parseObject(line) ?? {};
    if (record.type === "thread.started") this.conversation = stringOf(record.thread_id);
    if (record.type === "turn.completed") this.ending = { type: "completed" };
    if (record.type === "turn.failed")
      this.ending = { type: "failed", text: stringOf(objectOf(record.error).message) ?? "Codex gave no reason." };
    if (record.type === "error") return retryOf(stringOf(record.message) ?? "");
    return record.type === "item.started" || record.type === "item.completed" ? this.#item(objectOf(record.item)) : [];
  }

  lastWords(): string | null {
    return this.#said ? clipStart(this.#said, MAX_ANSWER_CHARS) : null;
  }

  #item(item: JsonObject): Observation[] {
    if (item.type === "error") return [{ type: "output", text: stringOf(item.message) ?? "" }];
    if (!WORK.test(stringOf(item.type) ?? "")) return [];
    this.working = true;
    // Other items can close after the answer, such as the plan or a command that was left running.
    if (item.type !== "agent_message") return [];
    const before = this.#said;
    this.#said = stringOf(item.text) ?? null;
    return before ? [{ type: "output", text: before }] : [];
  }
}

/** Waiting for the network has no count and no end, so it stays on the job's time. */
function retryOf(message: string): Observation[] {
  if (!message.startsWith("Reconnecting")) return [];
  const shown: Observation = { type: "output", text: `Codex is retrying its provider: ${message}` };
  const count = /^Reconnecting\W+(\d+)\//.exec(message)?.[1];
  if (count === undefined) return [shown];
  return [{ type: "provider_wait", ms: Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (Number(count) - 1)) }, shown];
}
