import { resultOf } from "../../core/calls.ts";
import { BelayError } from "../../core/errors.ts";
import { type Call, type CallResult, MCP_PREFIX } from "../../core/events.ts";
import { type JsonObject, objectOf, stringOf } from "../../core/json.ts";
import { useOf } from "../tools.ts";
import { TOOLS } from "./tools.ts";

// The CLI ends a command's output with one of these. A command that is slow to end is moved to the background.
const EXITED = /<shellId: (\S+) completed with exit code (-?\d+)>\s*$/;
const STOPPED = /^<command with id: (\S+) stopped>\s*$/;
const GOES_ON =
  /<command (?:started in (?:detached )?background with shellId: ([^\s>]+)|with shellId: (\S+) is still running[^>]*)>\s*$/;

/** The arguments of `apply_patch` are one text. */
export function argumentsOf(input: unknown): JsonObject {
  return typeof input === "string" ? { input } : objectOf(input);
}

/** `servers` are the names of the MCP servers. Throws `bad_input`. */
export function callOf(payload: JsonObject, servers: readonly string[]): Call {
  const name = stringOf(payload.tool_name);
  if (!name || payload.tool_input === undefined)
    throw new BelayError("bad_input", "The hook does not name a tool and its input.");
  const tool = mcpName(name, servers) ?? name;
  return { tool, cwd: stringOf(payload.cwd), ...useOf(TOOLS, tool, argumentsOf(payload.tool_input), null) };
}

/** The CLI names a server's tool `SERVER-TOOL`. Both parts may have hyphens, so only the server's name can split them. */
function mcpName(name: string, servers: readonly string[]): string | null {
  const prefixOf = (server: string): string => `${server.replace(/[^\w-]/g, "-")}-`;
  const [server] = servers.filter((each) => name.startsWith(prefixOf(each))).sort((a, b) => b.length - a.length);
  return server === undefined ? null : `${MCP_PREFIX}${server}__${name.slice(prefixOf(server).length)}`;
}

/** What the model is told about a call, from `PostToolUse` or `PostToolUseFailure`. */
export function textOf(payload: JsonObject): string {
  return stringOf(objectOf(payload.tool_result).text_result_for_llm) ?? stringOf(payload.error) ?? "";
}

/** The CLI calls a command a success whatever its exit code. The shell's id changes with every run. */
export function commandResult(text: string, turn: string | undefined): CallResult {
  const code = EXITED.exec(text)?.[2] ?? "0";
  const output = text.replace(EXITED, code === "0" ? "" : `Exit code ${code}`);
  return resultOf(output, { ok: code === "0", turn });
}

/** The id of the shell, if this text says that its command is still running. */
export function runningShellIn(text: string): string | undefined {
  const [, started, moved] = GOES_ON.exec(text) ?? [];
  return started ?? moved;
}

export function endedShellIn(text: string): string | undefined {
  return (EXITED.exec(text) ?? STOPPED.exec(text))?.[1];
}
