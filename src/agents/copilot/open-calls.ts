import { resolve } from "node:path";
import { resultOf } from "../../core/calls.ts";
import { canonicalJson } from "../../core/digest.ts";
import type { AgentEvent, Call, CallResult } from "../../core/events.ts";
import { type JsonObject, objectOf, stringOf } from "../../core/json.ts";
import { pathsIn } from "../tools.ts";
import { argumentsOf, commandResult, endedShellIn, runningShellIn, textOf } from "./calls.ts";
import { timeOf } from "./transcript.ts";

export interface OpenCall {
  call: Call;
  /** The tool as hooks name it. */
  name: string;
  args: JsonObject;
  /** Set once Belay has let it through: its arguments from then on, which may have another command or path. */
  allowedArgs?: JsonObject;
  askedAtMs: number;
  turn: string;
  /** Another call has ended since. One that the CLI refused stays open until the transcript says so, a second later. */
  isPast?: boolean;
  /** Set while its command goes on in the background. */
  shell?: string | undefined;
}

/**
 * Pairs calls with their results, since hooks carry no call id. No hook reports the end of a call that the CLI itself
 * refused, or of a command in the background. Those ends come from the transcript.
 */
export class OpenCalls {
  readonly #open = new Set<OpenCall>();
  /** The calls that the transcript shows as begun, by the id that they have there. */
  readonly #begun = new Map<unknown, string>();
  readonly #unhooked: AgentEvent[] = [];

  /** The CLI asks about all the calls of a reply before it runs any, so those that are asked about in a row share a turn. */
  ask(call: Call, payload: JsonObject): OpenCall {
    const [sibling] = this.#ofThread(payload.agent_id).filter(({ isPast }) => !isPast);
    const turn = sibling?.turn ?? `${payload.session_id} ${payload.timestamp}`;
    const args = argumentsOf(payload.tool_input);
    const open = { call, name: String(payload.tool_name), args, askedAtMs: timeOf(payload), turn };
    this.#open.add(open);
    return open;
  }

  isWaiting(subagent: unknown): boolean {
    return this.#ofThread(subagent).some(({ isPast }) => !isPast);
  }

  /** For a call that Belay has denied. Later lines of the reason are warnings, which would make a repeat look new. */
  deny(open: OpenCall, reason: string): AgentEvent {
    return this.#close(open, resultOf(reason.split("\n", 1).join(""), { ok: false, turn: open.turn }));
  }

  /** Whether a `PermissionRequest` is for a call that Belay has allowed. It comes too when `PreToolUse` gave no answer. */
  isAllowed(request: JsonObject): boolean {
    return this.#ofThread(request.agent_id).some((open) => covers(open, request));
  }

  /** For the hooks that follow a call. `reported` is the call as they show it, in case no hook came before it. */
  finish(reported: Call, payload: JsonObject): AgentEvent[] {
    const open = this.#find(payload);
    for (const each of this.#ofThread(payload.agent_id)) each.isPast = true;
    const { call = reported, turn } = open ?? {};
    const text = textOf(payload);
    const hasFailed = payload.hook_event_name === "PostToolUseFailure";
    const isCommand = call.kind === "shell" && !hasFailed;
    if (open && isCommand) open.shell = runningShellIn(text);
    // The call stays open, so that the command keeps what the sandbox has opened for it.
    if (open?.shell !== undefined) return [];
    if (open) this.#open.delete(open);
    if (["read_bash", "stop_bash"].includes(call.tool)) this.#endShell(endedShellIn(text), commandResult(text, turn));
    const result = isCommand ? commandResult(text, turn) : resultOf(text, { ok: !hasFailed, turn });
    return [{ type: "result", call, result }];
  }

  /** Takes each record of the transcript. */
  follow(record: JsonObject): void {
    const data = objectOf(record.data);
    if (record.type === "tool.execution_start")
      this.#begun.set(data.toolCallId, canonicalJson(argumentsOf(data.arguments)));
    if (record.type === "tool.execution_complete") this.#followEnd(record, data);
    const notice = objectOf(data.kind);
    if (record.type === "system.notification" && /^shell_.*completed$/.test(String(notice.type)))
      this.#endShell(stringOf(notice.shellId), resultOf("", { ok: !notice.exitCode }));
  }

  /** The results that no hook has shown, each given once. */
  takeUnhooked(): AgentEvent[] {
    return this.#unhooked.splice(0);
  }

  /** Drops the calls that an earlier prompt left without an end. */
  forget(): void {
    for (const open of this.#open) if (open.shell === undefined) this.#open.delete(open);
  }

  #followEnd(record: JsonObject, data: JsonObject): void {
    const args = this.#begun.get(data.toolCallId);
    this.#begun.delete(data.toolCallId);
    const { code, message } = objectOf(data.error);
    // A plain failure has a hook of its own.
    if (data.success !== false || code === "failure") return;
    const isSame = (each: OpenCall): boolean => each.askedAtMs <= timeOf(record) && canonicalJson(each.args) === args;
    const open = this.#ofThread(record.agentId).find(isSame);
    if (open) this.#unhooked.push(this.#close(open, resultOf(String(message), { ok: false })));
  }

  #endShell(shell: string | undefined, result: CallResult): void {
    const open = [...this.#open].find((each) => shell !== undefined && each.shell === shell);
    if (open) this.#unhooked.push(this.#close(open, result));
  }

  #close(open: OpenCall, result: CallResult): AgentEvent {
    this.#open.delete(open);
    return { type: "result", call: open.call, result };
  }

  /** Another hook may have rewritten the call, so the tool's name alone is the second choice. */
  #find(payload: JsonObject): OpenCall | undefined {
    const args = canonicalJson(argumentsOf(payload.tool_input));
    const named = this.#ofThread(payload.agent_id).filter(({ name }) => name === payload.tool_name);
    return named.find((each) => canonicalJson(each.allowedArgs ?? each.args) === args) ?? named[0];
  }

  /** The calls that one agent is waiting for. The main agent has no id. */
  #ofThread(subagent: unknown): OpenCall[] {
    return [...this.#open].filter(({ call, shell }) => call.subagent?.id === subagent && shell === undefined);
  }
}

/** The request calls every change an `edit` of one file. For other tools it spells the name in its own way. */
function covers({ call, name, allowedArgs }: OpenCall, request: JsonObject): boolean {
  if (!allowedArgs) return false;
  const input = objectOf(request.toolInput);
  if (request.toolName === "edit") {
    const isChange = call.kind === "edit" || call.kind === "write";
    const absolute = (path: unknown): string => resolve(call.cwd ?? "/", String(path));
    const paths = [...call.paths, ...pathsIn(allowedArgs.path)];
    return isChange && paths.some((path) => absolute(path) === absolute(input.file_path));
  }
  const letters = (text: unknown): string => String(text).toLowerCase().replace(/[\W_]/g, "");
  const isSame = (key: string): boolean => canonicalJson([input[key]]) === canonicalJson([allowedArgs[key]]);
  return letters(name) === letters(request.toolName) && Object.keys(input).every(isSame);
}
