import type { JobKey } from "../../core/job.ts";
import type { LandingResult } from "../../core/landing.ts";
import { writeAudit } from "../audit/write.ts";
import { publishViews } from "../jobs/views.ts";
import { withJobSecrets } from "../secrets.ts";
import { noteBranchesByHand } from "../workspace/branch-state.ts";
import { collectWorktrees } from "../workspace/gc-worktrees.ts";
import { byTarget, type Candidate, findCandidates, type Selection } from "./candidates.ts";
import type { LandingContext } from "./check-commit.ts";
import { branchOfLead, destinationOf, withLandingLock } from "./destination.ts";
import { Lander } from "./land-together.ts";
import { landedSince, recoverLandings } from "./records.ts";
import { type FollowUp, sendBack } from "./resolve.ts";

export interface LandRequest extends Omit<Selection, "project"> {
  squash: boolean;
  /** Given for `--resolve`. */
  followUp?: FollowUp | undefined;
}

/** Gives one result for each job, in the order in which they were taken. */
export async function landJobs(context: LandingContext, request: LandRequest): Promise<LandingResult[]> {
  const { rt, project, say } = context;
  const { lead, followUp } = request;
  const selection = { ...request, project, into: lead ? await branchOfLead(rt, lead, request.into) : request.into };
  const results = new Map<string, LandingResult>();
  const landAgain = async (keys: Selection["keys"], seen: Selection["seen"]): Promise<void> => {
    for (const result of await landOnce(context, { ...selection, keys, seen })) results.set(result.id, result);
  };
  await landAgain(request.keys, request.seen);

  // One at a time, so that each job meets the target with the one before it already there.
  for (const id of followUp ? [...results.keys()] : []) {
    const key = { project, id };
    const isFixable = (): boolean => ["conflict", "checks_failed"].includes(results.get(id)?.outcome ?? "");
    if (isFixable() || results.get(id)?.outcome === "needs_other") await landAgain([key], request.seen);
    const result = results.get(id);
    if (!result || !followUp || !isFixable()) continue;
    const refusal = await sendBack(context, { ...selection, keys: [key] }, result, followUp);
    if (refusal) results.set(id, { ...result, reason: `${result.reason} ${refusal}` });
    // The person has asked for whatever the follow-up makes of it.
    else await landAgain([key], undefined);
  }

  for (const { id, outcome, reason, into } of results.values()) {
    const key: JobKey = { project, id };
    if (outcome !== "landed" && into !== null)
      await rt.store.write(key, (tx) =>
        writeAudit(rt, tx, key, [{ type: "job.not_landed", by: actorOf(context, request), into, outcome, reason }]),
      );
    await publishViews(rt, key, { trouble: say });
  }
  return [...results.values()];
}

function actorOf({ rt }: LandingContext, { lead }: Pick<Selection, "lead">): string {
  return lead ? `job ${lead.id}` : rt.actor;
}

async function landOnce(context: LandingContext, selection: Selection & { squash: boolean }): Promise<LandingResult[]> {
  const { rt, project } = context;
  if (!selection.keys) await noteBranchesByHand(rt, project);
  const { candidates, settled } = await findCandidates(rt, selection);
  const results = new Map(settled.map((result) => [result.id, result]));
  for (const group of byTarget(candidates)) {
    const landed = await withLandingLock(context, group[0].gitFolder, () => landGroup(context, selection, group));
    for (const { job } of group) results.set(job.id, landed.get(job.id) as LandingResult);
  }
  return [...results.values()];
}

async function landGroup(
  shared: LandingContext,
  selection: Selection & { squash: boolean },
  group: readonly [Candidate, ...Candidate[]],
): Promise<Map<string, LandingResult>> {
  const { project } = shared;
  const [first] = group;
  let { rt } = shared;
  for (const { job } of group) rt = await withJobSecrets(rt, job);
  const destination = await destinationOf(rt, first, first.into, selection.lead);
  await recoverLandings(rt, project, first.gitFolder, destination);

  // Another landing may have taken some of these while this one waited for the lock.
  const keys = group.map(({ job }) => ({ project, id: job.id }));
  const { candidates, settled } = await findCandidates(rt, { ...selection, keys, into: first.into });
  const oldest = group
    .map(({ job }) => job)
    .reduce((one, other) => (other.createdAtMs < one.createdAtMs ? other : one));
  const lander = new Lander({ ...shared, rt }, destination, {
    squash: selection.squash,
    by: actorOf(shared, selection),
    earlier: await landedSince(rt, oldest, first.into),
  });
  await lander.land(candidates);
  const results = new Map([...settled.map((result) => [result.id, result] as const), ...lander.results]);
  const landed = [...results.values()].flatMap(({ id, outcome }) => (outcome === "landed" ? id : []));
  const { kept_because: kept } = await collectWorktrees(rt, project, false, new Set(landed));
  for (const [id, why] of Object.entries(kept)) shared.say(`The folder of job ${id} is kept, because ${why}.`);
  return results;
}
