import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { countOf, isObject, type JsonObject, objectOf, parseObject, stringOf } from "../../core/json.ts";
import { shellQuote } from "../../core/text.ts";

// A transcript has the model's words for a call, where `callOf` reads a hook's. These give the hook's.

const SHELLS = ["exec_command", "shell", "shell_command", "local_shell", "container.exec", "unified_exec"];
const PATCHERS = ["apply_patch", "applypatch"];
/** What these do is in code or in typed text, which Belay does not read. */
const UNREADABLE = ["exec", "js_repl", "js_repl_reset", "write_stdin", "unknown"];
const HEADERS: JsonObject = { add: "Add", delete: "Delete" };
const DEFAULT_READ_LINES = 2000;

/** The tool that a request calls. Where the request has no name, its type says: `local_shell_call` and the like. */
export function toolOf({ type, name, namespace }: JsonObject): string {
  if (type !== "function_call" && type !== "custom_tool_call") return String(type).replace(/_call$/, "");
  if (typeof name !== "string" || name === "") return "unknown";
  const prefix = (stringOf(namespace) ?? "").replace(/^(mcp__.*?)_*$/, "$1__");
  return prefix === "functions" ? name : prefix + name;
}

/** Free text, such as a patch or a script, is given as `input`. So are arguments that are not JSON. */
export function argumentsOf(request: JsonObject): JsonObject {
  const given = request.arguments ?? request.action;
  if (isObject(given)) return given;
  return parseObject(stringOf(given) ?? "") ?? { input: request.input ?? given };
}

/** Whether the call only looks in on a running command, and types nothing. */
export function isPoll(tool: string | undefined, args: JsonObject): boolean {
  return tool === "write_stdin" && (args.chars === "" || !("chars" in args));
}

/** Null if the arguments do not show what the call does. */
export function hookOfTool(tool: string, args: JsonObject, cwd: string | undefined): JsonObject | null {
  if (UNREADABLE.includes(tool)) return null;
  if (PATCHERS.includes(tool)) return patchHook(args.input ?? args.patch, cwd);
  if (SHELLS.includes(tool)) {
    const folder = stringOf(args.workdir ?? args.working_directory);
    const command = tool === "unified_exec" ? args.input : (args.cmd ?? args.command);
    return shellHook(command, folder ? resolve(cwd ?? "/", folder) : cwd);
  }
  const command = commandFor(tool, args);
  if (command) return shellHook(command, cwd);
  return { cwd, tool_name: currentName(tool), tool_input: args };
}

/** Some releases had tools to read, list and search. Today's Codex does each with a command. */
function commandFor(tool: string, args: JsonObject): string[] | undefined {
  const path = stringOf(args.file_path ?? args.dir_path ?? args.path) ?? ".";
  if (tool === "list_dir") return ["ls", path];
  if (tool === "grep_files") return ["rg", "-l", "-e", String(args.pattern), path];
  if (tool !== "read_file") return undefined;
  const first = countOf(args.offset) || 1;
  const last = first + (countOf(args.limit) || DEFAULT_READ_LINES) - 1;
  return ["sed", "-n", `${first},${last}p`, path];
}

/** A script joins a namespace to a tool's name with `__`. The first releases named MCP tools that way too. */
function currentName(tool: string): string {
  if (tool === "web__run") return "web_search";
  const isBuiltIn = /^(mcp|collaboration|multi_agent_v1|clock|goals|message_user|image_gen)__/.test(tool);
  return tool.includes("__") && !isBuiltIn ? `mcp__${tool}` : tool;
}

/** From an `item_completed`. Null for an item that is no command, patch or MCP call. */
export function hookOfItem(item: JsonObject, cwd: string | undefined): JsonObject | null {
  const { type } = item;
  if (type === "CommandExecution") {
    const folder = stringOf(item.cwd);
    const hook = shellHook(item.command, folder?.startsWith("file:") ? fileURLToPath(folder) : (folder ?? cwd));
    return { tool_name: "Bash", ...hook, tool_response: item.aggregated_output };
  }
  if (type === "FileChange") {
    const patch = Object.entries(objectOf(item.changes)).flatMap(patchLines).join("\n");
    return { ...patchHook(patch, cwd), tool_response: item.stdout };
  }
  if (type !== "McpToolCall") return null;
  const tool = `mcp__${item.server}__${item.tool}`;
  return { cwd, tool_name: tool, tool_input: item.arguments, tool_response: item.result ?? item.error };
}

function patchHook(patch: unknown, cwd: string | undefined): JsonObject | null {
  return typeof patch === "string" ? { cwd, tool_name: "apply_patch", tool_input: { command: patch } } : null;
}

/** `given` is a line of shell, or the words of one command. */
function shellHook(given: unknown, cwd: string | undefined): JsonObject | null {
  // Before patches had a tool, the model sent them as a command, which Codex never ran as one.
  if (Array.isArray(given) && PATCHERS.includes(given[0])) return patchHook(given[1], cwd);
  const command = Array.isArray(given) ? lineOf(given.map(String)) : stringOf(given);
  return command === undefined ? null : { cwd, tool_name: "Bash", tool_input: { command } };
}

function lineOf(words: readonly string[]): string {
  const [, flag = "", script] = words;
  if (words.length === 3 && script !== undefined && /^-l?c$/.test(flag) && /sh$/.test(words[0] ?? "")) return script;
  return words.map((word) => (/^[\w./=:@+,-]+$/.test(word) ? word : shellQuote(word))).join(" ");
}

function patchLines([path, value]: [string, unknown]): string[] {
  const { type, move_path: to, unified_diff: diff, content } = objectOf(value);
  // As JSON, so that no line of the content can pass for a header.
  const body = JSON.stringify(diff ?? content ?? "");
  return [`*** ${HEADERS[String(type)] ?? "Update"} File: ${path}`, ...(to ? [`*** Move to: ${to}`] : []), body];
}
