import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HOOK_PATH } from "../../agents/agent.ts";
import { BelayError } from "../../core/errors.ts";
import { laneFor, roleFor, sessionFor } from "../../core/job.ts";
import { laneVariables, withoutHidden } from "../../core/lane-env.ts";
import { withheldFrom } from "../../core/notify/receivers.ts";
import type { Place } from "../../core/risk/path-policy.ts";
import { homeOf } from "../../host/home.ts";
import { JobScripts } from "../breakers/in-job.ts";
import { BREAKER_PATH } from "../breakers/script.ts";
import { EFFECTS_PATH } from "../effects/port.ts";
import type { HookRoute, Live } from "../guard/context.ts";
import { Heartbeat } from "../guard/heartbeat.ts";
import { roleWatch } from "../guard/role-watch.ts";
import { Gate } from "../guard/writer.ts";
import type { Begun } from "../jobs/begin.ts";
import type { Outcome } from "../jobs/settle.ts";
import type { Runtime } from "../runtime.ts";
import { DESK_PATH, PING_PATH } from "../service/client.ts";
import { placeOf } from "../workspace/path-policy.ts";
import { subjectOf } from "../workspace/timeline.ts";
import { Tracker } from "../workspace/tracker.ts";
import type { Foreground } from "./controls.ts";
import { runPhases } from "./phases.ts";
import { prepareWorktree } from "./prepare-worktree.ts";

/** Runs an attempt's phases under one lease: the first snapshot, the agent, the checks. `conclude` runs under it too. */
export async function runAttempt<T>(
  rt: Runtime,
  begun: Begun,
  { watcher, signal, interrupt, ask, loop }: Foreground,
  conclude: (outcome: Outcome) => Promise<T>,
): Promise<T> {
  const { job, attempt } = begun;
  const gate = new Gate(rt, job, attempt.number, watcher);
  const cancel = (): void => gate.close({ type: "cancelled", reason: `Cancelled by ${signal.reason}.` });
  const leave = (): void => gate.close({ type: "lost" });
  if (signal.aborted) cancel();
  if (interrupt?.aborted) leave();
  signal.addEventListener("abort", cancel);
  interrupt?.addEventListener("abort", leave);
  let answer: HookRoute | undefined;
  let effects: Promise<HookRoute> | undefined;
  const scripts = new JobScripts(rt, job);
  const scratch = mkdtempSync(join(tmpdir(), "belay-"));
  const endpoint = await rt.serve({
    [HOOK_PATH]: async (payload) =>
      answer ? answer(payload) : Promise.reject(new BelayError("refused", "No agent is running.")),
    [PING_PATH]: async () => ({}),
    [DESK_PATH]: async (body) => (await import("../service/route.ts")).serveDesk(rt, begun, watcher, body),
    [EFFECTS_PATH]: async (body) => {
      effects ??= import("../effects/route.ts").then(async ({ effectsRoute }) => effectsRoute(await ready));
      return (await effects)(body);
    },
    [BREAKER_PATH]: (body) => scripts.serve(body),
  });
  const heartbeat = new Heartbeat(rt.clock, gate);
  const given = { rt, job, attempt, unsandboxed: begun.unsandboxed, ask, loop, gate, heartbeat, scratch, endpoint };
  const ready = heartbeat.uncharged(() => setUp(given));
  try {
    const outcome = await runPhases(await ready, begun.spend, scripts, (serving) => {
      answer = serving;
    });
    return await heartbeat.uncharged(() => conclude(outcome));
  } finally {
    heartbeat.stop();
    signal.removeEventListener("abort", cancel);
    interrupt?.removeEventListener("abort", leave);
    endpoint.close();
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Makes the worktree, takes the first snapshot, and settles what every process of the attempt may see. */
async function setUp(given: Omit<Live, "role" | "place" | "tracker" | "env">): Promise<Live> {
  const { rt, job, attempt, gate, endpoint, unsandboxed } = given;
  const [lane, role] = [laneFor(job.policy, attempt.turn), roleFor(job.policy, attempt.turn)];
  const placeNow = (): Place =>
    placeOf(
      job.workspace,
      job.policy,
      { ...rt.env, ...laneVariables(lane, rt.env), BELAY_HOME: homeOf(rt.env) },
      { job: job.id, ownership: attempt.ownership },
    );
  const env = {
    ...withoutHidden(rt.env, lane),
    ...withheldFrom(job.policy),
    BELAY_JOB: job.id,
    BELAY_URL: endpoint.url,
    BELAY_TOKEN: endpoint.token,
  };
  await prepareWorktree({ ...given, env }, placeNow);
  // In the sandbox a reader cannot write, except beside its artifacts.
  // A session's folder is shared with people and agents that Belay may not see.
  const blameless = (!unsandboxed && (lane.hooks || !role.artifacts)) || sessionFor(job, attempt.turn) !== null;
  const attribution = roleWatch(rt, job, gate, { role, blameless, plain: !lane.hooks });
  const subject = subjectOf(job);
  // A worktree that could not be made has nothing to capture.
  const settings = gate.halt ? { ...subject.settings, enabled: false } : subject.settings;
  const tracker = await Tracker.start(rt, { ...subject, settings }, gate, attribution);
  if (job.changes?.count && (await tracker.summary())?.changes.length === 0) {
    gate.notice(
      "The snapshots of earlier attempts are gone. Their changes cannot be rolled back, or searched for deleted tests.",
    );
  }
  return { ...given, role, place: placeNow(), tracker, env };
}
