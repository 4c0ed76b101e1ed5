import { resultOf } from "../../core/calls.ts";
import type { Call, CallKind, CallResult } from "../../core/events.ts";
import { countOf, type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";

const DEFAULT_READ_LINES = 2000;

const KINDS = new Map<string, CallKind>([
  ["Bash", "shell"],
  ["Monitor", "shell"],
  ["Read", "read"],
  ["Glob", "search"],
  ["Grep", "search"],
  ["WebFetch", "search"],
  ["WebSearch", "search"],
  ["Edit", "edit"],
  ["NotebookEdit", "edit"],
  ["Write", "write"],
  ["Agent", "spawn"],
  ["Task", "spawn"],
  ["Workflow", "spawn"],
  ["ListAgents", "wait"],
  ["TaskOutput", "wait"],
  ["ScheduleWakeup", "wait"],
]);

/** These change only the CLI's own bookkeeping, so any role may use them. */
const HARMLESS =
  /^(ToolSearch|Skill|TodoWrite|Task(Create|Get|Update|List|Stop)|SendMessage|ReportFindings|AskUserQuestion|(Enter|Exit)PlanMode|(List|Read)McpResource\w*|CronList)$/;

/** `use` has the `tool_name`, `tool_input` and `tool_use_id` of a hook payload. */
export function callOf(use: JsonObject, where: Pick<Call, "cwd" | "subagent">): Call {
  const tool = stringOf(use.tool_name) ?? "unknown";
  const args = objectOf(use.tool_input);
  const base = { id: stringOf(use.tool_use_id), tool, ...where };
  const kind = KINDS.get(tool) ?? (HARMLESS.test(tool) ? "search" : "other");
  const path = stringOf(args.file_path ?? args.notebook_path ?? args.path);
  const paths = path === undefined ? [] : [path];
  const command = stringOf(args.command);
  if (kind === "other") return { ...base, kind, paths: [], input: args };
  if (kind === "shell")
    return command === undefined
      ? { ...base, kind: "other", paths: [], input: args }
      : { ...base, kind, command, paths: [] };
  if (tool === "Glob" && /^(\*\*\/)?\*$/.test(stringOf(args.pattern) ?? ""))
    return { ...base, kind: "list", paths: [path ?? "."], input: args };
  if (kind === "read") {
    // Pages of a PDF are not lines, so such a read is not counted as exploration.
    if (args.pages !== undefined) return { ...base, kind: "search", paths, input: args };
    const first = Math.max(1, countOf(args.offset) ?? 1);
    return { ...base, kind, paths, range: [first, first + (countOf(args.limit) || DEFAULT_READ_LINES) - 1] };
  }
  const { description: _, ...input } = args;
  if (kind === "spawn") return { ...base, kind, paths: args.isolation ? [".claude/worktrees/new"] : [], input };
  return { ...base, kind, paths, input };
}

/** `PostToolBatch` has no error flag, only the text that the model is shown. */
const FAILED =
  /^(Exit code \d+|<tool_use_error>|PreToolUse:\S+ hook|Permission (to use|for this|denied)|File (does not exist|content \()|E[A-Z]{3,9}: |Belay )/;

/** Names that the CLI makes up afresh for each call. */
const FRESH_NAMES =
  /(?<=\/tool-results\/|\/tasks\/|background with ID: )\w+|(?<=\bagentId: |\bto: ')\w+|<usage>[^<]{0,200}<\/usage>/g;

/** `knownToFail` is what the stream has said of the call, which may not have come yet. */
export function finishedCall(
  use: JsonObject,
  where: Pick<Call, "cwd" | "subagent">,
  turn: string | undefined,
  knownToFail: boolean,
): { call: Call; result: CallResult } {
  const response = use.tool_response;
  const blocks = objectsOf(response).map((block) => stringOf(block.text) ?? JSON.stringify(block));
  const text = stringOf(response) ?? (Array.isArray(response) ? blocks.join("\n") : JSON.stringify(response ?? ""));
  const output = text === "(Bash completed with no output)" ? "" : text.replace(FRESH_NAMES, "…");
  const call = callOf(use, where);
  // Lines past the end of the file were asked for but not read, and must not pass for new ones.
  const lastLine = Number(/^ *(\d+)\t/.exec(text.slice(text.lastIndexOf("\n") + 1))?.[1]);
  const range = call.range && lastLine >= call.range[0] ? ([call.range[0], lastLine] as const) : call.range;
  return { call: { ...call, range }, result: resultOf(output, { ok: !knownToFail && !FAILED.test(text), turn }) };
}
