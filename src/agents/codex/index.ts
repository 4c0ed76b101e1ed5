import { join } from "node:path";
import type { Agent } from "../agent.ts";
import { configFolders, userFolder } from "./paths.ts";

/** Each of these moves the run out of Belay's sight, or takes over something that Belay must set. */
const RESERVED = [
  /^(resume|fork|review|-|--)$/,
  /^--(cloud|remote|ephemeral|worktree|cd|sandbox|approve-for-me|full-auto|yolo|json|skip-git-repo-check)(=|$)/,
  /^--dangerously-bypass-approvals-and-sandbox$/,
  /^-[sC]/,
  /^(--(en|dis)able=)?((codex_)?hooks|unified_exec_tty)$/,
  /^(-c=?|--config=)?\s*(hooks|features(?=\s*=)|features\.((codex_)?hooks|unified_exec_tty)|sandbox_mode|approval_policy)\s*[.=]/,
];

const SETTINGS = ["config.toml", "hooks.json", "rules"];

/** The first in the list that the tested Codex offers. */
const STRONGEST_MODEL = "gpt-6.3-astra";

/** Null for the default model, for the strongest line, and for a model of another provider, which may offer no other. */
function strongerModel(model: string | null): string | null {
  if (model?.endsWith("-mini")) return model.slice(0, -"-mini".length);
  return model && /^gpt-(5\.5|[\d.]+-(luna|terra|sol))$/.test(model) ? STRONGEST_MODEL : null;
}

export const codex: Agent = {
  program: "codex",
  laneProblem({ args }) {
    const arg = args.find((each) => RESERVED.some((pattern) => pattern.test(each)));
    return arg ? { key: "args", text: `\`${arg}\` would keep Belay from supervising Codex. Remove it` } : null;
  },
  strongerModel,
  settingsFiles: (workspace, env) =>
    configFolders(workspace, env).flatMap((folder) => SETTINGS.map((name) => join(folder, name))),
  userFolders: (env) => [userFolder(env)],
  sandboxNeeds: async (placement) => (await import("./sandbox.ts")).sandboxNeeds(placement),
  testedVersion: "0.177.3",
  installedHooks: async () => (await import("./installed-hooks.ts")).installedHooks,
  history: async () => (await import("./history.ts")).history,
  open: async (launch) => (await import("./run.ts")).prepareRun(launch),
};
