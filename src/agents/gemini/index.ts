import { join } from "node:path";
import type { Agent } from "../agent.ts";
import { settingsFiles, userFolder } from "./paths.ts";

/** Each of these drops Belay's hooks, moves the work out of its sight, or takes over something that it must set. */
const RESERVED_FLAGS = new Set([
  "--skip-trust",
  "--sandbox",
  "--worktree",
  "--yolo",
  "--approval-mode",
  "--output-format",
  "--prompt",
  "--prompt-interactive",
  "--acp",
  "--experimental-acp",
  "--resume",
  "--session-id",
  "--session-file",
  "--",
]);

/** The CLI also takes a flag in camel case, and short flags run together. */
function isReserved(flag: string): boolean {
  const dashed = flag.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
  return RESERVED_FLAGS.has(dashed) || /^-[a-z]*[swyopir]/.test(flag);
}

export const gemini: Agent = {
  program: "gemini",
  laneProblem({ args }) {
    const flag = args.map((arg) => arg.replace(/=.*/s, "")).find(isReserved);
    return flag ? { key: "args", text: `\`${flag}\` would keep Belay from supervising Gemini CLI. Remove it` } : null;
  },
  strongerModel: (model) => (model?.includes("flash-lite") ? "flash" : model?.includes("flash") ? "pro" : null),
  settingsFiles,
  // Plans are kept for each project, and in newer releases for each session of it.
  planFiles: (env) => ({ folder: join(userFolder(env), "tmp"), glob: "{*,*/*}/plans/*.md" }),
  userFolders: (env) => [userFolder(env)],
  sandboxNeeds: async (placement) => (await import("./sandbox.ts")).sandboxNeeds(placement),
  testedVersion: "0.72.0",
  installedHooks: async () => (await import("./installed-hooks.ts")).installedHooks,
  history: async () => (await import("./history.ts")).history,
  open: async (launch) => (await import("./run.ts")).prepareRun(launch),
};
