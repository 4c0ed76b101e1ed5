import type { Approval } from "./approval.ts";
import { redactJson, Secrets } from "./audit/redact.ts";
import type { Call } from "./events.ts";
import type { Grade } from "./risk/judge.ts";

/** A request as `--json` gives it. */
export interface ApprovalRecord {
  id: string;
  /** Null for an effect that no job asks for. */
  job: string | null;
  effect: string | null;
  state: Approval["status"]["state"] | "expired";
  grade: Grade;
  reason: string;
  action: Pick<Call, "tool" | "kind" | "command" | "paths" | "cwd" | "input">;
  digest: string;
  requested_at: string;
  decided_by: string | null;
  decided_via: string | null;
  comment: string | null;
}

export function approvalRecord(
  { id, job, effect, grade, reason, call, digest, requestedAtMs, status, secrets }: Approval,
  nowMs: number,
): ApprovalRecord {
  const { redact, redactAction } = new Secrets(secrets);
  const decided = "by" in status ? status : null;
  const { tool, kind, command, paths, cwd, input } = call;
  return {
    id,
    job: effect ? null : job,
    effect: effect?.id ?? null,
    state: status.state === "granted" && nowMs >= status.expiresAtMs ? "expired" : status.state,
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
