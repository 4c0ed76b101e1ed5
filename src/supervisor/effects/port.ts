import type { ApprovalRecord } from "../../core/approval-record.ts";
import type { EffectAction, EffectClaim, EffectOutcome } from "../../core/effect.ts";
import type { Supervisor } from "../../core/job.ts";

export const EFFECTS_PATH = "/v1/effects";

export interface ClaimRequest {
  action: EffectAction;
  /** Chosen by the caller, so that a retry recognises its own claim if the answer to the first try was lost. */
  token: string;
  process: Supervisor;
  timeoutMs: number;
  /** Whether the caller would wait for a person. */
  waits: boolean;
  /** The caller has been told of its request for approval, so the next answer may be delayed until a person decides. */
  told?: boolean | undefined;
  /**
   * The token of a claim whose process the caller has seen to be gone. Only a caller in the same sandbox can see that.
   */
  abandoned?: string | undefined;
}

/** What the caller is to do. A refusal is thrown. */
export type ClaimAnswer =
  /** `outside` are the words that go before a program, if it is to run outside the job's sandbox. */
  | { type: "run"; payload: unknown; cwd: string | undefined; deadlineMs: number; outside?: readonly string[] }
  | { type: "replay"; result: unknown }
  | { type: "wait"; claim: Pick<EffectClaim, "token" | "process"> }
  | { type: "reconcile"; token: string; payload: unknown; why: string; sinceMs: number }
  /** `final` means that the caller should stop waiting, because the job's attempt has ended. */
  | { type: "ask"; request: ApprovalRecord; final: boolean };

export interface SettleRequest {
  id: string;
  token: string;
  outcome: EffectOutcome;
  via: "holder" | "reconcile";
}

/** The store's side of an effect. Inside a job it is reached through the supervisor. */
export interface EffectPort {
  claim(request: ClaimRequest): Promise<ClaimAnswer>;
  settle(request: SettleRequest): Promise<unknown>;
}
