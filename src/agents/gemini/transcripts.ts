import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type JsonObject, parseObject, stringOf } from "../../core/json.ts";
import { FileTail } from "../tail.ts";

/** A model's reply as recorded. It is written again whenever one of its calls moves on. */
export interface Recorded {
  reply: JsonObject;
  subagent: string | undefined;
}

/** The transcripts that hooks have named, and those of their subagents. */
export class Transcripts {
  readonly #offsets: Readonly<Record<string, number>>;
  readonly #tails = new Map<string, { tail: FileTail; subagent: string | undefined }>();
  readonly #subagentFolders = new Set<string>();

  constructor(offsets: Readonly<Record<string, number>> = {}) {
    this.#offsets = offsets;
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
        if (reply?.type === "gemini") yield { reply, subagent };
      }
    }
  }

  /** Where another process can carry on. */
  offsets(): Record<string, number> {
    const reached = [...this.#tails].map(([file, { tail }]) => [file, tail.consumed]);
    return { ...this.#offsets, ...Object.fromEntries(reached) };
  }

  #open(file: string, subagent: string | undefined): void {
    if (!this.#tails.has(file)) this.#tails.set(file, { tail: new FileTail(file, this.#offsets[file]), subagent });
  }
}
