import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type JsonObject, objectOf, parseObject, stringOf } from "../../core/json.ts";
import { shellQuote } from "../../core/text.ts";

// A transcript has the model's words for a call, where `callOf` reads a hook's. These give the hook's.

const SHELLS = ["exec_command", "shell", "shell_command"];
const HEADERS: JsonObject = { add: "Add", delete: "Delete" };

/** From a `function_call` or a `custom_tool_call`. */
export function hookOfRequest(request: JsonObject, cwd: string | undefined): JsonObject {
  const { name, namespace = "", call_id: id, input } = request;
  const args = parseObject(stringOf(request.arguments) ?? "") ?? { input };
  if (name === "apply_patch") return { tool_use_id: id, cwd, tool_name: name, tool_input: { command: args.input } };
  if (!SHELLS.includes(stringOf(name) ?? "")) {
    const prefix = (stringOf(namespace) ?? "").replace(/^(mcp__.*?)_*$/, "$1__");
    return { tool_use_id: id, cwd, tool_name: stringOf(name) && prefix + name, tool_input: args };
  }
  const folder = stringOf(args.workdir);
  return shellHook(id, args.cmd ?? args.command, folder ? resolve(cwd ?? "/", folder) : cwd);
}

/** From an `item_completed`, which is all that a script's call leaves. Null for an item that is no call. */
export function hookOfItem(item: JsonObject, cwd: string | undefined): JsonObject | null {
  const { type, id } = item;
  if (type === "CommandExecution") {
    const folder = stringOf(item.cwd);
    const hook = shellHook(id, item.command, folder?.startsWith("file:") ? fileURLToPath(folder) : (folder ?? cwd));
    return { ...hook, tool_response: item.aggregated_output };
  }
  if (type === "FileChange") {
    const command = Object.entries(objectOf(item.changes)).flatMap(patchLines).join("\n");
    return { tool_use_id: id, cwd, tool_name: "apply_patch", tool_input: { command }, tool_response: item.stdout };
  }
  if (type !== "McpToolCall") return null;
  const tool = `mcp__${item.server}__${item.tool}`;
  return {
    tool_use_id: id,
    cwd,
    tool_name: tool,
    tool_input: item.arguments,
    tool_response: item.result ?? item.error,
  };
}

function shellHook(id: unknown, words: unknown, cwd: string | undefined): JsonObject {
  const command = Array.isArray(words) ? lineOf(words.map(String)) : words;
  return { tool_use_id: id, cwd, tool_name: "Bash", tool_input: { command } };
}

function lineOf(words: readonly string[]): string {
  const [, flag = "", script] = words;
  if (words.length === 3 && script !== undefined && /^-l?c$/.test(flag) && /sh$/.test(words[0] ?? "")) return script;
  return words.map((word) => (/^[\w./=:@+-]+$/.test(word) ? word : shellQuote(word))).join(" ");
}

function patchLines([path, value]: [string, unknown]): string[] {
  const { type, move_path: to, unified_diff: diff, content } = objectOf(value);
  // As JSON, so that no line of the content can pass for a header.
  const body = JSON.stringify(diff ?? content ?? "");
  return [`*** ${HEADERS[String(type)] ?? "Update"} File: ${path}`, ...(to ? [`*** Move to: ${to}`] : []), body];
}
