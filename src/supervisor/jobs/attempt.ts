import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HOOK_PATH } from "../../agents/agent.ts";
import { agentOf } from "../../agents/index.ts";
import { BelayError } from "../../core/errors.ts";
import { laneFor, roleFor } from "../../core/job.ts";
import { homeOf } from "../../host/home.ts";
import { type Endpoint, serveLoopback } from "../../host/loopback.ts";
import { JobScripts } from "../breakers/in-job.ts";
import { BREAKER_PATH } from "../breakers/script.ts";
import { Gate } from "../guard/gate.ts";
import type { Hooks } from "../guard/hooks.ts";
import { placeOf } from "../guard/place.ts";
import { roleWatch } from "../guard/role-watch.ts";
import type { Runtime } from "../runtime.ts";
import { subjectOf } from "../workspace/timeline.ts";
import { Tracker } from "../workspace/tracker.ts";
import type { Begun } from "./begin.ts";
import { Heartbeat } from "./heartbeat.ts";
import type { Live } from "./live.ts";
import { runPhases } from "./phases.ts";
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
    const live = await heartbeat.uncharged(() =>
      setUp({ rt, job, attempt, unsandboxed: begun.unsandboxed, ask, gate, heartbeat, scratch }, endpoint),
    );
    const outcome = await runPhases(live, begun.spend, scripts, (serving) => {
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

/** Takes the first snapshot, and settles what every process of the attempt may see. */
async function setUp(given: Omit<Live, "role" | "place" | "tracker" | "env">, endpoint: Endpoint): Promise<Live> {
  const { rt, job, attempt, gate, unsandboxed } = given;
  const [lane, role] = [laneFor(job.policy, attempt.turn), roleFor(job.policy, attempt.turn)];
  const attribution = roleWatch(rt, job, gate, { role, sandboxed: !unsandboxed, plain: agentOf(lane).isPlain(lane) });
  const tracker = await Tracker.start(rt, subjectOf(job), gate, attribution);
  if (job.changes?.count && (await tracker.summary())?.changes.length === 0) {
    gate.notice(
      "The snapshots of earlier attempts are gone. Their changes cannot be rolled back, or searched for deleted tests.",
    );
  }
  const place = placeOf(job.workspace, job.policy.jobsDir, { ...rt.env, ...lane.env, BELAY_HOME: homeOf(rt.env) });
  const withheld = { BELAY_DATABASE_URL: undefined, BELAY_CREDENTIAL: undefined };
  const env = { ...rt.env, ...withheld, BELAY_JOB: job.id, BELAY_URL: endpoint.url, BELAY_TOKEN: endpoint.token };
  return { ...given, role, place, tracker, env };
}
