import { sha256 } from "../../core/digest.ts";
import { BelayError } from "../../core/errors.ts";
import { clip } from "../../core/text.ts";
import { requireJob } from "../../supervisor/jobs/find.ts";
import { publishViews } from "../../supervisor/jobs/views.ts";
import { restore } from "../../supervisor/recovery/restore.ts";
import { diffOf } from "../../supervisor/workspace/diff.ts";
import type { RollbackReport } from "../../supervisor/workspace/rollback.ts";
import type { Subject } from "../../supervisor/workspace/timeline.ts";
import { subjectOf } from "../../supervisor/workspace/timeline.ts";
import { type Call, type Route, route } from "../route.ts";
import * as shapes from "../shapes.ts";
import { keyOf } from "./jobs.ts";

const MAX_PATCH_CHARS = 1_000_000;

export const CHANGE_ROUTES: readonly Route[] = [
  route({
    method: "get",
    path: "/api/jobs/{id}/diff",
    summary: "What a job has changed",
    right: "viewer",
    gives: shapes.diff,
    async handle(call) {
      const { changes, uncovered, patch } = await diffOf(call.rt, await subjectIn(call));
      return { changes, uncovered, patch: clip(patch, MAX_PATCH_CHARS), cut: patch.length > MAX_PATCH_CHARS };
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
      const { scope, confirm } = call.body;
      async function isAsPreviewed(plan: RollbackReport): Promise<true> {
        if (digestOf(plan) === confirm) return true;
        throw new BelayError(
          "refused",
          "The rollback is no longer what was previewed, so nothing was changed. Preview it again.",
        );
      }
      const request = scope === "undo" ? { undo: true as const } : { scope };
      const subject = await subjectIn(call);
      const { id: _, ...report } = await restore(
        call.rt,
        subject,
        request,
        confirm ? isAsPreviewed : "dry_run",
        call.trouble,
      );
      if (report.applied) await publishViews(call.rt, subject, call);
      return { ...report, digest: digestOf(report) };
    },
  }),
];

async function subjectIn(call: Call<unknown, unknown>): Promise<Subject> {
  const key = await keyOf(call);
  return subjectOf(await call.rt.store.read((tx) => requireJob(tx, key)));
}

function digestOf({ restored, removed, conflicts }: Omit<RollbackReport, "id">): string {
  return sha256(JSON.stringify([restored, removed, conflicts]));
}
