import { isObject, type JsonObject, objectOf, parseObject, stringOf } from "../../core/json.ts";
import type { Exit } from "../../core/machine.ts";
import { clipStart } from "../../core/text.ts";
import type { Report } from "../agent.ts";
import type { Observation } from "../exchange.ts";
import { MAX_ANSWER_CHARS } from "../output.ts";

const TURN_LIMIT_EXIT = 53;
/** The CLI's backoff, less all the jitter that it may take off. */
const LEAST_BACKOFF_MS = { first: 3500, last: 21_000 };

/** Reads the output of `--output-format stream-json`. */
export class StreamReader {
  #result: JsonObject | null = null;
  #session: string | undefined;
  /** The model's words since its last call. They are shown once it goes on, and are its answer if it does not. */
  #said = "";
  /** The CLI's last complaint, unless the model has spoken since. */
  #complaint: string | undefined;
  /** The CLI prints `init` only after its `SessionStart` hooks have answered. */
  started = false;
  #replied = false;

  get stats(): JsonObject | null {
    return isObject(this.#result?.stats) ? this.#result.stats : null;
  }

  read(line: string): Observation[] {
    const record = parseObject(line);
    if (record?.type === "init") {
      this.started = true;
      this.#session = stringOf(record.session_id);
    }
    if (record?.type === "result") this.#result = record;
    const error = objectOf(record?.error);
    if (error.type === "stop_execution") this.#complaint = String(error.message);
    if (record?.type === "error") {
      this.#complaint = String(record.message);
      return [{ type: "output", text: this.#complaint }];
    }
    if (record?.type === "message" && record.role === "assistant") {
      this.#said = clipStart(this.#said + (stringOf(record.content) ?? ""), MAX_ANSWER_CHARS);
      this.#complaint = undefined;
      return this.#reply();
    }
    if (record?.type !== "tool_use") return [];
    const text = this.lastWords();
    this.#said = "";
    return text ? [...this.#reply(), { type: "output", text }] : this.#reply();
  }

  /** Null if the CLI gave no result. It also says "success" when a hook or its loop detector ended the run. */
  report(exit: Exit, modelHadTheFloor: boolean): Report | null {
    if (!this.#result) return null;
    const answer = this.lastWords();
    const succeeded = this.#result.status === "success";
    if (succeeded && !this.#complaint && modelHadTheFloor) return { outcome: { type: "answered" }, answer };
    const text = stringOf(objectOf(this.#result.error).message) ?? this.#complaint ?? "A hook stopped it.";
    if (succeeded || exit.code === TURN_LIMIT_EXIT)
      return { outcome: { type: "failed", reason: `Gemini CLI ended early. ${text}` }, answer };
    const fault = text.includes("[API Error")
      ? { text, source: "provider" as const, status: statusOf(exit) }
      : { text };
    return { outcome: { type: "failed", reason: text, fault }, answer };
  }

  lastWords(): string | null {
    return this.#said.trim() || null;
  }

  /** Only after a reply is there a conversation that is worth resuming. */
  #reply(): Observation[] {
    const id = this.#replied ? undefined : this.#session;
    this.#replied = true;
    return id ? [{ type: "conversation", id }] : [];
  }
}

/** The CLI exits with the HTTP status, of which only the low byte survives. */
function statusOf({ code }: Exit): number | undefined {
  return code !== null && code + 256 >= 400 ? code + 256 : undefined;
}

/** Retries show only on stderr, and not all of them name their delay. */
export function retryWait(line: string): Observation[] {
  const [, attempt, named] = /^Attempt (\d+) failed.*Retrying (?:after (\d+)ms|with backoff)/.exec(line) ?? [];
  if (!attempt) return [];
  const backoff = Math.min(LEAST_BACKOFF_MS.first * 2 ** (Number(attempt) - 1), LEAST_BACKOFF_MS.last);
  return [{ type: "provider_wait", ms: named ? Number(named) : backoff }];
}
