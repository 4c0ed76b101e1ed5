import type { Agent } from "../agent.ts";

export const command: Agent = {
  program: null,
  laneProblem: (lane) =>
    lane.command || lane.foreground
      ? null
      : { key: "command", text: "a `command` lane needs `command`, such as [./agent.sh, --fast]" },
  strongerModel: () => null,
  settingsFiles: () => [],
  hasShortHookTimeout: true,
  testedVersion: null,
  open: async (launch) => (await import("./run.ts")).prepareRun(launch),
};
