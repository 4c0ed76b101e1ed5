import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { GIT_STATE } from "../../core/git-state.ts";
import type { JobFailure } from "../../core/job.ts";
import { clipStart, shellQuote } from "../../core/text.ts";
import { LOCATORS } from "../../host/git.ts";
import { checkoutOf } from "../../host/worktrees/clone.ts";
import { commitArguments, returnToBranch, stage } from "../../host/worktrees/commit.ts";
import { isPrepared, readNotes } from "../../host/worktrees/notes.ts";
import type { JobRepository } from "../../host/worktrees/repository.ts";
import { findConflicts, findMissingWork } from "../../host/worktrees/unfinished.ts";
import type { AttemptContext } from "../guard/context.ts";
import { commitMessageOf } from "../workspace/commit-worktree.ts";
import { repositoryOf } from "../workspace/job-repository.ts";
import { runProjectChecks } from "./project-checks.ts";
import { asCheck } from "./run-check.ts";
import { runShell } from "./run-shell.ts";
import type { Findings } from "./stage.ts";

/** The name under which a failure to commit is counted, like a check's command. */
const CHECK = "git commit";
const SHOWN_CHARS = 6000;

/**
 * Commits the work of a job with a worktree in its own repository, through the commit hooks. If that commit would lack
 * some of the work, or a hook refuses it, the agent hears so as it would of a failed check.
 */
export async function commitInWorktree(context: AttemptContext, findings: Findings): Promise<Findings> {
  const { rt, job, writer } = context;
  const isOptional = ({ check }: JobFailure): boolean =>
    job.policy.checks.some((each) => each.optional && each.command === check);
  const mayBeDone = !writer.halt && !findings.ending && findings.failures.every(isOptional);
  if (!job.worktree || !isPrepared(job.worktree) || !mayBeDone) return findings;
  const repository = await repositoryOf(rt, job, job.worktree);
  const { failure, checkedTree } = await asCheck(context, () => commit(context, repository, findings.answer), [
    GIT_STATE,
  ]);
  if (failure) {
    const { summary, output } = failure;
    await writer.pass([
      { type: "check.started", command: CHECK },
      { type: "check.ended", command: CHECK, ok: false, summary, output },
    ]);
    return {
      ...findings,
      failures: [...findings.failures, failure],
    };
  }
  if (checkedTree === undefined || job.policy.checks.length === 0 || (await stage(repository)).tree === checkedTree)
    return findings;
  await writer.pass([{ type: "notice", text: "A commit hook changed the files, so the checks run again." }]);
  return runProjectChecks(context, { ...findings, checks: [], failures: [] });
}

/** `checkedTree` is what was staged before the hooks ran. It is not set if there was nothing to commit. */
async function commit(
  context: AttemptContext,
  repository: JobRepository,
  answer: string,
): Promise<{ failure?: JobFailure; checkedTree?: string }> {
  const { rt, job } = context;
  const { scratch } = context.sandbox.checks;
  const { worktree } = repository;
  const failed = (summary: string, output: string): { failure: JobFailure } => {
    const shown = clipStart(rt.secrets.redact(output), SHOWN_CHARS);
    return {
      failure: {
        of: "check",
        check: CHECK,
        class: "tool_error",
        retryAfterS: null,
        fromTool: true,
        summary: rt.secrets.redact(summary),
        output: shown,
      },
    };
  };
  const unfinished = ([first, ...more]: readonly string[]): { failure: JobFailure } =>
    failed(`The work cannot be committed. ${first}`, more.join("\n"));

  const conflicts = await findConflicts(repository);
  if (conflicts.length > 0) return unfinished(conflicts);
  const staged = await stage(repository);
  const { tree, needsCommit } = staged;
  const missing = await findMissingWork(repository, staged, checkoutOf(worktree));
  if (missing.length > 0) return unfinished(missing);
  if (!needsCommit) return {};

  await returnToBranch(repository);
  const messageFile = join(scratch, "commit-message");
  writeFileSync(messageFile, commitMessageOf(rt, job, answer));
  const { hooksPath } = readNotes(worktree);
  const hooks = hooksPath === null ? [] : ["-c", `core.hooksPath=${hooksPath}`];
  const command = ["git", ...hooks, ...(await commitArguments(repository, messageFile))].map(shellQuote).join(" ");
  const env = { ...context.sandbox.env, ...LOCATORS };
  const { how, output } = await runShell({ ...context, env }, command, job.policy.worktree.timeoutMs, worktree.path);
  const advice = "Mend what the hook complains of. If that is the message, commit the work yourself.";
  return how ? failed(`The commit, with the repository's hooks, ${how}. ${advice}`, output) : { checkedTree: tree };
}
