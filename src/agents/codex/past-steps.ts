import { callDigest, resultOf } from "../../core/calls.ts";
import type { Call } from "../../core/events.ts";
import { type JsonObject, objectOf, stringOf } from "../../core/json.ts";
import { clipStart } from "../../core/text.ts";
import type { PastEvent } from "../history.ts";
import { callOf, outcomeOf, textOf } from "./calls.ts";
import { argumentsOf, hookOfItem, hookOfTool, isPoll, toolOf } from "./past-calls.ts";
import type { Header } from "./past-headers.ts";
import { type Output, outputOf } from "./past-outputs.ts";
import { PastScript } from "./past-script.ts";
import { exitOf } from "./records.ts";
import { SCRIPTED } from "./thread.ts";

/** The lines after such a one are warnings, which must not make a repeated denial look like news. */
const DENIAL = /^.*blocked by PreToolUse hook.*?(?=\.?$)/m;
const ABORTED = /^(Wall time.*\n)?aborted by user/;
const MAX_OUTPUT_CHARS = 256 * 1024;
/** The provider runs these itself, and no output follows them. */
const HOSTED = ["web_search_call", "image_generation_call"];

/** Turns the requests, outputs and items of one thread into calls and their results. */
export class PastSteps {
  readonly #header: Header;
  /** The thread that made each call of the conversation. A forked subagent begins with copies of its parent's. */
  readonly #callers: Map<string, string>;
  readonly #open = new Map<string, Call>();
  readonly #scripts = new Map<string, PastScript>();
  /** The commands and scripts that have outlived their call, by the name under which the model asks after them. */
  readonly #running = new Map<string, { id: string; output: string }>();
  /** What each open call asks after. */
  readonly #polls = new Map<string, string>();
  #turn: string | undefined;
  #answered = true;
  #denied: { call: string; output: string } | undefined;
  #unnamedCalls = 0;
  cwd: string | undefined;

  constructor(header: Header, callers: Map<string, string>) {
    this.#header = header;
    this.#callers = callers;
    this.cwd = header.cwd;
  }

