import { resultOf } from "../../core/calls.ts";
import { messageOf } from "../../core/errors.ts";
import type { AgentEvent, Call } from "../../core/events.ts";
import { type JsonObject, objectOf, stringOf } from "../../core/json.ts";
import { isBefore, type SilentEnd } from "../hooks.ts";
import { FileTail } from "../tail.ts";
import { textOf } from "./calls.ts";
import { causeOf, depthOf, exitOf, recordOf, USAGE_RECORD, usageOf } from "./records.ts";

const STILL_RUNNING = /^Process running with session ID /m;
const SCRIPT_ENDED = /^Script (completed|failed|terminated)/;
/** Starts the id of a call that a script made in code mode. */
export const SCRIPTED = "exec-";

/** The main thread or one subagent: its transcript, and its calls that have no result yet. */
export class Thread {
  readonly #tail: FileTail | null;
  readonly #sinceMs: number;
  readonly #exitCodes = new Map<unknown, number>();
  readonly #open = new Map<unknown, { call: Call; parent: unknown; turn: string | undefined }>();
  #failures: AgentEvent[] = [];
  #id: unknown;
  /** The first call of the latest reply. */
  #turn: string | undefined;
  #answered = true;
  depth = 1;
  /** Why its last turn failed. */
  cause: ReturnType<typeof causeOf> = {};
  failedTurn: SilentEnd | undefined;

  /** Records from before `sinceMs` are passed over. */
  constructor(transcript: string | undefined, sinceMs: number) {
    this.#tail = transcript === undefined ? null : new FileTail(transcript);
    this.#sinceMs = sinceMs;
  }

  get hasTranscript(): boolean {
    return this.#tail !== null;
  }

  /** Catches up with the transcript, and gives the usage in it. */
  read(): AgentEvent[] {
    if (!this.#tail) return [{ type: "usage_unreadable", reason: "Codex keeps no transcript" }];
    const usage: AgentEvent[] = [];
    try {
      for (const line of this.#tail.lines()) {
        const record = recordOf(line);
        const { type, payload } = record;
        if (type !== "session_meta" && isBefore(record, this.#sinceMs)) continue;
        if (type === "task_complete" && payload.error) {
          const failure = stringOf(objectOf(payload.error).message) ?? "The provider failed.";
          this.failedTurn = { atMs: Date.parse(String(record.timestamp)), failure };
        }
        if (type !== USAGE_RECORD) this.#note(type, payload);
        // A fork may hold copies of the records of the thread that it came from.
        else if (!this.#id || (payload.thread_id ?? this.#id) === this.#id) usage.push(usageOf(payload));
      }
    } catch (error) {
      usage.push({ type: "usage_unreadable", reason: messageOf(error) });
    }
    return usage;
  }

  exitCode(call: unknown): number | undefined {
    return this.#exitCodes.get(call);
  }

  /** `parent` is the shell call that a patch was sent through, which gets no result of its own. */
  begin(call: Call, parent: unknown): void {
    this.#open.set(call.id, { call, parent, turn: this.#turn });
  }

  /** Whether Belay has let this command start, and it has not ended. */
  isUnderWay(command: string): boolean {
    return [...this.#open.values()].some(({ call }) => call.command === command);
  }

  end(call: Call, output: string, ok: boolean): AgentEvent[] {
    const { parent, turn = this.#turn } = this.#open.get(call.id) ?? {};
    const outer = parent === undefined ? undefined : this.#open.get(parent)?.call;
    const result = resultOf(output, { ok, turn });
    return (outer ? [outer, call] : [call]).map((each) => {
      this.#open.delete(each.id);
      this.#exitCodes.delete(each.id);
      return { type: "result", call: each, result };
    });
  }

  /** The results of calls that failed, for which Codex sends no hook. */
  takeFailures(): AgentEvent[] {
    const failures = this.#failures;
    this.#failures = [];
    return failures;
  }

  #note(type: unknown, payload: JsonObject): void {
    if (type === "session_meta" && !this.#id) {
      this.#id = payload.id;
      this.depth = depthOf(payload) ?? 1;
    } else if (type === "task_started" || type === "task_complete") {
      this.cause = causeOf(payload);
    } else if (type === "item_completed") {
      const exit = exitOf(payload);
      if (exit) this.#exitCodes.set(exit.id, exit.code);
    } else if (type === "function_call" || type === "custom_tool_call") {
      if (this.#answered) this.#turn = stringOf(payload.call_id);
      this.#answered = false;
    } else if (type === "function_call_output" || type === "custom_tool_call_output") {
      this.#answered = true;
      this.#noteOutput(payload.call_id, textOf(payload.output));
    }
  }

  /** An output is written after the call's `PostToolUse`, so a call that is still open has had none. */
  #noteOutput(id: unknown, text: string): void {
    if (STILL_RUNNING.test(text)) return;
    const scriptEnded = SCRIPT_ENDED.test(text);
    // Newest first, so that a patch takes the shell call that carried it along.
    for (const { call, parent } of [...this.#open.values()].reverse()) {
      // A command can outlive the script that started it.
      const scripted = call.kind !== "shell" && String(parent ?? call.id).startsWith(SCRIPTED);
      const ended = call.id === id || parent === id || (scriptEnded && scripted);
      if (ended && this.#open.has(call.id)) this.#failures.push(...this.end(call, text, false));
    }
  }
}
