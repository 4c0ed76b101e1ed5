import { type JobRequest, policyFor } from "../../config/policy.ts";
import type { Amounts } from "../../core/budget.ts";
import { BelayError } from "../../core/errors.ts";
import { runJob } from "../../supervisor/jobs/run.ts";
import { configAtRef, configOf } from "../config.ts";
import { inProject } from "../context.ts";
import { inForeground } from "../foreground.ts";
import { amountsOf, type JsonOption } from "../options.ts";
import { type PromptOptions, readPrompt } from "../prompt.ts";
import { withSummary } from "../summary.ts";

interface RunOptions extends JsonOption, PromptOptions, Amounts, Pick<JobRequest, "role" | "sandbox" | "onAsk"> {
  agent?: string;
  title?: string;
  configRef?: string;
  summary?: string;
  check?: string[];
  model?: string;
}

export function run(words: readonly string[], program: readonly string[] | null, options: RunOptions): Promise<void> {
  const { role, sandbox, onAsk = /^(|0|false)$/i.test(process.env.CI ?? "") ? "wait" : "deny" } = options;
  const request = {
    role,
    sandbox,
    onAsk,
    target: targetOf(program, options),
    limits: amountsOf(options),
    model: options.model,
    checks: options.check,
  };
  return withSummary(options.summary, () =>
    inProject(async (rt, project) => {
      const { root, config } =
        options.configRef === undefined
          ? { ...project, config: configOf(project.root) }
          : await configAtRef(options.configRef);
      const policy = policyFor(config, request);
      const prompt = await readPrompt(words, options, program?.join(" "));
      const submission = { project: project.name, workspace: root, prompt, title: options.title, policy };
      return inForeground(options, (foreground) => runJob(rt, submission, foreground));
    }),
  );
}

function targetOf(program: readonly string[] | null, { agent }: RunOptions): JobRequest["target"] {
  if (program === null) return { lane: agent ?? "claude" };
  if (!program[0]) throw new BelayError("bad_usage", "Name a program after `--`, as in: belay run -- ./nightly.sh");
  if (agent === undefined || agent === "command") return { program, cwd: process.cwd() };
  throw new BelayError(
    "bad_usage",
    `\`--\` starts a plain program, not lane ${agent}. Put an agent's arguments in its lane's \`args\` in belay.yaml.`,
  );
}
