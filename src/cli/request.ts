import type { PolicyRequest } from "../config/policy.ts";
import type { Amounts } from "../core/budget.ts";
import { BelayError } from "../core/errors.ts";
import { DEFAULT_LANE } from "../core/policy.ts";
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
      | "worktree"
      | "allowCheckChanges"
      | "protect"
      | "review"
    > {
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
  return {
    role,
    sandbox,
    title,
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
    prompt: await readPrompt(words, options, program?.join(" ")),
  };
}

function targetOf(program: readonly string[] | null, { agent }: RequestOptions): PolicyRequest["target"] {
  if (program === null) return { lane: agent ?? DEFAULT_LANE };
  if (!program[0]) throw new BelayError("bad_usage", "Name a program after `--`, as in: belay run -- ./nightly.sh");
  if (agent === undefined || agent === "command") return { program, cwd: process.cwd() };
  throw new BelayError(
    "bad_usage",
    `\`--\` starts a plain program, not lane ${agent}. Put an agent's arguments in its lane's \`args\` in belay.yaml.`,
  );
}
