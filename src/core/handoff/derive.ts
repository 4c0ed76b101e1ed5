import type { FailureClass } from "../failures/classes.ts";
import type { Signal, Stop } from "../guard-state.ts";
import { type Attempt, describeEnding, type Ending, type JobFailure, type Review } from "../job.ts";
import { findingsMessage, retryMessage, WAY_OUT } from "../messages.ts";
import { linesInQuestion } from "../originals/findings.ts";
import { isOwnCode, purposeOf } from "../run-mode.ts";
import { clipStart, formatDuration, listOf, oneLine, plural } from "../text.ts";
import type { AgentItem } from "./agent-block.ts";
import type { BlockedItem, Handoff, Option } from "./handoff.ts";
import { PROPOSED } from "./handoff.ts";
import { fitOptions, type JobSituation, optionsFor, proceed, topUp } from "./options.ts";

const WHY_HUMAN: Record<Signal, string> = {
  tokens: "Only a person can add tokens to a job, or decide that the task is not worth more.",
  time: "Only a person can add time to a job, or decide that the task is not worth more.",
  cost: "Only a person can add money to a job, or decide that the task is not worth more.",
  loop: "The agent made no progress on its own, and more of the same would only spend the budget.",
  exploration: "The agent kept reading without acting, so the task may lack something that only a person knows.",
  fan_out: "The agent would not keep to its cap on subagents, and only a person can decide how the work is split.",
};

export function handoffForStop(stop: Stop, attempts: readonly Attempt[], situation: JobSituation): Handoff {
  const seen = stop.signal === "loop" && stop.output ? ` The last result began: ${oneLine(stop.output, 300)}` : "";
  const item = {
    problem: stop.reason + seen,
    attempts: attempts.map(describeAttempt),
    options: fitOptions(optionsFor(stop, situation), situation),
    whyHumanNeeded: WHY_HUMAN[stop.signal],
  };
  return { items: [item] };
}

const WHY_HUMAN_BY_CLASS: Partial<Record<FailureClass, string>> = {
  auth: "Only a person can log in again, or replace the key.",
  permission: "Only a person can grant the missing permission.",
  quota_exhausted: "The quota did not come back while Belay waited.",
  rate_limit: "The provider kept limiting requests while Belay waited.",
  overloaded: "The provider did not recover while Belay waited.",
};

export function handoffForFailure(
  { reason, failures }: { reason: string; failures: readonly JobFailure[] },
  attempts: readonly Attempt[],
  situation: JobSituation,
): Handoff {
  const [first] = failures;
  const outside = first && WHY_HUMAN_BY_CLASS[first.class];
  const seen = first?.output ? ` Its output ended: ${oneLine(clipStart(first.output, 300), 300)}` : "";
  const undone =
    situation.rolledBack && situation.changedFiles === 0
      ? "All of your changes were rolled back, so start again. "
      : "";
  const message = outside && first.of === "agent" ? undefined : undone + retryMessage(failures);
  const again = isOwnCode(situation.mode)
    ? "The program starts again from the beginning, so its effects may repeat."
    : "The agent gets a new round of retries.";
  const retry = proceed(situation, { message }, outside ? "For when you have removed the cause." : again);
  const item = {
    problem: [situation.rolledBack, reason + seen].filter(Boolean).join(" "),
    attempts: attempts.map(describeAttempt),
    options: fitOptions(
      [retry],
      situation,
      situation.changedFiles !== null && !(situation.rolledBack && situation.changedFiles === 0),
    ),
    whyHumanNeeded:
      outside ||
      (situation.mode.kind === "library" && "Its program has tried all that it could.") ||
      (isOwnCode(situation.mode)
        ? "A plain program cannot be told what failed."
        : "The failure outlasted every try that the ladder allows."),
  };
  return { items: [item] };
}

export function handoffForLoss(attempts: readonly Attempt[], situation: JobSituation): Handoff {
  const unseen = !situation.mode.seesCalls;
  const again = unseen
    ? "It starts again from the beginning, so its effects may repeat."
    : "The agent carries on in the same conversation.";
  const item = {
    problem: describeEnding({ type: "lost" }),
    attempts: attempts.map(describeAttempt),
    options: fitOptions([proceed(situation, {}, again)], situation),
    whyHumanNeeded: unseen
      ? "Belay cannot tell how far a program without hooks got, or whether it is safe to run twice."
      : "This has happened again and again, so the job itself may be the cause, as by using up the memory.",
  };
  return { items: [item] };
}

