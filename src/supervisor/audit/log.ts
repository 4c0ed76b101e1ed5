import type { Fact } from "../../core/audit/entries.ts";
import type { Job } from "../../core/job.ts";
import { withoutUnset } from "../../core/json.ts";
import { LOG_CODES } from "../../core/lanes/route.ts";
import type { Block } from "../../core/lanes/routing.ts";
import { isoOf } from "../../core/text.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";
import { writeAudit } from "./write.ts";

type BlockAction = "held" | "dropped" | "rerouted";

/**
 * Audits and logs one refusal for each lane that turned a job away, naming the breaker that blocks the lane longest.
 */
export async function reportBlocks(
  rt: Runtime,
  tx: Tx,
  job: Job,
  blocks: readonly Block[],
  blockAction: BlockAction,
): Promise<void> {
  const weight = ({ observed, untilMs }: Block): number => (observed ? 0 : (untilMs ?? Number.MAX_SAFE_INTEGER));
  const byLane = new Map(blocks.toSorted((a, b) => weight(a) - weight(b)).map((block) => [block.lane, block]));
  const facts = [...byLane.values()].map(({ kind, lane, context, untilMs, observed }): Fact => {
    const action = observed ? "observed" : blockAction;
    const to = action === "rerouted" ? job.policy.lane.name : undefined;
    logLine(rt, tx, job, LOG_CODES[kind], {
      agent: lane,
      action,
      to,
      breaker: context ?? undefined,
      until: isoOf(untilMs),
    });
    return { type: "job.refused", code: LOG_CODES[kind], lane, breaker: context, action };
  });
  await writeAudit(rt, tx, job, facts);
}

export function logLine(rt: Runtime, tx: Tx, job: Job, code: string, fields: Record<string, string | undefined>): void {
  const line = formatLine(rt, code, { ...fields, job: job.id, title: job.title, project: job.project });
  tx.afterCommit(() => rt.log(line, job.host === rt.host ? job.policy.logFile : null));
}

/** Each value is one word or a JSON string, so that a job's title cannot forge a line or a field. */
export function formatLine(rt: Runtime, code: string, fields: Record<string, string | undefined>): string {
  const quoted = (text: string): string =>
    /^[\p{L}\p{N}_.:@/-]+$/u.test(text) ? text : JSON.stringify(text).replace(/[\p{Cc}\p{Cf}\u2028\u2029]/gu, "\ufffd");
  const pairs = Object.entries(withoutUnset(fields)).map(([name, value = ""]) => `${name}=${quoted(value)}`);
  return [isoOf(rt.clock.nowMs()), code, ...pairs].join(" ");
}

export function logNotify(rt: Runtime, tx: Tx, code: string, fields: Record<string, string | undefined>): void {
  const line = formatLine(rt, code, fields);
  tx.afterCommit(() => rt.log(line, null));
}
