// What `belay land` shows when it is given no job. It changes neither a branch nor a file.
import type { BranchOverview } from "../../core/branch-overview.ts";
import { hasCode } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import { CUT_OFF, wasCutOff } from "../../core/landing.ts";
import { type Replayer, withTrialReplayer } from "../../host/landing/replay.ts";
import type { Target } from "../../host/landing/target.ts";
import { readRecord } from "../jobs/record.ts";
import type { Runtime } from "../runtime.ts";
import { noteBranchesByHand } from "../workspace/branch-state.ts";
import { byTarget, type Candidate, findCandidates } from "./candidates.ts";
import { branchOfLead, destinationOf } from "./destination.ts";
import { overlapResult, stackUp } from "./stack.ts";

export async function listBranches(
  rt: Runtime,
  project: string,
  asked: { into?: string | undefined; lead?: Job | undefined },
): Promise<BranchOverview[]> {
  const { lead } = asked;
  await noteBranchesByHand(rt, project);
  const into = lead ? await branchOfLead(rt, lead, asked.into) : asked.into;
  const { candidates } = await findCandidates(rt, { project, keys: null, into, lead });
  const overviews: BranchOverview[] = [];
  for (const group of byTarget(candidates)) {
    const destination = await destinationOf(rt, group[0], group[0].into, lead);
    const onto = await destination.tip();
    overviews.push(
      ...(await withTrialReplayer(group[0], rt.env, destination.sandbox, (replayer) =>
        describe(rt, replayer, { onto, target: destination.target }, group),
      )),
    );
  }
  return overviews;
}

async function describe(
  rt: Runtime,
  replayer: Replayer,
  { onto, target }: { onto: string; target: Target },
  group: readonly Candidate[],
): Promise<BranchOverview[]> {
  const withChains = (...last: Candidate[]): Candidate[] =>
    group.filter((each) => last.some((one) => one === each || one.needs.includes(each.job.id)));
  const conflictsOf = async (...last: Candidate[]): Promise<readonly string[]> => {
    const { leftOut } = await stackUp(replayer, onto, withChains(...last), { squash: true, landed: new Set() });
    return leftOut.flatMap(({ files }) => files);
  };

  const branches: { candidate: Candidate; paths: Set<string>; overview: BranchOverview }[] = [];
  for (const candidate of group) {
    const { job, worktree, into, change, needs } = candidate;
    const { id, title, checks, original_checks, unlanded_children, reviews } = await readRecord(rt, job);
    const base = await replayer.git.run("merge-base", change.tip, onto, ...change.excluded);
    const paths = new Set(await replayer.pathsBetween(base, change.tip));
    const overview: BranchOverview = {
      ...{ id, project: job.project, title, checks, original_checks, unlanded_children, into },
      branch: worktree.branch,
      commit: change.tip,
      after: needs,
      size: sizeOf(await replayer.git.run("diff-tree", "-r", "-M", "--numstat", base, change.tip)),
      review: reviews.at(-1)?.verdict ?? null,
      behind: Number(await replayer.git.run("rev-list", "--count", onto, "--not", change.tip)),
      conflicts: await conflictsOf(candidate),
      conflicts_with: [],
      obstacles: obstaclesOf(candidate, paths.size, await overlapsOf(target, [...paths])),
      pull_request: worktree.pullRequest ?? null,
    };
    for (const other of branches) {
      const mayClash = [...paths].some((path) => other.paths.has(path)) && !needs.includes(other.overview.id);
      const areBothClean = overview.conflicts.length + other.overview.conflicts.length === 0;
      if (!mayClash || !areBothClean || (await conflictsOf(other.candidate, candidate)).length === 0) continue;
      overview.conflicts_with.push(other.overview.id);
      other.overview.conflicts_with.push(id);
    }
    branches.push({ candidate, paths, overview });
  }
  return branches.map(({ overview }) => overview);
}

/** While a merge is under way there, a landing says so itself. */
function overlapsOf(target: Target, paths: readonly string[]): Promise<string[]> {
  return target.overlapWith(paths).catch((error) => (hasCode(error, "refused") ? [] : Promise.reject(error)));
}

function obstaclesOf({ worktree, change, stuck }: Candidate, files: number, overlaps: readonly string[]): string[] {
  const { failedLanding } = worktree;
  if (wasCutOff(worktree)) return [CUT_OFF];
  return [
    stuck,
    failedLanding?.tip === change.tip && `It failed to land. ${failedLanding.reason}`,
    overlaps.length > 0 && overlapResult("", overlaps).reason,
    files === 0 && "Its branch would change nothing.",
  ].filter((text) => typeof text === "string");
}

/** A binary file has `-` in place of its counts. */
function sizeOf(numstat: string): BranchOverview["size"] {
  const rows = numstat.split("\n").flatMap((line) => (line ? [line.split("\t")] : []));
  const total = (column: number): number => rows.reduce((sum, row) => sum + (Number(row[column]) || 0), 0);
  return { files: rows.length, added: total(0), removed: total(1) };
}
