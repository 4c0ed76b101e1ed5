import { rulesOfWaivers } from "../../core/approval.ts";
import type { Call } from "../../core/events.ts";
import { below } from "../../core/paths.ts";
import { isProtected } from "../../core/protect.ts";
import { type Grade, type Judgement, judge, type Rule } from "../../core/risk/judge.ts";
import type { RunMode } from "../../core/run-mode.ts";
import { listOf } from "../../core/text.ts";
import { waiversIn } from "../approvals/rules.ts";
import type { Claim } from "../workspace/claim.ts";
import type { GuardContext } from "./context.ts";

/** A check or an effect is judged under a role of its own. */
type JudgingContext = Omit<GuardContext, "mode"> & { mode: Pick<RunMode, "role"> };

export interface AttemptJudgement extends Judgement {
  /** Set once what the call would destroy has been saved. */
  claim?: Claim | undefined;
  /** Set if waivers gave the verdict. It has them and the job's own rules. */
  rules?: readonly Rule[];
}

/**
 * Judges a call with `judge`, and adds what that pure function cannot know: whether a snapshot covers what the call
 * destroys, and whether a waiver or the person's own settings allow the call.
 */
export async function judgeInAttempt(context: JudgingContext, call: Call): Promise<AttemptJudgement> {
  const { job, mode, pathPolicy } = context;
  const { rules } = job.policy;
  const ruled = judge(call, { role: mode.role, rules, pathPolicy });
  const judged = await withCoverage(context, call, withPersonsSettings(context, call, ruled));
  if (judged.verdict !== "ask") return judged;
  const waived = await withWaivers(context, call, rules, judged.grade);
  return waived?.verdict === "allow" ? withCoverage(context, call, waived) : judged;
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
): Promise<AttemptJudgement | null> {
  const waivers = rulesOfWaivers(await rt.store.read((tx) => waiversIn(rt, tx, job.project)), grade);
  const all = [...rules, ...waivers];
  return waivers.length > 0 ? { ...judge(call, { role: mode.role, rules: all, pathPolicy }), rules: all } : null;
}

/** Saves what an allowed call would destroy, and asks if that cannot be done. */
async function withCoverage(context: JudgingContext, call: Call, judged: Judgement): Promise<AttemptJudgement> {
  if (judged.verdict !== "allow" || !judged.writes || call.kind === "spawn") return judged;
  const kept = await protectedEditsIn(context, judged);
  if (kept.length > 0) {
    const reason = `It would take away uncommitted changes in ${listOf(kept, 5)}, which is protected. Name the paths that you mean.`;
    return { ...judged, verdict: "deny", reason };
  }
  const { lost, claim } = await context.tracker.save(judged.footprint);
  if (lost.length === 0) return { ...judged, claim };
  const reason = `No snapshot covers ${listOf(lost, 5)}, which would be lost for good.`;
  return { ...judged, grade: judged.grade === "R2" ? "R2" : "R1", verdict: "ask", reason };
}

/** A command such as `git stash` names no path. In the sandbox it would fail halfway, at the first protected one. */
async function protectedEditsIn({ job, tracker }: JudgingContext, { footprint }: Judgement): Promise<string[]> {
  const { protect } = job.policy;
  if (protect.length === 0 || footprint.targets.every(({ overwrites }) => !overwrites)) return [];
  const files = (await tracker.use((snapshots) => snapshots.uncommittedIn(footprint))) ?? [];
  return files.flatMap((file) => below(job.workspace, file) || []).filter((path) => isProtected(protect, path));
}
