import type { Agent } from "../agent.ts";

export const command: Agent = {
  program: null,
  laneProblem: (lane) =>
    lane.command ? null : { key: "command", text: "a `command` lane needs `command`, such as [./agent.sh, --fast]" },
  isPlain: (lane) => !lane.hooks,
  strongerModel: () => null,
  settingsFiles: () => [],
  stateFolders: () => [],
  testedVersion: null,
  open: async (launch) => (await import("./session.ts")).openSession(launch),
};
