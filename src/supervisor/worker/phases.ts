import { existsSync } from "node:fs";
import { BEAT_MS } from "../../core/clock.ts";
import { explainSystemError, hasCode, messageOf } from "../../core/errors.ts";
import { agentBlock } from "../../core/handoff/agent-block.ts";
import { failedWith, sessionFor } from "../../core/job.ts";
import { isReadOnly } from "../../core/roles.ts";
import type { Spend } from "../../core/spend.ts";
import { type ChangeSummary, summariseChanges } from "../../core/test-files.ts";
import type { JobScripts } from "../breakers/in-job.ts";
import { makeArtifactFolders } from "../checks/artifacts.ts";
import { EvidenceGate } from "../checks/evidence.ts";
import { finalChecks } from "../checks/project-checks.ts";
import { quarantine } from "../checks/quarantine.ts";
import type { HookRoute, Live } from "../guard/context.ts";
import type { Outcome } from "../jobs/settle.ts";
import { runAgent } from "../runners/process.ts";

/** The agent, then its checks, then the account of what changed. */
export async function runPhases(
  live: Live,
  spend: Spend,
  scripts: JobScripts,
  serve: (route: HookRoute) => void,
): Promise<Outcome> {
  const { gate, heartbeat, tracker } = live;
  const absent = live.unsandboxed ? [] : live.place.protectedPaths.filter((path) => !existsSync(path));
  let outcome: Outcome = { ending: { type: "lost" }, answer: null, checks: [] };
  try {
    // After a pause or an outage the job may be another's by now, and then nothing must be launched.
    if (live.rt.clock.nowMs() - live.attempt.startedAtMs > BEAT_MS) await heartbeat.uncharged(() => gate.pass([]));
    if (!gate.halt) outcome = { ...outcome, ...(await runTurn(live, spend, serve)) };
    await heartbeat.uncharged(() => tracker.releaseAll());
    if (isFinished(live, outcome) && !gate.halt)
      outcome = { ...outcome, answeredAtMs: live.rt.clock.nowMs(), ...(await verify(live, scripts, outcome.answer)) };
  } catch (error) {
    const fault = explainSystemError(error);
    if (fault === error && !hasCode(error, "launch_failed", "tmux_failed", "not_writable")) throw error;
    outcome.ending = {
      type: "failed",
      reason: messageOf(fault),
      failures: [],
      launch: hasCode(error, "launch_failed"),
    };
  }
  // Read before the last commit: time that runs out now cannot undo a finished attempt.
  const { halt } = gate;
  const changes = await heartbeat.uncharged(async () => {
    await tracker.releaseAll();
    gate.backlog.open();
    const summary = await summarise(live, absent);
    await gate.pass([]);
    return summary;
  });
  if (gate.halt && "fault" in gate.halt) throw gate.halt.fault;
  return { ...outcome, ...(halt && "ending" in halt && halt), ...(changes && { changes }) };
}

async function runTurn(
  live: Live,
  spend: Spend,
  serve: (route: HookRoute) => void,
): Promise<Pick<Outcome, "ending" | "answer">> {
  makeArtifactFolders(live);
  if (live.job.policy.lane.inProcess && live.loop) return live.loop(live);
  const session = sessionFor(live.job, live.attempt.turn);
  return session
    ? (await import("../runners/tmux/run.ts")).runInSession(live, session, serve)
    : runAgent(live, spend, serve);
}

function isFinished({ job: { policy, session }, attempt }: Live, { ending, answer }: Outcome): boolean {
  const blocks = agentBlock(answer ?? "", !policy.lane.hooks && !session);
  return ending.type === "answered" && attempt.turn.cause !== "consult" && blocks.length === 0;
}

async function verify(
  live: Live,
  scripts: JobScripts,
  answer: string | null,
): Promise<Pick<Outcome, "ending" | "checks">> {
  // Before the checks, so that nothing which they write can pass for the agent's artifact.
  const evidence = new EvidenceGate(live);
  await evidence.verify(answer ?? "");
  const { ending, checks: own } = await finalChecks(live);
  const checks = [...evidence.checks, ...own];
  const others = [...scripts.failures(), ...evidence.gaps];
  if (others.length === 0 || ending.type === "tests_deleted") return { ending, checks };
  return { ending: failedWith([...others, ...(ending.type === "failed" ? ending.failures : [])]), checks };
}

async function summarise(live: Live, absent: readonly string[]): Promise<ChangeSummary | null> {
  const { job, tracker } = live;
  const own = await tracker.summary();
  quarantine(live, absent, own?.changes ?? []);
  if (!own || !isReadOnly(job.policy.role)) return own && summariseChanges(own.changes);
  const all = await tracker.useFresh((snapshots, after) => snapshots.changes([{ before: own.start, after }]));
  return summariseChanges(own.changes, all ?? []);
}
