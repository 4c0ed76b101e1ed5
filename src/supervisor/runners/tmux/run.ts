import { agentOf } from "../../../agents/index.ts";
import type { Ownership, ProcessIdentity, TmuxSession } from "../../../core/job.ts";
import { AgentRegistry } from "../../../host/bindings.ts";
import { markerEnv } from "../../../host/processes/stop.ts";
import { identify, sameProcess, systemTable } from "../../../host/processes/table.ts";
import { listAttempts, updateLiveAttempt } from "../../../store/attempts.ts";
import type { HookRoute, Live } from "../../guard/context.ts";
import type { Outcome } from "../../jobs/settle.ts";
import { isServed } from "../../service/client.ts";
import { SessionWatch } from "../../workspace/tmux-watch.ts";
import { endingOf } from "../process.ts";
import { announceLaunch } from "../runner.ts";
import { awaitAgent, deliver } from "./deliver.ts";
import { SessionTurn } from "./turn.ts";

const POLL_MS = 250;
/** Agents write their last reply to the transcript a moment after they report it. */
const TRANSCRIPT_LAG_MS = 300;
/** How long an agent that was told to stop gets to finish the call that it is in. */
const SETTLE_MS = 5000;

/** Delivers the job to a live agent, and guards that agent until its turn ends. */
export async function runInSession(
  live: Live,
  session: TmuxSession,
  serve: (route: HookRoute) => void,
): Promise<Pick<Outcome, "ending" | "answer">> {
  const { rt, job, gate, heartbeat, tracker } = live;
  const watch = new SessionWatch(rt, job, session);
  const registry = new AgentRegistry(rt.env);
  const label = `Job ID: ${job.id}`;
  const turn = new SessionTurn(live, label);
  serve((payload) => turn.answer(payload));
  announceLaunch(live, null);

  const ready = await heartbeat.uncharged(() => claimAgent(live, watch, session, label));
  const ownership = await ownershipOf(live, ready?.pane.root ?? null);
  if (ready) {
    if (!job.policy.lane.hooks) await tracker.hold("program");
    await heartbeat.uncharged(() => deliver(live, watch, ready, turn.acknowledged));
    await follow(live, watch, turn, ready.agent);
  }
  const { report } = turn;
  // A parked agent has been told to wait, and will be told the decision.
  const kills = !report && !(gate.halt && "ending" in gate.halt && gate.halt.ending.type === "parked");
  await heartbeat.uncharged(async () => {
    if (kills) await rt.launcher.stop(ownership);
    if (ready && !report && turn.acknowledged.aborted) await settle(live, watch, turn, ready.agent);
    await rt.clock.sleep(TRANSCRIPT_LAG_MS);
  });
  // If its turn has not ended, the binding stays. With nobody behind it, it denies every call until the next prompt.
  if (ready && (turn.report || !job.policy.lane.hooks)) registry.unbind(ready.agent);
  await gate.pass([{ type: "end" }, ...gate.backlog.take(), ...turn.usage()]);
  return { ending: report ? endingOf(live, report) : { type: "lost" }, answer: report?.answer ?? null };
}

/** A session's agent serves one job at a time, whichever project or process sends them. */
async function claimAgent(
  live: Live,
  watch: SessionWatch,
  session: TmuxSession,
  label: string,
): ReturnType<typeof awaitAgent> {
  const { rt, job, gate, endpoint } = live;
  const registry = new AgentRegistry(rt.env);
  for (;;) {
    const ready = await awaitAgent(live, watch, session);
    if (!ready) return null;
    const pane = { socket: session.socket, id: ready.pane.id, host: rt.launcher.self().host };
    if (registry.bind(ready.agent, { url: endpoint.url, token: endpoint.token, job: job.id, label, pane }))
      return ready;
    const other = registry.bindingOf(ready.agent);
    if (other && !(await isServed(other))) registry.unbind(ready.agent);
    else await rt.clock.sleep(POLL_MS, gate.closed);
  }
}

/** A session is Belay's to end only if an attempt of this job started it. Any other carries none of their markers. */
async function ownershipOf({ rt, job, attempt, gate }: Live, root: ProcessIdentity | null): Promise<Ownership> {
  const markers = (await rt.store.read((tx) => listAttempts(tx, job))).map(({ ownership }) => ownership.marker);
  const [process] = root ? systemTable(root.pid) : [];
  const isOwn = markers.some((marker) => process?.carries(Object.keys(markerEnv(marker)).join()));
  const ownership = { ...attempt.ownership, root: isOwn ? root : null };
  await gate.write((tx) => updateLiveAttempt(tx, job, attempt.number, { ownership }));
  return ownership;
}

async function follow(
  { rt, job, gate }: Live,
  watch: SessionWatch,
  turn: SessionTurn,
  agent: ProcessIdentity,
): Promise<void> {
  const attended = await agentOf(job.policy.lane).attended?.();
  while (!turn.report && !gate.halt) {
    const sight = await watch.look(agent);
    gate.backlog.add(turn.usage());
    if (attended && "pane" in sight) turn.see(sight.state, attended.reportsInterrupts === true);
    if (!("pane" in sight) && !turn.report && !sameProcess(identify(systemTable, agent.pid), agent))
      gate.close({
        type: "failed",
        reason: `The agent in tmux session ${job.session?.name} ended before it answered.`,
        failures: [],
      });
    if (!turn.report) await rt.clock.sleep(POLL_MS, gate.closed);
  }
}

async function settle({ rt }: Live, watch: SessionWatch, turn: SessionTurn, agent: ProcessIdentity): Promise<void> {
  const deadlineMs = rt.clock.nowMs() + SETTLE_MS;
  while (!turn.report && rt.clock.nowMs() < deadlineMs && (await watch.look(agent)).state === "busy")
    await rt.clock.sleep(POLL_MS);
}
