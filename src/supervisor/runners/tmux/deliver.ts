import { renderBrief, withMessage } from "../../../core/brief.ts";
import type { TmuxSession } from "../../../core/job.ts";
import type { Env } from "../../../core/machine.ts";
import { formatDuration, shellQuote } from "../../../core/text.ts";
import type { Pane } from "../../../host/tmux.ts";
import { tmuxSocket } from "../../../host/tmux-socket.ts";
import type { AttemptContext } from "../../guard/context.ts";
import type { PaneView, SessionWatch } from "../../workspace/tmux-watch.ts";
import { startAgent } from "./start.ts";

const POLL_MS = 250;
/** How long an agent may take to start. Until then its pane may show a shell, which is no reason to fail. */
const START_MS = 10_000;
/**
 * The pauses before each press of Enter. Some agents take an early Enter for part of the paste, so it is pressed again.
 */
const ENTER_AFTER_MS = [500, 1500, 3000, 6000];
const HOOK_ACK_MS = 30_000;

type Ready = Extract<PaneView, { pane: Pane }>;

/** Waits for an idle agent, and starts an agent if the session does not exist. Null if the attempt halts first. */
export async function awaitAgent(
  context: AttemptContext,
  watch: SessionWatch,
  session: TmuxSession,
): Promise<Ready | null> {
  const { rt, writer } = context;
  const say = (text: string): Promise<unknown> => writer.pass([{ type: "notice", text }]);
  let startedMs: number | null = null;
  for (let told = ""; !writer.halt; await rt.clock.sleep(POLL_MS, writer.closed)) {
    const view = await watch.look();
    if (view.state === "idle") return view;
    const obstacle = watch.obstacle(view);
    if (view.state === "absent" && startedMs !== null) {
      fail(
        context,
        `The agent in tmux session ${session.name} ended as soon as it had started. Run it by hand to see why.`,
      );
    } else if (!obstacle) {
      await startAgent(context, watch.tmux);
      startedMs = rt.clock.nowMs();
      await say(
        `There was no tmux session ${session.name}, so Belay started one. To watch: ${attachCommand(session, rt.env)}`,
      );
    } else if (obstacle.type === "refuse") {
      if (startedMs === null || rt.clock.nowMs() - startedMs > START_MS) fail(context, obstacle.reason);
    } else if (view.state !== "busy") {
      // A dialog restarts the time that the agent has to start.
      startedMs &&= rt.clock.nowMs();
      if ("changed" in view && !view.changed && told !== obstacle.waitsFor) {
        told = obstacle.waitsFor;
        await say(`Waiting for ${told}.`);
      }
    }
  }
  return null;
}

/** Pastes the brief once, and presses Enter until the agent acknowledges it. If it never does, the attempt fails. */
export async function deliver(
  context: AttemptContext,
  watch: SessionWatch,
  { pane, agent }: Ready,
  acknowledged: AbortSignal,
): Promise<void> {
  const { rt, job, inbox, writer } = context;
  const { idleMs } = job.policy;
  const { seesCalls } = context.mode;
  const brief = withMessage(renderBrief(job), await inbox.opening()).trimEnd();
  // A model is told that pasted text may not be its user's own words, so the request itself is typed.
  if (seesCalls) await watch.tmux.enterText(pane.id, "Do the job in this brief: ", "type");
  // After a backslash or an @word, Enter would not submit the text. A final space prevents that, and the CLIs trim it.
  await watch.tmux.enterText(pane.id, seesCalls ? `${brief} ` : brief, "paste");

  const over = AbortSignal.any([acknowledged, writer.closed]);
  const deadlineMs = rt.clock.nowMs() + (seesCalls ? HOOK_ACK_MS : idleMs);
  const pauses = [...ENTER_AFTER_MS];
  let stillSinceMs = rt.clock.nowMs();
  let view: PaneView | undefined;
  while (!over.aborted && rt.clock.nowMs() < deadlineMs) {
    view = await watch.look(agent, brief);
    if (!("pane" in view)) break;
    if (view.changed) stillSinceMs = rt.clock.nowMs();
    if (view.state !== "dialog" && !over.aborted && rt.clock.nowMs() - stillSinceMs >= (pauses[0] ?? Infinity)) {
      await watch.tmux.pressEnter(pane.id);
      pauses.shift();
      stillSinceMs = rt.clock.nowMs();
    }
    await rt.clock.sleep(POLL_MS / 2, over);
  }
  if (over.aborted) return;
  const how = seesCalls ? "through its hook" : `with \`belay job ack\` within ${formatDuration(idleMs)}`;
  fail(
    context,
    `The job was not delivered: the agent in tmux session ${job.session?.name} did not acknowledge it ${how}. ${describeUndelivered(view)}`,
  );
}

function describeUndelivered(view: PaneView | undefined): string {
  if (view?.state === "dialog") return "It shows a question.";
  return view && "pane" in view ? "The text may still be in its input." : "It has ended.";
}

function attachCommand({ socket, name }: TmuxSession, env: Env): string {
  const isUsual = socket === tmuxSocket({ TMUX_TMPDIR: env.TMUX_TMPDIR });
  return `tmux ${isUsual ? "" : `-S ${shellQuote(socket)} `}attach -t ${shellQuote(`=${name}`)}`;
}

function fail({ writer }: AttemptContext, reason: string): void {
  writer.close({ type: "failed", reason, failures: [] });
}
