import type { Job } from "../../core/job.ts";
import { kindByName } from "../../core/originals/names.ts";
import { findHead } from "../../store/audit.ts";
import { requireJob } from "../../supervisor/find-job.ts";
import { readRecord } from "../../supervisor/jobs/record.ts";
import { restore } from "../../supervisor/jobs/restore.ts";
import { publishViews } from "../../supervisor/jobs/views.ts";
import { currentDiffOf } from "../../supervisor/landing/diff.ts";
import type { Runtime } from "../../supervisor/runtime.ts";
import { asPreviewed, digestOf } from "../../supervisor/workspace/rollback.ts";
import { snapshotOwnerOf } from "../../supervisor/workspace/timeline.ts";
import { type Call, type Route, route } from "../route.ts";
import { keyOf } from "../scope.ts";
import * as shapes from "../shapes.ts";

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
      query: shapes.diffQuery,
      gives: shapes.diff,
      async handle(call) {
        const job = await jobIn(call);
        const { rt, query } = call;
        // A diff that began before the job ended or was rolled back would be out of date.
        const entries =
          job.status.state !== "running" && (await rt.store.read((tx) => findHead(tx, job.project, job.id)))?.seq;
        const key = JSON.stringify([job.project, job.id, entries, query.max_bytes]);
        const diff = underWay.get(key) ?? startOfDiff(rt, job, query.max_bytes).finally(() => underWay.delete(key));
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

async function startOfDiff(rt: Runtime, job: Job, maxPatchBytes: number): Promise<shapes.Diff> {
  const { id: _, ...diff } = await currentDiffOf(rt, snapshotOwnerOf(job), { maxPatchBytes });
  const found = (await readRecord(rt, job)).original_checks?.files ?? [];
  const checks = diff.changes.map(({ path }) => path).filter((path) => found.includes(path) || kindByName(path));
  return { ...diff, checks };
}
