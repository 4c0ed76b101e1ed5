import { type Call, MCP_PREFIX } from "../core/events.ts";
import type { JsonObject } from "../core/json.ts";

/** What one use of a tool does: the part of a call that depends on the tool and its arguments. */
export type ToolUse = Omit<Call, "id" | "tool" | "cwd" | "subagent">;

/** Every built-in tool of one agent, by name. `Context` is what else that agent's entries need to know. */
export type ToolTable<Context> = Readonly<Record<string, (args: JsonObject, context: Context) => ToolUse>>;

/** A tool that the table lacks came with a newer CLI, and could do anything, so it asks. */
export function useOf<Context>(table: ToolTable<Context>, tool: string, args: JsonObject, context: Context): ToolUse {
  // The guard judges an MCP tool by its name and arguments, in the same way for every agent.
  if (tool.startsWith(MCP_PREFIX)) return mayWrite(args);
  const entry = Object.hasOwn(table, tool) ? table[tool] : undefined;
  return entry ? entry(args, context) : hazardous(args, "R1", "is a tool that Belay does not know");
}

/** Reads something, or changes only the CLI's own bookkeeping. Any role may do that. */
export function onlyLooks(args: JsonObject): ToolUse {
  return { kind: "search", paths: [], input: args };
}

/** Waits for work in the background, so repeating it is no loop while that work runs. */
export function waits(args: JsonObject): ToolUse {
  return { kind: "wait", paths: [], input: args };
}

/** Ordinary work whose changes the arguments do not show. */
export function mayWrite(args: JsonObject): ToolUse {
  return { kind: "other", paths: [], input: args };
}

/** Needs a person's approval. `reads` are the local files that it takes along. */
export function hazardous(args: JsonObject, grade: "R1" | "R2", does: string, reads: readonly string[] = []): ToolUse {
  return { kind: "other", paths: reads, input: args, hazard: { grade, does } };
}

export function runsCommand(command: string | undefined, args: JsonObject): ToolUse {
  if (command === undefined) return hazardous(args, "R1", "runs a command that Belay cannot read");
  return { kind: "shell", command, paths: [] };
}

/** The strings among these arguments, each of which may be one string or a list. */
export function pathsIn(...values: unknown[]): string[] {
  return values.flat().filter((value) => typeof value === "string");
}
