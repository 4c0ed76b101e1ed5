import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HOOK_PATH } from "../../agents/agent.ts";
import { agentOf } from "../../agents/index.ts";
import { BelayError, explainSystemError, hasCode, messageOf } from "../../core/errors.ts";
import { agentBlock } from "../../core/handoff/agent-block.ts";
import { failedWith, laneFor, roleFor } from "../../core/job.ts";
import { isReadOnly } from "../../core/roles.ts";
import type { Spend } from "../../core/spend.ts";
import { type ChangeSummary, summariseChanges } from "../../core/test-files.ts";
import { homeOf } from "../../host/home.ts";
import { serveLoopback } from "../../host/loopback.ts";
import { JobScripts } from "../breakers/in-job.ts";
import { BREAKER_PATH } from "../breakers/script.ts";
import { finalChecks } from "../checks/final.ts";
import { Gate } from "../guard/gate.ts";
import type { Hooks } from "../guard/hooks.ts";
import { placeOf } from "../guard/place.ts";
import { quarantine } from "../guard/quarantine.ts";
import { roleWatch } from "../guard/role-watch.ts";
import type { Runtime } from "../runtime.ts";
import { subjectOf } from "../workspace/timeline.ts";
import { Tracker } from "../workspace/tracker.ts";
import { runAgent } from "./agent-run.ts";
import type { Begun } from "./begin.ts";
import { Heartbeat } from "./heartbeat.ts";
import type { Live } from "./live.ts";
import { readRecord, STATUS_PATH } from "./record.ts";
import type { Outcome } from "./settle.ts";
import type { Foreground } from "./watcher.ts";

/** Runs an attempt's phases under one lease: the first snapshot, the agent, the checks. `conclude` runs under it too. */
export async function runAttempt<T>(
  rt: Runtime,
  begun: Begun,
  { watcher, signal, ask }: Foreground,
  conclude: (outcome: Outcome) => Promise<T>,
): Promise<T> {
  const { job, attempt } = begun;
  const gate = new Gate(rt, job, attempt.number, watcher);
  const cancel = (): void => gate.close({ type: "cancelled", reason: `Cancelled by ${signal.reason}.` });
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);

  let hooks: Hooks | undefined;
  const scripts = new JobScripts(rt, job);
  const scratch = mkdtempSync(join(tmpdir(), "belay-"));
  const endpoint = await serveLoopback({
    [HOOK_PATH]: async (payload) =>
      hooks ? hooks.answer(payload) : Promise.reject(new BelayError("refused", "No agent is running.")),
    [STATUS_PATH]: () => readRecord(rt, job),
    [BREAKER_PATH]: (body) => scripts.serve(body),
  });
  const heartbeat = new Heartbeat(rt.clock, gate);
  try {
    const [lane, role] = [laneFor(job.policy, attempt.turn), roleFor(job.policy, attempt.turn)];
    const { unsandboxed } = begun;
    const attribution = roleWatch(rt, job, gate, { role, sandboxed: !unsandboxed, plain: agentOf(lane).isPlain(lane) });
    const tracker = await heartbeat.uncharged(() => Tracker.start(rt, subjectOf(job), gate, attribution));
    if (attempt.number > 1 && job.changes?.count && !(await tracker.summary())?.changes.length) {
      gate.notice(
        "The snapshots of earlier attempts are gone. Their changes cannot be rolled back, or searched for deleted tests.",
      );
    }
    const place = placeOf(job.workspace, job.policy.jobsDir, { ...rt.env, ...lane.env, BELAY_HOME: homeOf(rt.env) });
    const env = {
      ...rt.env,
      BELAY_JOB: job.id,
      BELAY_URL: endpoint.url,
      BELAY_TOKEN: endpoint.token,
      BELAY_DATABASE_URL: undefined,
      BELAY_CREDENTIAL: undefined,
    };
    const live = { rt, job, attempt, role, place, unsandboxed, ask, gate, heartbeat, tracker, env, scratch };
    const outcome = await phases(live, begun.spend, scripts, (serving) => {
      hooks = serving;
    });
    return await heartbeat.uncharged(() => conclude(outcome));
  } finally {
    heartbeat.stop();
    signal.removeEventListener("abort", cancel);
    endpoint.close();
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function phases(live: Live, spend: Spend, scripts: JobScripts, serve: (hooks: Hooks) => void): Promise<Outcome> {
  const { job, gate, heartbeat, tracker, attempt } = live;
  const plain = agentOf(job.policy.lane).isPlain(job.policy.lane);
  const absent = live.unsandboxed ? [] : live.place.protectedPaths.filter((path) => !existsSync(path));
  let outcome: Outcome = { ending: { type: "lost" }, answer: null, checks: [] };
  try {
    if (!gate.halt) outcome = { ...outcome, ...(await runAgent(live, spend, serve)) };
    await heartbeat.uncharged(() => tracker.releaseAll());
    const finished =
      outcome.ending.type === "answered" &&
      attempt.turn.cause !== "consult" &&
      agentBlock(outcome.answer ?? "", plain).length === 0;
    if (finished && !gate.halt) outcome = { ...outcome, ...(await finalChecks(live)) };
    const { ending } = outcome;
    if (finished && scripts.failures().length > 0 && ending.type !== "tests_deleted") {
      outcome.ending = failedWith([...scripts.failures(), ...(ending.type === "failed" ? ending.failures : [])]);
    }
  } catch (error) {
    const fault = explainSystemError(error);
    if (fault === error && !hasCode(error, "launch_failed")) throw error;
    outcome.ending = { type: "failed", reason: messageOf(fault), failures: [] };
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

async function summarise(live: Live, absent: readonly string[]): Promise<ChangeSummary | null> {
  const { job, tracker } = live;
  const own = await tracker.summary();
  quarantine(live, absent, own?.changes ?? []);
  if (!own || !isReadOnly(job.policy.role)) return own && summariseChanges(own.changes);
  const all = await tracker.useFresh((snapshots, after) => snapshots.changes([{ before: own.start, after }]));
  return summariseChanges(own.changes, all ?? []);
}
