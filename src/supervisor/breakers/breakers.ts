import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import {
  askBreaker,
  type Breaker,
  type BreakerResult,
  type BreakerSettings,
  CLOSED,
  tellBreaker,
  viewBreaker,
} from "../../core/breaker.ts";
import type { BreakerKind } from "../../core/lanes/settings.ts";
import { DEFAULT_RECOVERY } from "../../core/recovery.ts";
import { clip } from "../../core/text.ts";
import {
  type BreakerKey,
  breakerId,
  findBreaker,
  listBreakers,
  type StoredBreaker,
  saveBreaker,
} from "../../store/breakers.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import type { Runtime } from "../runtime.ts";

/** A breaker as `--json` gives it. */
export interface BreakerRecord {
  context: string;
  kind: BreakerKind | "script";
  /** The lane of its last failure. Null for a script's breaker. */
  lane: string | null;
  state: Breaker["state"];
  error_count: number;
  threshold: number;
  /** Seconds until the breaker lets a caller through. */
  wait_s: number;
  last_error: string | null;
  escalated: boolean;
  escalation_file: string | null;
}

export function breakerRecord(
  {
    context,
    breaker,
    settings,
    lastError,
    escalation,
  }: Omit<StoredBreaker, "chosen" | "settings"> & { settings: BreakerSettings },
  nowMs: number,
): BreakerRecord {
  const { state, errors, waitMs } = viewBreaker(breaker, settings, nowMs);
  return {
    context,
    kind: "script",
    lane: null,
    state,
    error_count: errors,
    threshold: settings.threshold,
    wait_s: waitMs / 1000,
    last_error: lastError,
    escalated: escalation !== null,
    escalation_file: escalation?.file ?? null,
  };
}

function newBreaker({ context }: BreakerKey): StoredBreaker {
  return { context, breaker: CLOSED, chosen: {}, settings: DEFAULT_RECOVERY, lastError: null, escalation: null };
}

/** Changes one breaker under its lock, so that no process loses another's count, and audits the change. */
export function changeBreaker<T extends { stored: StoredBreaker }>(
  rt: Runtime,
  key: BreakerKey,
  what: "error" | "success" | "void" | "probe" | "reset",
  change: (stored: StoredBreaker, nowMs: number) => T,
  announce?: (tx: Tx, changed: T) => Promise<void>,
): Promise<T & { record: BreakerRecord }> {
  return rt.store.write({ project: key.project, id: breakerId(key) }, async (tx) => {
    const before = (await findBreaker(tx, key)) ?? newBreaker(key);
    const nowMs = rt.clock.nowMs();
    const changed = change(before, nowMs);
    const shown = breakerRecord(changed.stored, nowMs);
    // A hook may report a success after every edit. If nothing changed, nothing is stored or audited.
    if (JSON.stringify(changed.stored) === JSON.stringify(before)) return { ...changed, record: shown };
    await saveBreaker(tx, key, changed.stored);
    await announce?.(tx, changed);
    const chain = { project: key.project, id: key.job ?? PROJECT_CHAIN };
    await tx.lock(chain.project, chain.id);
    const message = what === "error" ? shown.last_error : null;
    await writeAudit(rt, tx, chain, [
      {
        type: "breaker",
        what,
        by: rt.actor,
        context: clip(rt.secrets.redact(key.context), 500),
        state: shown.state,
        errors: shown.error_count,
        message,
      },
    ]);
    return { ...changed, record: shown };
  });
}

export function withChosenSettings(stored: StoredBreaker, chosen: StoredBreaker["chosen"]): StoredBreaker {
  return { ...stored, chosen: { ...stored.chosen, ...chosen }, settings: { ...stored.settings, ...chosen } };
}

/** Says whether the caller may run. After a cooldown, the first caller to ask becomes the probe: the one trial run. */
export async function checkBreaker(
  rt: Runtime,
  key: BreakerKey,
  chosen: StoredBreaker["chosen"],
  holder: string,
): Promise<BreakerRecord & { allowed: boolean }> {
  const { record: shown, admitted } = await changeBreaker(rt, key, "probe", (before, nowMs) => {
    const stored = withChosenSettings(before, chosen);
    const asked = askBreaker(stored.breaker, stored.settings, holder, nowMs);
    return { stored: { ...stored, breaker: asked.breaker }, admitted: asked.admitted };
  });
  return { ...shown, allowed: admitted };
}

export async function recordResult(
  rt: Runtime,
  key: BreakerKey,
  chosen: StoredBreaker["chosen"],
  result: BreakerResult,
): Promise<BreakerRecord> {
  const changed = await changeBreaker(
    rt,
    key,
    result.outcome === "failure" ? "error" : result.outcome,
    (before, nowMs) => {
      const stored = withChosenSettings(before, chosen);
      return { stored: { ...stored, breaker: tellBreaker(stored.breaker, stored.settings, result, nowMs) } };
    },
  );
  return changed.record;
}

/** Closes the breaker and clears its escalation, but keeps its settings. */
export function resetBreaker(rt: Runtime, key: BreakerKey): Promise<{ record: BreakerRecord; changed: boolean }> {
  return changeBreaker(rt, key, "reset", (before) => {
    const stored = { ...before, breaker: CLOSED, lastError: null, escalation: null };
    return { stored, changed: JSON.stringify(stored) !== JSON.stringify(before) };
  });
}

export async function viewBreakers(rt: Runtime, project: string, only?: "escalated"): Promise<BreakerRecord[]> {
  const stored = await rt.store.read((tx) => listBreakers(tx, project, only));
  return stored.map((each) => breakerRecord(each, rt.clock.nowMs()));
}
