import { type Approval, type Approver, isStillTrusted } from "./approval.ts";
import { redactJson, Secrets } from "./audit/redact.ts";
import type { Call } from "./events.ts";
import type { Grade } from "./risk/judge.ts";

/** A request as `--json` gives it. */
export interface ApprovalRecord {
  id: string;
  /** Null for an effect that no job asks for. */
  job: string | null;
  effect: string | null;
  /** `expired` and `revoked` are for an approval that can no longer be used. */
  state: Approval["status"]["state"] | "expired" | "revoked";
  grade: Grade;
  reason: string;
  action: Pick<Call, "tool" | "kind" | "command" | "paths" | "cwd" | "input">;
  digest: string;
  requested_at: string;
  decided_by: string | null;
  decided_via: string | null;
  comment: string | null;
}

/** Give `approvers` for a request that may have been decided earlier. */
export function approvalRecord(
  { id, job, effect, grade, reason, call, digest, requestedAtMs, status, secrets }: Approval,
  nowMs: number,
  approvers?: readonly Approver[],
): ApprovalRecord {
  const { redact, redactAction } = new Secrets(secrets);
  const decided = "by" in status ? status : null;
  const { tool, kind, command, paths, cwd, input } = call;
  return {
    id,
    job: effect ? null : job,
    effect: effect?.id ?? null,
    state: stateOf(status, nowMs, approvers),
    grade,
    reason: redact(reason),
    action: { tool, kind, ...redactJson({ command, paths, cwd, input }, redactAction) },
    digest,
    requested_at: new Date(requestedAtMs).toISOString(),
    decided_by: decided?.by.name ?? null,
    decided_via: decided?.by.via ?? null,
    comment: decided?.comment ? redact(decided.comment) : null,
  };
}

function stateOf(status: Approval["status"], nowMs: number, approvers?: readonly Approver[]): ApprovalRecord["state"] {
  if (status.state !== "granted") return status.state;
  if (approvers && !isStillTrusted(status, approvers)) return "revoked";
  return nowMs >= status.expiresAtMs ? "expired" : "granted";
}
