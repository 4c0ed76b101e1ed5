export const SCOPES = ["last_operation", "task_start"] as const;
export type Scope = (typeof SCOPES)[number];

export type OperationKind =
  /** The state at the start of an attempt. It changes nothing. Release 0.1.0 did not promise that it `expires`. */
  | { type: "start"; expires?: true }
  /** A snapshot that a person saved. Rolling back to it undoes everything that has changed since. */
  | { type: "mark"; note: string | null }
  /**
   * Overlapping calls of the agent, or the whole run of a plain program. A change at or beneath a `named` path is surely
   * the agent's. Any other may have been a person's.
   */
  | { type: "agent"; named?: readonly string[] }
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

export type RollbackRequest = ({ scope: Scope } | { undo: true }) & {
  /** Paths of the workspace to leave as they are. */
  keep?: readonly string[] | undefined;
  /** Only files go back. */
  leavesGit?: boolean;
};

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

/** See `Span` in host/snapshots. What a rollback has changed is never in doubt. */
export function spansOf(
  operations: readonly Operation[],
): { before: string; after: string; named?: readonly string[] }[] {
  return operations.flatMap((operation) => {
    const { before, after, kind } = operation;
    if (after === null) return [];
    return isRestore(operation)
      ? [{ before, after }]
      : [{ before, after, named: ("named" in kind && kind.named) || [] }];
  });
}
