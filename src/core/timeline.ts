export const SCOPES = ["last_operation", "task_start"] as const;
export type Scope = (typeof SCOPES)[number];

export type OperationKind =
  /** The state at the start of an attempt. It changes nothing. */
  | { type: "start" }
  /** A snapshot that a person saved. Rolling back to it undoes everything that has changed since. */
  | { type: "mark"; note: string | null }
  /** Overlapping calls of the agent, or the whole run of a plain program. */
  | { type: "agent" }
  | { type: "check" }
  /** Undoes the operations from `from` on. */
  | { type: "rollback"; from: number }
  | { type: "undo"; of: number };

/** A stretch of a job's time between two snapshots. What changes between stretches is a person's work. */
export interface Operation {
  seq: number;
  kind: OperationKind;
  before: string;
  /** Null while it runs, or if it was cut off. */
  after: string | null;
  startedAtMs: number;
}

export type RollbackRequest = { scope: Scope } | { undo: true };

/** What a rollback is to be recorded as, and the operations that it reverses. Null if there is nothing to reverse. */
export function selectRollback(
  timeline: readonly Operation[],
  request: RollbackRequest,
): { kind: OperationKind; reversed: Operation[] } | null {
  const standing = standingRollbacks(timeline);
  if ("undo" in request) {
    const last = standing.at(-1);
    return last ? { kind: { type: "undo", of: last.seq }, reversed: [last] } : null;
  }
  const isUndone = ({ seq }: Operation): boolean =>
    standing.some((each) => each.kind.type === "rollback" && each.kind.from <= seq && seq < each.seq);
  const first =
    request.scope === "task_start"
      ? timeline[0]
      : timeline.findLast((each) => each.kind.type === "agent" && !isUndone(each));
  return first
    ? { kind: { type: "rollback", from: first.seq }, reversed: timeline.filter(({ seq }) => seq >= first.seq) }
    : null;
}

function standingRollbacks(timeline: readonly Operation[]): Operation[] {
  const undone = new Set(timeline.flatMap(({ kind }) => (kind.type === "undo" ? [kind.of] : [])));
  return timeline.filter(({ seq, kind }) => kind.type === "rollback" && !undone.has(seq));
}

export function isRestore({ kind }: Operation): boolean {
  return kind.type === "rollback" || kind.type === "undo";
}

export function spansOf(operations: readonly Operation[]): { before: string; after: string }[] {
  return operations.flatMap(({ before, after }) => (after === null ? [] : [{ before, after }]));
}
