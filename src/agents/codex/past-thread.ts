import { callDigest, resultOf } from "../../core/calls.ts";
import type { Call } from "../../core/events.ts";
import { type JsonObject, objectOf, stringOf } from "../../core/json.ts";
import type { PastEvent, Translator } from "../history.ts";
import { callOf, outcomeOf, textOf } from "./calls.ts";
import { hookOfItem, hookOfRequest } from "./past-calls.ts";
import { exitOf, USAGE_RECORD, usageOf } from "./records.ts";
import { SCRIPTED, STILL_RUNNING } from "./thread.ts";

const BOOKKEEPING = /^(session_meta|event_msg|response_item|world_state|compacted|inter_agent_communication\w*)$/;
/** What Codex puts before a command's output. Some of it changes with every run. */
const PREAMBLE = /^(?:(?:Chunk ID|Wall time|Process exited|Exit code|Original token count|Script).*\n)+Output:\n/;
const EXIT_CODE = /^(?:Process exited with code|Exit code:) (-?\d+)/m;
/** The lines after such a one are warnings, which must not make a repeated denial look like news. */
const DENIAL = /^.*blocked by PreToolUse hook.*?(?=\.?$)/m;
const ABORTED = /^(Wall time.*\n)?aborted by user/;

export interface Header {
  file: string;
  id: string;
  /** Its id, unless the record that gives it was lost. */
  thread: string | undefined;
  session: string;
  cwd: string | undefined;
  depth: number;
}

/** The records of the main thread, or of one subagent. */
export class PastThread implements Translator {
  readonly #header: Header;
  /** The calls of the whole session: a subagent that was forked begins with copies of its parent's. */
  readonly #seen: Set<unknown>;
  readonly #open = new Map<unknown, Call>();
  readonly #scripts = new Map<unknown, JsonObject>();
  #cwd: string | undefined;
  #turn: string | undefined;
  #answered = true;
  #denied: { call: string; output: string } | undefined;

  constructor(header: Header, seen: Set<unknown>) {
    this.#header = header;
    this.#seen = seen;
    this.#cwd = header.cwd;
  }

  translate(record: JsonObject): PastEvent[] | null {
    const payload = objectOf(record.payload);
    const { thread } = this.#header;
    switch (payload.type ?? record.type) {
      case USAGE_RECORD:
        return !thread || (payload.thread_id ?? thread) === thread ? [usageOf(payload)] : [];
      case "turn_context":
        this.#cwd = stringOf(payload.cwd) ?? this.#cwd;
        return [];
      case "user_message":
        return this.#prompt(stringOf(payload.message) ?? "", undefined);
      case "item_completed":
        return this.#item(payload);
      case "function_call":
      case "custom_tool_call":
        return this.#request(payload);
      case "function_call_output":
      case "custom_tool_call_output":
        return this.#output(payload.call_id, textOf(payload.output));
      default:
        return BOOKKEEPING.test(stringOf(record.type) ?? "") ? [] : null;
    }
  }

  #prompt(text: string, key: string | undefined): PastEvent[] {
    return this.#header.id === this.#header.session ? [{ type: "prompt", text, key }] : [];
  }

  #request(request: JsonObject): PastEvent[] {
    const { name, call_id: id } = request;
    if (this.#answered) this.#turn = stringOf(id);
    this.#answered = false;
    // No hook fires for a script itself, or for looking in on a running command.
    if (!this.#isNew(id) || name === "write_stdin") return [];
    const hook = hookOfRequest(request, this.#cwd);
    if (name !== "exec") return [this.#begin(hook)];
    this.#scripts.set(id, hook);
    return [];
  }

  #item(payload: JsonObject): PastEvent[] {
    const item = objectOf(payload.item);
    if (item.type === "UserMessage") return this.#prompt(textOf(item.content), stringOf(item.id));
    const hook = hookOfItem(item, this.#cwd);
    if (!hook) return [];
    const { output, ok } = outcomeOf(hook, exitOf(payload)?.code);
    const end = (id: unknown): PastEvent[] => this.#end(id, output, ok && item.status !== "failed");
    if (String(item.id).startsWith(SCRIPTED)) return this.#isNew(item.id) ? [this.#begin(hook), ...end(item.id)] : [];
    if (item.type !== "FileChange" || this.#open.get(item.id)?.kind !== "shell") return end(item.id);
    // A patch that was sent through the shell is a call of its own.
    const inner = `${item.id}:patch`;
    return [this.#begin({ ...hook, tool_use_id: inner }), ...end(item.id), ...end(inner)];
  }

  /** For the calls that left no item, most of which failed. */
  #output(id: unknown, text: string): PastEvent[] {
    this.#answered = true;
    const script = this.#scripts.get(id);
    this.#scripts.delete(id);
    const preamble = PREAMBLE.exec(text)?.[0] ?? "";
    const code = EXIT_CODE.exec(preamble)?.[1];
    const output = (code === undefined && DENIAL.exec(text)?.[0]) || text.slice(preamble.length);
    // The call that made a script fail is not on record, so the script stands in for it.
    if (script) return text.startsWith("Script failed") ? [this.#begin(script), ...this.#end(id, output, false)] : [];
    if (code === undefined && STILL_RUNNING.test(text)) return [];
    const call = this.#open.get(id);
    if (!call) return [];
    if (code !== undefined) return this.#end(id, output, code === "0");
    if (DENIAL.test(text)) this.#denied = { call: callDigest(call), output };
    // A stop cuts off the denial that caused it, which would have read as the last one did.
    const denied = ABORTED.test(text) || DENIAL.test(text) ? this.#denied : undefined;
    if (denied?.call === callDigest(call)) return this.#end(id, denied.output, false);
    return this.#end(id, output, call.kind !== "shell" && call.kind !== "edit");
  }

  #isNew(id: unknown): boolean {
    return this.#seen.size < this.#seen.add(id).size;
  }

  #begin(hook: JsonObject): PastEvent {
    const { id, session, depth } = this.#header;
    const call = callOf({ ...hook, agent_id: id === session ? undefined : id }, depth);
    this.#open.set(call.id, call);
    return { type: "call", call };
  }

  #end(id: unknown, output: string, ok: boolean): PastEvent[] {
    const call = this.#open.get(id);
    this.#open.delete(id);
    return call ? [{ type: "result", call, result: resultOf(output, { ok, turn: this.#turn }) }] : [];
  }
}
