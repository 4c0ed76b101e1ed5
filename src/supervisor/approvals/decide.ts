import {
  type Approval,
  type ApprovalStatus,
  covers,
  type Decider,
  type Decision,
  unheard,
  type Waiver,
} from "../../core/approval.ts";
import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { describeCall } from "../../core/calls.ts";
import { BelayError } from "../../core/errors.ts";
import type { JobKey } from "../../core/job.ts";
import { approvalMessage } from "../../core/messages.ts";
import type { Grade } from "../../core/risk/judge.ts";
import { ruleProblem } from "../../core/risk/rules.ts";
import { approvalsOfJob, updateApproval } from "../../store/approvals.ts";
import { listAttempts } from "../../store/attempts.ts";
import { findJob } from "../../store/jobs.ts";
import type { Proof } from "../../store/sign-ins.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import { requireJob } from "../find-job.ts";
import { reclaim } from "../jobs/reclaim.ts";
import { sendMessage } from "../jobs/send-message.ts";
import { settleJob } from "../jobs/settle.ts";
import type { Runtime } from "../runtime.ts";
import { withJobSecrets } from "../secrets.ts";
import { authenticate, credentialHash } from "./approvers.ts";
import { isLimited, personOf } from "./sign-in.ts";

/**
 * Who decides. `terminal` is the person at the foreground command that runs the job. Anybody else needs a credential or
 * a sign-in.
 */
type Identity = { terminal: true } | { credential: string } | { proof: Proof };

interface Authority {
  by: Decider;
  maxGrade: Grade;
  /** They may decide only in some projects. */
  isLimited: boolean;
}

/**
 * Approves or denies a request, and queues its job again if that was waiting. Of two decisions, the second is refused.
 */
export async function decide(
  shared: Runtime,
  request: Pick<Approval, "project" | "id" | "job" | "effect">,
  identity: Identity,
  decision: Decision,
): Promise<Approval> {
  const key = { project: request.project, id: request.job };
  if ("credential" in identity) await shared.store.read((tx) => authenticate(tx, identity.credential));
  await reclaim(shared, key);
  const rt = await withRequestSecrets(shared, key);
  const chain = request.effect ? { ...key, id: PROJECT_CHAIN } : key;
  return rt.store.writeDurably(chain, async (tx) => {
    const job = request.effect ? null : await requireJob(tx, key);
    const approvals = await approvalsOfJob(tx, key);
    const pending = approvals.find(({ id }) => id === request.id) as Approval;
    const decider = await deciderOf(rt, tx, identity, pending);
    const { by } = decider;
    if (pending.status.state !== "pending") throw alreadyDecided(pending);

    const nowMs = rt.clock.nowMs();
    const common = { by, atMs: nowMs, comment: decision.comment };
    const status: ApprovalStatus = decision.approve
      ? {
          state: "granted",
          expiresAtMs: nowMs + (job?.policy.approvals.expiresMs ?? request.effect?.expiresMs ?? 0),
          ...common,
        }
      : { state: "denied", told: false, stands: true, ...common };
    const waiver = decision.approve && decision.allow ? waiverOf(pending, decision.allow, decider, nowMs) : null;
    const secrets = [...(pending.secrets ?? []), ...rt.secrets.foundIn(decision.comment)];
    const decided = { ...pending, status, waiver, secrets };
    await updateApproval(tx, decided);
    const { id, digest, grade, call } = decided;
    await writeAudit(rt, tx, chain, [
      {
        type: "approval.decided",
        request: id,
        digest,
        grade,
        summary: describeCall(call),
        approved: decision.approve,
        by: by.name,
        via: by.via,
        comment: decision.comment,
        waiver,
      },
    ]);
    // A denial carries its own comment, as the reason that the agent is given.
    if (job && decision.approve && decision.comment)
      await sendMessage(rt, tx, job, by.name, `With the approval of \`${describeCall(call)}\`: ${decision.comment}`);

    if (job?.status.state === "waiting" || (job?.status.state === "queued" && job.status.why.cause === "approval")) {
      const sinceMs = (await listAttempts(tx, key)).at(-1)?.startedAtMs ?? 0;
      const message = approvalMessage(
        unheard(
          approvals.map((each) => (each === pending ? decided : each)),
          sinceMs,
        ),
      );
      await settleJob(rt, tx, job, { state: "queued", why: { cause: "approval", message } });
    }
    return decided;
  });
}

/**
 * Adds the secrets of the job and its requests. The process that decides usually has another environment than the
 * process that asked, and would not know them.
 */
async function withRequestSecrets(rt: Runtime, owner: JobKey): Promise<Runtime> {
  const [job, approvals] = await rt.store.read((tx) => Promise.all([findJob(tx, owner), approvalsOfJob(tx, owner)]));
  const withSecrets = { ...rt, secrets: rt.secrets.including(approvals.flatMap(({ secrets = [] }) => secrets)) };
  return job ? withJobSecrets(withSecrets, job) : withSecrets;
}

async function deciderOf(rt: Runtime, tx: Tx, identity: Identity, { project, grade }: Approval): Promise<Authority> {
  if ("terminal" in identity) return { by: { name: rt.actor, via: "terminal" }, maxGrade: "R2", isLimited: false };
  const proof = "proof" in identity ? identity.proof : { credentialHash: credentialHash(identity.credential) };
  const approver = await personOf(tx, proof);
  if (approver && covers(approver, { maxGrade: grade, projects: [project] }))
    return {
      by: { name: approver.name, via: "link" in proof ? "link" : "credential" },
      maxGrade: approver.maxGrade,
      isLimited: isLimited(approver),
    };
  throw new BelayError(
    "refused",
    `${approver?.name ?? "This approver"} may not decide on ${grade} actions in this project. \`belay approvers list\` shows who may.`,
  );
}

function alreadyDecided({ id, status }: Approval): BelayError {
  const what =
    "by" in status
      ? `already ${status.state === "denied" ? "denied" : "approved"} by ${status.by.name}`
      : "withdrawn when its job ended";
  return new BelayError("refused", `Request ${id} was ${what}.`);
}

function waiverOf(
  { call }: Approval,
  { pattern, forMs, everyProject }: NonNullable<Decision["allow"]>,
  authority: Authority,
  nowMs: number,
): Waiver {
  const { by, maxGrade } = authority;
  if (everyProject && authority.isLimited)
    throw new BelayError("refused", `${by.name} may decide only in some projects, and so cannot add a rule for all.`);
  const target =
    call.kind === "shell" ? { command: pattern } : call.paths.length > 0 ? { path: pattern } : { tool: pattern };
  const rule = { ...target, verdict: "allow", waives: true } as const;
  const problem = ruleProblem(rule);
  if (problem) throw new BelayError("bad_usage", `The pattern to allow ${problem}.`);
  return { rule, maxGrade, expiresAtMs: forMs === null ? null : nowMs + forMs, ...(everyProject && { everyProject }) };
}
