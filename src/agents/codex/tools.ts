import { type JsonObject, stringOf } from "../../core/json.ts";
import type { HookEventTable } from "../hooks.ts";
import { pathsOfPatch } from "../patch.ts";
import { hazardous, mayWrite, onlyLooks, pathsIn, runsCommand, type ToolTable, type ToolUse, waits } from "../tools.ts";

/** A hook gives a tool's name after that of its namespace, with or without a separator. */
const NAMESPACE = /^(functions|collaboration|multi_agent_v1|clock|goals|message_user|image_gen)(__|\.)?/;

export const TOOLS: ToolTable<null> = {
  // Commands. The tool that is offered as `exec_command` comes to hooks as `Bash`.
  Bash: (args) => runsCommand(stringOf(args.command), args),
  exec_command: (args) => runsCommand(stringOf(args.cmd), args),
  write_stdin: (args) => (args.chars ? runsCommand(stringOf(args.chars), args) : waits(args)),
  // A script can act only by calling other tools, each of which fires its own hooks.
  exec: onlyLooks,
  wait: waits,

  // Files
  apply_patch: patch,
  view_image: (args) => ({ ...onlyLooks(args), paths: pathsIn(args.path) }),
  imagegen: mayWrite,

  // Subagents. These reach only the agents of the same conversation.
  spawn_agent: (args) => ({ kind: "spawn", paths: [], input: args }),
  wait_agent: waits,
  list_agents: waits,
  list_agent_models: onlyLooks,
  send_message: onlyLooks,
  send_input: onlyLooks,
  followup_task: onlyLooks,
  interrupt_agent: onlyLooks,
  close_agent: onlyLooks,
  resume_agent: onlyLooks,

  // The web, and MCP servers' resources. Their tools are judged by name.
  web_search: onlyLooks,
  list_mcp_resources: onlyLooks,
  list_mcp_resource_templates: onlyLooks,
  read_mcp_resource: onlyLooks,

  // More rights, or more tools
  request_permissions: (args) => hazardous(args, "R1", "asks Codex for rights beyond its sandbox"),
  request_plugin_install: (args) => hazardous(args, "R1", "installs a plugin that later runs would use"),
  list_available_plugins_to_install: onlyLooks,

  // Words for the person who started the agent
  request_user_input: onlyLooks,
  request_user_input_async: onlyLooks,
  send_message_to_user_async: onlyLooks,

  // The CLI's own bookkeeping
  tool_search: onlyLooks,
  update_plan: onlyLooks,
  create_goal: onlyLooks,
  get_goal: onlyLooks,
  update_goal: onlyLooks,
  curr_time: onlyLooks,
  sleep: waits,
  get_context_remaining: onlyLooks,
  new_context: onlyLooks,
  environment_info: onlyLooks,
  wait_for_environment: waits,
};

export const HOOK_EVENTS: HookEventTable = {
  SessionStart: { installed: "report" },
  UserPromptSubmit: { launched: "gate", installed: "report" },
  PreToolUse: { launched: "gate", installed: "gate" },
  PermissionRequest: { launched: "gate", installed: "report" },
  PostToolUse: { launched: "report", installed: "report" },
  SubagentStart: { launched: "report" },
  SubagentStop: { launched: "report", installed: "report" },
  Stop: { installed: "report" },
  Interrupt: { installed: "report" },
  SessionEnd: { installed: "report" },

  // None of these comes before a command or a change.
  PreModelRequest: {},
  PostModelRequest: {},
  PreCompact: {},
  PostCompact: {},
};

/** The name under which the table has a tool. */
export function withoutNamespace(tool: string): string {
  return tool.replace(NAMESPACE, "");
}

function patch(args: JsonObject): ToolUse {
  const text = stringOf(args.command);
  return { kind: "edit", paths: pathsOfPatch(text ?? ""), input: { patch: text } };
}
