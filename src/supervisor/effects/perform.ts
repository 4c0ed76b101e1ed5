import type { ApprovalRecord } from "../../core/approval-record.ts";
import { checkEffect, type EffectAction, type EffectOutcome, MAX_JSON_CHARS } from "../../core/effect.ts";
import { BelayError, messageOf } from "../../core/errors.ts";
import { refuseTooDeep } from "../../core/json-depth.ts";
import { oneLine, shellLine } from "../../core/text.ts";
import type { Runtime } from "../runtime.ts";
import { timeoutError, withTimeout } from "../timeout.ts";
import type { ClaimAnswer, ClaimRequest, EffectPort } from "./port.ts";

const FIRST_POLL_MS = 10;
const LAST_POLL_MS = 500;
const MAX_GRACE_MS = 30_000;

/** Thrown by `run` when it is certain that nothing happened. The caller gets its `cause`. */
export class NotDone extends Error {}

export interface EffectRun {
  action: EffectAction;
  timeoutMs: number;
  /** Whether to wait for an approval. If false, `approval_pending` is thrown instead. */
  waits: boolean;
  signal: AbortSignal | undefined;
  run(
    stored: { payload: unknown; cwd: string | undefined; outside?: readonly string[] },
    signal: AbortSignal,
  ): Promise<unknown>;
  /** Asks the outside service whether the effect happened. Returns null if the service cannot tell. */
  reconcile?: ((payload: unknown) => Promise<Exclude<EffectOutcome, { type: "unknown" }> | null>) | undefined;
  /**
   * How long an unanswered request may still reach the service. Until then, "not done" from the service is not trusted.
   */
  graceMs?: number | undefined;
  /** Called once for each request for approval. */
  onRequest?: ((request: ApprovalRecord) => void) | undefined;
}

type Host = Pick<Runtime, "clock" | "launcher" | "randomHex">;

/** The caller's side of an effect. Runs it if nobody has yet, and otherwise returns the stored result. */
export async function performEffect(
  host: Host,
  port: EffectPort,
  effectRun: EffectRun,
): Promise<{ result: unknown; replayed: boolean }> {
  const { action, timeoutMs, waits, signal } = effectRun;
  checkEffect(action);
  const request: ClaimRequest = { action, timeoutMs, waits, token: host.randomHex(12), process: host.launcher.self() };
  let told = "";
  for (let pollMs = FIRST_POLL_MS; ; pollMs = Math.min(pollMs * 2, LAST_POLL_MS)) {
    signal?.throwIfAborted();
    const move = await port.claim(request);
    if (move.type === "replay") return { result: move.result, replayed: true };
    if (move.type === "run")
      return { result: await execute(host, port, effectRun, request.token, move), replayed: false };
    if (move.type === "wait" && host.launcher.isAlive(move.claim.process) === false)
      request.abandoned = move.claim.token;
    if (move.type === "reconcile") await reconcileWith(host, port, effectRun, move);
    if (move.type === "ask") {
      const { id } = move.request;
      if (id !== told) effectRun.onRequest?.(move.request);
      told = id;
      request.told = true;
      if (!waits || move.final)
        throw new BelayError("approval_pending", `The effect ${action.id} waits for a person: belay approve ${id}`, {
          request: id,
        });
    }
    await host.clock.sleep(pollMs, signal);
  }
}

async function execute(
  { clock }: Host,
  port: EffectPort,
  effectRun: EffectRun,
  token: string,
  move: ClaimAnswer & { type: "run" },
): Promise<unknown> {
  const {
    action: { id },
    timeoutMs,
    signal,
  } = effectRun;
  const report = (outcome: EffectOutcome): Promise<unknown> => port.settle({ id, token, outcome, via: "holder" });
  const work = async (limited: AbortSignal): Promise<StorableResult> => {
    // If this process was suspended past the deadline, somebody may already have been told that the effect did not
    // happen.
    if (limited.aborted || clock.nowMs() > move.deadlineMs)
      throw new NotDone("", { cause: limited.reason ?? timeoutError(timeoutMs) });
    const kept = storableResult(id, await effectRun.run(move, limited));
    // Reported even after the timeout, because a late result still settles the effect.
    await report({ type: "done", result: kept.result });
    return kept;
  };
  const ended = await withTimeout(clock, timeoutMs, signal, work);
  if ("value" in ended) return ended.value.fault ? Promise.reject(ended.value.fault) : ended.value.result;
  const cause = ended.error;
  if (cause instanceof NotDone) {
    await report({ type: "not_done" });
    throw cause.cause;
  }
  const why = oneLine(messageOf(cause), 500);
  await report({ type: "unknown", why });
  throw unknownEffect(id, why, cause);
}

type StorableResult = { result?: unknown; fault?: BelayError };

/** An effect has happened even if its result cannot be stored. */
function storableResult(id: string, result: unknown): StorableResult {
  try {
    return { result: asStored(result) };
  } catch (cause) {
    return {
      fault: new BelayError("bad_usage", `The effect ${id} is done, but without a result. ${messageOf(cause)}`, {
        cause,
      }),
    };
  }
}

async function reconcileWith(
  { clock }: Host,
  port: EffectPort,
  { action: { id }, reconcile, signal, timeoutMs, graceMs = Math.min(timeoutMs, MAX_GRACE_MS) }: EffectRun,
  move: ClaimAnswer & { type: "reconcile" },
): Promise<void> {
  const untilQuietMs = move.sinceMs + graceMs - clock.nowMs();
  const outcome = await reconcile?.(move.payload).catch((cause: unknown) =>
    Promise.reject(unknownEffect(id, move.why, cause)),
  );
  if (!outcome) throw unknownEffect(id, move.why);
  if (outcome.type === "not_done" && untilQuietMs > 0) return clock.sleep(untilQuietMs, signal);
  await port.settle({
    id,
    token: move.token,
    via: "reconcile",
    outcome: outcome.type === "done" ? { type: "done", result: asStored(outcome.result) } : outcome,
  });
}

function unknownEffect(id: string, why: string, cause?: unknown): BelayError {
  const fix = `Look at the service, then run: belay effects resolve ${shellLine([id])} --done, or --not-done`;
  return new BelayError(
    "effect_unknown",
    `Whether the effect ${id} happened is unknown (${why.replace(/\.$/, "")}), so it is not run again. ${fix}`,
    { cause },
  );
}

/** Passes a value through JSON, so that the first caller gets the same value as later callers, who read the store. */
export function asStored(value: unknown): unknown {
  refuseTooDeep(value, "A payload or result");
  const text = JSON.stringify(value, (_, each) => {
    // JSON would silently turn a Set or a Map into `{}`.
    if (each instanceof Set || each instanceof Map || typeof each === "bigint")
      throw new BelayError("bad_usage", `A payload or result must be JSON, which has no ${each.constructor.name}.`);
    return each;
  });
  if (text !== undefined && text.length > MAX_JSON_CHARS)
    throw new BelayError("bad_input", "A payload or result may have 4 MB of JSON at most. Pass a reference.");
  return text === undefined ? undefined : JSON.parse(text);
}
