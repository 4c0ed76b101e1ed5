// `belay land --pr`, and the feedback that comes back from a pull request.
import { BelayError, hasCode, messageOf } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import { type LandingResult, resultOf } from "../../core/landing.ts";
import { describeOriginals } from "../../core/originals/findings.ts";
import { clip, clipStart, fenced, oneLine, plural, shellLine } from "../../core/text.ts";
import { type Git, gitIn } from "../../host/git.ts";
import { GitHub } from "../../host/github.ts";
import { checkoutOf } from "../../host/worktrees/clone.ts";
import { writeAudit } from "../audit/write.ts";
import { NotDone, performEffect } from "../effects/perform.ts";
import { standaloneEffects } from "../effects/standalone.ts";
import { type JobRecord, readRecord } from "../jobs/record.ts";
import { publishViews } from "../jobs/views.ts";
import type { Runtime } from "../runtime.ts";
import { withJobSecrets } from "../secrets.ts";
import { changeWorktree } from "../workspace/branch-state.ts";
import { type Candidate, findCandidates, type Selection } from "./candidates.ts";
import { type LandingContext, stopIfCalledOff } from "./check-commit.ts";

const TIMEOUT_MS = 90_000;
const GRACE_MS = 5000;
/** GitHub takes 65,536 characters in a body, and 256 in a title. */
const MAX_PART_CHARS = 15_000;
const MAX_TITLE_CHARS = 250;
const MAX_FEEDBACK_CHARS = 8000;

export async function openPullRequests(
  context: LandingContext,
  selection: Omit<Selection, "project">,
): Promise<LandingResult[]> {
  const { rt, project, signal, say } = context;
  const { candidates, settled } = await findCandidates(rt, { ...selection, project });
  const results = [...settled];
  for (const candidate of candidates) {
    stopIfCalledOff(signal);
    const { job, needs, into } = candidate;
    const missing = needs.find((id) => !results.some((each) => each.id === id && each.outcome === "pull_request"));
    // Each pull request of a chain then shows only its own job's work.
    const base = candidates.find((each) => each.job.id === needs.at(-1))?.worktree.branch ?? into;
    try {
      if (missing)
        results.push(resultOf(job.id, "needs_other", `It follows job ${missing}, which has no pull request.`));
      else results.push(await publish({ ...context, rt: await withJobSecrets(rt, job) }, candidate, base));
    } catch (error) {
      if (!hasCode(error, "git_failed", "effect_unknown", "denied")) throw error;
      results.push(resultOf(job.id, "push_failed", rt.secrets.redact(messageOf(error)), { into }));
    }
    await publishViews(rt, job, { trouble: say });
  }
  return results;
}

async function publish(
  { rt, project, config, signal }: LandingContext,
  candidate: Candidate,
  base: string,
): Promise<LandingResult> {
  const { job, worktree, checkout, change, into } = candidate;
  const { branch } = worktree;
  const [git, github] = [gitIn(checkout, rt.env), new GitHub(checkout, rt.env)];
  const text = {
    title: clip(job.title, MAX_TITLE_CHARS),
    body: rt.secrets.redact(bodyOf(job, await readRecord(rt, job))),
  };
  // This comes first, so that nothing is pushed if gh is missing or not logged in.
  const known = worktree.pullRequest ?? (await github.findPullRequest(branch));
  const remote =
    (await git.maybe("config", "remote.pushDefault")) ??
    (await git.maybe("config", `branch.${into}.remote`)) ??
    "origin";
  await refuseUnpushedBase(git, remote, candidate);
  await push(git, remote, candidate);

  const open = async (): Promise<string> => {
    const { result } = await performEffect(rt, standaloneEffects(rt, project, config), {
      // The person has just asked for it, so it needs no approval.
      action: { id: `pull-request:${job.id}`, name: "pull-request", payload: { branch }, grade: "R0" },
      timeoutMs: TIMEOUT_MS,
      graceMs: GRACE_MS,
      waits: true,
      signal,
      run: () =>
        github.createPullRequest(branch, base, text).catch((cause) => afterFailedCreate(github, branch, cause)),
      async reconcile() {
        const url = await github.findPullRequest(branch);
        return url === null ? { type: "not_done" } : { type: "done", result: url };
      },
    });
    return String(result);
  };
  if (known) await github.editPullRequest(known, text);
  const url = known ?? (await open());
  await rt.store.write(job, async (tx) => {
    await changeWorktree(tx, job, (now) => ({ ...now, pullRequest: url }));
    await writeAudit(rt, tx, job, [{ type: "job.pushed", by: rt.actor, commit: change.tip, url }]);
  });
  return resultOf(job.id, "pull_request", `${known ? "Updated" : "Opened"} ${url}`, { into, commit: change.tip, url });
}

