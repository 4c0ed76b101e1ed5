import { resultOf } from "../../core/calls.ts";
import { canonicalJson } from "../../core/digest.ts";
import type { AgentEvent, Call } from "../../core/events.ts";
import { type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";
import { callOf, resultFrom } from "./calls.ts";
import type { Recorded } from "./transcripts.ts";

interface Entry {
  name: unknown;
  args: string;
  call: Call;
  turn: string | undefined;
  asked: boolean;
}

/**
 * Hooks carry no call id, do not mark a subagent's calls, and never show the end of a call that was invalid or that
 * the CLI itself refused. The transcripts have all three, and are written before the hooks that follow.
 */
export class CallMatcher {
  readonly #seen = new Set<string>();
  readonly #open = new Map<string, Entry>();
  readonly #unhooked: AgentEvent[] = [];
  /** Where the CLI runs, which hooks say and the transcripts do not. */
  cwd: string | undefined;

  record({ reply, subagent }: Recorded): void {
    for (const use of objectsOf(reply.toolCalls)) {
      const key = `${subagent} ${use.id}`;
      if (!this.#seen.has(key)) {
        this.#seen.add(key);
        const args = objectOf(use.args);
        const call = callOf({ tool_name: String(use.name), tool_input: args, cwd: this.cwd });
        // A subagent is given no tool that starts another.
        const thread = subagent === undefined ? undefined : { id: subagent, depth: 1 };
        const entry = { name: use.name, args: canonicalJson(args), turn: stringOf(reply.id), asked: false };
        this.#open.set(key, { ...entry, call: { ...call, subagent: thread } });
      }
      const entry = this.#open.get(key);
      if (!entry || !hasEnded(use)) continue;
      this.#open.delete(key);
      if (use.status !== "success") this.#unhooked.push(failure(entry, errorOf(use)));
    }
  }

  /** For `BeforeTool`. `refused` gives the result of a call that then does not run. */
  ask(payload: JsonObject): { call: Call; refused(reason: string): AgentEvent } {
    const asked = callOf(payload);
    const [key, entry] = this.#find(payload, false) ?? [];
    const call = { ...asked, subagent: entry?.call.subagent };
    if (entry) Object.assign(entry, { call, args: canonicalJson(payload.tool_input), asked: true });
    return {
      call,
      refused: (reason) => {
        if (key) this.#open.delete(key);
        return failure({ call, turn: entry?.turn }, reason);
      },
    };
  }

  /** For `AfterTool`. The call is the one that was asked for, even if another hook has rewritten it since. */
  finish(payload: JsonObject): AgentEvent {
    const [key, entry] = this.#find(payload, true) ?? [];
    if (key) this.#open.delete(key);
    const call = entry?.call ?? callOf(payload);
    return { type: "result", call, result: resultFrom(call, objectOf(payload.tool_response), entry?.turn) };
  }

  /** The results that no hook has shown, each given once. */
  takeUnhooked(): AgentEvent[] {
    return this.#unhooked.splice(0);
  }

  /** Drops all that has been recorded so far. */
  forget(): void {
    this.#open.clear();
    this.#unhooked.length = 0;
  }

  /** The CLI tidies some arguments before a hook sees them, so the tool's name alone is the second choice. */
  #find(payload: JsonObject, asked: boolean): [string, Entry] | undefined {
    const args = canonicalJson(objectOf(payload.tool_input));
    const named = [...this.#open].filter(([, entry]) => entry.asked === asked && entry.name === payload.tool_name);
    return named.find(([, entry]) => entry.args === args) ?? named[0];
  }
}

function failure({ call, turn }: Pick<Entry, "call" | "turn">, text: string): AgentEvent {
  return { type: "result", call, result: resultOf(text, { ok: false, turn }) };
}

export function hasEnded(use: JsonObject): boolean {
  return ["success", "error", "cancelled"].includes(String(use.status));
}

export function errorOf(use: JsonObject): string {
  const { response } = objectOf(objectsOf(use.result)[0]?.functionResponse);
  return stringOf(objectOf(response).error) ?? String(use.status);
}
