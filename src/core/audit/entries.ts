import type { Decider, Right, Waiver } from "../approval.ts";
import type { Amounts } from "../budget.ts";
import { callDigest, describeCall } from "../calls.ts";
import type { CallKind, LineRange } from "../events.ts";
import type { GuardEvent } from "../guard.ts";
import type { GuardResponse } from "../guard-response.ts";
import type { Action } from "../handoff/handoff.ts";
import type { AttemptReason, Ending, JobState, Review } from "../job.ts";
import type { OriginalChecks } from "../originals/findings.ts";
import type { Grade } from "../risk/judge.ts";
import type { Held, SandboxReport } from "../sandbox/settings.ts";
import { clip } from "../text.ts";
import type { Redactor } from "./redact.ts";

const MAX_COMMAND_CHARS = 8000;

/** What Belay records. Stored entries are a format: add types and fields, but never change one. */
export type Fact =
  | { type: "chain.opened"; job: string }
  /** Written when the head that an entry would extend has no valid seal, so that resealing cannot hide it. */
  | { type: "chain.unsealed"; key: string }
  /** The seal of the head that this entry extends, by a key that was not known here. Whoever verifies checks it. */
  | { type: "chain.inherited"; key: string; signature: string }
  | {
      type: "job.submitted";
      by: string;
      lane: string;
      role: string;
      prompt: string;
      limits: Amounts;
      parent?: string | undefined;
      after?: string | undefined;
      session?: string | undefined;
    }
  | { type: "job.held"; waits_for: string; until: string | null }
  /** A breaker stood in the job's way. `code` is the one in the log. */
  | {
      type: "job.refused";
      code: string;
      lane: string;
      breaker: string | null;
      action: "held" | "dropped" | "rerouted" | "observed";
    }
  /** `approved_by` is null for one that needed no approval. */
  | {
      type: "effect.claimed";
      id: string;
      name: string;
      digest: string;
      grade: Grade;
      payload: string;
      approved_by: string | null;
      job: string | null;
      by: string;
    }
  | { type: "effect.refused"; id: string; name: string; digest: string; reason: string }
  | {
      type: "effect.settled";
      id: string;
      digest: string;
      state: string;
      via: "holder" | "reconcile" | "person" | "belay";
      by: string;
      detail: string | null;
    }
  | { type: "job.moved"; from: string; to: string }
  | { type: "job.rerouted"; from: string; to: string }
  /** `job` is null for a tick that was skipped. */
  | { type: "schedule.tick"; schedule: string; due: string; job: string | null; skipped: string | null }
  | { type: "job.delegated"; child: string; lane: string; role: string }
  | { type: "job.delivered"; session: string }
  | { type: "worktree.committed"; branch: string; commit: string }
  | { type: "job.landed"; by: string; into: string; tip: string; before: string; after: string }
  | { type: "job.not_landed"; by: string; into: string; outcome: string; reason: string }
  | { type: "job.pushed"; by: string; commit: string; url: string }
  | { type: "job.reverted"; by: string; into: string; commit: string; undo: boolean }
  | { type: "worktree.discarded"; by: string; path: string; ref: string; commit: string }
  | { type: "worktree.removed"; by: string; path: string }
  /** `comment` is what the person said with an option that ends the job. */
  | { type: "job.resumed"; by: string; action: Action; limits: Amounts; comment?: string | undefined }
  | { type: "message.sent"; number: number; by: string; text: string }
  | { type: "message.delivered"; number: number }
  | ({ type: "original_checks" } & OriginalChecks)
  | ({ type: "review"; lane: string } & Review)
  | { type: "job.cancel_requested"; by: string }
  | { type: "job.settled"; state: JobState; reason: string | null; tokens: number | null; time_ms: number }
  | { type: "attempt.started"; attempt: number; cause: AttemptReason["cause"]; lane: string; model: string | null }
  | {
      type: "agent.launched";
      attempt: number;
      cause: AttemptReason["cause"];
      lane: string;
      limits: Amounts;
      billing: string | null;
      role: string;
      sandboxed: boolean;
      /** Whose sandbox it has, and what that holds. Entries of release 0.1.0 lack it. */
      sandbox?: ({ by: SandboxReport["by"] } & Held) | null;
      /** Why it lacks Belay's own. */
      unsandboxed_because: string | null;
    }
  | { type: "attempt.ended"; attempt: number; cause: AttemptReason["cause"]; ending: Ending["type"]; reason: string }
  | {
      type: "call";
      id: string | undefined;
      subagent: string | undefined;
      tool: string;
      kind: CallKind;
      summary: string;
      command: string | undefined;
      paths: readonly string[];
      range: LineRange | undefined;
      cwd?: string | undefined;
      digest: string;
      grade: Grade | undefined;
      verdict: "allow" | "ask" | "deny";
      reason: string | undefined;
    }
  | {
      type: "result";
      id: string | undefined;
      subagent: string | undefined;
      summary: string;
      ok: boolean;
      output: string;
      /** What the loop detector was given, so that a replay can come to its finding. `range` is what was really read. */
      seen?: { digest: string | null; masked: boolean; turn: string | undefined; range: LineRange | undefined };
    }
  | { type: "job.requeued"; cause: AttemptReason["cause"]; message: string | null; wait_ms: number }
  | { type: "check.started"; command: string }
  | { type: "check.ended"; command: string; ok: boolean; summary: string | null; output: string }
  | {
      type: "breaker";
      what: string;
      by: string;
      context: string;
      /** For a lane's breaker. */
      lane?: string;
      state: string;
      errors: number;
      message: string | null;
    }
  | {
      type: "approval.requested";
      request: string;
      digest: string;
      grade: Grade;
      reason: string;
      summary: string;
      asked: boolean;
    }
  | {
      type: "approval.decided";
      request: string;
      digest: string;
      grade: Grade;
      summary: string;
      approved: boolean;
      by: string;
      via: Decider["via"];
      comment: string | null;
      waiver: Waiver | null;
    }
  | { type: "rule.removed"; request: string; by: string; waiver: Waiver }
  /** The agent was given the decision, and an approval was spent. */
  | { type: "approval.applied"; request: string; digest: string; approved: boolean; by: string }
  | {
      type: "approver.added";
      name: string;
      right: Right;
      max_grade: Grade;
      projects: readonly string[] | null;
      by: string;
    }
  | { type: "approver.revoked"; name: string; by: string }
  | { type: "operation"; seq: number; kind: string; before: string; after: string }
  | { type: "snapshot.saved"; by: string; id: string; note: string | null }
  | { type: "snapshots.removed"; by: string; of: readonly string[] }
  | { type: "rollback"; by: string; of: string; scope: string; restored: number; removed: number; conflicts: number }
  | { type: "output"; text: string }
  | { type: "warning"; text: string }
  | { type: "notice"; text: string };

