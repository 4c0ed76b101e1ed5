import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HOOK_PATH, type Launch, type Report, type Session } from "../../agents/agent.ts";
import { agentOf } from "../../agents/index.ts";
import { renderBrief } from "../../core/brief.ts";
import { formatAmount } from "../../core/budget.ts";
import { explainSystemError, hasCode, messageOf } from "../../core/errors.ts";
import type { Ending, Job } from "../../core/job.ts";
import type { Env } from "../../core/machine.ts";
import { type Endpoint, serveLoopback } from "../../host/loopback.ts";
import { updateLiveAttempt } from "../../store/attempts.ts";
import { record } from "../audit/record.ts";
import { Gate } from "../guard/gate.ts";
import type { Runtime } from "../runtime.ts";
import type { Begun } from "./begin.ts";
import { viewFile } from "./paths.ts";
import { readRecord, STATUS_PATH } from "./record.ts";
import type { Outcome } from "./settle.ts";
import { NO_HOOK, type Running, watch } from "./watch.ts";
import type { Foreground } from "./watcher.ts";

/** Launches the agent and sees it to its end. When this returns or throws, all that it started has been stopped. */
export async function runAttempt(rt: Runtime, begun: Begun, { watcher, signal }: Foreground): Promise<Outcome> {
  const { job, attempt } = begun;
  const gate = new Gate(rt, job, attempt.number, watcher);
  const cancel = (): void => gate.close({ ending: { type: "cancelled", reason: `Cancelled by ${signal.reason}.` } });
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);

  let session: Session;
  let scratch: string | undefined;
  const endpoint = await serveLoopback({
    [HOOK_PATH]: (payload) => gate.answer(session, payload),
    [STATUS_PATH]: () => readRecord(rt, job),
  });
  try {
    scratch = mkdtempSync(join(tmpdir(), "belay-"));
    const launch = launchOf(rt, begun, endpoint, scratch);
    session = await agentOf(job.policy.lane).open(launch);
    const child = await rt.launcher.launch({
      argv: session.argv,
      env: session.env,
      stdin: session.stdin,
      cwd: launch.cwd,
      marker: attempt.ownership.marker,
      onLine: (line, stream) => gate.backlog.add(session.line(line, stream)),
    });
    return await supervise(rt, begun, { gate, session, child }, watcher);
  } catch (error) {
    const fault = explainSystemError(error);
    if (fault === error && !hasCode(error, "launch_failed")) throw error;
    return { ending: { type: "failed", reason: messageOf(fault) }, answer: null };
  } finally {
    signal.removeEventListener("abort", cancel);
    endpoint.close();
    if (scratch) rmSync(scratch, { recursive: true, force: true });
  }
}

function launchOf(
  rt: Runtime,
  { job, attempt, message, spend }: Begun,
  { url, token }: Endpoint,
  scratch: string,
): Launch {
  const { lane, budget } = job.policy;
  return {
    lane,
    cwd: lane.cwd ?? job.workspace,
    env: environmentOf(rt.env, job, { url, token }),
    scratch,
    endpoint: { url, token },
    prompt: job.prompt,
    brief: renderBrief(job),
    briefFile: viewFile(job, "brief.md"),
    message,
    conversation: attempt.conversation,
    costLeftUsd: budget.limits.cost === undefined ? null : budget.limits.cost - spend.costUsd,
  };
}

function environmentOf(inherited: Env, { id, policy: { lane }, workspace }: Job, { url, token }: Endpoint): Env {
  const env: Env = { ...inherited, ...Object.fromEntries(lane.unsetEnv.map((name) => [name, undefined])), ...lane.env };
  // Hooks must reach this machine's loopback, not a proxy's.
  const proxied = Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name) && env[name]);
  const direct = [env.no_proxy ?? env.NO_PROXY, "127.0.0.1"].filter(Boolean).join(",");
  return {
    ...env,
    ...(proxied && { no_proxy: direct, NO_PROXY: direct }),
    PWD: lane.cwd ?? workspace,
    BELAY_JOB: id,
    BELAY_URL: url,
    BELAY_TOKEN: token,
    BELAY_DATABASE_URL: undefined,
  };
}

async function supervise(
  rt: Runtime,
  { job, attempt }: Begun,
  running: Running,
  watcher: Foreground["watcher"],
): Promise<Outcome> {
  const { gate, session, child } = running;
  const { lane, budget } = job.policy;
  const guarded = !agentOf(lane).isPlain(lane);
  try {
    const entries = await rt.store.write(job, async (tx) => {
      await updateLiveAttempt(tx, job, attempt.number, { ownership: child.ownership });
      const { billing } = session;
      return record(rt, tx, job, [
        { type: "agent.launched", attempt: attempt.number, lane: lane.name, limits: budget.limits, billing },
      ]);
    });
    watcher.entries(entries);
    await watch(rt, running, guarded);
  } finally {
    const survivors = await child.finish();
    if (survivors.length > 0)
      gate.backlog.add([{ type: "notice", text: `These processes could not be stopped: ${survivors.join(", ")}.` }]);
  }

  // Read before the last commit: the final counts are charged, but cannot undo an answer that was already given.
  const { halt } = gate;
  const report = session.finish(await child.exited);
  await gate.pass(report.observations ?? []);
  if (gate.halt && "fault" in gate.halt) throw gate.halt.fault;
  const unguarded = guarded && !gate.greeted && report.outcome.type === "answered";
  const ending = halt && "ending" in halt ? halt.ending : unguarded ? NO_HOOK : endingOf(report, job);
  return { ending, answer: report.answer };
}

function endingOf({ outcome }: Report, job: Job): Ending {
  if (outcome.type !== "over_budget") return outcome;
  const limit = job.policy.budget.limits[outcome.meter];
  const amount = limit === undefined ? "" : ` of ${formatAmount(outcome.meter, limit)}`;
  return {
    type: "stopped",
    stop: {
      signal: outcome.meter,
      reason: `The ${outcome.meter} budget${amount} is spent, by the agent's own estimate.`,
    },
  };
}
