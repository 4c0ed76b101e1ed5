import { BelayError } from "../../core/errors.ts";
import type { Call } from "../../core/events.ts";
import { type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";
import { useOf } from "../tools.ts";
import { TOOLS, withoutNamespace } from "./tools.ts";

/** What a command prints when Codex's sandbox refuses it. Codex records no exit code for these. */
const REFUSED = /Read-only file system|Operation not permitted|Permission denied/i;

/** The call in a hook payload, whose `cwd` is the call's own working folder. */
export function callOf(payload: JsonObject, depth: number): Call {
  const tool = stringOf(payload.tool_name);
  if (!tool) throw new BelayError("bad_input", "The hook names no tool.");
  const agent = stringOf(payload.agent_id);
  const subagent = agent === undefined ? undefined : { id: agent, depth };
  const base = { id: stringOf(payload.tool_use_id), tool, cwd: stringOf(payload.cwd), subagent };
  return { ...base, ...useOf(TOOLS, withoutNamespace(tool), objectOf(payload.tool_input), null) };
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
