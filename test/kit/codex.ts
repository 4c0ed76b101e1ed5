import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { describeNeeding } from "./needs.ts";
import { scriptedOpenAi } from "./openai.ts";
import { makeProject, ROOT } from "./project.ts";

const PINNED = join(ROOT, "test/agents/node_modules/.bin/codex");
export const CONFIG = "../user/.codex/config.toml";
/** This model calls tools from scripts. The default one calls them directly. */
export const CODE_MODE = "gpt-6.3-astra";

export function describeWithCodex(name, body) {
  const available = existsSync(PINNED) && Object.keys(networkInterfaces()).every((each) => each === "lo");
  const what = "the pinned Codex (npm ci --prefix test/agents) and a loopback-only network (scripts/offline.sh)";
  describeNeeding(what, available, name, body);
}

/** A project whose `codex` is the pinned CLI, with a dummy key and a scripted model. `features` is TOML. */
export async function codexProject(script, { model: name = "gpt-5.5", features = "", ...options } = {}) {
  const project = makeProject(options);
  const model = await scriptedOpenAi(Array.isArray(script) ? { main: script } : script);
  mkdirSync(project.path("../bin"));
  symlinkSync(PINNED, project.path("../bin/codex"));
  Object.assign(project.env, { PATH: `${project.path("../bin")}:${project.env.PATH}`, SCRIPTED_KEY: "dummy" });
  project.write(
    CONFIG,
    `model = "${name}"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
[model_providers.scripted]
name = "scripted"
base_url = "${model.url}"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 1
[projects."${project.dir}"]
trust_level = "trusted"
[features]
plugins = false
apps = false
${features}
`,
  );
  const unprompted = ["--dangerously-bypass-hook-trust", "--dangerously-bypass-approvals-and-sandbox"];
  return {
    ...project,
    model,
    run: (...flags) => project.belay(["run", "--agent", "codex", "--json", ...flags, "Fix the failing test."]),
    byHand: (prompt) => project.exec(["codex", "exec", "--skip-git-repo-check", ...unprompted, "-"], { input: prompt }),
  };
}

export const call = (name, args, namespace = undefined) => ({ calls: [{ name, namespace, args }] });
export const shell = (cmd, more = {}) => call("exec_command", { cmd, ...more });
export const patchOf = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");

function translate(step) {
  if (typeof step === "function") return async (request) => translate(await step(request));
  if (step.quota) return { status: 429, error: { type: "insufficient_quota", code: "insufficient_quota" } };
  if (step.write) {
    const [path, content] = step.write;
    const lines = content.replace(/\n$/, "").split("\n");
    return call("apply_patch", patchOf(`*** Add File: ${path}`, ...lines.map((line) => `+${line}`)));
  }
  return step.sh === undefined ? step : { ...shell(step.sh), outputTokens: step.outputTokens };
}

export const codexDriver = {
  name: "codex",
  describe: describeWithCodex,
  project: (steps, options = {}) => codexProject(steps.map(translate), options),
};
