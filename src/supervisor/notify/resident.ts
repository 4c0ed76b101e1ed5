import { hasCode, messageOf } from "../../core/errors.ts";
import { waitingTargets } from "../../store/outbox.ts";
import type { Runtime } from "../runtime.ts";
import { Courier } from "./courier.ts";
import { reside, summonCourier } from "./summon.ts";

/**
 * Runs a worker's courier, and gives the function that ends it and leaves what is unsent to a detached one. A worker
 * that stops with its last job (`once`) leaves everything so: it would nearly always cut off that job's notification.
 */
export function startResident(
  rt: Runtime,
  { project, once }: { project: string; once: boolean },
  trouble: (text: string) => void,
): () => Promise<void> {
  let told = "";
  function fault(error: unknown): void {
    // The dispatcher reports an outage, and a fault that lasts is met again every second.
    if (hasCode(error, "store_unavailable") || messageOf(error) === told) return;
    told = messageOf(error);
    trouble(`Notifications: ${told}`);
  }
  async function handOver(): Promise<void> {
    if ((await rt.store.read((tx) => waitingTargets(tx, project))).length > 0) summonCourier(rt, project);
  }
  if (once) {
    const handed = handOver().catch(fault);
    return () => handed;
  }

  const courier = new Courier(rt, project, { fault });
  const moveOut = reside(rt, project, () => courier.wake());
  const running = courier.run(() => true);
  return async () => {
    moveOut();
    courier.leave();
    await running.then(handOver).catch(fault);
  };
}
