import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { canonicalJson, sha256 } from "../../src/core/digest.ts";
import { describeNeeding } from "./needs.ts";
import { scriptedOpenAi } from "./openai.ts";
import { makeProject, ROOT } from "./project.ts";

const PINNED = join(ROOT, "test/agents/node_modules/.bin/codex");
export const CONFIG = "../user/.codex/config.toml";
const HOOKS = "../user/.codex/hooks.json";
const MAX_TITLES = 100;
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
  const threads = Array.isArray(script) ? { main: script } : script;
  const model = await scriptedOpenAi({ ...threads, main: besideTitles(threads.main) });
  mkdirSync(project.path("../bin"));
  symlinkSync(PINNED, project.path("../bin/codex"));
  Object.assign(project.env, { PATH: `${project.path("../bin")}:${project.env.PATH}`, SCRIPTED_KEY: "dummy" });
  const config = `model = "${name}"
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
`;
  project.write(CONFIG, config);
  const unprompted = ["--dangerously-bypass-hook-trust", "--dangerously-bypass-approvals-and-sandbox"];
  return {
    ...project,
    model,
    run: (...flags) => project.belay(["run", "--agent", "codex", "--json", ...flags, "Fix the failing test."]),
    byHand: (prompt) => project.exec(["codex", "exec", "--skip-git-repo-check", ...unprompted, "-"], { input: prompt }),
    prepareInteractive({ daemon = false } = {}) {
      const settings = [...hookReviews(project), 'notice.model_migrations."gpt-5.5" = "gpt-6-sol"'];
      project.write(CONFIG, [...settings, config, `daemon_auto_start = ${daemon}\n`].join("\n"));
    },
  };
}

/** The TUI asks the model for a title while the first turn runs. That request must not take a step of the script. */
function besideTitles(steps = []) {
  const left = [...steps];
  function next(request) {
    if (request.told.includes("single-line task title")) {
      request.thread = "side";
      return { text: JSON.stringify({ title: "Do the task" }) };
    }
    const step = left.shift() ?? { text: "Done." };
    return typeof step === "function" ? step(request) : step;
  }
  return Array(steps.length + MAX_TITLES).fill(next);
}

/** What a review under /hooks would record. Codex skips a hook whose hash it does not find. */
function hookReviews(project) {
  const { hooks = {} } = project.exists(HOOKS) ? JSON.parse(project.read(HOOKS)) : {};
  return Object.entries(hooks).flatMap(([event, groups]) => {
    const name = event.replace(/\B[A-Z]/g, "_$&").toLowerCase();
    return groups.flatMap((group, groupIndex) =>
      group.hooks.map((handler, index) => {
        const hash = sha256(canonicalJson({ event_name: name, hooks: [{ async: false, ...handler }] }));
        return `hooks.state."${project.path(HOOKS)}:${name}:${groupIndex}:${index}".trusted_hash = "sha256:${hash}"`;
      }),
    );
  });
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
