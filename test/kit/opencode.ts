import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { startChatModel } from "./chat-model.ts";
import { describeNeeding } from "./needs.ts";
import { makeProject, ROOT } from "./project.ts";

export const PINNED = join(ROOT, "test/agents/node_modules/.bin/opencode");
export const USER_FOLDER = "../user/.config/opencode";

/** The CLI asks six times before it gives up. */
const SPENT_QUOTA = Array(6).fill({
  status: 429,
  code: "insufficient_quota",
  message: "You exceeded your current quota, please check your plan and billing details.",
  headers: { "retry-after-ms": "1" },
});

/** With these, the CLI neither installs its package for plugins nor reads its catalogue, which halves its start-up. */
const QUICK_FILES = {
  [`${USER_FOLDER}/node_modules/.keep`]: "",
  [`${USER_FOLDER}/package-lock.json`]: '{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}',
  "../models.json": "{}",
};
const QUICK_ENV = {
  OPENCODE_DISABLE_MODELS_FETCH: "1",
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
  OPENCODE_DISABLE_FFF: "1",
  BUN_JSC_useDFGJIT: "0",
  BUN_JSC_useOMGJIT: "0",
  npm_config_offline: "true",
};

export function describeWithOpenCode(name, body) {
  const what = "the pinned OpenCode (npm ci --prefix test/agents) and a loopback-only network (scripts/offline.sh)";
  describeNeeding(what, existsSync(PINNED) && Object.keys(networkInterfaces()).join() === "lo", name, body);
}

export const tool = (name, args, more = {}) => ({ tools: [[name, args]], ...more });

/** Takes a driver's steps, and the scripted model's own. */
function translate(step) {
  if (typeof step === "function") return async (request) => translate(await step(request));
  if (step.quota) return SPENT_QUOTA;
  if (step.write) return tool("write", { filePath: step.write[0], content: step.write[1] });
  if (step.sh === undefined) return step;
  const usage = { completion_tokens: step.outputTokens ?? 50 };
  return tool("bash", { command: step.sh, description: step.description }, { usage });
}

/** A project whose `opencode` is the pinned CLI, with a dummy key and a scripted model. `settings` are the person's. */
export async function openCodeProject(steps, { settings = {}, ...options } = {}) {
  const project = makeProject({ ...options, files: { ...QUICK_FILES, ...options.files } });
  const model = await startChatModel(steps.flatMap(translate));
  const bin = join(project.base, "bin");
  mkdirSync(bin);
  symlinkSync(PINNED, join(bin, "opencode"));
  const scripted = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: model.url, apiKey: "{env:SCRIPTED_API_KEY}" },
    models: { small: { cost: { input: 1, output: 2 } }, "gpt-5.4": {} },
  };
  const own = { model: "scripted/small", provider: { scripted }, snapshot: false, ...settings };
  project.write(`${USER_FOLDER}/opencode.json`, JSON.stringify(own));
  Object.assign(project.env, QUICK_ENV, {
    PATH: `${bin}:${project.env.PATH}`,
    OPENCODE_MODELS_PATH: project.path("../models.json"),
    SCRIPTED_API_KEY: "dummy-key-for-the-scripted-model",
  });
  return {
    ...project,
    model,
    run: (...flags) => project.belay(["run", "--agent", "opencode", "--json", ...flags, "Fix the failing test."]),
    // With a title, the CLI makes no request whose tokens it leaves out.
    byHand: (prompt) => project.exec(["opencode", "run", "--auto", "--title=By hand"], { input: prompt }),
  };
}

export const openCodeDriver = {
  name: "opencode",
  describe: describeWithOpenCode,
  project: openCodeProject,
  lacks: ["tmux", "history", "ownSandbox"],
};
