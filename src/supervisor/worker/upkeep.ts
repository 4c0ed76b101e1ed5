import { leftoverWarning } from "../../core/cancellation.ts";
import { LEASE_MS } from "../../core/clock.ts";
import { hasCode } from "../../core/errors.ts";
import type { Attempt, Job, JobKey } from "../../core/job.ts";
import { findProgram } from "../../host/processes/find.ts";
import type { Child } from "../../host/processes/launcher.ts";
import { attemptsEndedAs } from "../../store/attempts.ts";
import { deleteWorker, saveWorker } from "../../store/workers.ts";
import { reconcile } from "../jobs/reconcile.ts";
import type { Watcher } from "../jobs/watcher.ts";
import { leaseNowMs, type Runtime } from "../runtime.ts";
import type { DispatchScope } from "./candidates.ts";

const RECONCILE_MS = 1000;
const EXPIRE_MS = 60_000;
const PRESENCE_MS = LEASE_MS / 6;
/** How far back `stopLeftoverProcesses` looks. */
const RECENT_MS = 7 * 86_400_000;
/** A longer gap between ticks means that the machine slept or the store was unreachable. */
const GAP_MS = 5000;

/**
 * What a dispatcher does besides starting jobs. It records that the worker is alive, fires schedules, sends
 * notifications, reclaims jobs whose supervisor is gone, removes old snapshots, and keeps the machine awake.
 */
export class Upkeep {
  readonly #rt: Runtime;
  readonly #watcher: Watcher;
  readonly #key: JobKey;
  readonly #isWorker: boolean;
  readonly #scheduler: DispatchScope["scheduler"];
  readonly #expire: DispatchScope["expire"];
  readonly #stopSender: Promise<() => Promise<void>> | null;
  #tickedMs = Number.NEGATIVE_INFINITY;
  #awakeSinceMs = 0;
  #reconciledMs = Number.NEGATIVE_INFINITY;
  #expiredMs = Number.NEGATIVE_INFINITY;
  #expiring: Promise<void> = Promise.resolve();
  #registeredMs: number | null = null;
  #caffeinate: Promise<Child | null> | null = null;

  constructor(rt: Runtime, { project, tree, once, isOneOfMany, scheduler, expire }: DispatchScope, watcher: Watcher) {
    this.#rt = rt;
    this.#watcher = watcher;
    this.#key = { project, id: `worker ${rt.randomHex(8)}` };
    this.#isWorker = tree === null;
    this.#scheduler = scheduler;
    this.#expire = expire;
    this.#stopSender = this.#isWorker
      ? import("../notify/run-sender.ts").then(({ startOwnSender }) =>
          startOwnSender(rt, { project, once, isOneOfMany }, (text) => watcher.trouble(text)),
        )
      : null;
  }

  async tick(isOwn: (id: string) => boolean, takesJobs: boolean): Promise<void> {
    const rt = this.#rt;
    if (this.#isWorker && rt.store.fleet && this.#tickedMs === Number.NEGATIVE_INFINITY)
      await stopLeftoverProcesses(rt, this.#key.project);
    const nowMs = rt.clock.nowMs();
    if (nowMs - this.#tickedMs > GAP_MS) this.#awakeSinceMs = nowMs;
    this.#tickedMs = nowMs;
    if (!takesJobs) await this.#unregister();
    else if (this.#isWorker && nowMs - (this.#registeredMs ?? Number.NEGATIVE_INFINITY) >= PRESENCE_MS) {
      await rt.store.write(this.#key, (tx) =>
        saveWorker(
          tx,
          this.#key,
          { supervisor: rt.launcher.self(), info: rt.fleetView?.().own ?? null },
          leaseNowMs(rt),
        ),
      );
      this.#registeredMs = nowMs;
    }
    if (takesJobs) await this.#scheduler?.fireDue();
    if (Math.abs(nowMs - this.#expiredMs) >= EXPIRE_MS) {
      this.#expiredMs = nowMs;
      // Not awaited, since it may take a while and no job depends on it.
      this.#expiring = this.#expiring.then(this.#expire);
    }
    if (Math.abs(nowMs - this.#reconciledMs) < RECONCILE_MS) return;
    this.#reconciledMs = nowMs;
    // After such a gap every lease has run out, so supervisors that are still alive get time to renew theirs.
    const trustsLeases = nowMs - this.#awakeSinceMs >= GAP_MS;
    const spare = ({ id }: Job, { supervisor }: Attempt): boolean =>
      isOwn(id) || (!trustsLeases && rt.launcher.isAlive(supervisor) !== false);
    for (const repair of await reconcile(rt, this.#key.project, this.#watcher, spare)) this.#watcher.repaired(repair);
  }

  /** Keeps macOS from sleeping. With `-w`, `caffeinate` also ends if this process is killed. */
  async keepAwake(wanted: boolean): Promise<void> {
    const { launcher, env, randomHex } = this.#rt;
    if (!wanted) {
      await (await this.#caffeinate)?.finish();
      this.#caffeinate = null;
      return;
    }
    if (this.#caffeinate) return;
    const argv = ["caffeinate", "-i", "-w", String(launcher.self().pid)];
    this.#caffeinate = findProgram("caffeinate", env, "/")
      ? launcher.launch({ argv, cwd: "/", env, stdin: "", marker: randomHex(12), onLine: () => {} }).catch(() => null)
      : Promise.resolve(null);
  }

  async close(): Promise<void> {
    await this.#expiring;
    await (await this.#stopSender)?.();
    await this.keepAwake(false);
    // If the worker's row cannot be deleted, it is ignored anyway once it is older than a lease.
    await this.#unregister().catch((error) => hasCode(error, "store_unavailable") || Promise.reject(error));
  }

  async #unregister(): Promise<void> {
    if (this.#registeredMs === null) return;
    this.#registeredMs = null;
    await this.#rt.store.write(this.#key, (tx) => deleteWorker(tx, this.#key, leaseNowMs(this.#rt) - LEASE_MS));
  }
}

/**
 * When a worker dies, another host may reclaim or cancel its job, but cannot stop its processes. The next worker on the
 * same machine does that here.
 */
async function stopLeftoverProcesses({ store, clock, launcher }: Runtime, project: string): Promise<void> {
  const sinceMs = clock.nowMs() - RECENT_MS;
  const lost = await store.read((tx) => attemptsEndedAs(tx, "lost", project, sinceMs));
  const cancelled = await store.read((tx) => attemptsEndedAs(tx, "cancelled", project, sinceMs));
  const unstopped = cancelled.filter(
    ({ end }) => end?.ending.type === "cancelled" && leftoverWarning(end.ending.reason),
  );
  const own = [...lost, ...unstopped].filter(({ supervisor }) => launcher.isAlive(supervisor) === false);
  await Promise.all(own.map(({ ownership }) => launcher.stop(ownership)));
}