  /** Any record in which the model calls a tool. */
  request(request: JsonObject): PastEvent[] {
    const id = stringOf(request.call_id) ?? stringOf(request.id) ?? `${this.#header.id} ${this.#unnamedCalls++}`;
    const isHosted = HOSTED.includes(String(request.type));
    if (this.#answered) this.#turn = id;
    this.#answered &&= isHosted;
    if (this.#isCopy(id)) return [];

    const tool = toolOf(request);
    const args = argumentsOf(request);
    if (tool === "exec" && typeof args.input === "string") {
      this.#scripts.set(id, new PastScript(id, args.input, this.cwd));
      return [];
    }
    if (tool === "write_stdin") this.#polls.set(id, `session ID ${args.session_id}`);
    if (tool === "wait") this.#polls.set(id, `cell ID ${args.cell_id}`);
    if (isPoll(tool, args) || isHosted) return [{ type: "unhooked", id }];
    const isKnownRecord = /^(function|custom_tool|local_shell|tool_search)_call$/.test(String(request.type));
    return [this.#begin(id, isKnownRecord ? hookOfTool(tool, args, this.cwd) : null, tool, args)];
  }

  /** An `item_completed`, which today's Codex writes when a command, a patch or an MCP call has ended. */
  item(payload: JsonObject): PastEvent[] {
    const item = objectOf(payload.item);
    const hook = hookOfItem(item, this.cwd);
    if (!hook) return [];
    const id = String(item.id);
    const { output, ok } = outcomeOf(hook, exitOf(payload)?.code);
    const begin = (each: string): PastEvent => this.#begin(each, hook, String(item.type), item);
    const end = (each: string): PastEvent[] => this.#end(each, output, ok && item.status !== "failed");
    if (id.startsWith(SCRIPTED)) {
      if (this.#isCopy(id)) return [];
      this.#latestScript()?.noteRecordedCall();
      return [begin(id), ...end(id)];
    }
    if (item.type !== "FileChange" || this.#open.get(id)?.kind !== "shell") return end(id);
    // A patch that was sent through the shell is a call of its own.
    const inner = `${id}:patch`;
    return [begin(inner), ...end(id), ...end(inner)];
  }

  /** A `patch_apply_end`, which older releases write. A direct patch has its request and output as well. */
  patchApplied(payload: JsonObject): void {
    const hook = hookOfItem({ ...payload, type: "FileChange" }, this.cwd);
    if (hook && !this.#open.has(String(payload.call_id))) this.#latestScript()?.notePatch(hook);
  }

  /** What the model was told of a call. This ends the calls that left no item. */
  output(payload: JsonObject): PastEvent[] {
    this.#answered = true;
    const id = String(payload.call_id);
    const recorded = payload.output ?? payload.tools;
    const output = outputOf(recorded);
    const polled = this.#polls.get(id);
    this.#polls.delete(id);
    if (polled === undefined) return this.#progress(id, output, recorded);
    return [...this.#end(id, output.text, true), ...this.#news(polled, output, recorded)];
  }

  /** The steps of the scripts whose end is not on record. */
  abandonScripts(): PastEvent[] {
    return [...this.#scripts.values()].flatMap((script) => this.#endScript(script));
  }

  /** What a poll has learned belongs to the command or script that it asked after. */
  #news(name: string, output: Output, recorded: unknown): PastEvent[] {
    const running = this.#running.get(name);
    this.#running.delete(name);
    if (!running) return [];
    const text = clipStart(running.output + output.text, MAX_OUTPUT_CHARS);
    return this.#progress(running.id, { ...output, text }, recorded);
  }

  #progress(id: string, output: Output, recorded: unknown): PastEvent[] {
    const { text, exitCode, running } = output;
    const script = this.#scripts.get(id);
    const call = this.#open.get(id);
    script?.noteOutput(recorded, running === undefined);
    if (running !== undefined) {
      if (script || call) this.#running.set(running, { id, output: text });
      return [];
    }
    if (script) return this.#endScript(script);
    if (!call) return [];
    if (exitCode !== undefined) return this.#end(id, text, exitCode === 0);
    const denial = DENIAL.exec(text)?.[0];
    if (denial !== undefined) this.#denied = { call: callDigest(call), output: denial };
    // A stop cuts off the denial that caused it, which would have read as the last one did.
    const denied = denial !== undefined || ABORTED.test(textOf(recorded)) ? this.#denied : undefined;
    if (denied?.call === callDigest(call)) return this.#end(id, denied.output, false);
    // A command or a patch with no exit code never ran. Only some older releases confirm a patch in words alone.
    const ok = call.kind === "edit" ? text.startsWith("Success") : call.kind !== "shell";
    return this.#end(id, text, ok);
  }

  #endScript(script: PastScript): PastEvent[] {
    this.#scripts.delete(script.id);
    const steps = script.steps(this.#header.format === "paginated");
    if (steps.length === 0 && !script.hasRecordedCalls) return [{ type: "unhooked", id: script.id }];
    const events: PastEvent[] = [];
    for (const [index, { hook, result }] of steps.entries()) {
      const id = `${script.id}:${index}`;
      events.push(this.#begin(id, hook, "exec", { script: script.source, index }));
      if (result?.running !== undefined) {
        this.#running.set(result.running, { id, output: result.output });
      } else if (result) {
        const denial = result.ok ? undefined : DENIAL.exec(result.output)?.[0];
        events.push(...this.#end(id, denial ?? result.output, result.ok));
      }
    }
    const poll = this.#running.size > 0 ? script.poll() : undefined;
    // A script that prints only the command's text does not show whether the command has ended.
    if (poll && (poll.output.exitCode !== undefined || poll.output.running !== undefined))
      events.push(...this.#news(poll.name, poll.output, poll.output.text));
    return events;
  }

  #latestScript(): PastScript | undefined {
    return [...this.#scripts.values()].at(-1);
  }

  #isCopy(id: string): boolean {
    const caller = this.#callers.get(id) ?? this.#header.id;
    this.#callers.set(id, caller);
    return caller !== this.#header.id;
  }

  /** Without a hook, the call is still a step, and `tool` and `input` tell it from other calls. */
  #begin(id: string, hook: JsonObject | null, tool: string, input: unknown): PastEvent {
    const { id: thread, parent, depth } = this.#header;
    const subagent = parent === undefined ? undefined : { id: thread, depth };
    const call: Call = hook
      ? callOf({ ...hook, tool_use_id: id, agent_id: subagent?.id }, depth)
      : { id, subagent, tool, kind: "other", paths: [], input };
    this.#open.set(id, call);
    return { type: "call", call, cut: hook === null };
  }

  #end(id: string, output: string, ok: boolean): PastEvent[] {
    const call = this.#open.get(id);
    this.#open.delete(id);
    return call ? [{ type: "result", call, result: resultOf(output, { ok, turn: this.#turn }) }] : [];
  }
}
