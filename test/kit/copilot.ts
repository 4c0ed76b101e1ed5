import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { copilot } from "../../src/agents/copilot/index.ts";
import { startChatModel } from "./chat-model.ts";
import { describeNeeding } from "./needs.ts";
import { makeProject, ROOT } from "./project.ts";

const PINNED = join(ROOT, "test/agents/node_modules/.bin/copilot");
/** The CLI unpacks 240 MB of itself at its first start, so all tests share one copy. */
const CACHE = join(ROOT, "test/agents/node_modules/.cache/copilot");
export const UNPACKED = join(CACHE, "pkg", `${process.platform}-${process.arch}`, copilot.testedVersion);

export function describeWithCopilot(name, body) {
  const what = "the pinned Copilot CLI (npm ci --prefix test/agents) and a loopback-only network (scripts/offline.sh)";
  describeNeeding(what, existsSync(PINNED) && Object.keys(networkInterfaces()).join() === "lo", name, body);
}

export const tool = (name, args, more = {}) => ({ tools: [[name, args]], ...more });

/** Takes a driver's steps, and the scripted model's own. */
function translate(step) {
  if (typeof step === "function") return async (request) => translate(await step(request));
  if (step.quota) return { status: 402, message: "You exceeded your current quota.", code: "insufficient_quota" };
  if (step.write) return tool("create", { path: step.write[0], file_text: step.write[1] });
  if (step.sh === undefined) return step;
  const usage = { completion_tokens: step.outputTokens ?? 50 };
  return tool("bash", { command: step.sh, description: step.description ?? "Run it" }, { usage });
}

/** A project whose `copilot` is the pinned CLI, with a dummy key and a scripted model. */
export async function copilotProject(steps, options = {}) {
  const project = makeProject(options);
  const model = await startChatModel(steps.map(translate));
  const bin = join(project.base, "bin");
  mkdirSync(bin);
  symlinkSync(PINNED, join(bin, "copilot"));
  Object.assign(project.env, {
    PATH: `${bin}:${project.env.PATH}`,
    COPILOT_OFFLINE: "true",
    COPILOT_AUTO_UPDATE: "false",
    COPILOT_PKG_CACHE_HOME: CACHE,
    COPILOT_PROVIDER_BASE_URL: model.url,
    COPILOT_PROVIDER_API_KEY: "dummy-key-for-the-scripted-model",
    COPILOT_MODEL: "claude-sonnet-4.6",
  });
  // In the sandbox the shared copy is read-only.
  if (!existsSync(join(UNPACKED, ".extraction-complete"))) await project.exec(["copilot", "--version"]);
  return {
    ...project,
    model,
    run: (...flags) => project.belay(["run", "--agent", "copilot", "--json", ...flags, "Fix the failing test."]),
    byHand: (prompt) => project.exec(["copilot", "--allow-all"], { input: prompt }),
    trustFolder: () => project.write("../user/.copilot/config.json", JSON.stringify({ trustedFolders: [project.dir] })),
  };
}

export const copilotDriver = {
  name: "copilot",
  describe: describeWithCopilot,
  project: copilotProject,
  lacks: ["tmux", "history", "ownSandbox"],
};
