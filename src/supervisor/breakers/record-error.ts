import { dirname, join } from "node:path";
import { redactJson } from "../../core/audit/redact.ts";
import { tellBreaker, viewBreaker } from "../../core/breaker.ts";
import type { Classified } from "../../core/failures/classify.ts";
import { countOf, objectOf, parseObject, stringOf } from "../../core/json.ts";
import type { Policy } from "../../core/policy.ts";
import { chooseRecovery, type Recovery, type RecoveryAction, STRATEGIES, type Strategy } from "../../core/recovery.ts";
import { clip } from "../../core/text.ts";
import { makeIgnoredFolder, PRIVATE_FILE, replaceFile } from "../../host/files.ts";
import { classifyNow } from "../classify.ts";
import { notify } from "../notify/notify.ts";
import type { Runtime } from "../runtime.ts";
import { withProjectSecrets } from "../secrets.ts";
import { type BreakerRecord, changeBreaker, withChosenSettings } from "./breakers.ts";

const MAX_MESSAGE_CHARS = 2000;

export interface ScriptError {
  context: string;
  message?: string | undefined;
  /** Any label. The values `tool` and `provider` also tell the classifier where the message came from. */
  source?: string | undefined;
  /** Text, or a JSON object whose `status`, `code` and `retry_after_s` outrank the wording. */
  details?: string | undefined;
  chosen: Partial<Recovery>;
  /** Replaces the strategy that the settings name. */
  strategy?: Strategy | undefined;
}

export interface RecordedError extends BreakerRecord {
  action: RecoveryAction;
  failure_class: Classified["class"];
  retry_after_s: number | null;
}

/**
 * Counts a script's error and says what to do about it. An escalation file is written under `root`, which is null
 * inside a job.
 */
export async function recordError(
  shared: Runtime,
  { project, root }: { project: string; root: string | null },
  error: ScriptError,
  defaults: Pick<Policy, "recovery" | "classes" | "notify">,
): Promise<RecordedError> {
  // A job or the library has looked for `.env` files already.
  const rt = shared.envFiles || root === null ? shared : await withProjectSecrets(shared, root, defaults.notify);
  rt.envFiles?.refresh();
  const { class: failureClass, retryAfterS } = classifyError(rt, error);
  const { record, action, isNew } = await changeBreaker(
    rt,
    { project, context: error.context },
    "error",
    (before, nowMs) => {
      const { chosen } = withChosenSettings(before, error.chosen);
      const settings = { ...defaults.recovery, ...chosen };
      const breaker = tellBreaker(before.breaker, settings, { outcome: "failure" }, nowMs);
      const history = {
        errors: viewBreaker(breaker, settings, nowMs).errors,
        open: breaker.state !== "closed",
        waits: 0,
      };
      // A script does its own waiting, so `fromTool` is set: the strategy decides even for a class that Belay would
      // wait out.
      const failure = { class: failureClass, retryAfterS, fromTool: true };
      const choice = chooseRecovery(failure, history, {
        strategy: error.strategy ?? STRATEGIES[settings.strategy],
        onOpen: settings.onOpen,
        // A strategy of the caller's own has the last word on every class.
        classes: error.strategy ? { [failureClass]: { action: "retry" } } : defaults.classes,
      });
      const trips = before.breaker.state === "closed" && history.open;
      const escalates = (choice.action === "escalate" || choice.action === "rollback") && (trips || !before.escalation);
      const escalation = escalates
        ? { atMs: nowMs, file: root && escalationFile(root, error.context, nowMs) }
        : before.escalation;
      const lastError = clip(rt.secrets.redact(error.message ?? ""), MAX_MESSAGE_CHARS) || null;
      return {
        stored: { context: error.context, breaker, chosen, settings, lastError, escalation },
        action: choice.action,
        isNew: escalates,
        trips,
      };
    },
    async (tx, { stored: { context, breaker, lastError: error }, trips, isNew }) => {
      if (trips) await notify(rt, tx, project, defaults.notify, { type: "script_tripped", context, breaker, error });
      // Inside a job, an escalation fails the attempt, and the job notifies a person if it ends in a handoff.
      if (isNew && root !== null) await notify(rt, tx, project, defaults.notify, { type: "escalated", context, error });
    },
  );
  const recorded = { ...record, action, failure_class: failureClass, retry_after_s: retryAfterS };
  return isNew ? writeEscalation(rt, recorded, error) : recorded;
}

function classifyError(rt: Runtime, { message = "", source, details = "" }: ScriptError): Classified {
  const fields = objectOf(parseObject(details));
  const report = {
    text: `${message}\n${details}`,
    source: source === "tool" || source === "provider" ? source : undefined,
    status: countOf(fields.status),
    code: stringOf(fields.code),
    retryAfterS: countOf(fields.retry_after_s),
  } as const;
  return classifyNow(rt, report);
}

function escalationFile(root: string, context: string, nowMs: number): string {
  const name = [...context]
    .slice(0, 50)
    .join("")
    .replace(/^\.|[^\p{L}\p{N}._-]/gu, "_");
  return join(
    root,
    ".belay/escalations",
    `${name}_${new Date(nowMs).toISOString().replace(/[-:.]/g, "")}_escalation.json`,
  );
}

function writeEscalation(rt: Runtime, recorded: RecordedError, { source, details }: ScriptError): RecordedError {
  const file = recorded.escalation_file;
  if (!file) return recorded;
  const content = {
    ...recorded,
    message: recorded.last_error,
    source: source ?? null,
    details: details ?? null,
    timestamp: new Date(rt.clock.nowMs()).toISOString(),
  };
  try {
    makeIgnoredFolder(dirname(file));
    replaceFile(file, `${JSON.stringify(redactJson(content, rt.secrets.redact), null, 2)}\n`, PRIVATE_FILE);
    return recorded;
  } catch {
    // The file is only a copy. The escalation is stored and `belay status` shows it, so the script still gets its
    // answer.
    return { ...recorded, escalation_file: null };
  }
}
