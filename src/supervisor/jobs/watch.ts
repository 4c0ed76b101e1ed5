import type { Session } from "../../agents/agent.ts";
import type { Ending } from "../../core/job.ts";
import type { Child } from "../../host/processes/launcher.ts";
import type { Gate } from "../guard/gate.ts";
import type { Runtime } from "../runtime.ts";

const TICK_MS = 250;
/** A longer gap between ticks means that the machine slept. Not every platform has a clock that stops meanwhile. */
const SLEEP_GAP_MS = 5000;
const FIRST_HOOK_MS = 60_000;
/** Lets an agent that was told to stop save its conversation and leave. */
const BOW_OUT_MS = 1000;

export const NO_HOOK: Ending = {
  type: "failed",
  reason:
    "The agent sent no hook, so Belay could not guard it. Check that its version supports hooks and that no managed setting disables them; a `command` lane that sends none needs `hooks: false`.",
};

export interface Running {
  gate: Gate;
  session: Session;
  child: Child;
}

/** Keeps time and the lease until the agent exits or the gate closes. */
export async function watch({ clock }: Runtime, { gate, session, child }: Running, guarded: boolean): Promise<void> {
  const exit = new AbortController();
  void child.exited.then(() => exit.abort());
  const over = AbortSignal.any([exit.signal, gate.closed]);
  let lastMs = clock.nowMs();
  let ranMs = 0;
  let committing = false;
  while (!over.aborted) {
    await clock.sleep(TICK_MS, over);
    const gapMs = clock.nowMs() - lastMs;
    const elapsedMs = gapMs < 0 || gapMs > SLEEP_GAP_MS ? TICK_MS : gapMs;
    lastMs += gapMs;
    ranMs += elapsedMs;
    gate.backlog.add([...session.poll(), { type: "tick", elapsedMs }]);
    if (guarded && !gate.greeted && (session.isWorking() || ranMs > FIRST_HOOK_MS)) gate.close({ ending: NO_HOOK });
    if (committing || over.aborted) continue;
    // Not awaited, so that time is still counted while the store is away.
    committing = true;
    void gate.pass([]).then(() => {
      committing = false;
    });
  }
  if (gate.toldToStop) await clock.sleep(BOW_OUT_MS, exit.signal);
}