export function handoffForBentChecks(
  ending: Ending & { type: "checks_bent" },
  attempts: readonly Attempt[],
  situation: JobSituation,
): Handoff {
  const files = [...new Set(ending.findings.flatMap((finding) => finding.files))];
  const message = `Undo your changes to the checks in ${listOf(files, 20)}, and make the original checks pass by fixing the code. ${WAY_OUT}`;
  const accept: Option = {
    action: situation.policy.review
      ? { type: "review", acceptsChecks: true, extra: topUp(situation) }
      : { type: "accept" },
    risk: "R1",
    rationale: "For when the checks were meant to change.",
  };
  const item = {
    problem: describeEnding(ending),
    lines: linesInQuestion(ending.findings),
    attempts: attempts.map(describeAttempt),
    options: fitOptions(
      [proceed(situation, { message }, "A check that was changed to pass proves nothing."), accept],
      situation,
    ),
    whyHumanNeeded: "Only a person can say whether a check was wrong or merely in the way.",
  };
  return { items: [item] };
}

/** For a review that asks for changes when no round is left, or that has ended with no verdict. */
export function handoffForReview(
  review: Review | undefined,
  ending: Ending,
  attempts: readonly Attempt[],
  situation: JobSituation,
): Handoff {
  const reviewer = `The reviewer on lane ${situation.policy.review?.lane.name}`;
  const wantsChanges = review?.verdict === "changes";
  const unclear = ending.type === "answered" ? "gave no clear verdict." : `did not finish. ${describeEnding(ending)}`;
  const first: Option = wantsChanges
    ? proceed(
        situation,
        { message: findingsMessage(review.findings) },
        "The author gets the findings, and new rounds of review.",
      )
    : { action: { type: "review", extra: topUp(situation) }, risk: "R0", rationale: "The work stays as it is." };
  const accept: Option = {
    action: { type: "accept" },
    risk: "R1",
    rationale: "For when you have read the diff yourself.",
  };
  const item = {
    problem: wantsChanges ? `${reviewer} asks for changes: ${oneLine(review.findings, 300)}` : `${reviewer} ${unclear}`,
    lines: (review?.findings.split("\n") ?? []).filter((line) => line.trim()),
    attempts: attempts.map(describeAttempt),
    options: fitOptions([first, accept], situation),
    whyHumanNeeded: "Only the reviewer's approval, or a person's, makes this job done.",
  };
  return { items: [item] };
}

export function handoffForAgent(
  items: readonly AgentItem[],
  attempts: readonly Attempt[],
  situation: JobSituation,
): Handoff {
  return { items: items.map((item) => agentItem(item, attempts, situation)) };
}

function agentItem(item: AgentItem, attempts: readonly Attempt[], situation: JobSituation): BlockedItem {
  const proposed = item.recommendations.map(({ text, risk, rationale }) => {
    const option = proceed(situation, { message: PROPOSED + text }, rationale ?? "The agent proposed it.");
    return { ...option, risk: (["R0", "R1", "R2"] as const).find((grade) => risk?.startsWith(grade)) ?? "R1" };
  });
  const retry = proceed(
    situation,
    { message: `A person has looked into this: ${oneLine(item.problem, 200)} Try again.` },
    "For when you have removed the obstacle yourself.",
  );
  const options = fitOptions(proposed.length > 0 ? proposed : [retry], situation);
  const [, letter = "A", why] = /^(?:option[_ ]([A-Z])\b\W*)?(.*)$/i.exec(item.recommendation ?? "") ?? [];
  const index = letter.toUpperCase().charCodeAt(0) - "A".charCodeAt(0);
  const chosen = proposed[index] && options[index] === proposed[index] ? options[index] : undefined;
  return {
    problem: item.problem,
    attempts: [...item.attempts, ...attempts.map(describeAttempt)],
    options,
    ...(chosen && { recommended: { index, why: why || chosen.rationale } }),
    whyHumanNeeded: item.whyHumanNeeded ?? "The agent reported that it cannot go on by itself.",
  };
}

function describeAttempt({ ordinal, why, lane, startedAtMs, end }: Attempt): string {
  const names = { work: `Attempt ${ordinal}`, consult: "A peer consult", review: "A review" };
  const name = `${names[purposeOf(why)]} on ${lane}`;
  if (!end) return `${name} is still running.`;
  const calls = end.calls > 0 ? ` and made ${plural(end.calls, "call")}, the last \`${end.lastCall}\`` : "";
  const outcome = end.review?.verdict
    ? `Its verdict: ${end.review.verdict}.`
    : oneLine(describeEnding(end.ending), 400);
  return `${name} ran for ${formatDuration(end.atMs - startedAtMs)}${calls}. ${outcome}`;
}
