import { type BreakerSettings, DEFAULT_BREAKER } from "./breaker.ts";
import type { FailureClass } from "./failures/classes.ts";

export type RecoveryAction = "retry" | "rollback" | "escalate" | "skip";

export const OPEN_ACTIONS = ["escalate", "rollback", "skip"] as const;
export type OpenAction = (typeof OPEN_ACTIONS)[number];

export interface Failure {
  class: FailureClass;
  retryAfterS: number | null;
  /** A tool's fault says nothing of the provider, so it is never waited out. */
  fromTool: boolean;
}

interface FailureHistory {
  /** This failure included. */
  errors: number;
  /** The threshold has been reached. */
  open: boolean;
  /** How often a provider has been waited for. */
  waits: number;
}

interface StrategyContext {
  failure: Failure;
  errors: number;
  /** What the settings ask for at the threshold. */
  onOpen: OpenAction;
}

export interface Strategy {
  onError(context: StrategyContext): RecoveryAction;
  onOpen(context: StrategyContext): RecoveryAction;
}

export const STRATEGY_NAMES = ["autofix", "escalation"] as const;
export type StrategyName = (typeof STRATEGY_NAMES)[number];

export const STRATEGIES: Readonly<Record<StrategyName, Strategy>> = {
  autofix: { onError: () => "retry", onOpen: ({ onOpen }) => onOpen },
  escalation: { onError: ({ onOpen }) => onOpen, onOpen: ({ onOpen }) => onOpen },
};

export interface Recovery extends BreakerSettings {
  strategy: StrategyName;
  onOpen: OpenAction;
}

export const DEFAULT_RECOVERY: Recovery = { ...DEFAULT_BREAKER, strategy: "autofix", onOpen: "escalate" };

export const CLASS_ACTIONS = ["retry", "wait", "escalate"] as const;

export interface ClassPolicy {
  /** `retry` leaves it to the strategy, and `escalate` goes straight to a person. */
  action: (typeof CLASS_ACTIONS)[number];
  /** The first wait, where the failure states none. It doubles each time. */
  backoffMs: number;
  maxWaits: number;
}

export type ClassPolicies = Partial<Record<FailureClass, Partial<ClassPolicy>>>;

const DEFAULT_POLICY: ClassPolicy = { action: "retry", backoffMs: 5000, maxWaits: 5 };

const DEFAULT_POLICIES: ClassPolicies = {
  rate_limit: { action: "wait" },
  overloaded: { action: "wait" },
  timeout: { action: "wait" },
  quota_exhausted: { action: "wait", backoffMs: 300_000 },
  auth: { action: "escalate" },
  permission: { action: "escalate" },
};

export type RecoveryChoice =
  /** With `waitMs`, the fault is the provider's, and uses up no retry. */
  | { action: "retry"; waitMs?: number }
  /** `toHuman` skips the consult, as no peer could help. A rollback is an escalation that first restores the files. */
  | { action: "escalate" | "rollback"; toHuman?: true; waitedOut?: true }
  | { action: "skip" };

interface RecoverySettings {
  strategy: Strategy;
  onOpen: OpenAction;
  classes: ClassPolicies;
}

export function policyOfClass(failureClass: FailureClass, classes: ClassPolicies): ClassPolicy {
  return { ...DEFAULT_POLICY, ...DEFAULT_POLICIES[failureClass], ...classes[failureClass] };
}

/** Chooses what follows a failure, from the policy for its class and the strategy. */
export function chooseRecovery(
  failure: Failure,
  history: FailureHistory,
  { strategy, onOpen, classes }: RecoverySettings,
): RecoveryChoice {
  const policy = policyOfClass(failure.class, classes);
  if (policy.action === "escalate")
    return onOpen === "skip" ? { action: "skip" } : { action: "escalate", toHuman: true };
  if (policy.action === "wait" && !failure.fromTool) {
    if (history.waits >= policy.maxWaits) return { action: "escalate", toHuman: true, waitedOut: true };
    // A stated delay of zero, or a reset that has just passed, must not burn all the waits at once.
    const waitMs = failure.retryAfterS ? Math.ceil(failure.retryAfterS * 1000) : policy.backoffMs * 2 ** history.waits;
    return { action: "retry", waitMs };
  }
  const context = { failure, errors: history.errors, onOpen };
  return { action: history.open ? strategy.onOpen(context) : strategy.onError(context) };
}
