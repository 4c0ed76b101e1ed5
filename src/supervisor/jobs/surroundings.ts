import type { Traffic } from "../../core/admit.ts";
import type { Job, JobKey } from "../../core/job.ts";
import { jobsInState } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { requireJob } from "./find.ts";

/** Reads what bears on queued jobs. One serves a whole pass over the queue, and reads nothing twice. */
export class TrafficReader {
  readonly #tx: Tx;
  readonly #nowMs: number;
  readonly #links = new Map<string, Traffic["predecessor"]>();
  #running: Job[] | undefined;

  constructor(tx: Tx, nowMs: number) {
    this.#tx = tx;
    this.#nowMs = nowMs;
  }

  async around({ project, after }: Job): Promise<Traffic> {
    this.#running ??= await jobsInState(this.#tx, project, "running");
    const predecessor = after && (await this.#link({ project, id: after.id }));
    return { nowMs: this.#nowMs, running: this.#running, predecessor };
  }

  async #link(key: JobKey): Promise<Traffic["predecessor"]> {
    const known = this.#links.get(key.id);
    if (known) return known;
    const { id, status, after } = await requireJob(this.#tx, key);
    const { state } = status;
    const earlier = state === "queued" && after ? await this.#link({ ...key, id: after.id }) : null;
    const link = { id, state, stuck: state === "waiting" || state === "blocked" ? id : (earlier?.stuck ?? null) };
    this.#links.set(id, link);
    return link;
  }
}
