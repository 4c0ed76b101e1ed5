import { existsSync } from "node:fs";
import type { Call } from "../../core/events.ts";
import { below } from "../../core/paths.ts";
import { type Grade, type Judgement, judge, type Rule } from "../../core/risk/judge.ts";
import { isGenerated } from "../../core/risk/well-known.ts";
import type { RunMode } from "../../core/run-mode.ts";
import { listOf } from "../../core/text.ts";
import { realPath } from "../../host/real-path.ts";
import { liveWaivers } from "../approvals/list.ts";
import type { AttemptContext } from "./context.ts";

/** The part of `AttemptContext` that judging a call needs. An agent that was started by hand has only this part. */
type JudgingContext = Pick<AttemptContext, "rt" | "job" | "pathPolicy"> & {
  mode: Pick<RunMode, "role">;
  tracker: Pick<AttemptContext["tracker"], "useFresh">;
};

/**
 * Judges a call with `judge`, and adds what that pure function cannot know: whether a snapshot covers what the call
 * destroys, and whether a waiver allows the call.
 */
export async function judgeInAttempt(context: JudgingContext, call: Call): Promise<Judgement> {
  const { job, mode, pathPolicy } = context;
  const { rules } = job.policy;
  const judged = await withCoverage(context, judge(call, { role: mode.role, rules, pathPolicy }));
  if (judged.verdict !== "ask") return judged;
  const waived = await withWaivers(context, call, rules, judged.grade);
  return waived?.verdict === "allow" ? withCoverage(context, waived) : judged;
}

/** Whether waivers cover the whole of a call. It is for a call that only the agent's own settings ask about. */
export async function isWaived(context: JudgingContext, call: Call, grade: Grade): Promise<boolean> {
  return (await withWaivers(context, call, [{ tool: "*", verdict: "ask" }], grade))?.verdict === "allow";
}

async function withWaivers(
  { rt, job, mode, pathPolicy }: JudgingContext,
  call: Call,
  rules: readonly Rule[],
  grade: Grade,
): Promise<Judgement | null> {
  const waivers = (await liveWaivers(rt, job.project)).flatMap(({ waiver }) =>
    waiver.maxGrade >= grade ? [waiver.rule] : [],
  );
  return waivers.length > 0 ? judge(call, { role: mode.role, rules: [...rules, ...waivers], pathPolicy }) : null;
}

async function withCoverage(context: JudgingContext, judged: Judgement): Promise<Judgement> {
  if (judged.verdict !== "allow" || judged.destroys.length === 0) return judged;
  const lost = await notCovered(context, judged);
  return lost.length === 0
    ? judged
    : { ...judged, verdict: "ask", reason: `No snapshot covers ${listOf(lost, 5)}, which would be lost for good.` };
}

/**
 * The paths that the call would destroy for good. The snapshot is fresh, as a person may have written since the last.
 */
async function notCovered(
  { tracker, job }: JudgingContext,
  { destroys, destroysIgnored }: Judgement,
): Promise<string[]> {
  const workspace = realPath(job.workspace);
  const gaps = await tracker.useFresh(async (snapshots, id) => {
    const spared = destroysIgnored
      ? []
      : (await snapshots.uncovered(id))
          .filter(({ reason }) => reason === "ignored")
          .map(({ path }) => `${workspace}/${path}`);
    return (await snapshots.notCovered(id, destroys)).filter(
      (path) => !spared.some((each) => below(each, path) !== null),
    );
  });
  // A command that deletes the project's own `.git` or `.belay` was stopped earlier, and git never deletes a nested
  // `.git`.
  const survives = (path: string): boolean =>
    path === ".git" || path === ".belay" || (!destroysIgnored && path.endsWith("/.git"));
  return (gaps ?? destroys.filter((path) => existsSync(path) || /[*?[{]/.test(path)))
    .map((path) => below(workspace, path) ?? path)
    .filter((path) => !survives(path) && !isGenerated(path))
    .map((path) => path || "the workspace");
}
