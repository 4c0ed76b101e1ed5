import { type Hold, hold, type Refusal, refusal } from "../../core/admission.ts";
import { messageOf } from "../../core/errors.ts";
import { hasStarted } from "../../core/fleet.ts";
import type { Job } from "../../core/job.ts";
import { currentRunMode } from "../../core/run-mode.ts";
import { updateJob } from "../../store/jobs.ts";
import { deleteOperations } from "../../store/operations.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import { requireJob } from "../find-job.ts";
import { type BegunAttempt, beginAttempt } from "../jobs/begin.ts";
import { readNeeds } from "../jobs/fleet-workers.ts";
import { holdOrRefuse, isUnrecordedHold } from "../jobs/hold-or-refuse.ts";
import { publishViews } from "../jobs/views.ts";
import { wakeWorker } from "../jobs/wake.ts";
import type { Watcher } from "../jobs/watcher.ts";
import type { Runtime } from "../runtime.ts";
import type { SessionWatch } from "../workspace/tmux-watch.ts";
import type { FleetMember } from "./fleet-member.ts";

/** Tries to start queued jobs: it asks `admit`, carries out the answer, and tells the watcher of each new wait. */
export class JobClaimer {
  readonly #rt: Runtime;
  readonly #watcher: Watcher;
  readonly #fleetMember: FleetMember | undefined;
  readonly #told = new Map<string, string>();
  readonly #sessions = new Map<string, SessionWatch>();

  constructor(rt: Runtime, watcher: Watcher, fleetMember?: FleetMember) {
    this.#fleetMember = fleetMember;
    this.#rt = rt;
    this.#watcher = watcher;
  }

  /** Null if the job has left the queue without starting, or if this host may no longer take it. */
  async start(job: Job, known: Hold | null): Promise<BegunAttempt | Hold | null> {
    const result = known ?? (await this.#tryToBegin(job));
    this.#fleetMember?.saw(job.id, result?.type === "hold" ? result : null);
    if (result?.type === "hold") {
      // A time that has passed is left out. While a probe outlasts its lease, `untilMs` is always now, and would look
      // new.
      const news = `${result.waitsFor} ${(result.untilMs ?? 0) > this.#rt.clock.nowMs() && result.untilMs}`;
      if (this.#told.get(job.id) !== news) this.#watcher.held(job.id, result);
      this.#told.set(job.id, news);
    } else {
      this.#told.delete(job.id);
      this.#sessions.delete(job.id);
    }
    return result;
  }

  /** Forgets the jobs that other processes have taken from the queue. */
  keepOnly(queued: ReadonlySet<string>): void {
    this.#fleetMember?.keepOnly(queued);
    for (const notes of [this.#told, this.#sessions])
      for (const id of notes.keys()) if (!queued.has(id)) notes.delete(id);
  }

  async #tryToBegin(key: Job): Promise<BegunAttempt | Hold | null> {
    const rt = this.#rt;
    const session = await this.#lookAtSession(key);
    const result = await rt.store.write(key, async (tx) => {
      const stored = await requireJob(tx, key);
      if (stored.status.state !== "queued") return null;
      const job = this.#fleetMember ? await this.#fleetMember.localise(tx, stored) : stored;
      if (!job) return null;
      const elsewhere = rt.store.fleet && !this.#fleetMember && (await leaveToItsHost(rt, tx, job));
      if (elsewhere) return elsewhere;
      // If the job's foreground command has died, the job becomes an ordinary job of this worker.
      const foregroundProcess =
        job.foregroundProcess && rt.launcher.isAlive(job.foregroundProcess) !== false ? job.foregroundProcess : null;
      const begun = await beginAttempt(rt, tx, { ...job, foregroundProcess }, session);
      if (begun.type !== "begun") await holdOrRefuse(rt, tx, stored, begun);
      else if (job.host !== stored.host) await noteMove(rt, tx, stored);
      return begun;
    });
    if (result?.type === "hold" && isUnrecordedHold(key, result)) await publishViews(rt, key, this.#watcher);
    if (result?.type !== "refuse") return result;
    this.#watcher.left(await publishViews(rt, key, this.#watcher));
    return null;
  }

  async #lookAtSession(job: Job): Promise<Hold | Refusal | null> {
    const mode = currentRunMode(job);
    if (job.status.state !== "queued" || mode.kind !== "tmux") return null;
    const { session } = mode;
    const watch =
      this.#sessions.get(job.id) ??
      new (await import("../workspace/tmux-watch.ts")).SessionWatch(this.#rt, job, session);
    this.#sessions.set(job.id, watch);
    return watch.look().then(
      (view) => watch.obstacle(view),
      (error) => refusal(messageOf(error)),
    );
  }
}

/**
 * Records that a job moved to this host. Its snapshots stay behind, so its earlier changes cannot be rolled back here.
 */
async function noteMove(rt: Runtime, tx: Tx, job: Job): Promise<void> {
  if (hasStarted(job)) await deleteOperations(tx, job);
  await writeAudit(rt, tx, job, [{ type: "job.moved", from: job.host, to: rt.host }]);
}

/**
 * A foreground command may run on a host that does not have the job's files. It then leaves the job to a worker there.
 */
async function leaveToItsHost(rt: Runtime, tx: Tx, job: Job): Promise<Hold | null> {
  const host = job.host === rt.host && job.after.length > 0 ? (await readNeeds(rt, tx, job, [])).host : job.host;
  if ((host ?? rt.host) === rt.host) return null;
  if (job.foregroundProcess) {
    await updateJob(tx, { ...job, foregroundProcess: null });
    await wakeWorker(rt, tx, { ...job, foregroundProcess: null });
  }
  return hold("host", `a worker on host ${host}, where its files are`);
}
