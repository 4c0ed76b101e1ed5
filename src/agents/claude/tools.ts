import { countOf, type JsonObject, stringOf } from "../../core/json.ts";
import { shellQuote } from "../../core/text.ts";
import type { HookEventTable } from "../hooks.ts";
import { hazardous, mayWrite, onlyLooks, pathsIn, runsCommand, type ToolTable, type ToolUse, waits } from "../tools.ts";

const DEFAULT_READ_LINES = 2000;
const SCHEDULES_FILE = ".claude/scheduled_tasks.json";

/** What a call's arguments do not say about the conversation that makes it. */
export interface Conversation {
  /** Whether this id or name is one of its own subagents. */
  hasSubagent(address: string): boolean;
}

export const TOOLS: ToolTable<Conversation> = {
  // Commands
  Bash: (args) => ({
    ...runsCommand(stringOf(args.command), args),
    inBackground: args.run_in_background === true || undefined,
  }),
  PowerShell: powerShell,
  Monitor: (args) =>
    args.command === undefined ? onlyLooks(args) : { ...runsCommand(stringOf(args.command), args), inBackground: true },

  // Files
  Read: read,
  Glob: glob,
  Grep: (args) => ({ ...onlyLooks(args), paths: pathsIn(args.path) }),
  LSP: (args) => ({ ...onlyLooks(args), paths: pathsIn(args.filePath) }),
  Edit: (args) => ({ kind: "edit", paths: pathsIn(args.file_path), input: args }),
  NotebookEdit: (args) => ({ kind: "edit", paths: pathsIn(args.notebook_path), input: args }),
  Write: (args) => ({ kind: "write", paths: pathsIn(args.file_path), input: args }),

  // Worktrees
  EnterWorktree: (args) => ({ ...mayWrite(args), leavesWorkspace: true }),
  ExitWorktree: (args) =>
    args.discard_changes ? hazardous(args, "R2", "deletes a worktree with its uncommitted work") : mayWrite(args),

  // Other agents. The tool that hooks call `Agent` is offered as `Task`.
  Agent: spawn,
  Task: spawn,
  Workflow: spawn,
  SendMessage: sendMessage,
  ListAgents: waits,
  TaskOutput: waits,
  TaskStop: onlyLooks,

  // Schedules
  CronCreate: (args) =>
    args.durable ? hazardous(args, "R1", "leaves a schedule that runs after this job has ended") : mayWrite(args),
  CronDelete: (args) => ({ kind: "edit", paths: [SCHEDULES_FILE], input: args }),
  CronList: onlyLooks,
  ScheduleWakeup: waits,
  RemoteTrigger: (args) =>
    /^(list|get)/.test(String(args.action))
      ? onlyLooks(args)
      : hazardous(args, "R2", "sets up or starts a cloud agent"),

  // The web, and the person's account
  WebFetch: onlyLooks,
  WebSearch: onlyLooks,
  Artifact: artifact,
  Projects: projects,

  // MCP servers' resources. Their tools are judged by name.
  ListMcpResourcesTool: onlyLooks,
  ReadMcpResourceTool: onlyLooks,
  ReadMcpResourceDirTool: onlyLooks,
  RefreshMcpTools: onlyLooks,
  WaitForMcpServers: waits,

  // Words for the person who started the agent
  AskUserQuestion: onlyLooks,
  PushNotification: onlyLooks,
  SendUserMessage: onlyLooks,
  SendUserFile: (args) => ({ ...onlyLooks(args), paths: pathsIn(args.files) }),
  ReportFindings: onlyLooks,
  StructuredOutput: onlyLooks,
  ProposeGoal: onlyLooks,
  ProposeSkills: onlyLooks,
  OfferChromeSetup: onlyLooks,
  ShowOnboardingRolePicker: onlyLooks,

  // The CLI's own bookkeeping. A skill's inline commands come as `PreSkillShellCommand` hooks.
  Skill: onlyLooks,
  ToolSearch: onlyLooks,
  DeferredToolPlaceholder: onlyLooks,
  ReadNotifications: onlyLooks,
  EnterPlanMode: onlyLooks,
  ExitPlanMode: onlyLooks,
  TodoWrite: onlyLooks,
  TaskCreate: onlyLooks,
  TaskGet: onlyLooks,
  TaskList: onlyLooks,
  TaskUpdate: onlyLooks,
};

