import type { QueueState } from "../../core/admit.ts";
import { hasStarted } from "../../core/fleet.ts";
import { hasEnded, type Job, type JobKey } from "../../core/job.ts";
import { spendOfDay } from "../../store/daily-spend.ts";
import { jobsInState } from "../../store/jobs.ts";
import { trippedBreakers } from "../../store/lane-breakers.ts";
import type { Tx } from "../../store/tables.ts";
import { requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";

/**
 * Reads what `admit` needs to know of other jobs and of the lanes. It caches, so use one reader for a pass over the
 * queue.
 */
export class QueueStateReader {
  readonly #tx: Tx;
  readonly #rt: Runtime;
  readonly #links = new Map<string, QueueState["predecessor"]>();
  #shared: Omit<QueueState, "predecessor"> | undefined;

  constructor(rt: Runtime, tx: Tx) {
    this.#rt = rt;
    this.#tx = tx;
  }

  async stateFor(job: Job): Promise<QueueState> {
    // A job that has started has the earlier jobs' work, whatever becomes of their follow-ups.
    const predecessor = hasStarted(job) ? null : await this.#slowest(job.project, job.after);
    return { ...(await this.stateOf(job.project)), predecessor };
  }

  async stateOf(project: string): Promise<Omit<QueueState, "predecessor">> {
    this.#shared ??= await this.#read(project);
    return this.#shared;
  }

  async #read(project: string): Promise<Omit<QueueState, "predecessor">> {
    const nowMs = this.#rt.clock.nowMs();
    const { day, endsAtMs } = this.#rt.dayOf(nowMs);
    const [running, breakers, spent] = await Promise.all([
      jobsInState(this.#tx, project, "running"),
      trippedBreakers(this.#tx, project, nowMs),
      spendOfDay(this.#tx, project, day),
    ]);
    return { nowMs, fleetView: this.#rt.fleetView?.(), running, breakers, today: { endsAtMs, spent } };
  }

  /** Of several jobs, the one that holds up a job which follows them all. */
  async #slowest(project: string, after: Job["after"]): Promise<QueueState["predecessor"]> {
    const links: NonNullable<QueueState["predecessor"]>[] = [];
    for (const { id } of after) links.push(await this.#link({ project, id }));
    const undone = links.filter(({ state }) => state !== "done");
    return (
      undone.find(({ state }) => hasEnded(state)) ?? undone.find(({ stuck }) => stuck) ?? undone[0] ?? links[0] ?? null
    );
  }

  async #link(key: JobKey): Promise<NonNullable<QueueState["predecessor"]>> {
    const known = this.#links.get(key.id);
    if (known) return known;
    const { id, status, after } = await requireJob(this.#tx, key);
    const { state } = status;
    const earlier = state === "queued" ? await this.#slowest(key.project, after) : null;
    const link = { id, state, stuck: state === "waiting" || state === "blocked" ? id : (earlier?.stuck ?? null) };
    this.#links.set(id, link);
    return link;
  }
}
