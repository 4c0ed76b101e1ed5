import type { Job } from "../../core/job.ts";
import { requireJob } from "../../supervisor/find-job.ts";
import { restore } from "../../supervisor/jobs/restore.ts";
import { publishViews } from "../../supervisor/jobs/views.ts";
import { currentDiffOf } from "../../supervisor/landing/diff.ts";
import type { Runtime } from "../../supervisor/runtime.ts";
import { asPreviewed, digestOf } from "../../supervisor/workspace/rollback.ts";
import { snapshotOwnerOf } from "../../supervisor/workspace/timeline.ts";
import { type Call, type Route, route } from "../route.ts";
import * as shapes from "../shapes.ts";
import { keyOf } from "./jobs.ts";

const MAX_PATCH_BYTES = 1_000_000;

export function changeRoutes(): Route[] {
  // A request that is abandoned leaves its diff running, so the next request waits for that diff instead of starting
  // another.
  const underWay = new Map<string, Promise<shapes.Diff>>();

  return [
    route({
      method: "get",
      path: "/api/jobs/{id}/diff",
      summary: "What a job has changed",
      right: "viewer",
      gives: shapes.diff,
      async handle(call) {
        const job = await jobIn(call);
        // The key includes the state, as a diff that began before the job ended or was rolled back would be out of
        // date.
        const key = `${job.id} ${job.status.state} ${job.changes?.count}`;
        const diff = underWay.get(key) ?? startOfDiff(call.rt, job).finally(() => underWay.delete(key));
        underWay.set(key, diff);
        return diff;
      },
    }),
    route({
      method: "post",
      path: "/api/jobs/{id}/rollback",
      summary: "Preview a rollback, or confirm one",
      right: "approver",
      body: shapes.rollbackRequest,
      gives: shapes.rollback,
      async handle(call) {
        const { scope, confirm, keep } = call.body;
        const request = scope === "undo" ? { undo: true as const, keep } : { scope, keep };
        const owner = snapshotOwnerOf(await jobIn(call));
        const { id: _, ...report } = await restore(
          call.rt,
          owner,
          request,
          confirm ? asPreviewed(confirm) : "dry_run",
          call.trouble,
        );
        if (report.applied) await publishViews(call.rt, owner, call);
        return { ...report, digest: digestOf(report) };
      },
    }),
  ];
}

async function jobIn(call: Call<unknown, unknown>): Promise<Job> {
  const key = await keyOf(call);
  return call.rt.store.read((tx) => requireJob(tx, key));
}

async function startOfDiff(rt: Runtime, job: Job): Promise<shapes.Diff> {
  const { id: _, ...diff } = await currentDiffOf(rt, snapshotOwnerOf(job), { maxPatchBytes: MAX_PATCH_BYTES });
  return diff;
}
