import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type JsonObject, parseObject, stringOf } from "../../core/json.ts";
import { isBefore } from "../hooks.ts";
import { FileTail } from "../tail.ts";

const CANCELLED = "Request cancelled.";

/** A model's reply as recorded. It is written again whenever one of its calls moves on. */
export interface Recorded {
  reply: JsonObject;
  subagent: string | undefined;
}

/** The transcripts that hooks have named, and those of their subagents. */
export class Transcripts {
  readonly #sinceMs: number;
  readonly #tails = new Map<string, { tail: FileTail; subagent: string | undefined }>();
  readonly #subagentFolders = new Set<string>();
  /** When a person last interrupted a request to the model. */
  cancelledAtMs: number | undefined;

  /** Replies from before `sinceMs` are passed over. */
  constructor(sinceMs: number) {
    this.#sinceMs = sinceMs;
  }

  follow(payload: JsonObject): void {
    const [file, session] = [stringOf(payload.transcript_path), stringOf(payload.session_id)];
    if (!file || !session) return;
    this.#open(file, undefined);
    this.#subagentFolders.add(join(dirname(file), basename(session)));
  }

  /** What was written since the last call. Throws if a file cannot be read. */
  *read(): Generator<Recorded> {
    for (const folder of [...this.#subagentFolders].filter((each) => existsSync(each)))
      for (const name of readdirSync(folder))
        if (name.endsWith(".jsonl")) this.#open(join(folder, name), basename(name, ".jsonl"));
    for (const { tail, subagent } of this.#tails.values()) {
      for (const line of tail.lines()) {
        const reply = parseObject(line);
        if (reply?.type === "info" && reply.content === CANCELLED)
          this.cancelledAtMs = Date.parse(String(reply.timestamp));
        if (reply?.type === "gemini" && !isBefore(reply, this.#sinceMs)) yield { reply, subagent };
      }
    }
  }

  #open(file: string, subagent: string | undefined): void {
    if (!this.#tails.has(file)) this.#tails.set(file, { tail: new FileTail(file), subagent });
  }
}
