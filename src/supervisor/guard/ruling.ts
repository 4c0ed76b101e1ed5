import { existsSync } from "node:fs";
import type { Call } from "../../core/events.ts";
import { below } from "../../core/paths.ts";
import { type Grade, type Judgement, judge, type Rule } from "../../core/risk/judge.ts";
import { isGenerated } from "../../core/risk/well-known.ts";
import { listOf } from "../../core/text.ts";
import { realPath } from "../../host/real-path.ts";
import { liveWaivers } from "../approvals/list.ts";
import type { Live } from "./context.ts";

type Setting = Pick<Live, "rt" | "job" | "role" | "place"> & { tracker: Pick<Live["tracker"], "useFresh"> };

/** The pure judgement, completed with what only the host and the store know: coverage by a snapshot, and waivers. */
export async function ruleOn(setting: Setting, call: Call): Promise<Judgement> {
  const { job, role, place } = setting;
  const { rules } = job.policy;
  const judged = await withCoverage(setting, judge(call, { role, rules, place }));
  if (judged.verdict !== "ask") return judged;
  const waived = await withWaivers(setting, call, rules, judged.grade);
  return waived?.verdict === "allow" ? withCoverage(setting, waived) : judged;
}

/** Whether an approver's rules cover all of a call that Belay itself would not ask about. */
export async function isWaived(setting: Setting, call: Call, grade: Grade): Promise<boolean> {
  return (await withWaivers(setting, call, [{ tool: "*", verdict: "ask" }], grade))?.verdict === "allow";
}

async function withWaivers(
  { rt, job, role, place }: Setting,
  call: Call,
  rules: readonly Rule[],
  grade: Grade,
): Promise<Judgement | null> {
  const waivers = (await liveWaivers(rt, job.project)).flatMap(({ waiver }) =>
    waiver.maxGrade >= grade ? [waiver.rule] : [],
  );
  return waivers.length > 0 ? judge(call, { role, rules: [...rules, ...waivers], place }) : null;
}

async function withCoverage(setting: Setting, judged: Judgement): Promise<Judgement> {
  if (judged.verdict !== "allow" || judged.destroys.length === 0) return judged;
  const lost = await notCovered(setting, judged);
  return lost.length === 0
    ? judged
    : { ...judged, verdict: "ask", reason: `No snapshot covers ${listOf(lost, 5)}, which would be lost for good.` };
}

/** Takes a fresh snapshot, since a person may have written there while the model thought. */
async function notCovered({ tracker, job }: Setting, { destroys, destroysIgnored }: Judgement): Promise<string[]> {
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
  // A command that would delete the project's own `.git` or `.belay` never gets here, and git's commands spare any `.git`.
  const survives = (path: string): boolean =>
    path === ".git" || path === ".belay" || (!destroysIgnored && path.endsWith("/.git"));
  return (gaps ?? destroys.filter((path) => existsSync(path) || /[*?[{]/.test(path)))
    .map((path) => below(workspace, path) ?? path)
    .filter((path) => !survives(path) && !isGenerated(path))
    .map((path) => path || "the workspace");
}
