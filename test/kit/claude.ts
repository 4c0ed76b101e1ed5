import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { scriptedAnthropic } from "./anthropic.ts";
import { describeNeeding } from "./needs.ts";
import { makeProject, ROOT } from "./project.ts";

const PINNED = join(ROOT, "test/agents/node_modules/.bin/claude");

export function describeWithClaude(name, body) {
  const offline = Object.keys(networkInterfaces()).join() === "lo";
  const what = "the pinned Claude Code (npm ci --prefix test/agents) and a loopback-only network (scripts/offline.sh)";
  describeNeeding(what, offline && existsSync(PINNED), name, body);
}

/** A project whose `claude` is the pinned CLI, with a dummy key and a scripted model. `script` may take the project. */
export async function claudeProject(script, options = {}) {
  const project = makeProject(options);
  const threads = typeof script === "function" ? script(project) : script;
  const model = await scriptedAnthropic(Array.isArray(threads) ? { main: threads } : threads);
  const bin = join(project.base, "bin");
  mkdirSync(bin);
  symlinkSync(PINNED, join(bin, "claude"));
  Object.assign(project.env, {
    PATH: `${bin}:${project.env.PATH}`,
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: "sk-ant-dummy-key-for-the-scripted-model",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_MAX_RETRIES: "0",
    DISABLE_AUTOUPDATER: "1",
  });
  return {
    ...project,
    model,
    run: (...flags) => project.belay(["run", "--agent", "claude", "--json", ...flags, "Fix the failing test."]),
    prepareInteractive: () => prepareInteractive(project),
  };
}

function prepareInteractive(project) {
  const state = {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [project.env.ANTHROPIC_API_KEY.slice(-20)] },
    projects: { [project.dir]: { hasTrustDialogAccepted: true } },
  };
  project.write("../user/.claude.json", JSON.stringify(state));
}

export const tool = (name, input, more = {}) => ({ tools: [[name, input]], ...more });
export const bash = (command, more = {}) => tool("Bash", { command }, more);
export const times = (count, step) =>
  Array.from({ length: count }, (_, index) => (typeof step === "function" ? step(index) : step));
export const spawnInput = (thread, background = false) => ({
  description: "helper",
  prompt: `[[thread:${thread}]] Help.`,
  subagent_type: "general-purpose",
  run_in_background: background,
});

export const claudeDriver = {
  name: "claude",
  describe: describeWithClaude,
  async project(steps, options = {}) {
    const translate = (project) => (step) => {
      if (typeof step === "function") return async (request) => translate(project)(await step(request));
      if (step.quota) return { status: 400, message: "Your credit balance is too low to access the Anthropic API." };
      if (step.write) return tool("Write", { file_path: project.path(step.write[0]), content: step.write[1] });
      if (step.sh === undefined) return step;
      return tool(
        "Bash",
        { command: step.sh, description: step.description },
        { usage: { output_tokens: step.outputTokens ?? 50 } },
      );
    };
    const project = await claudeProject((made) => steps.map(translate(made)), options);
    return {
      ...project,
      byHand: (prompt) => project.exec(["claude", "-p", "--allowedTools", "Bash,Write"], { input: prompt }),
    };
  },
};
