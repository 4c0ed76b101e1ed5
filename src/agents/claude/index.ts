import { join } from "node:path";
import type { Agent } from "../agent.ts";
import { notesFolder, settingsFiles, userFolder } from "./paths.ts";

/** Each of these drops Belay's hooks without a word, moves the work out of its sight, or takes over something that Belay must set. */
const RESERVED_FLAGS = new Set([
  "--settings",
  "--bare",
  "--safe-mode",
  "--permission-mode",
  "--dangerously-skip-permissions",
  "--output-format",
  "--input-format",
  "--no-session-persistence",
  "--session-id",
  "--fork-session",
  "--resume",
  "-r",
  "--continue",
  "-c",
  "--from-pr",
  "--worktree",
  "-w",
  "--tmux",
  "--cloud",
  "--environment",
  "--teleport",
  "--desktop",
  "--bg",
  "--background",
  "--",
]);

/** A flag without the value that is joined to it, as in `--worktree=fix` or `-wfix`. */
function flagOf(arg: string): string {
  return /^-[a-z]/.test(arg) ? arg.slice(0, 2) : arg.replace(/=.*/s, "");
}

export const claude: Agent = {
  program: "claude",
  laneProblem({ args }) {
    const flag = args.map(flagOf).find((each) => RESERVED_FLAGS.has(each));
    return flag ? { key: "args", text: `\`${flag}\` would keep Belay from supervising Claude Code. Remove it` } : null;
  },
  strongerModel: (model) => (model?.includes("haiku") ? "sonnet" : model?.includes("sonnet") ? "opus" : null),
  // The MCP servers decide which hosts and variables the sandbox admits.
  settingsFiles: (workspace, env) => [...settingsFiles(workspace, env), join(workspace, ".mcp.json")],
  notesFolder,
  planFiles: (env) => ({ folder: join(userFolder(env), "plans"), glob: "*.md" }),
  userFolders: (env) => [userFolder(env)],
  sandboxNeeds: async (placement) => (await import("./sandbox.ts")).sandboxNeeds(placement),
  testedVersion: "2.1.358",
  installedHooks: async () => (await import("./installed-hooks.ts")).installedHooks,
  history: async () => (await import("./history.ts")).history,
  open: async (launch) => (await import("./run.ts")).prepareRun(launch),
};
