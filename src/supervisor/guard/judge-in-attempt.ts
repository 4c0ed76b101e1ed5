import { existsSync } from "node:fs";
import type { Call } from "../../core/events.ts";
import { below } from "../../core/paths.ts";
import { type Grade, type Judgement, judge, type Rule } from "../../core/risk/judge.ts";
import { isGenerated } from "../../core/risk/well-known.ts";
import type { RunMode } from "../../core/run-mode.ts";
import { listOf } from "../../core/text.ts";
import { realPath } from "../../host/real-path.ts";
import { liveWaivers } from "../approvals/list.ts";
import type { GuardContext } from "./context.ts";

/** A check or an effect is judged under a role of its own. */
type JudgingContext = Omit<GuardContext, "mode"> & { mode: Pick<RunMode, "role"> };

/**
 * Judges a call with `judge`, and adds what that pure function cannot know: whether a snapshot covers what the call
 * destroys, and whether a waiver or the person's own settings allow the call.
 */
export async function judgeInAttempt(context: JudgingContext, call: Call): Promise<Judgement> {
  const { job, mode, pathPolicy } = context;
  const { rules } = job.policy;
  const ruled = judge(call, { role: mode.role, rules, pathPolicy });
  const judged = await withCoverage(context, withPersonsSettings(context, call, ruled));
  if (judged.verdict !== "ask") return judged;
  const waived = await withWaivers(context, call, rules, judged.grade);
  return waived?.verdict === "allow" ? withCoverage(context, waived) : judged;
}

/** Whether waivers cover the whole of a call. It is for a call that only the agent's own settings ask about. */
export async function isWaived(context: JudgingContext, call: Call, grade: Grade): Promise<boolean> {
  return (await withWaivers(context, call, [{ tool: "*", verdict: "ask" }], grade))?.verdict === "allow";
}

/**
 * A person who has allowed a call in their agent's settings is not asked again. That never holds for what cannot be
 * taken back, such as a secret that has been read, nor against an `ask` rule in Belay's own settings.
 */
function withPersonsSettings(context: JudgingContext, call: Call, judged: Judgement): Judgement {
  const { job, mode, pathPolicy, personAllows } = context;
  if (!personAllows || judged.verdict !== "ask" || judged.grade === "R2" || judged.readsSecrets) return judged;
  const rules: Rule[] = [...job.policy.rules, { tool: "*", verdict: "allow" }];
  if (judge(call, { role: mode.role, rules, pathPolicy }).verdict !== "allow") return judged;
  const commands = judged.parts.filter(({ verdict }) => verdict === "ask").map(({ text }) => text);
  if (!personAllows(call, commands)) return judged;
  return { ...judged, verdict: "allow", reason: `${judged.reason} The person's own settings allow it.` };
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
