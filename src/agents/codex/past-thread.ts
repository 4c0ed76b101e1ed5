import { sha256 } from "../../core/digest.ts";
import { isObject, type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";
import type { PastEvent, Translator } from "../history.ts";
import { msOf } from "../history-files.ts";
import { textOf } from "./calls.ts";
import { type Header, isBareHeader } from "./past-headers.ts";
import { PastSteps } from "./past-steps.ts";
import { PastUsage } from "./past-usage.ts";
import { USAGE_RECORD } from "./records.ts";

/** Records that hold no call, result or usage. */
const BOOKKEEPING = /^(event_msg|world_state|compacted|inter_agent_communication\w*)$/;
/** The same, among the items that the model reads and writes. */
const WORDS = /^(message|agent_message|reasoning|additional_tools|ghost_snapshot|(context_)?compaction(_\w+)?|other)$/;
/** What the CLI says in the person's name. */
const NOT_A_PROMPT = /^\s*<(environment_context|user_instructions)>/;

/** What the threads of a conversation have in common. */
export interface Conversation {
  /** The thread that made each call. */
  callers: Map<string, string>;
  /** By thread. */
  usage: Map<string, PastUsage>;
}

/** The records of the main thread, or of one subagent. */
export class PastThread implements Translator {
  readonly #header: Header;
  readonly #conversation: Conversation;
  readonly #steps: PastSteps;
  readonly #usage: PastUsage;
  /** The thread that first wrote these records. A fork has that thread's `session_meta` after its own. */
  #origin: string;
  #model: string | undefined;
  /** A prompt without an id, which waits for the first reply. */
  #unanswered: { text: string; atMs: number | null } | undefined;

  constructor(header: Header, conversation: Conversation) {
    this.#header = header;
    this.#conversation = conversation;
    this.#steps = new PastSteps(header, conversation.callers);
    this.#usage = new PastUsage(header.thread);
    this.#origin = header.forkedFrom ?? header.id;
    conversation.usage.set(header.id, this.#usage);
  }

  translate(record: JsonObject): PastEvent[] | null {
    const isBare = this.#header.format === "bare" && !isObject(record.payload);
    if (isBare && (isBareHeader(record) || record.record_type === "state")) return [];
    const payload = isBare ? record : objectOf(record.payload);
    const prompt = promptIn(payload, isBare);
    if (prompt) return this.#prompt(prompt, msOf(record.timestamp));
    const isItem = isBare || record.type === "response_item";
    const events = isItem ? this.#responseItem(payload) : this.#event(record, payload);
    return events && this.#afterPrompt(events);
  }

  finish(): PastEvent[] {
    return this.#afterPrompt(this.#steps.abandonScripts());
  }

  #responseItem(item: JsonObject): PastEvent[] | null {
    const type = stringOf(item.type) ?? "";
    if (type.endsWith("_call")) return this.#steps.request(item);
    if (type.endsWith("_output")) return this.#steps.output(item);
    return WORDS.test(type) ? [] : null;
  }

  #event(record: JsonObject, payload: JsonObject): PastEvent[] | null {
    switch (payload.type ?? record.type) {
      case USAGE_RECORD:
        return this.#usage.record(payload);
      case "token_count":
        return this.#usage.count(payload, this.#model, this.#copiedUsage(record));
      case "session_meta":
        if (payload.id !== this.#header.id) this.#origin = stringOf(payload.id) ?? this.#origin;
        return [];
      case "turn_context":
        this.#steps.cwd = stringOf(payload.cwd) ?? this.#steps.cwd;
        this.#model = stringOf(payload.model) ?? this.#model;
        return [];
      case "item_completed":
        return this.#steps.item(payload);
      case "patch_apply_end":
        this.#steps.patchApplied(payload);
        return [];
      default:
        return BOOKKEEPING.test(stringOf(record.type) ?? "") ? [] : null;
    }
  }

  /** The parent's usage, if this record may be a copy of one of the parent's. Some copies keep their first time. */
  #copiedUsage(record: JsonObject): PastUsage | undefined {
    const { id, parent, startedAt } = this.#header;
    if (parent === undefined) return undefined;
    const predatesThread = (msOf(record.timestamp) ?? Infinity) < (msOf(startedAt) ?? 0);
    return this.#origin !== id || predatesThread ? this.#conversation.usage.get(parent) : undefined;
  }

  #prompt({ text, id }: { text: string; id?: string }, atMs: number | null): PastEvent[] {
    if (this.#header.parent !== undefined) return [];
    const earlier = this.finish();
    this.#unanswered = id === undefined ? { text, atMs } : undefined;
    return id === undefined ? earlier : [...earlier, { type: "prompt", text, key: id }];
  }

  /**
   * Older releases give a prompt no id, and a fork's copy of it gets a new time. A person may also ask the same thing
   * again in a fork. Only a copy is followed by the same reply, so the reply is part of the prompt's key.
   */
  #afterPrompt(events: PastEvent[]): PastEvent[] {
    const prompt = this.#unanswered;
    const [first] = events;
    if (!prompt || !first) return events;
    this.#unanswered = undefined;
    const callId = "call" in first ? first.call.id : first.type === "unhooked" && first.id;
    const parts = [this.#origin, prompt.text, callId, this.#usage.total()];
    return [{ type: "prompt", ...prompt, key: sha256(JSON.stringify(parts)) }, ...events];
  }
}

function promptIn(payload: JsonObject, isBare: boolean): { text: string; id?: string } | undefined {
  if (payload.type === "user_message") {
    const text = stringOf(payload.message) ?? "";
    return NOT_A_PROMPT.test(text) ? undefined : { text };
  }
  const item = objectOf(payload.item);
  if (payload.type === "item_completed" && item.type === "UserMessage")
    return { text: textOf(item.content), id: stringOf(item.id) };
  // Later releases put notes of their own among these messages, and have the records above for real prompts.
  if (!isBare || payload.role !== "user") return undefined;
  const texts = objectsOf(payload.content).flatMap(({ text }) => stringOf(text) ?? []);
  const own = texts.filter((text) => !NOT_A_PROMPT.test(text));
  return own.length > 0 ? { text: own.join("\n") } : undefined;
}
