import type { FailureClass } from "./failures/classes.ts";
import type { Classified } from "./failures/classify.ts";
import { type ClassPolicies, type ClassPolicy, chooseRecovery, policyOfClass, STRATEGIES } from "./recovery.ts";

type StepKind = "model" | "outside";

interface StepLimits {
  retries: number;
  /** The first wait, where the failure states none. It doubles each time. */
  backoffMs: number;
  /** A failure that asks for a longer wait is not waited for. */
  maxWaitMs: number;
}

/**
 * A model that gave a bad answer may give a good one at once, and one whose provider is out needs time. A service that
 * refused a request will refuse it again, and whatever else went wrong out there may pass.
 */
const ACTIONS: Record<StepKind, Partial<Record<FailureClass, ClassPolicy["action"]>>> = {
  model: { context_overflow: "escalate", unknown: "wait" },
  outside: {
    unknown: "wait",
    tool_error: "wait",
    db_error: "wait",
    parse_error: "escalate",
    malformed_output: "escalate",
  },
};

/** How long to wait before the next try of one request. Null if there is none. */
export function waitBeforeRetry(
  kind: StepKind,
  failure: Classified & { status: number | undefined },
  failures: number,
  { retries, backoffMs, maxWaitMs }: StepLimits,
  classes: ClassPolicies,
): number | null {
  const { status = 0, class: name } = failure;
  const isRefusal = status >= 400 && status < 500 && ![408, 409, 425, 429].includes(status);
  const action = isRefusal ? "escalate" : (ACTIONS[kind][name] ?? policyOfClass(name, {}).action);
  const own = {
    action,
    backoffMs: name === "quota_exhausted" ? Infinity : backoffMs,
    ...classes[name],
    maxWaits: retries,
  };
  const settings = { strategy: STRATEGIES.autofix, onOpen: "escalate", classes: { [name]: own } } as const;
  const step = chooseRecovery(
    { ...failure, fromTool: false },
    { errors: failures, open: failures > retries, waits: failures - 1 },
    settings,
  );
  if (step.action !== "retry") return null;
  const waitMs = step.waitMs ?? 0;
  const isStated = Boolean(failure.retryAfterS) || waitMs === Infinity;
  return isStated && waitMs > maxWaitMs ? null : Math.min(waitMs, maxWaitMs);
}

/** Whether another request to the same service might well succeed. */
export function isFaultOfRequest(
  kind: StepKind,
  { status = 0, class: name }: Classified & { status: number | undefined },
): boolean {
  if (name === "quota_exhausted" || name === "auth") return false;
  return (kind === "model" && name === "context_overflow") || [400, 404, 405, 410, 413, 414, 415, 422].includes(status);
}
