import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import type { AgentEvent } from "../../core/events.ts";
import { countOf, type JsonObject, objectOf, objectsOf, parseObject, stringOf } from "../../core/json.ts";
import { isBefore } from "../hooks.ts";
import { FileTail } from "../tail.ts";
import { INTERRUPTED } from "./markers.ts";
import { subagentFolder } from "./paths.ts";
import type { UsageReader } from "./usage.ts";

/** A conversation's transcript and its subagents' ones: the only live source of final output counts. */
export class Transcripts {
  readonly #usage: UsageReader;
  readonly #sinceMs: number;
  #file: string;
  readonly #tails = new Map<string, FileTail>();
  readonly #toolUses = new Set<unknown>();
  /** The totals written when the CLI exited, until the conversation moves past them. */
  summary: JsonObject | null = null;
  replies = 0;
  hasEarlierReplies = false;
  /** When a person last interrupted the main thread. */
  interruptedAtMs: number | undefined;

  /** Records from before `sinceMs` are passed over. */
  constructor(file: string, usage: UsageReader, sinceMs = 0) {
    this.#usage = usage;
    this.#sinceMs = sinceMs;
    this.#file = file;
    this.#tails.set(file, new FileTail(file));
  }

  /** The new file is read from its start, and a reply that has been read already is not reported again. */
  moveTo(file: string): void {
    if (file === this.#file) return;
    this.#file = file;
    this.#tails.clear();
    this.#tails.set(file, new FileTail(file));
  }

  get #subagentFolder(): string {
    return subagentFolder(this.#file);
  }

  read(): AgentEvent[] {
    const events: AgentEvent[] = [];
    try {
      for (const file of this.#subagentFiles()) if (!this.#tails.has(file)) this.#tails.set(file, new FileTail(file));
      for (const tail of this.#tails.values()) for (const line of tail.lines()) events.push(...this.#record(line));
    } catch (error) {
      events.push({ type: "usage_unreadable", reason: messageOf(error) });
    }
    return events;
  }

  /** Whether the reply that made this call has been read. */
  hasToolUse(id: unknown): boolean {
    return this.#toolUses.has(id);
  }

  /** Hooks name a subagent but not its parent. */
  depthOf(subagent: string): number | undefined {
    const file = join(this.#subagentFolder, `agent-${subagent}.meta.json`);
    return existsSync(file) ? countOf(parseObject(readFileSync(file, "utf8"))?.spawnDepth) : undefined;
  }

  #subagentFiles(): string[] {
    if (!existsSync(this.#subagentFolder)) return [];
    const names = readdirSync(this.#subagentFolder, { recursive: true, encoding: "utf8" });
    return names.filter((name) => name.endsWith(".jsonl")).map((name) => join(this.#subagentFolder, name));
  }

  #record(line: string): AgentEvent[] {
    const record = parseObject(line);
    if (!record) return [];
    if (isBefore(record, this.#sinceMs)) {
      this.hasEarlierReplies ||= record.type === "assistant";
      return [];
    }
    if (record.type === "cost-state") this.summary = record;
    if (isInterrupt(record)) this.interruptedAtMs = Date.parse(String(record.timestamp));
    if (record.type !== "assistant") return [];
    this.replies++;
    if (!record.isSidechain) this.summary = null;
    for (const block of objectsOf(objectOf(record.message).content))
      if (block.type === "tool_use") this.#toolUses.add(block.id);
    return this.#usage.reply(record);
  }
}

function isInterrupt({ type, isSidechain, message }: JsonObject): boolean {
  if (type !== "user" || isSidechain) return false;
  return objectsOf(objectOf(message).content).some(({ text }) => stringOf(text)?.startsWith(INTERRUPTED));
}
