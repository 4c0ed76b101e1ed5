import type { Approval, Decided } from "./approval.ts";
import { canonicalJson, sha256 } from "./digest.ts";
import { BelayError } from "./errors.ts";
import type { Call } from "./events.ts";
import type { Supervisor } from "./job.ts";
import type { Grade } from "./risk/impacts.ts";
import { shellLine } from "./text.ts";

const MAX_ID_CHARS = 500;
/** How long after its deadline the process that runs an effect may take to report the outcome. */
const REPORT_WITHIN_MS = 30_000;
export const MAX_JSON_CHARS = 4 * 1024 * 1024;

/** An action on the outside world, as somebody asks for it. */
export interface EffectAction {
  id: string;
  /** What kind of action it is, for people and for rules. */
  name: string;
  /** JSON. */
  payload: unknown;
  /** Set for an effect that runs a program. It is not part of the effect's digest. */
  cwd?: string | undefined;
  grade: Grade;
}

/** The right to run an effect once. Only the holder of its token can report the outcome. */
export interface EffectClaim {
  token: string;
  process: Supervisor;
  /** The attempt that it runs in. The claim ends when that attempt does. */
  within: { job: string; attempt: number } | null;
  /** After this it is no longer waited for. */
  deadlineMs: number;
}

export type EffectStatus =
  /** It has not happened, and may be claimed once it is approved. */
  | { state: "open" }
  | { state: "running"; claim: EffectClaim }
  /** The request to the outside service may have been sent as late as `sinceMs`. */
  | { state: "unknown"; claim: EffectClaim; why: string; sinceMs: number }
  | { state: "done"; result: unknown };

/** A person's approval of one effect. */
export interface EffectApproval extends Decided {
  grade: Grade;
  expiresAtMs: number;
}

export interface Effect extends EffectAction {
  project: string;
  digest: string;
  status: EffectStatus;
  /** Kept, so that an effect which is known to have failed can run again without a second approval. */
  approval: EffectApproval | null;
  job: string | null;
  /** The known secrets that occur in its payload or result, so that any process can hide them when it lists the effect. */
  secrets?: readonly string[];
  createdAtMs: number;
  updatedAtMs: number;
}

/** How a run of an effect ended, as its process or the outside service reports. */
export type EffectOutcome = { type: "done"; result: unknown } | { type: "not_done" } | { type: "unknown"; why: string };

export function effectDigest({ name, payload }: EffectAction): string {
  return sha256(canonicalJson([name, payload]));
}

export function checkEffect({ id, name, grade }: EffectAction): void {
  const isText = (text: unknown): boolean =>
    typeof text === "string" && text.trim() !== "" && text.length <= MAX_ID_CHARS && !/\p{Cc}/u.test(text);
  if (!isText(id) || !isText(name))
    throw new BelayError("bad_usage", `An effect's id and name must be 1 to ${MAX_ID_CHARS} characters on one line.`);
  if (!["R0", "R1", "R2"].includes(grade)) throw new BelayError("bad_usage", "An effect's grade must be R0, R1 or R2.");
}

/** If the process that claimed an effect is gone or overdue, nobody knows whether the effect happened. */
export function statusNow(status: EffectStatus, holderIsGone: boolean, nowMs: number): EffectStatus {
  if (status.state !== "running") return status;
  const { claim } = status;
  if (holderIsGone) return { state: "unknown", claim, why: "its process ended in mid-flight", sinceMs: nowMs };
  return nowMs > claim.deadlineMs + REPORT_WITHIN_MS
    ? { state: "unknown", claim, why: "its process never reported", sinceMs: claim.deadlineMs }
    : status;
}

/**
 * The status after an outcome. Null if the token is not that of the latest claim. A late result still settles an
 * `unknown` effect.
 */
export function settleClaim(
  status: EffectStatus,
  token: string,
  outcome: EffectOutcome,
  nowMs: number,
): EffectStatus | null {
  if (!("claim" in status) || status.claim.token !== token) return null;
  if (outcome.type === "done") return { state: "done", result: outcome.result };
  if (outcome.type === "not_done") return { state: "open" };
  return { state: "unknown", claim: status.claim, why: outcome.why, sinceMs: nowMs };
}

/** Null unless the request has just been spent on the effect. */
export function effectApprovalOf({ status, grade }: Approval, expiresMs: number): EffectApproval | null {
  if (status.state !== "used") return null;
  const { by, atMs, comment } = status;
  return { by, atMs, comment, grade, expiresAtMs: atMs + expiresMs };
}

/**
 * An effect as approvers and rules see it. An effect that runs a program is shown as its `belay effects run` command.
 */
export function callOfEffect({ id, name, payload, cwd }: EffectAction): Call {
  const tool = `effect:${name}`;
  if (cwd === undefined) return { tool, kind: "other", paths: [], input: { id, payload } };
  const { argv, stdin } = payload as ProgramPayload;
  const words = ["belay", "effects", "run", "--id", id, ...(stdin === undefined ? [] : ["--stdin"]), "--", ...argv];
  return {
    tool,
    kind: "other",
    paths: [],
    cwd,
    command: shellLine(words),
    ...(stdin !== undefined && { input: { stdin } }),
  };
}

export interface ProgramPayload {
  argv: readonly string[];
  stdin?: string | undefined;
}

export const EFFECT_STATES = ["unknown", "running", "open", "done"] as const;

/** Output that is not UTF-8 is kept as base64, so that a replay gives the same bytes. */
export interface ProgramResult {
  exit_code: number;
  encoding: "utf8" | "base64";
  stdout: string;
  stderr: string;
  /** Output past the limit was shown once, and not kept. */
  truncated: boolean;
}

export function programResult(
  exitCode: number,
  stdout: Buffer,
  stderr: Buffer = Buffer.alloc(0),
  truncated = false,
): ProgramResult {
  // Control characters take six bytes each in JSON.
  const isText = (bytes: Buffer): boolean =>
    Buffer.from(bytes.toString()).equals(bytes) && JSON.stringify(bytes.toString()).length < bytes.length * 1.5 + 1000;
  const encoding = isText(stdout) && isText(stderr) ? "utf8" : "base64";
  return {
    exit_code: exitCode,
    encoding,
    stdout: stdout.toString(encoding),
    stderr: stderr.toString(encoding),
    truncated,
  };
}
