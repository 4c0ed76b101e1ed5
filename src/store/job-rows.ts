// Turns jobs and attempts into their stored format and back. See job-format.ts.
import type { Attempt, Job, JobKey, JobStatus, Ownership } from "../core/job.ts";
import {
  JOB_FORMAT,
  type StoredAttemptEnd,
  type StoredAttemptReason,
  type StoredChanges,
  type StoredJob,
  type StoredJobOfAnyFormat,
  type StoredOwnership,
  type StoredSandboxReport,
  type StoredStatus,
  type StoredSupervisor,
  upgradeAttemptEnd,
  upgradeJob,
} from "./job-format.ts";
import type { Tables } from "./tables.ts";

type AttemptEnd = NonNullable<Attempt["end"]>;
type JsonColumns = Pick<Tables["jobs"], "task" | "status" | "policy" | "answer" | "changes">;

/** With every field required at every depth, so that comparing two types also compares their optional fields. */
type Complete<T> = T extends object ? { [Key in keyof T]-?: Complete<Exclude<T[Key], undefined>> } : T;
type SameShape<A, B> = [Complete<A>, Complete<B>] extends [Complete<B>, Complete<A>] ? unknown : never;

/** Compiles only if the value has exactly the fields of the stored type. */
function exactly<Stored>(): <Value extends Stored>(value: Value & SameShape<Value, Stored>) => Stored {
  return (value) => value;
}

export function jsonColumnsOf(job: Job): JsonColumns {
  const { project, id, host, createdAtMs, updatedAtMs, status, policy, answer, changes, ...task } = job;
  const { foregroundProcess, routing, ...sameKeys } = task;
  const { excluded, ...otherRouting } = routing;
  const storedTask = exactly<StoredJob["task"]>()({
    format: JOB_FORMAT,
    ...sameKeys,
    attendant: foregroundProcess,
    routing: { ...otherRouting, shut: excluded },
  });
  return {
    task: JSON.stringify(storedTask),
    status: JSON.stringify(storedStatusOf(status)),
    policy: JSON.stringify(exactly<StoredJob["policy"]>()(policy)),
    answer: JSON.stringify(answer),
    changes: JSON.stringify(changes && exactly<StoredChanges>()(changes)),
  };
}

export function jobOf(row: Tables["jobs"]): Job {
  const stored: StoredJobOfAnyFormat = {
    task: JSON.parse(row.task),
    status: JSON.parse(row.status),
    policy: JSON.parse(row.policy),
  };
  const { task, status, policy } = upgradeJob(stored);
  const { format, attendant, routing, ...sameKeys } = task;
  const { shut, ...otherRouting } = routing;
  return {
    project: row.project,
    id: row.id,
    host: row.host,
    ...sameKeys,
    foregroundProcess: attendant,
    routing: { ...otherRouting, excluded: shut },
    status: statusOf(status),
    policy,
    answer: JSON.parse(row.answer),
    changes: JSON.parse(row.changes),
    createdAtMs: row.created_at,
    updatedAtMs: row.updated_at,
  };
}

function storedStatusOf(status: JobStatus): StoredStatus {
  if (status.state !== "queued") return exactly<Exclude<StoredStatus, { state: "queued" }>>()(status);
  const { why, ...sameKeys } = status;
  return exactly<Extract<StoredStatus, { state: "queued" }>>()({ ...sameKeys, turn: why });
}

function statusOf(stored: StoredStatus): JobStatus {
  if (stored.state !== "queued") return stored;
  const { turn, ...sameKeys } = stored;
  return { ...sameKeys, why: turn };
}

export function attemptRowOf(job: JobKey, attempt: Attempt): Tables["attempts"] {
  const { number, ordinal, why, lane, model, conversation, supervisor, ownership, ...others } = attempt;
  const { leaseExpiresAtMs, startedAtMs, cancelledBy, end, sandbox, ...unstored } = others;
  // Stops the compiler if an attempt gains a field that has no column.
  unstored satisfies Record<keyof typeof unstored, never>;
  return {
    project: job.project,
    job: job.id,
    number,
    ordinal,
    turn: JSON.stringify(exactly<StoredAttemptReason>()(why)),
    lane,
    model: JSON.stringify(model),
    conversation: JSON.stringify(conversation),
    supervisor: JSON.stringify(exactly<StoredSupervisor>()(supervisor)),
    ownership: ownershipJson(ownership),
    cancelled_by: cancelledBy,
    lease_expires_at: leaseExpiresAtMs,
    started_at: startedAtMs,
    outcome: end && attemptEndJson(end),
    sandbox: sandbox ? sandboxJson(sandbox) : null,
  };
}

export function ownershipJson(ownership: Ownership): string {
  return JSON.stringify(exactly<StoredOwnership>()(ownership));
}

export function sandboxJson(report: NonNullable<Attempt["sandbox"]>): string {
  return JSON.stringify(exactly<StoredSandboxReport>()(report));
}

export function attemptEndJson({ laneOutcome, ...sameKeys }: AttemptEnd): string {
  return JSON.stringify(exactly<StoredAttemptEnd>()({ ...sameKeys, lesson: laneOutcome }));
}

export function attemptOf(row: Tables["attempts"]): Attempt {
  return {
    number: row.number,
    ordinal: row.ordinal,
    why: JSON.parse(row.turn),
    lane: row.lane,
    model: JSON.parse(row.model),
    conversation: JSON.parse(row.conversation),
    supervisor: JSON.parse(row.supervisor),
    ownership: JSON.parse(row.ownership),
    ...(row.sandbox && { sandbox: JSON.parse(row.sandbox) }),
    cancelledBy: row.cancelled_by,
    leaseExpiresAtMs: row.lease_expires_at,
    startedAtMs: row.started_at,
    end: row.outcome === null ? null : attemptEndOf(upgradeAttemptEnd(JSON.parse(row.outcome))),
  };
}

function attemptEndOf({ lesson, ...sameKeys }: StoredAttemptEnd): AttemptEnd {
  return lesson === undefined ? sameKeys : { ...sameKeys, laneOutcome: lesson };
}
