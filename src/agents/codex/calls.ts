import { BelayError } from "../../core/errors.ts";
import type { Call, CallKind } from "../../core/events.ts";
import { type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";

/** A tool's name may follow its namespace with no separator. */
const NAMESPACE = /^(collaboration|multi_agent_v1|clock|goals|message_user)(__|\.)?/;

/** Those given as `search` change only the CLI's own bookkeeping, so any role may use them. */
const KINDS: readonly (readonly [RegExp, CallKind])[] = [
  [/^spawn_agent$/, "spawn"],
  [/^(wait|wait_agent|list_agents|sleep)$/, "wait"],
  [/^(view_image|web_search|tool_search|update_plan|curr_time|(create|get|update)_goal|list_agent_models)$/, "search"],
  [/^(send_(message|input)|followup_task|(interrupt|close|resume)_agent)$/, "search"],
  [/^((list|read)_mcp_resource\w*|request_user_input(_async)?|send_message_to_user_async)$/, "search"],
];

const PATCH_HEADER = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$/s;

/** What a command prints when Codex's sandbox refuses it. Codex records no exit code for these. */
const REFUSED = /Read-only file system|Operation not permitted|Permission denied/i;

/** The call in a hook payload, whose `cwd` is the call's own working folder. */
export function callOf(payload: JsonObject, depth: number): Call {
  const tool = stringOf(payload.tool_name);
  if (!tool) throw new BelayError("bad_input", "The hook names no tool.");
  const agent = stringOf(payload.agent_id);
  const subagent = agent === undefined ? undefined : { id: agent, depth };
  const base = { id: stringOf(payload.tool_use_id), tool, cwd: stringOf(payload.cwd), subagent };
  const args = objectOf(payload.tool_input);
  const command = stringOf(args.command);
  if (tool === "Bash" && command !== undefined) return { ...base, kind: "shell", command, paths: [] };
  if (tool === "apply_patch")
    return { ...base, kind: "edit", paths: pathsOf(command ?? ""), input: { patch: command } };
  const name = tool.replace(NAMESPACE, "");
  const kind = KINDS.find(([pattern]) => pattern.test(name))?.[1] ?? "other";
  const path = name === "view_image" ? stringOf(args.path) : undefined;
  return { ...base, kind, paths: path === undefined ? [] : [path], input: payload.tool_input };
}

/** Codex accepts a header with any white space around it. */
function pathsOf(patch: string): string[] {
  const trim = (text: string): string => text.replaceAll("\u0085", " ").trim();
  const paths = patch.split("\n").flatMap((line) => PATCH_HEADER.exec(trim(line))?.[1] ?? []);
  return [...new Set(paths.map(trim))];
}

/** The text of a tool's output, which is a string, a list of blocks or an MCP result. */
export function textOf(output: unknown): string {
  if (typeof output === "string") return output;
  const blocks = objectsOf(Array.isArray(output) ? output : objectOf(output).content);
  if (blocks.length === 0) return JSON.stringify(output ?? "");
  return blocks.map((block) => stringOf(block.text) ?? JSON.stringify(block)).join("\n");
}

/** How the call in a `PostToolUse` went. Only commands come there when they fail, and without their exit code. */
export function outcomeOf(payload: JsonObject, exitCode: number | undefined): { output: string; ok: boolean } {
  const output = textOf(payload.tool_response);
  if (payload.tool_name !== "Bash") return { output, ok: objectOf(payload.tool_response).isError !== true };
  return { output, ok: exitCode === undefined ? !REFUSED.test(output) : exitCode === 0 };
}
