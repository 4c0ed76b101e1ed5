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
 * Where a step of the library treats a class of failure differently from a job. `retry` tries again at once, `wait`
 * tries again after a pause, and `escalate` gives up. A model's bad answer may be good next time, but an outside
 * service that refused a request will refuse it again.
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

/** How long to wait before trying a request again. Null if it should not be tried again. */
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
  const choice = chooseRecovery(
    { ...failure, fromTool: false },
    { errors: failures, open: failures > retries, waits: failures - 1 },
    settings,
  );
  if (choice.action !== "retry") return null;
  const waitMs = choice.waitMs ?? 0;
  const isStated = Boolean(failure.retryAfterS) || waitMs === Infinity;
  return isStated && waitMs > maxWaitMs ? null : Math.min(waitMs, maxWaitMs);
}

/** Whether the request itself was at fault, so that other requests to the same service may still succeed. */
export function isFaultOfRequest(
  kind: StepKind,
  { status = 0, class: name }: Classified & { status: number | undefined },
): boolean {
  if (name === "quota_exhausted" || name === "auth") return false;
  return (kind === "model" && name === "context_overflow") || [400, 404, 405, 410, 413, 414, 415, 422].includes(status);
}
