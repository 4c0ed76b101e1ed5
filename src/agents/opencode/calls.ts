import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { resultOf } from "../../core/calls.ts";
import { BelayError } from "../../core/errors.ts";
import { type Call, type CallResult, MCP_PREFIX } from "../../core/events.ts";
import { type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";
import { pathsIn, useOf } from "../tools.ts";
import { TOOLS } from "./tools.ts";

/** One use of a tool, as a hook or an event gives it. `lineage` has the sessions from the main one down to its own. */
export interface Use {
  tool: unknown;
  callID: unknown;
  args: unknown;
  lineage: unknown;
}

/** `payload` is that of the hook which brought the use. Throws `bad_input`. */
export function callOf(use: Use, payload: JsonObject): Call {
  if (typeof use.tool !== "string") throw new BelayError("bad_input", "The hook names no tool.");
  const tool = mcpName(use.tool, pathsIn(payload.servers)) ?? use.tool;
  const args = objectOf(use.args);
  const cwd = stringOf(payload.cwd) ?? "/";
  const top = stringOf(payload.worktree) ?? cwd;
  const hasMentioned = (name: string): boolean => name.startsWith("~/") || existsSync(resolve(top, name));
  const made = useOf(TOOLS, tool, args, { hasMentioned });
  const folder = made.kind === "shell" ? stringOf(args.workdir) : undefined;
  const subagent = subagentOf(use.lineage);
  // Some providers number the calls of each session from the start.
  const id = typeof use.callID === "string" ? [subagent?.id ?? [], use.callID].flat().join(" ") : undefined;
  return { id, tool, cwd: resolve(cwd, folder ?? "."), subagent, ...made };
}

export function subagentOf(lineage: unknown): Call["subagent"] {
  const below = pathsIn(lineage).slice(1);
  const id = below.at(-1);
  return id === undefined ? undefined : { id, depth: below.length };
}

/** The CLI names a server's tool `SERVER_TOOL`, so only the list of servers says where the two parts meet. */
function mcpName(name: string, servers: readonly string[]): string | null {
  if (Object.hasOwn(TOOLS, name)) return null;
  const [server] = servers
    .map((each) => each.replace(/[^\w-]/g, "_"))
    .filter((each) => name.startsWith(`${each}_`))
    .sort((one, other) => other.length - one.length);
  return server === undefined ? null : `${MCP_PREFIX}${server}__${name.slice(server.length + 1)}`;
}

/** `output` is that of `tool.execute.after`. For an MCP tool, it is the server's own result. */
export function resultFrom(call: Call, output: JsonObject, turn: string | undefined): CallResult {
  const blocks = objectsOf(output.content).map((block) => stringOf(block.text) ?? JSON.stringify(block));
  const text = stringOf(output.output) ?? blocks.join("\n");
  if (call.kind !== "shell") return resultOf(text, { ok: call.tool !== "invalid" && output.isError !== true, turn });
  // A long output is saved under a new name each time.
  const printed = text.replace(/^\(no output\)$/, "").replace(/^Full output saved to: .*$/m, "");
  return resultOf(printed, { ok: objectOf(output.metadata).exit === 0, turn });
}

/** Only the first line is kept. In a denial the rest are warnings, which would make a repeated one look new. */
export function failureFrom(error: unknown, turn: string | undefined): CallResult {
  const [first = ""] = String(error).split("\n", 1);
  return resultOf(first, { ok: false, turn });
}
