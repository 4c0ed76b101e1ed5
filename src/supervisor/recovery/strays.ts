import { lostAttempts } from "../../store/attempts.ts";
import type { Runtime } from "../runtime.ts";

const RECENT_MS = 7 * 86_400_000;

/** A host that takes back a dead worker's job cannot stop its processes, so the next worker on that machine does. */
export async function stopStrays({ store, clock, launcher }: Runtime, project: string): Promise<void> {
  const lost = await store.read((tx) => lostAttempts(tx, project, clock.nowMs() - RECENT_MS));
  const own = lost.filter(({ supervisor }) => launcher.isAlive(supervisor) === false);
  await Promise.all(own.map(({ ownership }) => launcher.stop(ownership)));
}
