import { agentOf } from "../../../agents/index.ts";
import type { Ownership, ProcessIdentity, TmuxSession } from "../../../core/job.ts";
import { AgentRegistry } from "../../../host/bindings.ts";
import { markerEnv } from "../../../host/processes/stop.ts";
import { identify, sameProcess, systemTable } from "../../../host/processes/table.ts";
import { listAttempts, updateLiveAttempt } from "../../../store/attempts.ts";
import type { AttemptContext } from "../../guard/context.ts";
import { isServed } from "../../service/client.ts";
import { SessionWatch } from "../../workspace/tmux-watch.ts";
import { type AgentResult, announceLaunch, endingOf, type Runner } from "../runner.ts";
import { awaitAgent, deliver } from "./deliver.ts";
import { TmuxTurn } from "./turn.ts";

const POLL_MS = 250;
/** Agents write their last reply to the transcript a moment after they report it. */
const TRANSCRIPT_LAG_MS = 300;
/** How long an agent that was told to stop gets to finish the call that it is in. */
const SETTLE_MS = 5000;

/** Types the job into an agent that lives in a tmux session, and guards that agent until its turn ends. */
export function tmuxRunner(context: AttemptContext, session: TmuxSession): Runner {
  const label = `Job ID: ${context.job.id}`;
  const turn = new TmuxTurn(context, label);
  return {
    run: () => runTurn(context, session, turn, label),
    answerHook: (payload) => turn.answer(payload),
  };
}

async function runTurn(
  context: AttemptContext,
  session: TmuxSession,
  turn: TmuxTurn,
  label: string,
): Promise<AgentResult> {
  const { rt, job, mode, writer, heartbeat, tracker } = context;
  const watch = new SessionWatch(rt, job, session);
  const registry = new AgentRegistry(rt.env);
  announceLaunch(context, null);

  const ready = await heartbeat.uncharged(() => claimAgent(context, watch, session, label));
  const ownership = await ownershipOf(context, ready?.pane.root ?? null);
  if (ready && !mode.seesCalls) await tracker.hold("program");
  if (ready && !writer.halt) {
    await heartbeat.uncharged(() => deliver(context, watch, ready, turn.acknowledged));
    await follow(context, watch, turn, ready.agent);
  }
  const { report } = turn;
  // The agent is not killed if the job waits for an approval, because it will be told the decision.
  const kills = !report && !(writer.halt && "ending" in writer.halt && writer.halt.ending.type === "parked");
  await heartbeat.uncharged(async () => {
    if (kills) await rt.launcher.stop(ownership);
    if (ready && !report && turn.acknowledged.aborted) await waitForCallToEnd(context, watch, turn, ready.agent);
    await rt.clock.sleep(TRANSCRIPT_LAG_MS);
  });
  // If the agent's turn has not ended, it stays bound to the job, so that forward.ts stops its calls until the next
  // prompt.
  if (ready && (turn.report || !mode.seesCalls)) registry.unbind(ready.agent);
  await writer.pass([{ type: "end" }, ...writer.backlog.take(), ...turn.usage()]);
  return { ending: report ? endingOf(context, report) : { type: "lost" }, answer: report?.answer ?? null };
}

/** A session's agent serves one job at a time, whichever project or process sends them. */
async function claimAgent(
  context: AttemptContext,
  watch: SessionWatch,
  session: TmuxSession,
  label: string,
): ReturnType<typeof awaitAgent> {
  const { rt, job, writer, endpoint } = context;
  const registry = new AgentRegistry(rt.env);
  for (;;) {
    const ready = await awaitAgent(context, watch, session);
    if (!ready) return null;
    const pane = { socket: session.socket, id: ready.pane.id, host: rt.launcher.self().host };
    if (registry.bind(ready.agent, { ...endpoint, job: job.id, label, pane })) return ready;
    const other = registry.bindingOf(ready.agent);
    if (other && !(await isServed(other))) registry.unbind(ready.agent);
    else await rt.clock.sleep(POLL_MS, writer.closed);
  }
}

/**
 * Belay may stop a session's processes only if an attempt of this job started it, which that attempt's marker shows.
 */
async function ownershipOf(
  { rt, job, attempt, writer }: AttemptContext,
  root: ProcessIdentity | null,
): Promise<Ownership> {
  const markers = (await rt.store.read((tx) => listAttempts(tx, job))).map(({ ownership }) => ownership.marker);
  const [process] = root ? systemTable(root.pid) : [];
  const isOwn = markers.some((marker) => process?.carries(Object.keys(markerEnv(marker)).join()));
  const ownership = { ...attempt.ownership, root: isOwn ? root : null };
  await writer.write((tx) => updateLiveAttempt(tx, job, attempt.number, { ownership }));
  return ownership;
}

async function follow(
  { rt, job, writer }: AttemptContext,
  watch: SessionWatch,
  turn: TmuxTurn,
  agent: ProcessIdentity,
): Promise<void> {
  const installedHooks = await agentOf(job.policy.lane).installedHooks?.();
  while (!turn.report && !writer.halt) {
    const view = await watch.look(agent);
    writer.backlog.add(turn.usage());
    if (installedHooks && "pane" in view) turn.see(view.state, installedHooks.reportsInterrupts === true);
    if (!("pane" in view) && !turn.report && !sameProcess(identify(systemTable, agent.pid), agent))
      writer.close({
        type: "failed",
        reason: `The agent in tmux session ${job.session?.name} ended before it answered.`,
        failures: [],
      });
    if (!turn.report) await rt.clock.sleep(POLL_MS, writer.closed);
  }
}

async function waitForCallToEnd(
  { rt }: AttemptContext,
  watch: SessionWatch,
  turn: TmuxTurn,
  agent: ProcessIdentity,
): Promise<void> {
  const deadlineMs = rt.clock.nowMs() + SETTLE_MS;
  while (!turn.report && rt.clock.nowMs() < deadlineMs && (await watch.look(agent)).state === "busy")
    await rt.clock.sleep(POLL_MS);
}