/** The record of one guarded event. Usage and ticks leave none: they are totalled when the job settles. */
export function factsOf(event: GuardEvent, response: GuardResponse, redact: Redactor): Fact[] {
  if (event.type !== "call" && event.type !== "result") return [];
  const { call } = event;
  const common = { id: call.id, subagent: call.subagent?.id, summary: describeCall(call) };
  const warnings: Fact[] =
    response.verdict === "allow" && response.warning ? [{ type: "warning", text: response.warning }] : [];
  if (event.type === "result") {
    const { ok, outputHead: output, outputDigest: digest, masked, turn } = event.result;
    return [{ type: "result", ...common, ok, output, seen: { digest, masked, turn, range: call.range } }, ...warnings];
  }
  const fact: Fact = {
    type: "call",
    ...common,
    tool: call.tool,
    kind: call.kind,
    command: call.command && clip(redact(call.command), MAX_COMMAND_CHARS),
    paths: call.paths,
    range: call.range,
    cwd: call.cwd,
    digest: callDigest(call),
    grade: event.ruling?.grade,
    verdict: response.verdict === "allow" ? (event.ruling?.verdict ?? "allow") : "deny",
    reason:
      response.verdict === "allow"
        ? event.ruling?.grade === "R0"
          ? undefined
          : event.ruling?.reason
        : response.reason,
  };
  return [fact, ...warnings];
}
