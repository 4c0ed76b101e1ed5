import { BelayError, NothingThere } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import type { SnapshotSettings } from "../../core/policy.ts";
import { isRestore, type Operation, spansOf } from "../../core/timeline.ts";
import type { Snapshots, Span } from "../../host/snapshots/index.ts";
import { listAttempts } from "../../store/attempts.ts";
import { closeOperation, listOperations, type Owner } from "../../store/operations.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import type { Runtime } from "../runtime.ts";
import { ANYTHING, claimOfCheck } from "./claim.ts";

/** Whose snapshots, and how they are taken. */
export interface SnapshotOwner extends Owner {
  settings: SnapshotSettings;
  /** Where a rollback keeps plain copies, in a folder named after the owner. */
  jobsDir: string;
}

export function snapshotOwnerOf({ project, id, host, workspace, policy }: Job): SnapshotOwner {
  return { project, id, host, workspace, settings: policy.snapshots, jobsDir: policy.jobsDir };
}

export async function snapshotsOf(rt: Runtime, owner: SnapshotOwner): Promise<Snapshots> {
  requireHere(rt, owner);
  return rt.snapshots(owner);
}

export function requireHere(rt: Runtime, { host }: Pick<SnapshotOwner, "host">): void {
  if (host !== rt.host)
    throw new BelayError(
      "refused",
      `Its files and snapshots are on host ${host}, and this is ${rt.host}. Run this there.`,
    );
}

/**
 * The owner's operations. An operation that is still open is taken to end with its attempt, or at `aliveUntilMs` if the
 * attempt is open too. Later changes count as a person's. `persist` stores those ends.
 */
export async function loadTimeline(
  rt: Runtime,
  owner: SnapshotOwner,
  snapshots: Snapshots,
  persist: boolean,
  aliveUntilMs?: number,
): Promise<Operation[]> {
  const [operations, attempts] = await rt.store.read(
    async (tx) => [await listOperations(tx, owner), await listAttempts(tx, owner)] as const,
  );
  const timeline: Operation[] = [];
  for (const operation of operations) {
    if (operation.after !== null || isRestore(operation)) {
      timeline.push(operation);
      continue;
    }
    const untilMs =
      attempts.findLast(({ startedAtMs }) => startedAtMs <= operation.startedAtMs)?.end?.atMs ?? aliveUntilMs;
    const { startedAtMs, kind } = operation;
    const claim = kind.type === "check" ? claimOfCheck(await snapshots.changes(spansOf(timeline))) : ANYTHING;
    const { before, after } = await snapshots.captureSpan(operation.before, { ...claim, startedAtMs });
    const later =
      untilMs === undefined ? undefined : await snapshots.captureSpan(before, { startedAtMs: untilMs }, after);
    const span = { before, after: later?.before ?? after };
    if (persist) await rt.store.write(owner, (tx) => endOperation(rt, tx, owner, operation, span));
    if (span.before !== span.after) timeline.push({ ...operation, ...span });
  }
  // All that has changed since a person's snapshot is one operation, whoever made the changes.
  const [first] = timeline;
  if (first?.kind.type === "mark") timeline[0] = { ...first, after: await snapshots.capture() };
  return timeline;
}

export function noSnapshots({ id }: SnapshotOwner): BelayError {
  return new NothingThere(
    `Job ${id} has no snapshots: it never wrote, or they were off, failed (see \`belay logs ${id}\`) or were older than \`snapshots.keep\`.`,
  );
}

/** Closes an operation of a job, and audits it if it changed anything. */
export async function endOperation(
  rt: Runtime,
  tx: Tx,
  job: SnapshotOwner,
  { seq, kind }: Operation,
  span: Span,
): Promise<void> {
  await closeOperation(tx, job, seq, span, kind);
  if (span.before !== span.after) await writeAudit(rt, tx, job, [{ type: "operation", seq, kind: kind.type, ...span }]);
}
