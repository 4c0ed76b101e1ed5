import type { Observation, Report, Session } from "../../agents/agent.ts";
import { agentOf } from "../../agents/index.ts";
import { KeyLineFilter } from "../../core/audit/key-lines.ts";
import type { Secrets } from "../../core/audit/redact.ts";
import { formatAmount } from "../../core/budget.ts";
import { BelayError } from "../../core/errors.ts";
import { blamesProvider } from "../../core/failures/classify.ts";
import { type Ending, failedWith, laneFor, launchFailure } from "../../core/job.ts";
import type { Stream } from "../../core/machine.ts";
import { isReadOnly } from "../../core/roles.ts";
import type { Spend } from "../../core/spend.ts";
import { clipStart, formatDuration, oneLine } from "../../core/text.ts";
import type { Child } from "../../host/processes/launcher.ts";
import { updateLiveAttempt } from "../../store/attempts.ts";
import { checksAfterEdit } from "../checks/after-edit.ts";
import { classifyNow } from "../classify.ts";
import { Hooks } from "../guard/call-guard.ts";
import type { HookRoute, Live } from "../guard/context.ts";
import { announceLaunch, launchOf } from "./runner.ts";

const FIRST_HOOK_MS = 60_000;
/** Lets an agent that was told to stop save its conversation and leave. */
const BOW_OUT_MS = 1000;
const MAX_REASON_CHARS = 2000;
const SHOWN_STDERR_CHARS = 500;

const NO_HOOK = launchFailure(
  "The agent sent no hook, so Belay could not guard it. Check that its version supports hooks and that no managed setting disables them; a `command` lane that sends none needs `hooks: false`.",
);

/** Launches the agent and sees it to its end. When this returns or throws, all that it started has been stopped. */
export async function runAgent(
  live: Live,
  spend: Spend,
  serve: (route: HookRoute) => void,
): Promise<{ ending: Ending; answer: string | null }> {
  const { rt, job, attempt, gate, tracker, heartbeat, role, place, unsandboxed } = live;
  const lane = laneFor(job.policy, attempt.turn);
  const guarded = lane.hooks;
  const launch = launchOf(live, lane, spend);
  let session: Session;
  try {
    session = await agentOf(lane).open(launch);
  } catch (error) {
    if (!(error instanceof BelayError && error.code === "bad_config")) throw error;
    return { ending: launchFailure(error.message), answer: null };
  }
  const hooks = new Hooks(live, checksAfterEdit);
  serve(async (payload) => hooks.answer(await session.hook(payload), payload));
  if (!guarded) await tracker.hold("program");
  const { argv, env, stdin } = session;
  const readLine = outputReader(session, rt.secrets);
  const child = await rt.launcher.launch({
    argv,
    env,
    stdin,
    cwd: launch.cwd,
    marker: attempt.ownership.marker,
    sandbox: unsandboxed
      ? null
      : {
          place,
          writable: isReadOnly(role) ? [live.scratch, ...agentOf(lane).stateFolders(launch.env)] : null,
          artifacts: role.artifacts ?? [],
        },
    onLine(line, stream) {
      hooks.observe(readLine(line, stream));
      if (!hooks.greeted && session.isWorking()) gate.close(NO_HOOK);
    },
  });
  try {
    announceLaunch(live, session.billing);
    // Not awaited, so that the agent can be stopped while the store is away. Its marker is stored already.
    rt.store
      .write(job, (tx) => updateLiveAttempt(tx, job, attempt.number, { ownership: child.ownership }))
      .catch((fault) => gate.fail(fault));
    await watch(live, child, () => inspect(live, session, guarded ? hooks : null), hooks);
  } finally {
    const survivors = await heartbeat.uncharged(() => child.finish());
    if (survivors.length > 0) gate.notice(`These processes could not be stopped: ${survivors.join(", ")}.`);
  }

  // The agent may have made a `.env` file that no call named, and its last words may quote it.
  await heartbeat.uncharged(async () => rt.envFiles?.search(rt.env));
  const report = session.finish(await child.exited);
  // The last counts are charged after `end`, where they cannot undo an answer that was already given.
  await gate.pass([{ type: "end" }, ...gate.backlog.take(), ...(report.observations ?? [])]);
  if (guarded && gate.halt && report.outcome.type === "answered" && session.isWorking()) {
    gate.notice("The agent had given an answer, but its background work was still running.");
  }
  const unguarded = guarded && !hooks.greeted && report.outcome.type === "answered";
  return { ending: unguarded ? NO_HOOK : endingOf(live, report, guarded && !hooks.greeted), answer: report.answer };
}

async function watch({ rt, gate, heartbeat }: Live, child: Child, onBeat: () => void, hooks: Hooks): Promise<void> {
  const exit = new AbortController();
  void child.exited.then(() => exit.abort());
  heartbeat.onBeat = onBeat;
  await rt.clock.sleep(Number.POSITIVE_INFINITY, AbortSignal.any([exit.signal, gate.closed]));
  heartbeat.onBeat = () => {};
  if (hooks.expectsExit()) await heartbeat.uncharged(() => rt.clock.sleep(BOW_OUT_MS, exit.signal));
}

function inspect({ job, attempt, gate, heartbeat }: Live, session: Session, hooks: Hooks | null): void {
  gate.backlog.add(session.poll());
  hooks?.checkIdle(session.awaitsModel());
  if (hooks && !hooks.greeted && heartbeat.ranMs > FIRST_HOOK_MS) gate.close(NO_HOOK);
  const { consultTimeoutMs } = job.policy;
  if (attempt.turn.cause === "consult" && heartbeat.ranMs > consultTimeoutMs) {
    gate.close({
      type: "failed",
      reason: `The peer gave no advice within ${formatDuration(consultTimeoutMs)}.`,
      failures: [],
    });
  }
}

/** `silent` is an agent that ended before its first hook. */
export function endingOf({ rt, job }: Live, { outcome }: Report, silent = false): Ending {
  if (outcome.type === "answered") return outcome;
  if (outcome.type === "failed") {
    const { redact } = rt.secrets;
    const stderrEnd = clipStart(redact(outcome.stderr ?? ""), SHOWN_STDERR_CHARS);
    const reason = oneLine(`${redact(outcome.reason)} ${stderrEnd}`, MAX_REASON_CHARS);
    if (!outcome.fault) return { type: "failed", reason, failures: [] };
    const classified = classifyNow(rt, outcome.fault);
    const timedOut = classified.class === "timeout" && job.policy.lane.hooks;
    const ofLane = silent || timedOut || blamesProvider(outcome.fault, classified.class);
    return failedWith([{ of: "agent", ofLane, ...classified, fromTool: false, summary: reason, output: "" }]);
  }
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

/** Gives the function that takes each line of an agent's output to its adapter, before anything has cut it. */
export function outputReader(session: Session, secrets: Secrets): (line: string, stream: Stream) => Observation[] {
  const keys = { stdout: new KeyLineFilter(), stderr: new KeyLineFilter() };
  return (line, stream) => {
    // An adapter keeps only the end of stderr.
    if (stream === "stderr") return session.line(secrets.redactAnswer(keys.stderr.pass(line)), stream);
    // Stdout may be a protocol, or an answer that is yet to be verified, so the adapter must get it unchanged.
    return session
      .line(line, stream)
      .map((each) => (each.type === "output" ? { ...each, text: keys.stdout.pass(each.text) } : each));
  };
}
