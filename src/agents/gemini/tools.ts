import { isAbsolute, resolve } from "node:path";
import { countOf, type JsonObject, stringOf } from "../../core/json.ts";
import type { HookEventTable } from "../hooks.ts";
import { onlyLooks, pathsIn, runsCommand, type ToolTable, type ToolUse, waits } from "../tools.ts";

const DEFAULT_READ_LINES = 2000;
/** The CLI decodes a path once at each of its steps, and has fewer steps than this. */
const MAX_DECODINGS = 5;

/** What the CLI finds on disk as it works out which file a call means. */
export interface Disk {
  /** The folder that relative paths start from. */
  cwd: string;
  exists(path: string): boolean;
}

export const TOOLS: ToolTable<Disk> = {
  // Commands
  run_shell_command: shell,
  list_background_processes: waits,
  read_background_output: waits,

  // Files
  read_file: (args, disk) => ({ kind: "read", paths: readingsOf(args.file_path, disk), range: rangeOf(args) }),
  read_many_files: (args, disk) => ({ ...onlyLooks(args), paths: readingsOf(args.include, disk) }),
  list_directory: list,
  glob: (args, disk) => (args.pattern === "*" || args.pattern === "**/*" ? list(args, disk) : search(args, disk)),
  grep_search: search,
  search_file_content: search,
  replace,
  write_file: (args, disk) => change("write", args, disk),

  // Subagents
  invoke_agent: (args) => ({ kind: "spawn", paths: [], input: args }),
  complete_task: onlyLooks,

  // The web, and MCP servers' resources. Their tools are judged by name.
  google_web_search: onlyLooks,
  web_fetch: onlyLooks,
  list_mcp_resources: onlyLooks,
  read_mcp_resource: onlyLooks,

  // The CLI's own bookkeeping. Plan mode is part of it, since no role rests on that mode.
  ask_user: onlyLooks,
  activate_skill: onlyLooks,
  get_internal_docs: onlyLooks,
  enter_plan_mode: onlyLooks,
  exit_plan_mode: onlyLooks,
  update_topic: onlyLooks,
  write_todos: onlyLooks,
  tracker_create_task: onlyLooks,
  tracker_update_task: onlyLooks,
  tracker_get_task: onlyLooks,
  tracker_list_tasks: onlyLooks,
  tracker_add_dependency: onlyLooks,
  tracker_visualize: onlyLooks,
};

export const HOOK_EVENTS: HookEventTable = {
  SessionStart: { launched: "report", installed: "report" },
  BeforeAgent: { installed: "report" },
  // A stop at a subagent's call ends only that call. A stop at a request to the model ends any thread.
  BeforeModel: { launched: "gate" },
  BeforeTool: { launched: "gate", installed: "gate" },
  AfterTool: { launched: "report", installed: "report" },
  AfterAgent: { installed: "report" },
  SessionEnd: { installed: "report" },

  // None of these comes before a command or a change.
  BeforeToolSelection: {},
  AfterModel: {},
  PreCompress: {},
  Notification: {},
};

function shell(args: JsonObject): ToolUse {
  const text = stringOf(args.command);
  // Spelled as a shell would, so that Belay knows that the work goes on after the result.
  const isBackground = text !== undefined && args.is_background === true;
  return runsCommand(isBackground ? `{ ${text}\n} &` : text, args);
}

function list(args: JsonObject, disk: Disk): ToolUse {
  return { kind: "list", paths: readingsOf(args.dir_path ?? ".", disk), input: args };
}

function search(args: JsonObject, disk: Disk): ToolUse {
  return { ...onlyLooks(args), paths: readingsOf(args.dir_path, disk) };
}

/** A read with no range is cut off too, and the lines after the cut must still count as new. */
function rangeOf(args: JsonObject): ToolUse["range"] {
  const first = countOf(args.start_line) || 1;
  return [first, Math.max(first, countOf(args.end_line) ?? first + DEFAULT_READ_LINES - 1)];
}

function change(kind: "edit" | "write", args: JsonObject, disk: Disk): ToolUse {
  const { instruction: _instruction, ...input } = args;
  return { kind, paths: readingsOf(args.file_path, disk), input };
}

/** If a relative path is not there, the CLI searches the workspace and edits a file whose path ends the same way. */
function replace(args: JsonObject, disk: Disk): ToolUse {
  const use = change("edit", args, disk);
  const [given = ""] = pathsIn(args.file_path);
  const opened = decodeOnce(resolve(disk.cwd, tidied(given, disk)));
  if (args.old_string === "" || isAbsolute(given) || disk.exists(opened)) return use;
  const advice = "Give the file's whole path, or create the file with write_file.";
  return { ...use, refusal: { does: "names a file that does not exist", advice } };
}

/** Every path that the CLI may take these to mean. Belay judges them all. */
function readingsOf(given: unknown, disk: Disk): string[] {
  return pathsIn(given).flatMap((path) => {
    const readings = [tidied(path, disk)];
    for (let step = 0; step < MAX_DECODINGS; step++) readings.push(decodeOnce(readings[step] ?? ""));
    return [...new Set(readings)];
  });
}

/** The CLI drops null characters, and a leading `@` unless a file or folder really has one, as `@types` does. */
function tidied(given: string, disk: Disk): string {
  const path = given.replaceAll("\0", "");
  const rest = /^@[\\/]*([^\\/].*)$/s.exec(path)?.[1];
  if (rest === undefined || disk.exists(resolve(disk.cwd, path))) return path;
  const [first = ""] = path.split(/[\\/]/);
  return first !== "@" && disk.exists(resolve(disk.cwd, first)) ? path : rest;
}

/** The CLI reads `%2E` as a dot, and leaves a path alone if that cannot be done. */
function decodeOnce(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}
