import type { Approval } from "../../core/approval.ts";
import { type ApprovalRecord, approvalRecord } from "../../core/approval-record.ts";
import { BelayError } from "../../core/errors.ts";
import { approvalsWithPrefix, pendingApprovals } from "../../store/approvals.ts";
import type { Runtime } from "../runtime.ts";

export async function listPending(rt: Runtime, project: string): Promise<ApprovalRecord[]> {
  return (await rt.store.read((tx) => pendingApprovals(tx, project))).map((each) =>
    approvalRecord(each, rt.clock.nowMs()),
  );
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
