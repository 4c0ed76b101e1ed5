import type { FailureReport } from "../../core/failures/classify.ts";
import { countOf, type JsonObject, objectOf, parseObject, stringOf } from "../../core/json.ts";
import { clipStart } from "../../core/text.ts";
import type { Report } from "../agent.ts";
import type { Observation } from "../exchange.ts";
import { MAX_ANSWER_CHARS } from "../output.ts";

const PROVIDER_ERRORS = ["APIError", "ProviderAuthError", "ContextOverflowError"];

/** Reads the output of `--format json`, which shows only the main thread and has no closing record. */
export class StreamReader {
  readonly #idOf: (session: string) => string;
  /** The model's words since its last call. They are shown once it goes on, and are its answer if it does not. */
  #said = "";
  /** Why the model's last reply ended. Null while it replies. */
  #finish: string | null = null;
  /** The CLI's first complaint since the model last replied. After some, such as a full context, it goes on. */
  #error: JsonObject | null = null;
  hasReplied = false;

  constructor(idOf: (session: string) => string) {
    this.#idOf = idOf;
  }

  read(line: string): Observation[] {
    const record = parseObject(line) ?? {};
    const part = objectOf(record.part);
    switch (record.type) {
      case "step_start":
        return this.#beginReply(String(record.sessionID));
      case "text":
        this.#said = clipStart(`${this.#said}\n\n${stringOf(part.text) ?? ""}`, MAX_ANSWER_CHARS);
        return [];
      case "tool_use":
        return this.#showWords();
      case "step_finish":
        this.#finish = String(part.reason);
        return [];
      case "error":
        this.#error ??= objectOf(record.error);
        return [];
      default:
        return [];
    }
  }

  /** Null if the CLI ended in the middle of its work, and did not say why. */
  outcome(): Report["outcome"] | null {
    if (this.#error) return { type: "failed", reason: messageIn(this.#error), fault: faultOf(this.#error) };
    if (this.#finish === null || this.#finish === "tool-calls") return null;
    if (this.#finish === "stop") return { type: "answered" };
    const text = `The model's reply was cut off (finish_reason: "${this.#finish}").`;
    return { type: "failed", reason: text, fault: { text } };
  }

  lastWords(): string | null {
    return this.#said.trim() || null;
  }

  /** Only after a reply is there a conversation that is worth resuming. */
  #beginReply(session: string): Observation[] {
    const first: Observation[] = this.hasReplied ? [] : [{ type: "conversation", id: this.#idOf(session) }];
    this.hasReplied = true;
    this.#finish = null;
    this.#error = null;
    return [...first, ...this.#showWords()];
  }

  #showWords(): Observation[] {
    const text = this.lastWords();
    this.#said = "";
    return text ? [{ type: "output", text }] : [];
  }
}

export function messageIn(error: JsonObject): string {
  return stringOf(objectOf(error.data).message) ?? String(error.name);
}

function faultOf(error: JsonObject): FailureReport {
  if (!PROVIDER_ERRORS.includes(String(error.name))) return { text: messageIn(error) };
  const { statusCode, responseBody, responseHeaders } = objectOf(error.data);
  const retryAfterS = countOf(Number(objectOf(responseHeaders)["retry-after"]));
  // Only the body has the provider's own code for the error.
  const text = [messageIn(error), stringOf(responseBody) ?? []].flat().join("\n");
  return { text, source: "provider", status: countOf(statusCode), retryAfterS };
}
