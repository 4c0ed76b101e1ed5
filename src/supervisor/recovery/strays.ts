import { leftoverWarning } from "../../core/cancellation.ts";
import { attemptsEndedAs } from "../../store/attempts.ts";
import type { Runtime } from "../runtime.ts";

const RECENT_MS = 7 * 86_400_000;

/** A host that takes back or cancels a dead worker's job cannot stop its processes, so the next worker on that machine does. */
export async function stopStrays({ store, clock, launcher }: Runtime, project: string): Promise<void> {
  const sinceMs = clock.nowMs() - RECENT_MS;
  const lost = await store.read((tx) => attemptsEndedAs(tx, "lost", project, sinceMs));
  const cancelled = await store.read((tx) => attemptsEndedAs(tx, "cancelled", project, sinceMs));
  const unstopped = cancelled.filter(
    ({ end }) => end?.ending.type === "cancelled" && leftoverWarning(end.ending.reason),
  );
  const own = [...lost, ...unstopped].filter(({ supervisor }) => launcher.isAlive(supervisor) === false);
  await Promise.all(own.map(({ ownership }) => launcher.stop(ownership)));
}
