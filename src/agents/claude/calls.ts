import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { resultOf } from "../../core/calls.ts";
import type { Call, CallResult } from "../../core/events.ts";
import { type JsonObject, objectOf, objectsOf, parseObject, stringOf } from "../../core/json.ts";
import { useOf } from "../tools.ts";
import { subagentFolder } from "./paths.ts";
import { type Conversation, TOOLS } from "./tools.ts";

/** Where a call is made. `transcript` is the main thread's, also for a subagent's call. */
export type CallOrigin = Pick<Call, "cwd" | "subagent"> & { transcript?: string | undefined };

/** `use` has the `tool_name`, `tool_input` and `tool_use_id` of a hook payload. */
export function callOf(use: JsonObject, { transcript, ...where }: CallOrigin): Call {
  const tool = stringOf(use.tool_name) ?? "unknown";
  // A skill's inline command gets no result. Under the id of its `Skill` call, it ends when that call does.
  const id = stringOf(use.tool_use_id)?.replace(/:preamble-\d+$/, "");
  return { id, tool, ...where, ...useOf(TOOLS, tool, objectOf(use.tool_input), conversationAt(transcript)) };
}

/** `PostToolBatch` has no error flag, only the text that the model is shown. */
const FAILED =
  /^(Exit code \d+|<tool_use_error>|PreToolUse:\S+ hook|Permission (to use|for this|denied)|File (does not exist|content \()|E[A-Z]{3,9}: |Belay )/;

/** Whether `FAILED` knows all of this tool's failures. For any other tool, only the stream says for sure. */
export function showsFailureInText({ tool_name }: JsonObject): boolean {
  return ["Bash", "Read", "Edit", "Write", "Glob", "Grep"].some((name) => name === tool_name);
}

/** Names that the CLI makes up afresh for each call. */
const FRESH_NAMES =
  /(?<=\/tool-results\/|\/tasks\/|background with ID: )\w+|(?<=\bagentId: |\bto: ')\w+|<usage>[^<]{0,200}<\/usage>/g;

/** How the CLI says that a command goes on: the model or the person asked for that, or the command ran out of time. */
const GOES_ON = /^(?:Command [^\n]*?background[^\n]*?\bID: |Monitor started \(task )([\w-]+)/;

/** The CLI's id for the background task that a finished call has become, if it has. */
export function backgroundIdOf(use: JsonObject): string | undefined {
  const runsCommands = ["Bash", "PowerShell", "Monitor"].some((name) => name === use.tool_name);
  return runsCommands ? GOES_ON.exec(textOf(use.tool_response).slice(0, 400))?.[1] : undefined;
}

function textOf(response: unknown): string {
  if (!Array.isArray(response)) return stringOf(response) ?? JSON.stringify(response ?? "");
  const blocks = objectsOf(response).map((block) => stringOf(block.text) ?? JSON.stringify(block));
  return blocks.join("\n");
}

/** `knownToFail` is what the stream has said of the call, which may not have come yet. */
export function finishedCall(
  use: JsonObject,
  where: CallOrigin,
  turn: string | undefined,
  knownToFail: boolean,
): { call: Call; result: CallResult } {
  const text = textOf(use.tool_response);
  const output = text === "(Bash completed with no output)" ? "" : text.replace(FRESH_NAMES, "…");
  const call = callOf(use, where);
  // Lines past the end of the file were asked for but not read, and must not pass for new ones.
  const lastLine = Number(/^ *(\d+)\t/.exec(text.slice(text.lastIndexOf("\n") + 1))?.[1]);
  const range = call.range && lastLine >= call.range[0] ? ([call.range[0], lastLine] as const) : call.range;
  return { call: { ...call, range }, result: resultOf(output, { ok: !knownToFail && !FAILED.test(text), turn }) };
}

/** Looks beside a conversation's main transcript, and only when a call needs it. With no transcript, nothing is its own. */
function conversationAt(transcript: string | undefined): Conversation {
  return {
    hasSubagent: (address) =>
      transcript !== undefined && subagentAddresses(subagentFolder(transcript)).includes(address),
  };
}

/** Each subagent has a file named for its id, which also holds its name if it was given one. */
function subagentAddresses(folder: string): unknown[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, encoding: "utf8" }).flatMap((file) => {
    const id = /^agent-(.+)\.meta\.json$/.exec(basename(file))?.[1];
    return id === undefined ? [] : [id, parseObject(readFileSync(join(folder, file), "utf8"))?.name];
  });
}
