import { statSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { hasCode, messageOf } from "../../core/errors.ts";
import type { Env } from "../../core/machine.ts";
import { databaseFile, homeOf } from "../../host/home.ts";
import { detachedSenderOf, outboxKey, saveDetachedSender, waitingTargets } from "../../store/outbox.ts";
import { formatLine } from "../audit/log.ts";
import { openRuntime, type Runtime } from "../runtime.ts";
import { ensureSender, registerSender } from "./ensure-sender.ts";
import { OutboxSender, type OutboxState } from "./sender.ts";

/**
 * Runs a worker's courier, and gives the function that ends it and leaves what is unsent to a detached one. A worker
 * that stops with its last job (`once`) leaves everything so: it would nearly always cut off that job's notification.
 */
export function startOwnSender(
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
    if ((await rt.store.read((tx) => waitingTargets(tx, project))).length > 0) ensureSender(rt, project);
  }
  if (once) {
    const handed = handOver().catch(fault);
    return () => handed;
  }

  const sender = new OutboxSender(rt, project, { fault });
  const unregister = registerSender(rt, project, () => sender.wake());
  const running = sender.run(() => true);
  return async () => {
    unregister();
    sender.leave();
    await running.then(handOver).catch(fault);
  };
}

/**
 * The detached courier. It sends what is due, and stays for the retries until a newer one says that it will. So one
 * lingers for a project, and one that was killed is in nobody's way.
 */
export async function runDetachedSender(env: Env, project: string): Promise<void> {
  // Opening a store that has been removed would make it again.
  const store = storeIdentity(env);
  if (store === undefined) return;
  const opened = await openRuntime(env);
  const isThere = (): boolean => storeIdentity(env) === store;
  // So would a line in the log make its folder again.
  const rt: Runtime = { ...opened, log: (line, file) => (isThere() ? opened.log(line, file) : undefined) };
  let hasFailed = false;
  function fault(error: unknown): void {
    hasFailed = true;
    rt.log(formatLine(rt, "NOTIFY_WAITING", { why: messageOf(error), fix: "belay notify send", project }), null);
  }
  const self = rt.launcher.self();
  let hasApplied = false;
  async function stays({ hasWork, hasForeignWork }: OutboxState): Promise<boolean> {
    if (!hasWork || hasFailed || !isThere()) return false;
    if (!hasApplied) await apply(rt, project, hasForeignWork);
    hasApplied = true;
    return isDeepStrictEqual(await rt.store.read((tx) => detachedSenderOf(tx, project)), self);
  }
  await new OutboxSender(rt, project, { fault }).run(stays).catch(fault);
  await rt.store.close();
}

/** One that cannot send all that waits yields to one that is known to live, which may have the variables. */
function apply(rt: Runtime, project: string, yields: boolean): Promise<void> {
  return rt.store.write(outboxKey(project), async (tx) => {
    const other = yields && (await detachedSenderOf(tx, project));
    if (!other || !rt.launcher.isAlive(other)) await saveDetachedSender(tx, project, rt.launcher.self());
  });
}

/** SQLite goes on working with a file that has been removed or replaced. */
function storeIdentity(env: Env): number | undefined {
  const home = homeOf(env);
  return statSync(env.BELAY_DATABASE_URL ? home : databaseFile(home), { throwIfNoEntry: false })?.ino;
}
