import type { Job } from "../../core/job.ts";
import type { Runtime } from "../runtime.ts";

const POLL_MS = 250;

/** Waits until the job's tmux session is idle, because Belay cannot stop what the session runs. */
export async function untilSessionIsIdle(
  rt: Runtime,
  job: Job,
  onWait: (text: string) => void = () => {},
): Promise<void> {
  if (!job.session) return;
  const watch = new (await import("./tmux-watch.ts")).SessionWatch(rt, job, job.session);
  for (let looks = 1; ["busy", "dialog"].includes((await watch.look()).state); looks++) {
    if (looks === 12) onWait(`The rollback waits for tmux session ${job.session.name} to be idle.`);
    await rt.clock.sleep(POLL_MS);
  }
}
