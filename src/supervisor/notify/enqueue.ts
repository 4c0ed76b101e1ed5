import type { Redactor } from "../../core/audit/redact.ts";
import { compose, type Occurrence } from "../../core/notify/message.ts";
import { describeTarget, type Receiver, unsetVariables, variablesOf } from "../../core/notify/receivers.ts";
import { insertParcels } from "../../store/outbox.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";
import { logNotify } from "./log.ts";
import { summonCourier } from "./summon.ts";

/** A shorter value would be found in innocent text. */
const MIN_SECRET_CHARS = 8;

/** One courier is enough for all that a transaction adds. */
const summoning = new WeakSet<Tx>();

export async function enqueue(
  rt: Runtime,
  tx: Tx,
  project: string,
  receivers: readonly Receiver[],
  occurrence: Occurrence,
): Promise<void> {
  const variables = receivers.flatMap(({ target }) => variablesOf(target));
  const message = compose(project, occurrence, redactorFor(rt, variables), rt.clock.nowMs());
  const targets = receivers.filter(({ on }) => on.some((kind) => kind === message?.kind)).map(({ target }) => target);
  if (!message || targets.length === 0) return;
  const fresh = { project, message, dueAtMs: message.atMs, tries: 0, lastError: null, lease: null };
  await insertParcels(
    tx,
    targets.map((target) => ({ ...fresh, target, id: `msg_${rt.randomHex(12)}` })),
  );
  for (const target of targets) {
    const unset = unsetVariables(target, rt.env).join(", ");
    const fix = `Set ${unset}, then run: belay notify send`;
    if (unset) logNotify(rt, tx, "NOTIFY_WAITING", { receiver: describeTarget(target), fix, project });
  }
  if (!summoning.has(tx)) tx.afterCommit(() => summonCourier(rt, project));
  summoning.add(tx);
}

/** The usual redaction knows a secret by its variable's name, and an address's name does not give it away. */
export function redactorFor({ env, redact }: Pick<Runtime, "env" | "redact">, variables: readonly string[]): Redactor {
  const values = variables.map((name) => env[name]?.trim() ?? "").filter(({ length }) => length >= MIN_SECRET_CHARS);
  return (text) => redact(values.reduce((rest, value) => rest.replaceAll(value, "[redacted]"), text));
}
