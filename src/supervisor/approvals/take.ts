import { type Approval, type ApprovalStatus, actionDigest, stillHolds } from "../../core/approval.ts";
import type { Fact } from "../../core/audit/entries.ts";
import { describeCall, labelCall } from "../../core/calls.ts";
import type { Call } from "../../core/events.ts";
import type { Ruling } from "../../core/guard-response.ts";
import type { Job, JobKey } from "../../core/job.ts";
import type { Receiver } from "../../core/notify/receivers.ts";
import { approvalsOfJob, insertApproval, updateApproval } from "../../store/approvals.ts";
import { listApprovers } from "../../store/approvers.ts";
import type { Tx } from "../../store/tables.ts";
import { notify } from "../notify/notify.ts";
import type { Runtime } from "../runtime.ts";

export interface ApprovalRequest {
  owner: Job | JobKey;
  effect?: Approval["effect"];
  call: Call;
  ruling: Ruling;
  /** If false, nobody is asked and the request is stored as denied. */
  mayAsk: boolean;
  receivers: readonly Receiver[] | undefined;
}

/** Finds the request for this action, or makes it. An approval that was granted is used up. */
export async function takeApproval(
  rt: Runtime,
  tx: Tx,
  { owner: job, effect, call, ruling, mayAsk, receivers }: ApprovalRequest,
): Promise<{ result: Approval; facts: Fact[] }> {
  const nowMs = rt.clock.nowMs();
  const digest = actionDigest(call);
  const approvals = await approvalsOfJob(tx, job);
  const known = approvals.findLast((each) => each.digest === digest);
  // An approval at a lower grade does not count, because its approver may lack the right to approve this grade.
  const covers = known && (known.grade >= ruling.grade || known.status.state === "denied");
  if (covers && stillHolds(known, await listApprovers(tx), nowMs)) {
    const { status } = known;
    if (status.state !== "granted" && status.state !== "denied") return { result: known, facts: [] };
    const { by, atMs, comment } = status;
    const result: Approval = {
      ...known,
      status: status.state === "granted" ? { state: "used", by, atMs, comment } : { ...status, told: true },
    };
    await updateApproval(tx, result);
    return {
      result,
      facts: [
        { type: "approval.applied", request: known.id, digest, approved: status.state === "granted", by: by.name },
      ],
    };
  }

  const { grade, reason } = ruling;
  const labelled = labelCall(call, rt.secrets.redact);
  const byPolicy = {
    by: { name: "the job's policy", via: "policy" },
    atMs: nowMs,
    comment: null,
    told: true,
    stands: false,
  } as const;
  const status: ApprovalStatus = mayAsk ? { state: "pending" } : { state: "denied", ...byPolicy };
  const result = {
    project: job.project,
    id: rt.randomHex(4),
    job: job.id,
    ...(effect && { effect }),
    call: labelled,
    secrets: rt.secrets.foundIn([call, reason]),
    digest,
    grade,
    reason,
    requestedAtMs: nowMs,
    status,
    waiver: null,
  };
  await insertApproval(tx, result, approvals.length + 1);
  const requested = { type: "requested", approval: result, job: "title" in job ? job : null } as const;
  if (mayAsk) await notify(rt, tx, job.project, receivers, requested);
  return {
    result,
    facts: [
      {
        type: "approval.requested",
        request: result.id,
        digest,
        grade,
        reason,
        summary: describeCall(labelled),
        asked: status.state === "pending",
      },
    ],
  };
}
