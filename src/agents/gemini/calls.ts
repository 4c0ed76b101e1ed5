import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { resultOf } from "../../core/calls.ts";
import { BelayError } from "../../core/errors.ts";
import { type Call, type CallResult, MCP_PREFIX } from "../../core/events.ts";
import { isObject, type JsonObject, objectOf, stringOf } from "../../core/json.ts";
import { useOf } from "../tools.ts";
import { type Disk, TOOLS } from "./tools.ts";

/** `use` is a hook payload, or has the `tool_name`, `tool_input` and `cwd` of one. Throws `bad_input`. */
export function callOf(use: JsonObject, exists: Disk["exists"] = existsSync): Call {
  if (typeof use.tool_name !== "string" || !isObject(use.tool_input))
    throw new BelayError("bad_input", "The hook does not name a tool and its input.");
  const tool = mcpName(use.tool_name, use.mcp_context) ?? use.tool_name;
  const { wait_for_previous: _order, ...args } = use.tool_input;
  const cwd = stringOf(use.cwd);
  const made = useOf(TOOLS, tool, args, { cwd: cwd ?? "/", exists });
  const folder = made.kind === "shell" ? stringOf(args.dir_path) : undefined;
  return { tool, cwd: folder ? resolve(cwd ?? ".", folder) : cwd, ...made };
}

/** The CLI names a server's tool `mcp_SERVER_TOOL`. Only a hook's `mcp_context` says for sure where the two parts meet. */
function mcpName(name: string, context: unknown): string | null {
  if (isObject(context)) return `${MCP_PREFIX}${context.server_name}__${context.tool_name}`;
  const [, server, tool] = /^mcp_([^_]+)_(.+)$/.exec(name) ?? [];
  return tool === undefined ? null : `${MCP_PREFIX}${server}__${tool}`;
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
