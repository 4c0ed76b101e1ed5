import { resolve } from "node:path";
import { runInNewContext } from "node:vm";
import type { Redactor } from "../../core/audit/redact.ts";
import type { Call } from "../../core/events.ts";
import { type Claim, type GapCode, readClaim } from "../../core/evidence.ts";
import type { CheckResult, JobFailure } from "../../core/job.ts";
import { below } from "../../core/paths.ts";
import { mustReport } from "../../core/policy.ts";
import { clipStart, oneLine } from "../../core/text.ts";
import type { AttemptContext } from "../guard/context.ts";
import { judgeInAttempt } from "../guard/judge-in-attempt.ts";
import { artifactProblem } from "./artifacts.ts";
import { runLoggedCheck } from "./run-check.ts";
import type { Findings } from "./stage.ts";

const VERIFY_TIMEOUT_MS = 600_000;
/** A pattern may come from an agent, and a bad regular expression can run for ever. */
const MATCH_TIMEOUT_MS = 2000;
const SHOWN_CHARS = 2000;

/**
 * Checks the evidence that the job was asked for and, if the lane requires a report, the evidence that its answer
 * names.
 */
export async function checkEvidence(context: AttemptContext, findings: Findings): Promise<Findings> {
  const evidence = new EvidenceCheck(context);
  await evidence.verify(findings.answer);
  const checks = [...findings.checks, ...evidence.checks];
  return { ...findings, checks, failures: [...findings.failures, ...evidence.gaps] };
}

class EvidenceCheck {
  readonly gaps: JobFailure[] = [];
  readonly checks: CheckResult[] = [];
  readonly #context: AttemptContext;
  readonly #cwd: string;
  readonly #redact: Redactor;

  constructor(context: AttemptContext) {
    this.#context = context;
    this.#redact = context.rt.secrets.redact;
    this.#cwd = context.job.policy.lane.cwd ?? context.job.workspace;
  }

  async verify(answer: string): Promise<void> {
    const { policy } = this.#context.job;
    const { artifacts, verify, expect } = policy.evidence;
    const claim = mustReport(policy) ? readClaim(answer) : null;
    if (claim?.artifacts.length === 0)
      this.#gap("execution_artifact_path_not_found", "The answer has no line `artifact: PATH`.");
    await this.#findArtifacts([...artifacts, ...(claim?.artifacts ?? [])]);
    const given = verify === null ? null : await this.#run(verify);
    const claimed = claim && (await this.#testClaim(claim, claim.command === verify ? given : undefined));
    let subject = claim ? claimed : answer;
    if (verify) subject = given;
    if (expect === null || subject === null || matches(expect, subject)) return;
    this.#gap(
      "missing_verification_value",
      `The ${verify || claim ? "verification's output" : "answer"} does not match /${expect}/.`,
      subject,
    );
  }

  async #findArtifacts(paths: readonly string[]): Promise<void> {
    for (const path of new Set(paths.map((each) => resolve(this.#cwd, each)))) {
      const problem = await artifactProblem(this.#context, path);
      const shown = oneLine(this.#redact(below(this.#context.job.workspace, path) || path), 300);
      if (problem) this.#gap("execution_artifact_path_not_found", `The artifact ${shown} ${problem}.`);
    }
  }

  /** Returns the output of the command that the answer names. `known` is that output if the command has already run. */
  async #testClaim({ command, value }: Claim, known: string | null | undefined): Promise<string | null> {
    let output = known ?? null;
    if (command === null)
      this.#gap("missing_verification_command", "The answer has no line `verification_command: COMMAND`.");
    else if (known === undefined && (await this.#passesGuard(command))) output = await this.#run(command);
    if (value === null) this.#gap("missing_verification_value", "The answer has no line `verification_value: TEXT`.");
    else if (output?.includes(value) === false)
      this.#gap(
        "missing_verification_value",
        `The verification did not print \`${oneLine(this.#redact(value), 200)}\`.`,
        output,
      );
    return output;
  }

  /** Judges the agent's command like any other call, except that a command which needs approval is refused. */
  async #passesGuard(command: string): Promise<boolean> {
    const context = this.#context;
    const call: Call = { tool: "verify", kind: "shell", command, paths: [], cwd: this.#cwd };
    const { grade, verdict, reason } = await judgeInAttempt(
      { ...context, mode: { role: { ...context.mode.role, tools: null } } },
      call,
    );
    if (verdict === "allow") return true;
    await context.writer.pass([{ type: "call", call, ruling: { grade, verdict: "deny", reason } }]);
    this.#gap(
      "missing_verification_command",
      `The verification command was not run. ${reason} Name one that only looks at the result.`,
    );
    return false;
  }

  /** Returns the command's output, or null if it failed. */
  async #run(command: string): Promise<string | null> {
    const { failure, output } = await runLoggedCheck(
      this.#context,
      { command, timeoutMs: VERIFY_TIMEOUT_MS },
      this.#cwd,
    );
    this.checks.push({ command, ok: !failure });
    if (failure) this.#gap("missing_verification_command", failure.summary.replace("check", "verification"), output);
    return failure ? null : output;
  }

  #gap(code: GapCode, summary: string, output = ""): void {
    const failure = { of: "evidence", class: "malformed_output", retryAfterS: null, fromTool: true } as const;
    this.gaps.push({ ...failure, code, summary, output: clipStart(this.#redact(output), SHOWN_CHARS) });
  }
}

function matches(pattern: string, text: string): boolean {
  try {
    return runInNewContext('new RegExp(pattern, "m").test(text)', { pattern, text }, { timeout: MATCH_TIMEOUT_MS });
  } catch {
    return false;
  }
}
