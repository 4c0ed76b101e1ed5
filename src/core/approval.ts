import { canonicalJson, sha256 } from "./digest.ts";
import type { Call } from "./events.ts";
import type { Grade, Rule } from "./risk/judge.ts";

export interface Decider {
  name: string;
  /** How Belay knows who it is. `link` is a server's sign-in link. `policy` is nobody: the job was told not to ask. */
  via: "terminal" | "credential" | "link" | "policy";
}

export interface Decided {
  by: Decider;
  atMs: number;
  comment: string | null;
}

export interface Decision {
  approve: boolean;
  comment: string | null;
  /** Also allow what matches this pattern. With no `forMs`, the rule lasts until it is removed. */
  allow?: { pattern: string; forMs: number | null; everyProject?: boolean | undefined } | undefined;
}

export type ApprovalStatus =
  | { state: "pending" }
  | ({ state: "granted"; expiresAtMs: number } & Decided)
  | ({ state: "used" } & Decided)
  /** While a denial `stands`, the agent cannot ask again. Resuming the job with a message lifts it. */
  | ({ state: "denied"; told: boolean; stands: boolean } & Decided)
  /** The job ended without it. */
  | { state: "withdrawn" };

/** An `allow` rule that an approver added. It holds only for calls that they could have approved themselves. */
export interface Waiver {
  rule: Rule;
  maxGrade: Grade;
  /** Null for one that lasts until it is removed. */
  expiresAtMs: number | null;
  everyProject?: true;
}

/** The rules of the waivers that may answer a question of this grade. */
export function rulesOfWaivers(waivers: readonly Waiver[], grade: Grade): Rule[] {
  return waivers.filter(({ maxGrade }) => maxGrade >= grade).map(({ rule }) => rule);
}

export interface Approval {
  project: string;
  id: string;
  /** For an effect outside any job, this is a made-up id. See `ownerOf` in supervisor/effects/claims.ts. */
  job: string;
  /** Set only for an effect outside any job. `id` is its action id. */
  effect?: { id: string; expiresMs: number };
  /** Exactly what would run. */
  call: Call;
  digest: string;
  grade: Grade;
  reason: string;
  requestedAtMs: number;
  status: ApprovalStatus;
  waiver: Waiver | null;
  /** The known secrets that occur in this request, so that any process can hide them when it shows the request. */
  secrets?: readonly string[];
}

/** Each right includes the rights before it. */
export const RIGHTS = ["viewer", "submitter", "approver"] as const;
export type Right = (typeof RIGHTS)[number];

export function hasRight(own: Right, needed: Right): boolean {
  return RIGHTS.indexOf(own) >= RIGHTS.indexOf(needed);
}

/** The holder of a credential. */
export interface Approver {
  name: string;
  right: Right;
  maxGrade: Grade;
  /** Null: all of them. */
  projects: readonly string[] | null;
  addedBy: string;
  addedAtMs: number;
}

/**
 * Identifies what a call does and in which folder. Its id, description and subagent are left out, so a retry has the
 * same digest.
 */
export function actionDigest({ kind, tool, command, paths, range, input, cwd }: Call): string {
  return sha256(canonicalJson([kind, kind === "shell" ? null : tool, command, paths, range, input, cwd]));
}

/** Whether an earlier request for the same action still applies. If not, a new request must be made. */
export function stillHolds({ status }: Approval, approvers: readonly Approver[], nowMs: number): boolean {
  if (status.state === "granted") return nowMs < status.expiresAtMs && isStillTrusted(status, approvers);
  return status.state === "pending" || (status.state === "denied" && status.stands);
}

/** What an approver granted ends when they are revoked, even if the name is enrolled again. */
export function isStillTrusted({ by, atMs }: Decided, approvers: readonly Approver[]): boolean {
  return by.via !== "credential" || approvers.some(({ name, addedAtMs }) => name === by.name && addedAtMs <= atMs);
}

/** Decisions made since `sinceMs` of which the agent does not know yet. */
export function unheard(approvals: readonly Approval[], sinceMs: number): Approval[] {
  return approvals.filter(
    ({ status }) =>
      (status.state === "granted" || (status.state === "denied" && !status.told)) && status.atMs >= sinceMs,
  );
}

/** Whether `approver` holds at least these rights. Nobody can approve, grant or revoke beyond their own. */
export function covers(
  approver: Pick<Approver, "right" | "maxGrade" | "projects">,
  { maxGrade, projects }: Pick<Approver, "maxGrade" | "projects">,
): boolean {
  const own = approver.projects;
  return (
    approver.right === "approver" &&
    approver.maxGrade >= maxGrade &&
    (own === null || (projects?.every((project) => own.includes(project)) ?? false))
  );
}
