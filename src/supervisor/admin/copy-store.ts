import type { Verification } from "../../core/audit/verify.ts";
import { BelayError } from "../../core/errors.ts";
import { isByHand } from "../../core/run-mode.ts";
import { listApprovers } from "../../store/approvers.ts";
import { listAttempts } from "../../store/attempts.ts";
import { COPIED_TABLES, copyTable, projectsWithHistory } from "../../store/copy.ts";
import { jobsInState } from "../../store/jobs.ts";
import type { Store } from "../../store/store.ts";
import type { Tx } from "../../store/tables.ts";
import { ALL_APPROVERS } from "../approvals/approvers.ts";
import { verifyStore } from "../audit/trail.ts";
import { liveWorkers } from "../jobs/fleet-workers.ts";
import { isOrphaned } from "../jobs/orphan.ts";
import type { Runtime } from "../runtime.ts";

export interface Copied {
  rows: number;
  /** False if the target already had approvers, because only they may enrol others. */
  approvers_copied: boolean;
  /** The result of verifying each project's audit trail in the target. */
  projects: ({ project: string } & Verification)[];
}

/** Copies an SQLite store into the runtime's store, either completely or not at all. The source is not changed. */
export async function copyStore(rt: Runtime, source: Store): Promise<Copied> {
  const { projects, ...counts } = await rt.store.writeDurably(ALL_APPROVERS, (to) =>
    source.readOnce(async (from) => {
      const names = await projectsWithHistory(from);
      for (const project of names) await refuseIfInUse({ ...rt, store: source }, from, project);
      const known = (await projectsWithHistory(to)).find((each) => names.includes(each));
      if (known !== undefined)
        throw new BelayError(
          "refused",
          `The database already has a history of project ${known}, and two cannot be merged. Copy into an empty database.`,
        );
      const isFirst = (await listApprovers(to)).length === 0;
      let rows = 0;
      for (const table of COPIED_TABLES)
        if (isFirst || table !== "approvers") rows += await copyTable(from, to, table, rt.host);
      return { projects: names, rows, approvers_copied: isFirst };
    }),
  );
  const verified: Copied["projects"] = [];
  for (const project of projects) verified.push({ project, ...(await verifyStore(rt.store, project, rt.signer)) });
  return { ...counts, projects: verified };
}

/** Work that went on in the source would be missing from the copy, and might then be done twice. */
async function refuseIfInUse(rt: Runtime, tx: Tx, project: string): Promise<void> {
  if ((await liveWorkers(rt, tx, project)).length > 0)
    throw new BelayError("refused", `A worker of project ${project} is using the store. Stop it first.`);
  for (const job of await jobsInState(tx, project, "running")) {
    const attempt = (await listAttempts(tx, job)).at(-1);
    if (attempt && !isByHand(attempt.why) && !isOrphaned(rt, attempt))
      throw new BelayError("refused", `Job ${job.id} of project ${project} is running. Wait for it, or cancel it.`);
  }
}