/** Pushing the branch would publish the person's own commits that it started from. */
async function refuseUnpushedBase(git: Git, remote: string, { into, change }: Candidate): Promise<void> {
  const isTracked = await git.maybe("rev-parse", "--verify", "--quiet", `refs/remotes/${remote}/${into}`);
  const start = isTracked && (await git.maybe("merge-base", change.tip, `refs/heads/${into}`));
  const count = start ? Number(await git.run("rev-list", "--count", start, "--not", `--remotes=${remote}`)) : 0;
  if (count === 0) return;
  const problem = `It builds on ${plural(count, "commit")} of ${into} that you have not pushed, so nothing was pushed.`;
  throw new BelayError("git_failed", `${problem} Push ${into} first.`);
}

async function push(git: Git, remote: string, { change, worktree }: Candidate): Promise<void> {
  const { branch, path } = worktree;
  const ran = await git.attempt("push", "--porcelain", "--", remote, `${change.tip}:refs/heads/${branch}`);
  if (ran?.ok) return;
  const isBehind = /^!\t.*\((fetch first|non-fast-forward)\)/m.test(ran?.stdout ?? "");
  const fix = `Take them in with \`git -C ${shellLine([path])} pull --no-rebase ${remote} ${branch}\`, and try again.`;
  const why = isBehind
    ? `Somebody has added commits to ${branch} on ${remote}. ${fix}`
    : `The push failed: ${oneLine(ran?.stderr ?? "", 600)}`;
  throw new BelayError("git_failed", why);
}

/** gh may fail after GitHub has taken the request. If GitHub cannot say either, the effect's outcome stays unknown. */
async function afterFailedCreate(github: GitHub, branch: string, cause: unknown): Promise<string> {
  const url = await github.findPullRequest(branch);
  if (url === null) throw new NotDone("", { cause });
  return url;
}

/** Whatever an agent wrote stays inside a fence, so it can add no link, image or mention, and close no issue. */
function bodyOf(job: Job, { checks, original_checks: originals, reviews }: JobRecord): string {
  const review = reviews.at(-1);
  const results = checks.map(({ command, ok }) => `${command}: ${ok ? "passed" : "failed, and is optional"}`);
  const sections = [
    `## Task\n\n${fenced(clip(job.prompt, MAX_PART_CHARS))}`,
    job.answer && `## Answer\n\n${fenced(clipStart(job.answer, MAX_PART_CHARS))}`,
    `## Checks\n\n${fenced(clip([results.join("\n") || "No check ran.", originals && describeOriginals(originals)].filter(Boolean).join("\n"), MAX_PART_CHARS))}`,
    `## Review\n\n${review ? fenced(clipStart(`${review.lane}: ${review.findings ?? "no answer"}`, MAX_PART_CHARS)) : "There was none."}`,
    `Made by Belay job ${job.id}.`,
  ];
  return `${sections.filter(Boolean).join("\n\n")}\n`;
}

/** The message for `belay tell --from-pr`. */
export async function feedbackFor(rt: Runtime, { id, worktree }: Job, say: (text: string) => void): Promise<string> {
  const url = worktree?.pullRequest;
  if (!worktree || !url)
    throw new BelayError("bad_usage", `Job ${id} has no pull request. Open one with: belay land ${id} --pr`);
  const { remarks, failedChecks } = await new GitHub(checkoutOf(worktree), rt.env).feedbackOn(url);
  const strangers = remarks.filter(({ isTrusted }) => !isTrusted);
  if (strangers.length > 0)
    say(
      `Left out ${plural(strangers.length, "comment")} from outside the repository's members. To pass one on, tell it yourself.`,
    );
  const parts = [
    ...failedChecks.map(({ name, url: details }) => `The check "${name}" failed. ${details}`.trim()),
    ...remarks
      .filter(({ isTrusted }) => isTrusted)
      .map(({ author, place, body }) => `${author}${place ? `, on ${place}` : ""}:\n${body}`),
  ];
  if (parts.length === 0)
    throw new BelayError(
      "refused",
      `${url} has no open review comments and no failed checks, so there is nothing to tell.`,
    );
  const text = `Your pull request has this feedback. Address it, and say in your answer what you did.\n\n${parts.join("\n\n")}`;
  if (text.length > MAX_FEEDBACK_CHARS)
    say("There is more feedback than fits in one message. Resolve what the job has dealt with, and tell it again.");
  return clip(text, MAX_FEEDBACK_CHARS);
}
