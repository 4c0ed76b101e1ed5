import type { Agent } from "../agent.ts";
import { notesFolder, settingsFiles, userFolder } from "./paths.ts";

/** Each of these drops Belay's hooks without a word, or takes over something that Belay must set. */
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
  "--",
]);

export const claude: Agent = {
  program: "claude",
  laneProblem({ args }) {
    const flag = args.map((arg) => arg.split("=")[0] ?? "").find((each) => RESERVED_FLAGS.has(each));
    return flag ? { key: "args", text: `\`${flag}\` would keep Belay from supervising Claude Code. Remove it` } : null;
  },
  strongerModel: (model) => (model?.includes("haiku") ? "sonnet" : model?.includes("sonnet") ? "opus" : null),
  settingsFiles,
  notesFolder,
  stateFolders: (env) => [userFolder(env)],
  testedVersion: "2.1.358",
  attended: async () => (await import("./attended.ts")).attended,
  history: async () => (await import("./history.ts")).history,
  open: async (launch) => (await import("./session.ts")).openSession(launch),
};
