import type { Agent } from "../agent.ts";
import { sessionsFolder, settingsFiles, userFolder } from "./paths.ts";

/** Each of these lets calls run without a hook, moves the work out of Belay's sight, or is Belay's to set. */
const RESERVED_FLAGS = new Set([
  "--allow-all",
  "--allow-all-tools",
  "--allow-tool",
  "--yolo",
  "--assisted-approval",
  "--worktree",
  "--config-dir",
  "--cloud",
  "--connect",
  "--remote",
  "--environment-host",
  "--acp",
  "--server",
  "--headless",
  "--output-format",
  "--prompt",
  "--interactive",
  "--resume",
  "--continue",
  "--session-id",
  // The CLI refuses to resume a conversation with this.
  "--trust-folder",
  "--",
]);

/** Short flags may run together. */
function isReserved(flag: string): boolean {
  return RESERVED_FLAGS.has(flag) || /^-[a-z]*[Cwpir]/.test(flag);
}

export const copilot: Agent = {
  program: "copilot",
  laneProblem({ args }) {
    const flag = args.map((arg) => arg.replace(/=.*/s, "")).find(isReserved);
    return flag ? { key: "args", text: `\`${flag}\` would keep Belay from supervising Copilot CLI. Remove it` } : null;
  },
  // Which models there are depends on the account and its policies.
  strongerModel: () => null,
  settingsFiles,
  planFiles: (env) => ({ folder: sessionsFolder(env), glob: "*/{plan.md,files/*.md}" }),
  userFolders: (env) => [userFolder(env)],
  sandboxNeeds: async (placement) => (await import("./sandbox.ts")).sandboxNeeds(placement),
  testedVersion: "1.0.102",
  installedHooks: async () => (await import("./installed-hooks.ts")).installedHooks,
  // It sets this variable for its hooks alone, and it dates its payloads, which Claude Code does not.
  sentToHookOf: (owner, payload, env) =>
    owner === "claude" && env.COPILOT_PROJECT_DIR !== undefined && payload.timestamp !== undefined,
  open: async (launch) => (await import("./run.ts")).prepareRun(launch),
};
