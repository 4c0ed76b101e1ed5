import { resolve } from "node:path";
import { resultOf } from "../../core/calls.ts";
import { BelayError } from "../../core/errors.ts";
import type { Call, CallKind, CallResult } from "../../core/events.ts";
import { countOf, isObject, type JsonObject, objectOf, stringOf } from "../../core/json.ts";

const DEFAULT_READ_LINES = 2000;

const KINDS = new Map<string, CallKind>([
  ["run_shell_command", "shell"],
  ["read_file", "read"],
  ["list_directory", "list"],
  ["glob", "search"],
  ["grep_search", "search"],
  ["search_file_content", "search"],
  ["read_many_files", "search"],
  ["google_web_search", "search"],
  ["web_fetch", "search"],
  ["replace", "edit"],
  ["write_file", "write"],
  ["invoke_agent", "spawn"],
  ["list_background_processes", "wait"],
  ["read_background_output", "wait"],
]);

/** These change only the CLI's own bookkeeping. Plan mode is among them, since no role rests on it. */
const HARMLESS =
  /^(write_todos|update_topic|complete_task|ask_user|activate_skill|get_internal_docs|(enter|exit)_plan_mode|list_mcp_resources|read_mcp_resource|tracker_(create_task|update_task|get_task|list_tasks|add_dependency|visualize))$/;

/** `use` has the `tool_name`, `tool_input`, `cwd` and `mcp_context` of a hook payload. Throws `bad_input`. */
export function callOf(use: JsonObject): Call {
  const tool = stringOf(use.tool_name);
  if (tool === undefined || !isObject(use.tool_input))
    throw new BelayError("bad_input", "The hook does not name a tool and its input.");
  const { wait_for_previous: _order, ...args } = use.tool_input;
  const cwd = stringOf(use.cwd);
  const other: Call = { tool, kind: "other", cwd, paths: [], input: args };
  // Named as the other agents name it, so that one rule covers them all.
  if (isObject(use.mcp_context))
    return { ...other, tool: `mcp__${use.mcp_context.server_name}__${use.mcp_context.tool_name}` };
  if (HARMLESS.test(tool)) return { ...other, kind: "search" };
  const kind = KINDS.get(tool);
  if (kind === "shell") return shellCall(tool, args, cwd) ?? other;
  if (!kind) return other;

  const paths = [args.file_path, args.dir_path, tool === "read_many_files" && args.include]
    .flat()
    .flatMap((path) => stringOf(path) ?? []);
  if (kind === "read") return { tool, kind, cwd, paths, range: rangeOf(args) };
  const { description: _description, instruction: _instruction, ...input } = args;
  if (kind === "list" || (tool === "glob" && ["*", "**/*"].includes(String(args.pattern))))
    return { tool, kind: "list", cwd, paths: [paths[0] ?? "."], input };
  return { tool, kind, cwd, paths, input };
}

function shellCall(tool: string, args: JsonObject, cwd: string | undefined): Call | null {
  const text = stringOf(args.command);
  if (text === undefined) return null;
  const folder = stringOf(args.dir_path);
  // Spelled as a shell would, so that Belay knows that the work goes on after the result.
  const command = args.is_background === true ? `{ ${text}\n} &` : text;
  return { tool, kind: "shell", command, paths: [], cwd: folder ? resolve(cwd ?? ".", folder) : cwd };
}

/** A read with no range is cut off too, and the lines after the cut must still count as new. */
function rangeOf(args: JsonObject): Call["range"] {
  const first = countOf(args.start_line) || 1;
  return [first, Math.max(first, countOf(args.end_line) ?? first + DEFAULT_READ_LINES - 1)];
}

/** `response` is the `tool_response` of a hook payload. */
export function resultFrom(call: Call, response: JsonObject, turn?: string): CallResult {
  const text = [response.llmContent ?? []]
    .flat()
    .map((part) => stringOf(part) ?? stringOf(objectOf(part).text) ?? JSON.stringify(part))
    .map((part) => part.replace(/^<untrusted_context>\n(.*)\n<\/untrusted_context>$/s, "$1"))
    .join("\n");
  if (call.kind !== "shell") return resultOf(text, { ok: !response.error, turn });
  // The exit code is only in this text, after the output. The process ids that follow it change with every run.
  const output = text
    .replace(/\nProcess Group PGID: \d+$/, "")
    .replace(/\nBackground PIDs: [\d, ]+$/, "")
    .replace(/^Output: (\(empty\)(?=\n|$))?/, "");
  // What the command printed is also given alone, which tells its own words from the CLI's.
  const printedAll = stringOf(response.returnDisplay)?.trim() === output.trim();
  const failed = !printedAll && /\n(Exit Code|Signal): \S+$|^Command was (automatically )?cancelled/.test(output);
  return resultOf(output, { ok: !response.error && !failed, turn });
}
