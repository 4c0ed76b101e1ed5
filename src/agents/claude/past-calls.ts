import { isObject, type JsonObject } from "../../core/json.ts";

// A transcript has each call as its release of Claude Code named it. `callOf` reads today's hooks, and this gives those.

/** Each old tool, with the one that does its work today. */
const RENAMED = new Map([
  ["Task", "Agent"],
  ["MultiEdit", "Edit"],
  ["NotebookRead", "Read"],
  ["TodoRead", "TodoWrite"],
  ["BashOutput", "TaskOutput"],
  ["AgentOutputTool", "TaskOutput"],
  ["KillBash", "TaskStop"],
  ["KillShell", "TaskStop"],
  ["SlashCommand", "Skill"],
  ["MCPSearch", "ToolSearch"],
  ["exit_plan_mode", "ExitPlanMode"],
]);

/** From a `tool_use` block. Null if it does not name a tool and its arguments. */
export function hookOf({ id, name, input }: JsonObject): JsonObject | null {
  if (typeof name !== "string" || !isObject(input)) return null;
  if (name === "Bash" && typeof input.command !== "string") return null;
  if (name === "LS") return { tool_use_id: id, tool_name: "Glob", tool_input: { ...input, pattern: "*" } };
  return { tool_use_id: id, tool_name: RENAMED.get(name) ?? name, tool_input: input };
}
