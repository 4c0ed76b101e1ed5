import { countOf, type JsonObject, stringOf } from "../../core/json.ts";
import type { HookEventTable } from "../hooks.ts";
import { onlyLooks, pathsIn, runsCommand, type ToolTable, type ToolUse } from "../tools.ts";

const DEFAULT_READ_LINES = 2000;
const PATCH_HEADER = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$/s;
/** How the CLI finds the files that a prompt mentions. */
const MENTION = /(?<![\w`])@(\.?[^\s`,.]*(?:\.[^\s`,.]+)*)/g;

export interface Disk {
  /** Whether the CLI would find a file for this name after an `@`. */
  hasMentioned(name: string): boolean;
}

export const TOOLS: ToolTable<Disk> = {
  // Commands
  bash: (args) => runsCommand(stringOf(args.command), args),
  // A script can act only by calling MCP tools, each of which fires its own hooks.
  execute: onlyLooks,

  // Files
  read: (args) => ({ kind: "read", paths: pathsIn(args.filePath), range: rangeOf(args) }),
  glob: (args) => (args.pattern === "*" || args.pattern === "**/*" ? list(args) : search(args)),
  grep: search,
  lsp: (args) => ({ ...onlyLooks(args), paths: pathsIn(args.filePath) }),
  edit: (args) => ({ kind: "edit", paths: pathsIn(args.filePath), input: args }),
  write: (args) => ({ kind: "write", paths: pathsIn(args.filePath), input: args }),
  apply_patch: patch,

  // Subagents
  task,

  // The web, and MCP servers' resources. Their tools are judged by name.
  webfetch: onlyLooks,
  websearch: onlyLooks,
  list_mcp_resources: onlyLooks,
  list_mcp_resource_templates: onlyLooks,
  read_mcp_resource: onlyLooks,

  // The CLI's own bookkeeping. `invalid` stands for a call that it could not read, and only tells the model so.
  invalid: onlyLooks,
  question: onlyLooks,
  skill: onlyLooks,
  todowrite: onlyLooks,
  plan_exit: onlyLooks,
};

export const HOOK_EVENTS: HookEventTable = {
  "tool.execute.before": { launched: "gate", installed: "gate" },
  "tool.execute.after": { launched: "report", installed: "report" },
  "chat.message": { launched: "report", installed: "report" },
  // A stop at a call ends only that call. A stop at a request to the model ends any thread.
  "chat.params": { launched: "gate", installed: "report" },
  // A call that fails has no hook after it. The plugin sends this one then, so that a warning can reach the model.
  "experimental.chat.messages.transform": { launched: "report", installed: "report" },
  // Not a hook but an event, which the plugin sends when a session is idle or waits for its provider.
  "session.status": { launched: "report", installed: "report" },

  // None of these comes before a call of the model's.
  "chat.headers": {},
  "command.execute.before": {},
  "shell.env": {},
  "tool.definition": {},
  "experimental.chat.system.transform": {},
  "experimental.compaction.autocontinue": {},
  "experimental.provider.small_model": {},
  "experimental.session.compacting": {},
  "experimental.text.complete": {},
};

function list(args: JsonObject): ToolUse {
  return { kind: "list", paths: pathsIn(args.path ?? "."), input: args };
}

function search(args: JsonObject): ToolUse {
  return { ...onlyLooks(args), paths: pathsIn(args.path) };
}

/** A read with no range is cut off too, and the lines after the cut must still count as new. */
function rangeOf(args: JsonObject): ToolUse["range"] {
  const first = countOf(args.offset) || 1;
  return [first, first + (countOf(args.limit) || DEFAULT_READ_LINES) - 1];
}

function patch(args: JsonObject): ToolUse {
  const lines = (stringOf(args.patchText) ?? "").split("\n");
  const paths = lines.flatMap((line) => PATCH_HEADER.exec(line.trim())?.[1]?.trim() ?? []);
  return { kind: "edit", paths: [...new Set(paths)], input: args };
}

/** The CLI gives a subagent each file that its prompt mentions, with no hook. */
function task({ description: _description, ...input }: JsonObject, disk: Disk): ToolUse {
  const use: ToolUse = { kind: "spawn", paths: [], input };
  const names = [...(stringOf(input.prompt) ?? "").matchAll(MENTION)].map(([, name = ""]) => name);
  if (!names.some((name) => name !== "" && disk.hasMentioned(name))) return use;
  const advice = "Name the file without the @, and let the subagent read it.";
  return { ...use, refusal: { does: "attaches a file that Belay cannot check", advice } };
}
