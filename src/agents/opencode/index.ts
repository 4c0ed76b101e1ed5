import type { Agent } from "../agent.ts";
import { configFolder, dataFolder, settingsFiles, stateFolder } from "./paths.ts";

/** Each of these drops Belay's plugin, moves the work out of its sight, or takes over something that it must set. */
const RESERVED_FLAGS = new Set([
  "--pure",
  "--attach",
  "--dir",
  "--command",
  "--format",
  "--interactive",
  "--mini",
  "--session",
  "--continue",
  "--fork",
  "--",
]);

/** The CLI also takes short flags run together. */
function isReserved(flag: string): boolean {
  return RESERVED_FLAGS.has(flag) || /^(-[a-z]*[csi]|--[csi]$)/.test(flag);
}

export const opencode: Agent = {
  program: "opencode",
  laneProblem({ args }) {
    const flag = args.map((arg) => arg.replace(/=.*/s, "")).find(isReserved);
    return flag ? { key: "args", text: `\`${flag}\` would keep Belay from supervising OpenCode. Remove it` } : null;
  },
  // Its models have no short names, and which ones a person can use depends on their providers.
  strongerModel: () => null,
  settingsFiles,
  userFolders: (env) => [configFolder(env), dataFolder(env), stateFolder(env)],
  sandboxNeeds: async (placement) => (await import("./sandbox.ts")).sandboxNeeds(placement),
  testedVersion: "1.19.5",
  installedHooks: async () => (await import("./installed-hooks.ts")).installedHooks,
  open: async (launch) => (await import("./run.ts")).prepareRun(launch),
};
