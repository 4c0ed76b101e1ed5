import { countOf, type JsonObject, stringOf } from "../../core/json.ts";
import type { HookEventTable } from "../hooks.ts";
import { pathsOfPatch } from "../patch.ts";
import { hazardous, onlyLooks, pathsIn, runsCommand, type ToolTable, type ToolUse, waits } from "../tools.ts";

/** By the names that hooks give them, which for some tools are those of Claude Code. */
export const TOOLS: ToolTable<null> = {
  // Commands. `Bash` is offered as `bash`.
  Bash: (args) => ({ ...runsCommand(stringOf(args.command), args), inBackground: args.mode === "async" || undefined }),
  read_bash: waits,
  list_bash: waits,
  stop_bash: onlyLooks,

  // Files. These are offered as `view`, `grep` or `rg`, `glob`, `create`, and `edit` or `apply_patch`.
  Read: (args) => ({ kind: "read", paths: pathsIn(args.path), range: rangeOf(args) }),
  Grep: search,
  Glob: search,
  Write: (args) => ({ kind: "write", paths: pathsIn(args.path), input: args }),
  Edit: edit,

  // Subagents. `Agent` is offered as `task`.
  Agent: ({ description: _description, name: _name, ...input }) => ({ kind: "spawn", paths: [], input }),
  read_agent: waits,
  list_agents: waits,
  write_agent: onlyLooks,

  // The web
  WebFetch: onlyLooks,
  WebSearch: onlyLooks,
  semantic_code_search: onlyLooks,

  // The CLI's own bookkeeping. Its SQL reaches only its own databases.
  sql,
  session_store_sql: sql,
  skill: onlyLooks,
  fetch_copilot_cli_documentation: onlyLooks,
  AskUserQuestion: onlyLooks,
  TodoWrite: onlyLooks,
  exit_plan_mode: onlyLooks,
  task_complete: onlyLooks,
};

/** Under these spellings the CLI names the event in its payloads. Under its own, such as `preToolUse`, it does not. */
export const HOOK_EVENTS: HookEventTable = {
  SessionStart: { launched: "report", installed: "report" },
  UserPromptSubmit: { installed: "report" },
  PreToolUse: { launched: "gate", installed: "gate" },
  // A launched CLI has no rights of its own, so this hook grants the calls that `PreToolUse` has allowed.
  PermissionRequest: { launched: "gate" },
  PostToolUse: { launched: "report", installed: "report" },
  PostToolUseFailure: { launched: "report", installed: "report" },
  Stop: { installed: "report" },
  SessionEnd: { installed: "report" },

  // It follows `PreToolUse`, which has judged the same call.
  PreMcpToolCall: {},

  // None of these comes before a command or a change.
  UserPromptTransformed: {},
  SubagentStart: {},
  SubagentStop: {},
  PostResult: {},
  PrePRDescription: {},
  ErrorOccurred: {},
  PreCompact: {},
  Notification: {},
};

function search(args: JsonObject): ToolUse {
  return { ...onlyLooks(args), paths: pathsIn(args.paths, args.path) };
}

function sql({ description: _description, ...args }: JsonObject): ToolUse {
  return onlyLooks(args);
}

/** A range that ends at -1 goes to the end of the file. */
function rangeOf({ view_range: range }: JsonObject): ToolUse["range"] {
  if (!Array.isArray(range)) return undefined;
  const first = countOf(range[0]) || 1;
  return [first, Math.max(first, countOf(range[1]) ?? Number.MAX_SAFE_INTEGER)];
}

function edit(args: JsonObject): ToolUse {
  const patches = pathsIn(args.input, args.patch);
  const paths = [...pathsIn(args.path), ...patches.flatMap(pathsOfPatch)];
  if (paths.length === 0) return hazardous(args, "R1", "changes files that Belay cannot tell");
  return { kind: "edit", paths, input: args };
}
