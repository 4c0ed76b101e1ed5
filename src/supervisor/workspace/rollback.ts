import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { sha256 } from "../../core/digest.ts";
import type { Uncovered } from "../../core/edits.ts";
import { BelayError } from "../../core/errors.ts";
import type { Conflict } from "../../core/rollback.ts";
import {
  isRestore,
  type Operation,
  type OperationKind,
  type RollbackRequest,
  selectRollback,
  spansOf,
} from "../../core/timeline.ts";
import type { RollbackPlan, Snapshots } from "../../host/snapshots/index.ts";
import { closeOperation, insertOperation } from "../../store/operations.ts";
import { writeAudit } from "../audit/write.ts";
import type { Runtime } from "../runtime.ts";
import { loadTimeline, noSnapshots, type SnapshotOwner, snapshotsOf } from "./timeline.ts";

export interface RollbackReport {
  id: string;
  applied: boolean;
  restored: string[];
  removed: string[];
  /** Left as they are, to keep someone else's work. */
  conflicts: Conflict[];
  uncovered: Uncovered[];
}

/** Sees what would happen, and says whether to go on. */
export type Confirm = (preview: RollbackReport) => Promise<boolean>;

/** A digest of a plan, with which a later request confirms the plan that an earlier request previewed. */
export function digestOf({ restored, removed, conflicts }: Omit<RollbackReport, "id">): string {
  return sha256(JSON.stringify([restored, removed, conflicts]));
}

/** Refuses any plan but the one with this digest. */
export function asPreviewed(digest: string): Confirm {
  return async (plan) => {
    if (digestOf(plan) === digest) return true;
    throw new BelayError(
      "refused",
      "The rollback is no longer what was previewed, so nothing was changed. Preview it again.",
    );
  };
}

/** Nothing of the owner may be running. If a rollback is cut off at any point, running it again finishes it. */
export async function rollBack(
  rt: Runtime,
  owner: SnapshotOwner,
  request: RollbackRequest,
  confirm: Confirm,
): Promise<RollbackReport> {
  const snapshots = await snapshotsOf(rt, owner);
  const timeline = await loadTimeline(rt, owner, snapshots, true);
  const [first] = timeline;
  if (!first) throw noSnapshots(owner);
  const isSavedSnapshot = first.kind.type === "mark";
  const { selected, resumed } = await select(
    rt,
    owner,
    snapshots,
    timeline,
    isSavedSnapshot && "scope" in request ? { scope: "task_start" } : request,
  );
  if (!selected && "undo" in request) throw new BelayError("bad_usage", `${owner.id} has no rollback to undo.`);

  const reversed = isSavedSnapshot && "scope" in request ? [first] : (selected?.reversed ?? []);
  const plan = await snapshots.plan(spansOf(reversed));
  const preview = reportOf(owner, plan, plan.conflicts);
  if (!selected || (plan.steps.length === 0 && !resumed) || !(await confirm(preview))) return preview;

  // Stored before any file changes, so that the rollback can be undone even if this process dies halfway.
  const operation =
    resumed ??
    (await rt.store.write(owner, (tx) =>
      insertOperation(tx, owner, {
        kind: selected.kind,
        before: plan.current,
        after: null,
        startedAtMs: rt.clock.nowMs(),
      }),
    ));
  const { after, conflicts } = await snapshots.apply(plan);
  const report = { ...reportOf(owner, plan, conflicts), applied: true };
  const chain = { project: owner.project, id: isSavedSnapshot ? PROJECT_CHAIN : owner.id };
  await rt.store.write(chain, async (tx) => {
    await closeOperation(tx, owner, operation.seq, { before: operation.before, after });
    const counts = { restored: report.restored.length, removed: report.removed.length, conflicts: conflicts.length };
    await writeAudit(rt, tx, chain, [
      { type: "rollback", by: rt.actor, of: owner.id, scope: "scope" in request ? request.scope : "undo", ...counts },
    ]);
  });
  return report;
}

/**
 * Chooses the operations to reverse. If an earlier rollback was cut off, the same request resumes it. Any other request
 * closes it first, as an operation that ends now.
 */
async function select(
  rt: Runtime,
  owner: SnapshotOwner,
  snapshots: Snapshots,
  timeline: readonly Operation[],
  request: RollbackRequest,
): Promise<{ selected: { kind: OperationKind; reversed: Operation[] } | null; resumed: Operation | null }> {
  const cutOff = timeline.find((each) => isRestore(each) && each.after === null);
  const whole = timeline.filter((each) => each !== cutOff);
  const selected = selectRollback(whole, request);
  if (!cutOff || JSON.stringify(cutOff.kind) === JSON.stringify(selected?.kind))
    return { selected, resumed: cutOff ?? null };
  const span = { before: cutOff.before, after: await snapshots.capture() };
  await rt.store.write(owner, (tx) => closeOperation(tx, owner, cutOff.seq, span));
  return {
    selected: selectRollback(span.before === span.after ? whole : [...whole, { ...cutOff, ...span }], request),
    resumed: null,
  };
}

function reportOf({ id }: SnapshotOwner, { steps, uncovered }: RollbackPlan, conflicts: Conflict[]): RollbackReport {
  const kept = new Set(conflicts.map(({ path }) => path));
  const paths = (action: string): string[] =>
    steps.filter((step) => step.action === action && !kept.has(step.path)).map(({ path }) => path);
  return { id, applied: false, restored: paths("restore"), removed: paths("remove"), conflicts, uncovered };
}
