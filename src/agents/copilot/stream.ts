import { countOf, type JsonObject, objectOf, objectsOf, parseObject, stringOf } from "../../core/json.ts";
import { clipStart } from "../../core/text.ts";
import type { Report } from "../agent.ts";
import type { Observation } from "../exchange.ts";
import { MAX_ANSWER_CHARS } from "../output.ts";

/** Reads the output of `--output-format json`. */
export class StreamReader {
  #result: JsonObject | null = null;
  /** The CLI's last error, unless the model has replied since. */
  #error: JsonObject | null = null;
  #wasAborted = false;
  /** The arguments of the commands that have begun, by the call's id. */
  readonly #begun = new Map<unknown, unknown>();
  /** The CLI begins a turn only after its `SessionStart` hooks have answered. It prints the prompt without waiting. */
  started = false;
  replies = 0;
  /** The main agent's last words. */
  answer: string | null = null;
  servers: string[] = [];
  /** How many commands have run, and the last of them as its `PostToolUse` hook shows it. */
  commands = 0;
  lastCommand: JsonObject = {};
  /** A reply has asked for calls since that command. */
  hasCalledSince = false;

  get hasEnded(): boolean {
    return this.#result !== null;
  }

  read(line: string): Observation[] {
    const record = parseObject(line);
    const data = objectOf(record?.data);
    if (record?.type === "assistant.message") this.replies++;
    if (record) this.#followCommands(record, data);
    if (!record || record.agentId !== undefined) return [];
    switch (record.type) {
      case "session.mcp_servers_loaded":
        this.servers = objectsOf(data.servers).map(({ name }) => String(name));
        return [];
      case "assistant.turn_start":
        this.started = true;
        return [];
      case "assistant.message":
        return this.#readReply(data);
      case "session.error":
        this.#error = data;
        return [{ type: "output", text: String(data.message) }];
      case "abort":
        this.#wasAborted = true;
        return [];
      case "result":
        this.#result = record;
        return [];
      default:
        return [];
    }
  }

  /** Null if the CLI gave no account of how it ended. It exits with 0 when it is interrupted too. */
  outcome(): Report["outcome"] | null {
    if (this.#error) {
      const text = String(this.#error.message);
      const status = countOf(this.#error.statusCode);
      const fault = { text, status, code: stringOf(this.#error.errorCode) };
      return { type: "failed", reason: text, fault: status ? { ...fault, source: "provider" } : fault };
    }
    if (this.#wasAborted) return { type: "failed", reason: "Copilot CLI was interrupted before it answered." };
    return this.#result?.exitCode === 0 && this.replies > 0 ? { type: "answered" } : null;
  }

  #followCommands({ type, agentId }: JsonObject, data: JsonObject): void {
    if (type === "assistant.tool_call_delta" || objectsOf(data.toolRequests).length > 0) this.hasCalledSince = true;
    if (type === "tool.execution_start" && data.toolName === "bash") this.#begun.set(data.toolCallId, data.arguments);
    if (type !== "tool.execution_complete") return;
    const input = this.#begun.get(data.toolCallId);
    if (!this.#begun.delete(data.toolCallId) || data.success !== true) return;
    const result = { text_result_for_llm: objectOf(data.result).content };
    this.commands++;
    this.lastCommand = { agent_id: agentId, tool_name: "Bash", tool_input: input, tool_result: result };
    this.hasCalledSince = false;
  }

  /** Words that come with calls are shown. Those that come without are the answer. */
  #readReply(data: JsonObject): Observation[] {
    const text = clipStart(stringOf(data.content)?.trim() ?? "", MAX_ANSWER_CHARS);
    this.#error = null;
    this.answer = text || null;
    return text && objectsOf(data.toolRequests).length > 0 ? [{ type: "output", text }] : [];
  }
}
