import { type Approval, isStillTrusted, type Waiver } from "../../core/approval.ts";
import { type ApprovalRecord, approvalRecord } from "../../core/approval-record.ts";
import { BelayError } from "../../core/errors.ts";
import type { Grade, Rule } from "../../core/risk/judge.ts";
import { approvalsWithPrefix, approvalsWithWaiver, pendingApprovals } from "../../store/approvals.ts";
import { listApprovers } from "../../store/approvers.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";

export async function listPending(rt: Runtime, project: string): Promise<ApprovalRecord[]> {
  return (await rt.store.read((tx) => pendingApprovals(tx, project))).map((each) =>
    approvalRecord(each, rt.clock.nowMs()),
  );
}

export interface WaiverRecord {
  rule: Rule;
  max_grade: Grade;
  added_by: string;
  expires_at: string;
}

export function liveWaivers(rt: Runtime, project: string): Promise<{ waiver: Waiver; by: string }[]> {
  return rt.store.read((tx) => waiversIn(rt, tx, project));
}

/** The waivers in force. A waiver ends when it expires, or when the approver who added it is revoked. */
export async function waiversIn(rt: Runtime, tx: Tx, project: string): Promise<{ waiver: Waiver; by: string }[]> {
  const granting = await approvalsWithWaiver(tx, project, rt.clock.nowMs());
  const approvers = granting.length > 0 ? await listApprovers(tx) : [];
  return granting.flatMap(({ waiver, status }) =>
    waiver && "by" in status && isStillTrusted(status, approvers) ? [{ waiver, by: status.by.name }] : [],
  );
}

export async function listWaivers(rt: Runtime, project: string): Promise<WaiverRecord[]> {
  return (await liveWaivers(rt, project)).map(({ waiver: { rule, maxGrade, expiresAtMs }, by }) => ({
    rule,
    max_grade: maxGrade,
    added_by: by,
    expires_at: new Date(expiresAtMs).toISOString(),
  }));
}

/** Finds a request by its id. `last` is not accepted, as a newer request could arrive while a person reads the last. */
export async function resolveApproval(rt: Runtime, project: string, name: string): Promise<Approval> {
  const [found, another] = /^[0-9a-f]{4,8}$/i.test(name)
    ? await rt.store.read((tx) => approvalsWithPrefix(tx, project, name.toLowerCase()))
    : [];
  if (found && !another) return found;
  throw new BelayError(
    "bad_usage",
    `\`${name}\` names ${found ? "more than one" : "no"} request of this project. Give its id, from \`belay approvals\`.`,
  );
}
