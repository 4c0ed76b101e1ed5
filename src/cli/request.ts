import type { PolicyRequest } from "../config/policy.ts";
import type { Amounts } from "../core/budget.ts";
import { BelayError } from "../core/errors.ts";
import type { JobRequest } from "../supervisor/jobs/request.ts";
import { amountsOf, type JsonOption } from "./options.ts";
import { type PromptOptions, readPrompt } from "./prompt.ts";

export interface RequestOptions
  extends JsonOption,
    PromptOptions,
    Amounts,
    Pick<
      JobRequest,
      | "role"
      | "sandbox"
      | "onAsk"
      | "title"
      | "model"
      | "key"
      | "after"
      | "base"
      | "worktree"
      | "allowCheckChanges"
      | "protect"
      | "review"
    > {
  issue?: string;
  agent?: string;
  agentSession?: string;
  configRef?: string;
  summary?: string;
  check?: string[];
  idle?: number;
  artifact?: string[];
  verify?: string;
  expect?: string;
  needs?: string[];
  fallback?: boolean;
  wait?: boolean;
}

/** What `run` and `submit` ask for. `program` is what follows `--`. */
export async function requestOf(
  words: readonly string[],
  program: readonly string[] | null,
  options: RequestOptions,
): Promise<JobRequest> {
  const { role, sandbox, title, model, key, after, worktree } = options;
  const issue = options.issue === undefined ? null : await taskOfIssue(options.issue);
  // Words that come with an issue add to it.
  const own = await readPrompt(words, options, issue?.prompt ?? program?.join(" "));
  return {
    role,
    sandbox,
    title: title ?? issue?.title,
    base: options.base,
    model,
    key,
    after,
    worktree,
    onAsk: options.onAsk ?? (/^(|0|false)$/i.test(process.env.CI ?? "") ? "wait" : "deny"),
    target: targetOf(program, options),
    limits: amountsOf(options),
    idleMs: options.idle,
    checks: options.check,
    allowCheckChanges: options.allowCheckChanges,
    protect: options.protect,
    review: options.review,
    evidence: { artifacts: options.artifact, verify: options.verify, expect: options.expect },
    needs: options.needs?.flatMap((each) => each.split(",").flatMap((need) => need.trim() || [])),
    noFallback: options.fallback === false,
    session: options.agentSession,
    prompt: issue && own !== issue.prompt ? `${issue.prompt}\n\n${own}` : own,
  };
}

async function taskOfIssue(number: string): Promise<{ title: string; prompt: string }> {
  const { GitHub } = await import("../host/github.ts");
  const { title, body, url } = await new GitHub(process.cwd(), process.env).issue(number);
  return { title, prompt: [title, body.trim(), `(This task is the issue ${url})`].filter(Boolean).join("\n\n") };
}

function targetOf(program: readonly string[] | null, { agent }: RequestOptions): PolicyRequest["target"] {
  if (program === null) return { lane: agent ?? null };
  if (!program[0]) throw new BelayError("bad_usage", "Name a program after `--`, as in: belay run -- ./nightly.sh");
  if (agent === undefined || agent === "command") return { program, cwd: process.cwd() };
  throw new BelayError(
    "bad_usage",
    `\`--\` starts a plain program, not lane ${agent}. Put an agent's arguments in its lane's \`args\` in belay.yaml.`,
  );
}
