import { join } from "node:path";
import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { sha256 } from "../../core/digest.ts";
import { isWithin, type Uncovered } from "../../core/edits.ts";
import { BelayError, NothingThere } from "../../core/errors.ts";
import { GIT_STATE, type GitOutcome } from "../../core/git-state.ts";
import type { Conflict } from "../../core/rollback.ts";
import { KEPT_BECAUSE } from "../../core/rollback-words.ts";
import { listOf } from "../../core/text.ts";
import {
  isRestore,
  type Operation,
  type OperationKind,
  type RollbackRequest,
  selectRollback,
  spansOf,
} from "../../core/timeline.ts";
import { makeIgnoredFolder, makePrivateFolder } from "../../host/files.ts";
import type { RollbackChoices, RollbackPlan, Snapshots } from "../../host/snapshots/index.ts";
import { closeOperation, insertOperation } from "../../store/operations.ts";
import { writeAudit } from "../audit/write.ts";
import type { Runtime } from "../runtime.ts";
import { loadTimeline, noSnapshots, type SnapshotOwner, snapshotsOf } from "./timeline.ts";

const MAX_NAMED = 10;

export interface RollbackReport {
  id: string;
  applied: boolean;
  restored: string[];
  removed: string[];
  /** Left as they are, to keep someone else's work. */
  conflicts: Conflict[];
  uncovered: Uncovered[];
  git: GitOutcome[];
  /** Of the paths that go back, those that changed during a script, and so may have been a person's work. */
  uncertain: string[];
  /** The folder that gets plain copies of what may be a person's. Null if there is nothing of the kind. */
  kept: string | null;
}

/** Sees what would happen, and says whether to go on. */
export type Confirm = (preview: RollbackReport) => Promise<boolean>;

/** A digest of a plan, with which a later request confirms the plan that an earlier request previewed. */
export function digestOf({ restored, removed, conflicts, git }: Omit<RollbackReport, "id">): string {
  return sha256(JSON.stringify([restored, removed, conflicts, git]));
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
    isSavedSnapshot && "scope" in request ? { ...request, scope: "task_start" } : request,
  );
  if (!selected && "undo" in request) throw new NothingThere(`${owner.id} has no rollback to undo.`);

  const reversed = isSavedSnapshot && "scope" in request ? [first] : (selected?.reversed ?? []);
  const plan = await snapshots.plan(spansOf(reversed), choicesOf(owner, request, reversed));
  const preview = reportOf(owner, plan, plan);
  refuseIdleKeep(request, preview);
  const isIdle = plan.steps.length === 0 && plan.git.every(({ action }) => action === "keep");
  if (!selected || (isIdle && !resumed)) return { ...preview, kept: null };
  if (!(await confirm(preview))) return preview;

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
  if (preview.kept) {
    makeIgnoredFolder(owner.jobsDir);
    makePrivateFolder(preview.kept);
  }
  const { after, conflicts, git } = await snapshots.apply(plan);
  const report = { ...reportOf(owner, plan, { conflicts, git }), applied: true };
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
  const span = { before: cutOff.before, after: await snapshots.capture({ like: cutOff.before }) };
  await rt.store.write(owner, (tx) => closeOperation(tx, owner, cutOff.seq, span));
  return {
    selected: selectRollback(span.before === span.after ? whole : [...whole, { ...cutOff, ...span }], request),
    resumed: null,
  };
}

function choicesOf(
  { id, jobsDir }: SnapshotOwner,
  request: RollbackRequest,
  reversed: readonly Operation[],
): RollbackChoices {
  const choices = { spared: request.keep, leavesGit: request.leavesGit };
  if ("undo" in request) return choices;
  const keepIn = { folder: join(jobsDir, id, "kept"), refs: `refs/belay/kept/${id}` };
  return { ...choices, pushedSinceMs: reversed[0]?.startedAtMs, keepIn };
}

/** A mistyped path would otherwise let the rollback take the very file that the person meant to keep. */
function refuseIdleKeep({ keep = [] }: RollbackRequest, { conflicts, git }: RollbackReport): void {
  const left = [...conflicts, ...git].map(({ path }) => path);
  const idle = keep.find((path) => path !== GIT_STATE && !left.some((each) => isWithin(each, new Set([path]))));
  if (idle === undefined) return;
  throw new BelayError(
    "bad_usage",
    `This rollback would not change ${idle}, so there is nothing to keep there. Take the path from the list that --dry-run prints.`,
  );
}

function reportOf(
  { id }: SnapshotOwner,
  plan: RollbackPlan,
  { conflicts, git }: Pick<RollbackPlan, "conflicts" | "git">,
): RollbackReport {
  const { steps, uncovered, uncertain, copies, choices } = plan;
  const left = new Set(conflicts.filter(({ reason }) => reason !== "edited_between").map(({ path }) => path));
  const paths = (action: string): string[] =>
    steps.filter((step) => step.action === action && !left.has(step.path)).map(({ path }) => path);
  const kept = (copies.length > 0 && choices.keepIn?.folder) || null;
  return {
    id,
    applied: false,
    restored: paths("restore"),
    removed: paths("remove"),
    conflicts,
    uncovered,
    git,
    uncertain,
    kept,
  };
}

/** For a rollback that nobody previewed: what it left alone, and where it put what may be a person's. */
export function remarksOn({ conflicts, git, uncertain, kept }: RollbackReport): string[] {
  const left = [...conflicts, ...git].flatMap(({ path, reason }) =>
    reason ? `${path} (${KEPT_BECAUSE[reason]})` : [],
  );
  const copies = [...(kept ? [kept] : []), ...git.flatMap(({ kept_as }) => kept_as ?? [])];
  return [
    ...(left.length > 0 ? [`Not rolled back: ${listOf(left, MAX_NAMED)}.`] : []),
    ...(uncertain.length > 0
      ? [`These changed while a script ran, and may have been yours: ${listOf(uncertain, MAX_NAMED)}.`]
      : []),
    ...(copies.length > 0 ? [`What may be yours is kept in ${listOf(copies, MAX_NAMED)}.`] : []),
  ];
}
