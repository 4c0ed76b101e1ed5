import { callDigest, resultOf } from "../../core/calls.ts";
import type { Call, CallResult } from "../../core/events.ts";
import { type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";
import type { PastEvent, Translator } from "../history.ts";
import { msOf } from "../history-files.ts";
import { errorOf, hasEnded } from "./call-matcher.ts";
import { callOf, resultFrom } from "./calls.ts";
import { currentShellReport, hookOf } from "./past-calls.ts";
import { UsageReader } from "./usage.ts";

/** Today's disk says nothing of the files that a past call met. */
const wasThere = (): boolean => true;

/** What the CLI says in the person's name. */
const NOT_A_PROMPT = /^\s*(<(session_context|hook_context|state_snapshot)>|System: |Please continue\.$)/;
const NOTES = ["info", "warning", "error"];
/** What a hook told the model is no part of the output, and would make a repeat look like news. */
const HOOK_CONTEXT = /\s*<hook_context>.*<\/hook_context>/s;
/** A stop takes the place of the output that caused it. */
const STOPPED_AS_LOOP =
  /^(Agent execution stopped by hook: )?Belay stopped this job\. (The agent|A subagent) (took|read|polled) /;
const RECENT_STEPS = 64;
/** The calls of one reply are recorded together, once they have all ended. */
const SAME_REPLY_MS = 500;

type Finished = Extract<PastEvent, { type: "result" }>;

/** The records of the main thread, or of one subagent. A reply is written again whenever one of its calls moves on. */
export class PastThread implements Translator {
  readonly #cwd: string | undefined;
  readonly #subagent: Call["subagent"];
  readonly #usage = new UsageReader();
  /** Null once a call has ended. */
  readonly #calls = new Map<string, Call | null>();
  #recent: Finished[] = [];
  #unnamedReplies = 0;

  constructor(cwd: string | undefined, subagent: string | undefined) {
    this.#cwd = cwd;
    this.#subagent = subagent === undefined ? undefined : { id: subagent, depth: 1 };
  }

  translate(record: JsonObject): PastEvent[] | null {
    const { type } = record;
    if (type === "user") return this.#prompt(record);
    if (type === "gemini") return this.#reply(record);
    // What a patch or a rewind takes out of the conversation was run and paid for all the same.
    const amends = ["$set", "$patch", "$rewindTo", "projectHash"].some((key) => key in record);
    return amends || NOTES.includes(stringOf(type) ?? "") ? [] : null;
  }

  /** A reply keeps its first time, while each of its calls has that of its latest change. */
  timeOf(record: JsonObject): unknown {
    const times = objectsOf(record.toolCalls).flatMap(({ timestamp }) => stringOf(timestamp) ?? []);
    return times.sort().at(-1);
  }

  #prompt({ id, content }: JsonObject): PastEvent[] {
    const parts = [content].flat().map((part) => (typeof part === "string" ? { text: part } : objectOf(part)));
    if (this.#subagent || parts.some((part) => "functionResponse" in part)) return [];
    const own = parts.flatMap(({ text }) => stringOf(text) ?? []).filter((text) => !NOT_A_PROMPT.test(text));
    return own.length > 0 ? [{ type: "prompt", text: own.join("\n"), key: stringOf(id) }] : [];
  }

  #reply(record: JsonObject): PastEvent[] {
    const reply = stringOf(record.id) ?? `unnamed ${this.#unnamedReplies++}`;
    const events: PastEvent[] = this.#usage.reply(record).map((usage) => ({ ...usage, atMs: msOf(record.timestamp) }));
    const ids = new Set<string>();
    let turn = reply;
    let lastEndMs: number | null = null;
    for (const [index, use] of [record.toolCalls ?? []].flat().map(objectOf).entries()) {
      // A model may give the calls of different replies the same id, or give a call none.
      const named = `${reply} ${use.id}`;
      const id = ids.has(named) ? `${named} ${index}` : named;
      ids.add(id);
      const endMs = !this.#calls.has(id) && hasEnded(use) ? msOf(use.timestamp) : null;
      // Older releases added a reply that had only calls to the message before it, and lost its token counts.
      if (endMs !== null && lastEndMs !== null && endMs - lastEndMs > SAME_REPLY_MS) {
        turn = id;
        events.push({ type: "gap", gap: "missing_replies", atMs: lastEndMs });
      }
      lastEndMs = endMs ?? lastEndMs;
      events.push(...this.#step(id, use, turn).map((event) => ({ ...event, atMs: endMs })));
    }
    return events;
  }

  #step(id: string, use: JsonObject, turn: string): PastEvent[] {
    const known = this.#calls.get(id);
    if (known === null) return [];
    const hook = known ? null : hookOf(use, this.#cwd);
    const unread: Call = { tool: stringOf(use.name) ?? "unknown", kind: "other", paths: [], input: use.args };
    const call = known ?? { ...(hook ? callOf(hook, wasThere) : unread), id, subagent: this.#subagent };
    const events: PastEvent[] = known ? [] : [{ type: "call", call, cut: hook === null }];
    this.#calls.set(id, hasEnded(use) ? null : call);
    return hasEnded(use) ? [...events, this.#finish(call, use, turn)] : events;
  }

  #finish(call: Call, use: JsonObject, turn: string | undefined): Finished {
    // Only an old output ends a loop, so the lost one is taken from the same call, or else from the last.
    const repeated = STOPPED_AS_LOOP.test(errorOf(use))
      ? (this.#recent.findLast((each) => callDigest(each.call) === callDigest(call)) ?? this.#recent.at(-1))
      : undefined;
    const result = repeated ? { ...repeated.result, turn } : recordedResult(call, use, turn);
    const finished: Finished = { type: "result", call, result };
    this.#recent = [...this.#recent.slice(1 - RECENT_STEPS), finished];
    return finished;
  }
}

function recordedResult(call: Call, use: JsonObject, turn: string | undefined): CallResult {
  if (use.status !== "success") {
    // The lines after a denial are warnings.
    const text = errorOf(use).replace(/^(Tool execution blocked: [^\n]*).*/s, "$1");
    return resultOf(text.replace(HOOK_CONTEXT, ""), { ok: false, turn });
  }
  const llmContent = [use.result ?? []].flat().map((part) => {
    const { response } = objectOf(objectOf(part).functionResponse);
    const { output } = objectOf(response);
    // The part around a response holds the call's id, which would make every output look new.
    if (typeof output !== "string") return output ?? response ?? part;
    const text = output.replace(HOOK_CONTEXT, "");
    return call.kind === "shell" ? currentShellReport(text) : text;
  });
  return resultFrom(call, { llmContent, returnDisplay: use.resultDisplay }, turn);
}
