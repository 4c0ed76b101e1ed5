// The `allow` rules that approvers add. The code calls them waivers, to tell them from the rules in settings.
import { type Approval, isStillTrusted, type Waiver } from "../../core/approval.ts";
import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { BelayError } from "../../core/errors.ts";
import type { Grade, Rule } from "../../core/risk/judge.ts";
import { isoOf } from "../../core/text.ts";
import { approvalsOfJob, approvalsWithWaiver, updateApproval } from "../../store/approvals.ts";
import { listApprovers } from "../../store/approvers.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import type { Runtime } from "../runtime.ts";

export interface WaiverRecord {
  /** That of the request with which it was added. */
  id: string;
  rule: Rule;
  max_grade: Grade;
  added_by: string;
  /** Null for a rule that holds in every project. */
  project: string | null;
  /** Null for a lasting rule. */
  expires_at: string | null;
}

interface Granted {
  approval: Approval;
  waiver: Waiver;
  by: string;
}

/** Those in force. A waiver ends when it expires, or when the approver who added it is revoked. */
async function grantedIn(rt: Runtime, tx: Tx, projects: readonly string[]): Promise<Granted[]> {
  const granting = await approvalsWithWaiver(tx, rt.clock.nowMs());
  const approvers = granting.length > 0 ? await listApprovers(tx) : [];
  return granting.flatMap((approval) => {
    const { waiver, status, project } = approval;
    if (!waiver || !(waiver.everyProject || projects.includes(project))) return [];
    return "by" in status && isStillTrusted(status, approvers) ? [{ approval, waiver, by: status.by.name }] : [];
  });
}

export async function waiversIn(rt: Runtime, tx: Tx, project: string): Promise<Waiver[]> {
  return (await grantedIn(rt, tx, [project])).map(({ waiver }) => waiver);
}

export async function listWaivers(rt: Runtime, projects: readonly string[]): Promise<WaiverRecord[]> {
  return (await rt.store.read((tx) => grantedIn(rt, tx, projects))).map(recordOf);
}

function recordOf({ approval, waiver, by }: Granted): WaiverRecord {
  return {
    id: approval.id,
    rule: waiver.rule,
    max_grade: waiver.maxGrade,
    added_by: by,
    project: waiver.everyProject ? null : approval.project,
    expires_at: isoOf(waiver.expiresAtMs) ?? null,
  };
}

/** It takes no credential, since the calls then only ask again. */
export async function removeWaiver(rt: Runtime, projects: readonly string[], id: string): Promise<WaiverRecord> {
  const granted = (await rt.store.read((tx) => grantedIn(rt, tx, projects))).find(({ approval }) => approval.id === id);
  if (!granted)
    throw new BelayError(
      "bad_usage",
      `No approver's rule has the id \`${id}\`. \`belay rules list\` shows the ids. Remove a rule of the settings from its file.`,
    );
  const { project, job, effect } = granted.approval;
  const chain = { project, id: effect ? PROJECT_CHAIN : job };
  await rt.store.writeDurably(chain, async (tx) => {
    const current = (await approvalsOfJob(tx, { project, id: job })).find((each) => each.id === id);
    if (!current?.waiver) return;
    await updateApproval(tx, { ...current, waiver: null });
    await writeAudit(rt, tx, chain, [{ type: "rule.removed", request: id, by: rt.actor, waiver: current.waiver }]);
  });
  return recordOf(granted);
}