export const HOOK_EVENTS: HookEventTable = {
  PreToolUse: { launched: "gate", installed: "gate" },
  // A skill runs its inline commands as it loads, and they fire no `PreToolUse`.
  PreSkillShellCommand: { launched: "gate", installed: "gate" },
  // An agent's definition or a workflow can ask for a worktree, which no call's arguments show. A hook here takes the
  // place of the CLI's own way to make one, so an installed hook would take worktrees from the person too.
  WorktreeCreate: { launched: "gate" },
  // The CLI never sends this to an HTTP hook.
  SessionStart: { installed: "report" },
  UserPromptSubmit: { launched: "gate", installed: "report" },
  PermissionRequest: { launched: "gate", installed: "report" },
  // Unlike the results of single calls, this also shows calls that were denied or invalid.
  PostToolBatch: { launched: "gate", installed: "report" },
  Stop: { installed: "report" },
  StopFailure: { installed: "report" },
  SessionEnd: { installed: "report" },

  // None of these comes before a command or a change that the events above do not show.
  PostToolUse: {},
  PostToolUseFailure: {},
  PermissionDenied: {},
  UserPromptExpansion: {},
  Notification: {},
  MessageDisplay: {},
  Interrupt: {},
  SubagentStart: {},
  SubagentStop: {},
  TeammateIdle: {},
  TaskCreated: {},
  TaskCompleted: {},
  PreCompact: {},
  PostCompact: {},
  PreModelSwitch: {},
  PostModelSwitch: {},
  Setup: {},
  Elicitation: {},
  ElicitationResult: {},
  ConfigChange: {},
  InstructionsLoaded: {},
  CwdChanged: {},
  FileChanged: {},
  DirectoryAdded: {},
  WorktreeRemove: {},
};

function powerShell(args: JsonObject): ToolUse {
  const script = stringOf(args.command);
  return runsCommand(script === undefined ? undefined : `pwsh -Command ${shellQuote(script)}`, args);
}

function read(args: JsonObject): ToolUse {
  const paths = pathsIn(args.file_path);
  // Pages of a PDF are not lines, so such a read is not counted as exploration.
  if (args.pages !== undefined) return { ...onlyLooks(args), paths };
  const first = Math.max(1, countOf(args.offset) ?? 1);
  const lines = countOf(args.limit) || DEFAULT_READ_LINES;
  return { kind: "read", paths, range: [first, first + lines - 1] };
}

function glob(args: JsonObject): ToolUse {
  const listsAll = args.pattern === "*" || args.pattern === "**/*";
  if (listsAll) return { kind: "list", paths: [stringOf(args.path) ?? "."], input: args };
  return { ...onlyLooks(args), paths: pathsIn(args.path) };
}

function spawn(args: JsonObject): ToolUse {
  const { description: _description, ...input } = args;
  const use: ToolUse = { kind: "spawn", paths: [], input };
  if (!args.isolation) return use;
  if (args.isolation === "worktree") return { ...use, paths: [".claude/worktrees/new"], leavesWorkspace: true };
  return { ...use, hazard: { grade: "R2", does: "starts an agent on another machine, where Belay cannot guard it" } };
}

function sendMessage(args: JsonObject, conversation: Conversation): ToolUse {
  const address = stringOf(args.to) ?? "";
  if (address === "main" || conversation.hasSubagent(address)) return onlyLooks(args);
  return hazardous(args, "R2", "sends a message to another conversation, which this job's role and budget do not bind");
}

function artifact(args: JsonObject): ToolUse {
  const action = stringOf(args.action) ?? "publish";
  if (/^(list|list_types|list_assets|read|status|watch|unwatch)$/.test(action)) return onlyLooks(args);
  if (action === "read_asset") return { kind: "write", paths: pathsIn(args.out_dir), input: args };
  return hazardous(args, "R2", "publishes or changes a page on claude.ai", pathsIn(args.file_path, args.file_paths));
}

function projects(args: JsonObject): ToolUse {
  if (/_(info|read|search|list)$/.test(String(args.method))) return onlyLooks(args);
  return hazardous(args, "R2", "changes a project on claude.ai", pathsIn(args.local_path));
}
