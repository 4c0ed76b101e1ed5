import { countOf, isObject, type JsonObject, stringOf } from "../../core/json.ts";

// A transcript has each call as its release of Gemini CLI named it. `callOf` reads today's hooks, and these give those.

const RENAMED = new Map([
  ["search_file_content", "grep_search"],
  ["delegate_to_agent", "invoke_agent"],
  // It added a line to the CLI's own notes, and no tool of today does only that.
  ["save_memory", "write_todos"],
]);
/** Each of these subagents used to be a tool of its own. */
const SUBAGENTS = ["codebase_investigator", "cli_help", "generalist", "browser_agent"];

/** For each tool, the old name of an argument and today's. */
const RENAMED_ARGUMENTS = new Map<string, Readonly<Record<string, string>>>([
  ["read_file", { absolute_path: "file_path", path: "file_path" }],
  ["run_shell_command", { directory: "dir_path" }],
  ["list_directory", { path: "dir_path" }],
  ["glob", { path: "dir_path" }],
  ["grep_search", { path: "dir_path", include: "include_pattern" }],
]);

/** A shell report that lists every field, even the empty ones. */
const OLD_REPORT_START = /^Command: .*?\nDirectory: [^\n]*\n(?:Output|Stdout): /s;
const OLD_REPORT_END = /\nExit Code: (\S+)\nSignal: (\S+)\nBackground PIDs: .*\nProcess Group PGID: \S+$/;

/** From an entry of `toolCalls`. Null if it does not name a tool and its arguments. */
export function hookOf(use: JsonObject, cwd: string | undefined): JsonObject | null {
  const { name, args } = use;
  if (typeof name !== "string" || !isObject(args)) return null;
  const mcp = mcpToolOf(name, stringOf(use.displayName));
  if (mcp) return { tool_name: name, tool_input: args, cwd, mcp_context: mcp };
  if (SUBAGENTS.includes(name)) return { tool_name: "invoke_agent", tool_input: { ...args, agent_name: name }, cwd };
  const tool = RENAMED.get(name) ?? name;
  if (tool === "run_shell_command" && typeof args.command !== "string") return null;
  return { tool_name: tool, tool_input: currentArguments(tool, args), cwd };
}

/** Today's report of a command names an exit code or a signal only when there was one. */
export function currentShellReport(report: string): string {
  const start = OLD_REPORT_START.exec(report);
  const end = OLD_REPORT_END.exec(report);
  if (!start || !end) return report;
  const [, code, signal] = end;
  const printed = report.slice(start[0].length, end.index).replace(/(\nStderr: \(empty\))?\nError: \(none\)$/, "");
  const lines = [`Output: ${printed}`];
  if (code !== "0" && code !== "(none)") lines.push(`Exit Code: ${code}`);
  if (signal !== "0" && signal !== "(none)") lines.push(`Signal: ${signal}`);
  return lines.join("\n");
}

function currentArguments(tool: string, args: JsonObject): JsonObject {
  const names = new Map(Object.entries(RENAMED_ARGUMENTS.get(tool) ?? {}));
  const renamed = Object.fromEntries(Object.entries(args).map(([name, value]) => [names.get(name) ?? name, value]));
  if (tool === "read_many_files" && Array.isArray(args.paths)) {
    const { paths: _, ...others } = renamed;
    return { ...others, include: [...args.paths, ...[args.include ?? []].flat()] };
  }
  if (tool !== "read_file" || (args.offset === undefined && args.limit === undefined)) return renamed;
  // `offset` was the number of lines to skip.
  const skipped = countOf(args.offset) ?? 0;
  const limit = countOf(args.limit);
  return { ...renamed, start_line: skipped + 1, end_line: limit === undefined ? undefined : skipped + limit };
}

/** Older releases called an MCP tool by its own name alone, so only its display name shows what it is. */
function mcpToolOf(name: string, displayName: string | undefined): JsonObject | null {
  const displayed = /^(\S+) \((.+) MCP Server\)$/.exec(displayName ?? "");
  if (displayed) return { server_name: displayed[2], tool_name: displayed[1] };
  const qualified = /^mcp_([^_]+)_(.+)$/.exec(name) ?? /^(.+?)__(.+)$/.exec(name);
  return qualified && { server_name: qualified[1], tool_name: qualified[2] };
}
