import type { Kysely } from "kysely";

/**
 * Free text is stored inside JSON, because the SQLite binding cuts a string at NUL and PostgreSQL refuses one.
 * Times are milliseconds since the epoch.
 */
type Json = string;

export interface Tables {
  schema_version: { version: number };
  jobs: {
    project: string;
    id: string;
    /** The order of submission within the project, which clocks cannot be trusted to give. */
    ordinal: number;
    state: string;
    lane: string;
    role: string;
    status: Json;
    task: Json;
    policy: Json;
    answer: Json;
    changes: Json;
    /** A digest, since a job's key may be any text. */
    key: string | null;
    host: string;
    family: string;
    schedule: string | null;
    /** The id of its topmost ancestor. Null for a job that is not a child. */
    root: string | null;
    /** The branch of its worktree, until that is removed. */
    worktree: string | null;
    created_at: number;
    updated_at: number;
  };
  lane_breakers: { project: string; key: string; relevant_until: number | null; changed_at: number; value: Json };
  daily_spend: { project: string; day: string; lane: string; tokens: number; cost: number };
  effects: { project: string; key: string; state: string; updated_at: number; value: Json };
  schedules: { project: string; name: string; value: Json };
  workers: { project: string; id: string; supervisor: Json; post: Json; seen_at: number };
  public_keys: { name: string; value: Json };
  attempts: {
    project: string;
    job: string;
    number: number;
    ordinal: number;
    turn: Json;
    lane: string;
    model: Json;
    conversation: Json;
    supervisor: Json;
    ownership: Json;
    cancelled_by: string | null;
    lease_expires_at: number;
    started_at: number;
    outcome: Json | null;
    sandbox: Json | null;
  };
  breakers: { project: string; key: string; job: string | null; escalated: number; value: Json };
  operations: {
    project: string;
    owner: string;
    seq: number;
    host: string;
    workspace: string;
    type: string;
    kind: Json;
    before: string;
    after: string | null;
    started_at: number;
  };
  approvals: {
    project: string;
    id: string;
    job: string;
    seq: number;
    state: string;
    waiver_expires_at: number | null;
    value: Json;
  };
  messages: { project: string; job: string; seq: number; sent_at: number; delivered_at: number | null; value: Json };
  approvers: { name: string; credential_hash: string; value: Json };
  sign_ins: { token_hash: string; expires_at: number; value: Json };
  servers: { project: string; url: string };
  /** `due_at` is null for a message that has been given up. */
  outbox: {
    project: string;
    id: string;
    target: Json;
    created_at: number;
    due_at: number | null;
    lease: Json | null;
    value: Json;
  };
  couriers: { project: string; process: Json };
  receipts: { id: string; serial: number; at: number };
  sessions: { key: string; value: Json };
  guard_states: { project: string; job: string; scope: string; state: Json };
  replies: { project: string; job: string; id: string; usage: Json; at: number };
  audit_entries: {
    project: string;
    chain: string;
    seq: number;
    at: string;
    event: Json;
    prev: string | null;
    hash: string;
  };
  audit_heads: { project: string; chain: string; seq: number; hash: string; key: string; signature: string };
}

export interface WakeUp {
  project: string;
  job: string;
  lane: string;
  afterMs: number;
}

export interface Tx {
  db: Kysely<Tables>;
  /**
   * Takes a lock until the transaction ends. To avoid deadlocks, lock a job first, then its ancestors, then its
   * project.
   */
  lock(project: string, name: string): Promise<void>;
  /** Has a worker look at the queue, if this work is committed. Where there is no fleet, workers look by themselves. */
  wake(wakeUp: WakeUp): Promise<void>;
  /** For what must happen once, and only if the work is committed. It must not throw. */
  afterCommit(action: () => void): void;
}
