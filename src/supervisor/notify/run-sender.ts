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

/** Whoever adds a message wakes a sender, so among many projects an empty outbox is seldom looked at. */
const IDLE_MS = 15_000;

/**
 * Runs a sender inside a worker. The returned function stops it, and leaves unsent messages to a detached sender. A
 * worker that exits after its last job (`once`) runs no sender, because its exit would cut off that job's notification.
 */
export function startOwnSender(
  rt: Runtime,
  { project, once, isOneOfMany }: { project: string; once: boolean; isOneOfMany?: boolean | undefined },
  trouble: (text: string) => void,
): () => Promise<void> {
  let told = "";
  function fault(error: unknown): void {
    // The dispatcher already reports an outage. Any other fault is reported once, though it recurs every second.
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
  const running = sender.run(() => true, isOneOfMany ? IDLE_MS : undefined);
  return async () => {
    unregister();
    sender.leave();
    await running.then(handOver).catch(fault);
  };
}

/**
 * The sender that runs as a background process. It sends what is due, and then stays for the retries until a newer
 * sender takes over. So a project has one waiting sender, and a sender that was killed blocks nothing.
 */
export async function runDetachedSender(env: Env, project: string): Promise<void> {
  // Opening a store that has been removed would make it again.
  const store = storeIdentity(env);
  if (store === undefined) return;
  const opened = await openRuntime(env);
  const storeExists = (): boolean => storeIdentity(env) === store;
  // Likewise, writing to the log would create Belay's home again.
  const rt: Runtime = { ...opened, log: (line, file) => (storeExists() ? opened.log(line, file) : undefined) };
  let hasFailed = false;
  function fault(error: unknown): void {
    hasFailed = true;
    rt.log(formatLine(rt, "NOTIFY_WAITING", { why: messageOf(error), fix: "belay notify send", project }), null);
  }
  const self = rt.launcher.self();
  let hasTakenOver = false;
  async function stays({ hasWork, hasForeignWork }: OutboxState): Promise<boolean> {
    if (!hasWork || hasFailed || !storeExists()) return false;
    if (!hasTakenOver) await takeOverRetries(rt, project, hasForeignWork);
    hasTakenOver = true;
    return isDeepStrictEqual(await rt.store.read((tx) => detachedSenderOf(tx, project)), self);
  }
  await new OutboxSender(rt, project, { fault }).run(stays).catch(fault);
  await rt.store.close();
}

/**
 * Makes this process the sender that waits for retries. With `yields`, it lacks variables that some messages need, and
 * so leaves that role to a living sender, which may have them.
 */
function takeOverRetries(rt: Runtime, project: string, yields: boolean): Promise<void> {
  return rt.store.write(outboxKey(project), async (tx) => {
    const other = yields && (await detachedSenderOf(tx, project));
    if (!other || !rt.launcher.isAlive(other)) await saveDetachedSender(tx, project, rt.launcher.self());
  });
}

/** Changes when the store is removed or replaced. SQLite itself would go on using the old file. */
function storeIdentity(env: Env): number | undefined {
  const home = homeOf(env);
  return statSync(env.BELAY_DATABASE_URL ? home : databaseFile(home), { throwIfNoEntry: false })?.ino;
}
