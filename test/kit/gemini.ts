import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { scriptedGoogle } from "./google.ts";
import { describeNeeding } from "./needs.ts";
import { makeProject, ROOT } from "./project.ts";

const PINNED = join(ROOT, "test/agents/node_modules/.bin/gemini");
/** Without this flag, which the CLI passes on to its relaunch, V8 spends 3 s optimising the shell parser's WebAssembly. */
const LAUNCHER = `#!/bin/sh\nexec '${process.execPath}' --liftoff-only '${PINNED}' "$@"\n`;
const DAILY_QUOTA = {
  status: 429,
  message: "You exceeded your current quota, please check your plan and billing details.",
  details: [
    {
      "@type": "type.googleapis.com/google.rpc.QuotaFailure",
      violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }],
    },
  ],
};

export const USER_SETTINGS_FILE = "../user/.gemini/settings.json";
export const USER_SETTINGS = {
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  security: { auth: { selectedType: "gemini-api-key" } },
  model: { name: "gemini-2.5-pro" },
};

export function describeWithGemini(name, body) {
  const what = "the pinned Gemini CLI (npm ci --prefix test/agents) and a loopback-only network (scripts/offline.sh)";
  describeNeeding(what, existsSync(PINNED) && Object.keys(networkInterfaces()).join() === "lo", name, body);
}

export const tool = (name, args, more = {}) => ({ tools: [[name, args]], ...more });

/** Takes a driver's steps, and the scripted model's own. */
function translate(step) {
  if (typeof step === "function") return async (request) => translate(await step(request));
  if (step.quota) return DAILY_QUOTA;
  if (step.write) return tool("write_file", { file_path: step.write[0], content: step.write[1] });
  if (step.sh === undefined) return step;
  const usage = { candidatesTokenCount: step.outputTokens ?? 50 };
  return tool("run_shell_command", { command: step.sh, description: step.description }, { usage });
}

/** A project whose `gemini` is the pinned CLI, with a dummy key and a scripted model. */
export async function geminiProject(steps, options = {}) {
  const project = makeProject(options);
  const model = await scriptedGoogle(steps.map(translate));
  const bin = join(project.base, "bin");
  mkdirSync(bin);
  writeFileSync(join(bin, "gemini"), LAUNCHER, { mode: 0o755 });
  project.write(USER_SETTINGS_FILE, JSON.stringify(USER_SETTINGS));
  Object.assign(project.env, {
    PATH: `${bin}:${project.env.PATH}`,
    GOOGLE_GEMINI_BASE_URL: model.url,
    GEMINI_API_KEY: "dummy-key-for-the-scripted-model",
  });
  return {
    ...project,
    model,
    run: (...flags) => project.belay(["run", "--agent", "gemini", "--json", ...flags, "Fix the failing test."]),
    byHand: (prompt) =>
      project.exec(["gemini", "--approval-mode=yolo"], { input: prompt, env: { GEMINI_CLI_TRUST_WORKSPACE: "true" } }),
    prepareInteractive: () =>
      project.write("../user/.gemini/trustedFolders.json", JSON.stringify({ [project.dir]: "TRUST_FOLDER" })),
  };
}

export const geminiDriver = { name: "gemini", describe: describeWithGemini, project: geminiProject };
