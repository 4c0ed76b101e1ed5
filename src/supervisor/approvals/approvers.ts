import { type Approver, covers } from "../../core/approval.ts";
import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import type { Fact } from "../../core/audit/entries.ts";
import { sha256 } from "../../core/digest.ts";
import { BelayError } from "../../core/errors.ts";
import { approverByHash, deleteApprover, insertApprover, listApprovers } from "../../store/approvers.ts";
import { anyRunningJob } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import type { Runtime } from "../runtime.ts";

export const ALL_APPROVERS = { project: "", id: "approvers" };

/** A credential is 256 random bits, so a fast hash is as safe as a slow one. */
export function credentialHash(credential: string): string {
  return sha256(credential.trim());
}

export async function authenticate(tx: Tx, credential: string): Promise<Approver> {
  const approver = await approverByHash(tx, credentialHash(credential));
  if (approver) return approver;
  throw new BelayError(
    "refused",
    "That is no approver's credential. It may have been revoked; `belay approvers list` shows who is enrolled.",
  );
}

export function approversOf(rt: Runtime): Promise<Approver[]> {
  return rt.store.read(listApprovers);
}

/**
 * Enrols an approver, and returns their new credential. With no `credential`, the caller must have checked that a
 * person is at a terminal, and only the first approver can be enrolled.
 */
export async function addApprover(
  rt: Runtime,
  project: string,
  wanted: Pick<Approver, "name" | "right" | "maxGrade" | "projects">,
  credential: string | null,
): Promise<string> {
  if (!/^[\p{L}\p{N}][\p{L}\p{N} ._@+-]{0,63}$/u.test(wanted.name)) {
    throw new BelayError("bad_usage", "An approver's name takes up to 64 letters, digits, spaces and ._@+- signs.");
  }
  if (credential === null && (wanted.right !== "approver" || wanted.maxGrade !== "R2" || wanted.projects)) {
    throw new BelayError(
      "bad_usage",
      "The first approver enrols all the others, so needs every right. Leave out --right, --grade and --project.",
    );
  }
  const issued = `belay_${rt.randomHex(32)}`;
  await rt.store.writeDurably(ALL_APPROVERS, async (tx) => {
    const enrolled = await listApprovers(tx);
    const addedBy =
      credential === null ? await firstEnroller(rt, tx, enrolled) : await authorisingApprover(tx, credential, wanted);
    if (enrolled.some(({ name }) => name === wanted.name)) {
      throw new BelayError(
        "bad_usage",
        `${wanted.name} is already an approver. Choose another name, or revoke that one first.`,
      );
    }
    await insertApprover(tx, { ...wanted, addedBy, addedAtMs: rt.clock.nowMs() }, credentialHash(issued));
    await audit(rt, tx, project, {
      type: "approver.added",
      name: wanted.name,
      right: wanted.right,
      max_grade: wanted.maxGrade,
      projects: wanted.projects,
      by: addedBy,
    });
  });
  return issued;
}

export function revokeApprover(rt: Runtime, project: string, name: string, credential: string): Promise<void> {
  return rt.store.writeDurably(ALL_APPROVERS, async (tx) => {
    const target = (await listApprovers(tx)).find((each) => each.name === name);
    if (!target) throw new BelayError("bad_usage", `There is no approver \`${name}\`. See \`belay approvers list\`.`);
    const by = await authorisingApprover(tx, credential, target);
    await deleteApprover(tx, name);
    await audit(rt, tx, project, { type: "approver.revoked", name, by });
  });
}

/** An agent could fake a terminal, so the first approver can be enrolled only while no job is running. */
async function firstEnroller(rt: Runtime, tx: Tx, enrolled: readonly Approver[]): Promise<string> {
  if (enrolled.length > 0)
    throw new BelayError(
      "refused",
      "An approver is already enrolled, so adding another takes an approver's credential.",
    );
  const running = await anyRunningJob(tx);
  if (!running) return `${rt.actor} at a terminal`;
  throw new BelayError(
    "refused",
    `The first approver can be enrolled only while no job runs. Wait for job ${running.id} of ${running.project}, or cancel it.`,
  );
}

async function authorisingApprover(
  tx: Tx,
  credential: string,
  rights: Pick<Approver, "maxGrade" | "projects">,
): Promise<string> {
  const approver = await authenticate(tx, credential);
  if (covers(approver, rights)) return approver.name;
  if (approver.right !== "approver")
    throw new BelayError("refused", `${approver.name} is a ${approver.right}. Only an approver can enrol or revoke.`);
  throw new BelayError("refused", `${approver.name} cannot give or take away rights wider than their own.`);
}

async function audit(rt: Runtime, tx: Tx, project: string, fact: Fact): Promise<void> {
  await tx.lock(project, PROJECT_CHAIN);
  await writeAudit(rt, tx, { project, id: PROJECT_CHAIN }, [fact]);
}
