import type { Fact } from "../../core/audit/entries.ts";
import { METERS } from "../../core/budget.ts";
import { resultOf } from "../../core/calls.ts";
import type { Call, ReplyUsage } from "../../core/events.ts";
import type { Job } from "../../core/job.ts";
import type { Spend } from "../../core/spend.ts";
import { listAttempts } from "../../store/attempts.ts";
import { readEntries } from "../../store/audit.ts";
import { loadJobGuard } from "../../store/guard-states.ts";
import { descendantsOf } from "../../store/jobs.ts";
import { listReplies } from "../../store/replies.ts";
import type { Tx } from "../../store/tables.ts";
import type { RecordedEvent, RecordedRun } from "./recording.ts";

type Moment = { atMs: number; fact: Fact | { type: "reply"; reply: ReplyUsage } };

/**
 * A job with all its attempts, from its audit trail, or null if it has had none. Its children's tokens are its own, as
 * they were when it ran.
 */
export async function readJob(tx: Tx, job: Job): Promise<RecordedRun | null> {
  const last = (await listAttempts(tx, job)).at(-1);
  if (!last) return null;
  const ending = last.end?.ending;
  const moments: Moment[] = [];
  for (const payer of [job, ...(await descendantsOf(tx, job))]) {
    for (const { reply, atMs } of await listReplies(tx, payer))
      moments.push({ atMs, fact: { type: "reply", reply: { ...reply, id: `${payer.id} ${reply.id}` } } });
  }
  let lastMs = 0;
  for await (const { at, event } of readEntries(tx, job.project, { chain: job.id, seq: 0 })) {
    // The trail's order holds even if the clock was set back.
    lastMs = Math.max(lastMs, Date.parse(at) || 0);
    moments.push({ atMs: lastMs, fact: event });
  }
  const { spend } = await loadJobGuard(tx, job);
  const { state } = job.status;
  return {
    id: job.id,
    source: "job",
    title: job.title,
    startedAtMs: job.createdAtMs,
    resolved: state === "done" ? true : state === "failed" || state === "blocked" ? false : null,
    workspace: job.workspace,
    role: job.policy.role,
    timed: true,
    cutOff: ending?.type === "stopped" && METERS.some((meter) => meter === ending.stop.signal),
    events: eventsOf(
      moments.sort((a, b) => a.atMs - b.atMs),
      spend,
    ),
  };
}

/** The trail times each step, but only the job's total says how much of that was charged, so the times are scaled to it. */
function eventsOf(moments: readonly Moment[], spend: Spend): RecordedEvent[] {
  const events: RecordedEvent[] = [];
  const open = new Map<string, Call[]>();
  let [ranMs, lastMs, running, asking, afterLastStep] = [0, 0, false, 0, 0];
  for (const { atMs, fact } of moments) {
    if (running && asking === 0) ranMs += atMs - lastMs;
    lastMs = atMs;
    if (fact.type === "reply") events.push({ type: "usage", reply: fact.reply, ranMs });
    if (fact.type === "approval.requested") asking++;
    if (fact.type === "approval.applied") asking = Math.max(0, asking - 1);
    if (fact.type === "attempt.started") {
      [running, asking] = [true, 0];
      open.clear();
      afterLastStep = events.push({ type: "start", ranMs });
    }
    if (fact.type === "call" || fact.type === "result") afterLastStep = events.push(...stepEvents(fact, open, ranMs));
    if (fact.type === "attempt.ended") {
      running = false;
      // What is charged after the last step is the answer, and the totals that come as the agent exits.
      events.splice(afterLastStep, 0, { type: "end", ranMs: events[afterLastStep - 1]?.ranMs ?? 0 });
      events.push({ type: "end", ranMs });
    }
  }
  if (spend.usage === "unreadable") events.push({ type: "usage_unreadable", reason: "It was unknown then", ranMs });
  const scale = ranMs > 0 ? spend.timeMs / ranMs : 0;
  return events.map((event) => ({ ...event, ranMs: Math.round(event.ranMs * scale) }));
}

function stepEvents(
  fact: Extract<Fact, { type: "call" | "result" }>,
  open: Map<string, Call[]>,
  ranMs: number,
): RecordedEvent[] {
  const key = `${fact.subagent} ${fact.id ?? fact.summary}`;
  const base = { id: key, subagent: fact.subagent === undefined ? undefined : { id: fact.subagent, depth: 1 } };
  if (fact.type === "call") {
    const { tool, kind, command, paths, range, cwd, digest } = fact;
    // The digest stands for the arguments that the trail leaves out. A read has none.
    const call = { ...base, tool, kind, command, paths, range, cwd, input: kind === "read" ? undefined : digest };
    open.set(key, [...(open.get(key) ?? []), call]);
    return [{ type: "call", call, cut: command?.endsWith("…"), ranMs }];
  }
  const { ok, output, summary, seen } = fact;
  const asked = open.get(key)?.shift();
  // The CLI found such a call invalid before any hook saw it.
  const call: Call = asked ?? { ...base, tool: summary, kind: "other", paths: [] };
  const result = seen
    ? { ok, outputHead: output, outputDigest: seen.digest, masked: seen.masked, turn: seen.turn }
    : resultOf(output, { ok });
  const ended: RecordedEvent = { type: "result", call: { ...call, range: seen?.range ?? call.range }, result, ranMs };
  return asked ? [ended] : [{ type: "call", call, cut: true, ranMs }, ended];
}
