import type { TokenCounts } from "../../core/events.ts";
import { isObject, type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";
import { combineTokens, NO_TOKENS } from "../../core/spend.ts";
import type { PastEvent, Translator } from "../history.ts";
import { type CallOrigin, callOf, finishedCall } from "./calls.ts";
import { INTERRUPTED, TASK_ENDED } from "./markers.ts";
import type { UsageReader } from "./usage.ts";

/** Records that hold no call, result or usage. */
const BOOKKEEPING =
  /^(attachment|system|progress|summary|queue-operation|last-prompt|tools-used|call-started|atis-latch|tag|pr-link|worktree-state|content-replacement|api-request.*|agent-.*|.*-(snapshot|title)|file-history-.*|(permission-)?mode)$/;

/** Reminders, compaction, and the echo of what never reached the model. */
const ECHO = /^(<(local-command-\w+|bash-\w+|system-reminder)>|(<command-name>)?\/compact\b)/;
const TASK_ID = new RegExp(`^${TASK_ENDED}\\s*<task-id>([^<]+)`);

const REMINDER = "\n\n<system-reminder>";
/** Older releases put an arrow after each line number of a file, where today's put a tab. */
const OLD_LINE_NUMBER = /^( *\d+)→/gm;

/** What the threads of a conversation have in common. */
interface Shared {
  usage: UsageReader;
  /** The main thread's file. */
  transcript: string;
  /** The background tasks that are running. */
  tasks: Set<string>;
}

/** The records of the main thread, or of one subagent. */
export class PastThread implements Translator {
  readonly #shared: Shared;
  readonly #open = new Map<unknown, { use: JsonObject; where: CallOrigin; turn?: string }>();
  /** Older releases wrote all subagents into the session's file, unnamed. This has the subagent of each such record. */
  readonly #sidechains = new Map<unknown, string>();
  #promptsSinceExit = 0;
  #side: TokenCounts = NO_TOKENS;
  #exits = 0;

  constructor(shared: Shared) {
    this.#shared = shared;
  }

  translate(record: JsonObject): PastEvent[] | null {
    const { type, message } = record;
    const subagent = this.#subagentOf(record);
    if (type === "assistant" && isObject(message)) return this.#reply(record, message, subagent);
    if (type === "user" && isObject(message)) return this.#told(record, message);
    if (type === "cost-state") return this.#exit(record);
    if (type === "queue-operation") return this.#taskEnded(stringOf(record.content) ?? "");
    return BOOKKEEPING.test(stringOf(type) ?? "") ? [] : null;
  }

  /** Each record names the one before it, so an unnamed subagent is known by the record that its chain starts with. */
  #subagentOf({ isSidechain, agentId, uuid, parentUuid }: JsonObject): string | undefined {
    if (!isSidechain) return undefined;
    if (typeof agentId === "string") return agentId;
    const startsChain = parentUuid === null && typeof uuid === "string";
    const subagent = startsChain ? uuid : (this.#sidechains.get(parentUuid) ?? "subagent");
    this.#sidechains.set(uuid, subagent);
    return subagent;
  }

  #reply(record: JsonObject, message: JsonObject, subagent: string | undefined): PastEvent[] {
    const where = {
      cwd: stringOf(record.cwd),
      transcript: this.#shared.transcript,
      subagent: subagent === undefined ? undefined : { id: subagent, depth: 1 },
    };
    const events: PastEvent[] = this.#shared.usage.reply(record);
    for (const block of objectsOf(message.content)) {
      const type = stringOf(block.type) ?? "";
      // The provider runs some tools itself, and records them as `server_tool_use` and the like.
      if (type.endsWith("_tool_use")) events.push({ type: "unhooked", id: String(block.id) });
      if (type !== "tool_use" || (block.id !== undefined && this.#open.has(block.id))) continue;
      const hook = hookOf(block);
      const use = hook ?? { tool_name: block.name, tool_input: block.input, tool_use_id: block.id };
      this.#open.set(block.id, { use, where, turn: stringOf(message.id) });
      events.push({ type: "call", call: callOf(use, where), cut: hook === null });
    }
    return events;
  }

  #told(record: JsonObject, { content }: JsonObject): PastEvent[] {
    const blocks = objectsOf(content);
    const results = blocks.filter(({ type }) => type === "tool_result");
    if (results.length > 0) return [...results.flatMap((block) => this.#result(block)), ...this.#taskStarted(record)];
    const texts = [stringOf(content), ...blocks.map(({ text }) => stringOf(text))].filter((text) => text !== undefined);
    const own = texts.filter(isPersonsOwn);
    if (record.isSidechain || record.isMeta || record.isCompactSummary || (texts.length > 0 && own.length === 0))
      return this.#taskEnded(texts.join("\n"));
    this.#promptsSinceExit++;
    this.#sidechains.clear();
    return [{ type: "prompt", text: own.join("\n"), key: stringOf(record.uuid) }];
  }

  #result({ tool_use_id: id, content, is_error: failed }: JsonObject): PastEvent[] {
    const open = this.#open.get(id);
    if (!open) return [];
    this.#open.delete(id);
    // Reminders are added after the hooks have seen the output, and would make a repeat look like news.
    const text = stringOf(content);
    const response = text?.trimEnd().endsWith("</system-reminder>") ? text.split(REMINDER, 1)[0] : content;
    const isRead = open.use.tool_name === "Read" && typeof response === "string";
    const use = { ...open.use, tool_response: isRead ? response.replace(OLD_LINE_NUMBER, "$1\t") : response };
    return [{ type: "result", ...finishedCall(use, open.where, open.turn, failed === true) }];
  }

  #taskStarted(record: JsonObject): PastEvent[] {
    const { backgroundTaskId, isAsync, agentId } = objectOf(record.toolUseResult);
    const id = stringOf(isAsync ? agentId : backgroundTaskId);
    return id === undefined ? [] : [{ type: "tasks", live: [...this.#shared.tasks.add(id)] }];
  }

  #taskEnded(text: string): PastEvent[] {
    const id = TASK_ID.exec(text)?.[1];
    return id && this.#shared.tasks.delete(id) ? [{ type: "tasks", live: [...this.#shared.tasks] }] : [];
  }

  /** The totals show what compaction and other side requests used, but not which of several prompts caused them. */
  #exit(record: JsonObject): PastEvent[] {
    const id = `exit-${this.#exits++}`;
    const side = this.#shared.usage.summary(record, id).find((event) => event.type === "usage")?.reply;
    const tokens = combineTokens(side?.tokens ?? NO_TOKENS, this.#side, (now, before) => Math.max(0, now - before));
    const attributable = side && this.#promptsSinceExit <= 1;
    this.#side = side?.tokens ?? this.#side;
    this.#promptsSinceExit = 0;
    this.#shared.tasks.clear();
    return attributable ? [{ type: "end" }, { type: "usage", reply: { ...side, tokens } }] : [{ type: "end" }];
  }
}

function isPersonsOwn(text: string): boolean {
  return !text.startsWith(INTERRUPTED) && !text.startsWith(TASK_ENDED) && !ECHO.test(text);
}

// A transcript has each call as its release of Claude Code named it. `callOf` reads today's hooks, and this gives those.

/** Each old tool, with the one that does its work today. */
const RENAMED = new Map([
  ["Task", "Agent"],
  ["MultiEdit", "Edit"],
  ["TodoRead", "TodoWrite"],
  ["BashOutput", "TaskOutput"],
  ["AgentOutputTool", "TaskOutput"],
  ["KillBash", "TaskStop"],
  ["KillShell", "TaskStop"],
  ["SlashCommand", "Skill"],
  ["MCPSearch", "ToolSearch"],
  ["exit_plan_mode", "ExitPlanMode"],
]);

/** From a `tool_use` block. Null if it does not name a tool and its arguments. */
export function hookOf({ id, name, input }: JsonObject): JsonObject | null {
  if (typeof name !== "string" || !isObject(input)) return null;
  if (name === "Bash" && typeof input.command !== "string") return null;
  if (name === "LS") return { tool_use_id: id, tool_name: "Glob", tool_input: { ...input, pattern: "*" } };
  if (name === "NotebookRead")
    return { tool_use_id: id, tool_name: "Read", tool_input: { file_path: input.notebook_path } };
  return { tool_use_id: id, tool_name: RENAMED.get(name) ?? name, tool_input: input };
}
