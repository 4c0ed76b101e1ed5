import type { Project } from "../../config/project.ts";
import type { Hold } from "../../core/admission.ts";
import type { FleetView } from "../../core/fleet.ts";
import type { Job } from "../../core/job.ts";
import type { Tx } from "../../store/tables.ts";
import { CurrentConfig } from "../config.ts";
import { liveWorkers, readNeeds } from "../jobs/fleet-workers.ts";
import type { Runtime } from "../runtime.ts";
import { OwnCheckout } from "./own-checkout.ts";

const REFRESH_MS = 1000;
const MAX_CAUSES = 1000;

/** One worker's view of its fleet: which lanes it can run, which workers are alive, and which jobs it may take. */
export class FleetMember {
  readonly #rt: Runtime;
  readonly #project: Project;
  readonly #settings: CurrentConfig;
  readonly #checkout: OwnCheckout;
  readonly #trouble: (text: string) => void;
  readonly #leftSinceMs = new Map<string, number>();
  readonly #declined = new Set<string>();
  #listening: { lanes: string; stop: AbortController; ended: Promise<unknown> } | null = null;
  #refreshedMs = Number.NEGATIVE_INFINITY;
  fleetView: FleetView;

  constructor(rt: Runtime, project: Project, trouble: (text: string) => void) {
    this.#rt = rt;
    this.#project = project;
    this.#settings = new CurrentConfig(project.root, rt.env, (problem) =>
      trouble(`The lanes were not read. ${problem}`),
    );
    this.#trouble = trouble;
    this.#checkout = new OwnCheckout(rt, project.root);
    this.fleetView = { own: this.#checkout.info(this.#settings.get()), all: [], leftSinceMs: this.#leftSinceMs };
  }

  /** Follows changes of the settings, of the programs that are installed, and of the fleet. With no `onWake`, it stops listening. */
  async refresh(onWake: (() => void) | null): Promise<void> {
    const rt = this.#rt;
    if (Math.abs(rt.clock.nowMs() - this.#refreshedMs) < REFRESH_MS) return;
    this.#refreshedMs = rt.clock.nowMs();
    const own = this.#checkout.info(this.#settings.get());
    const workers = await rt.store.read((tx) => liveWorkers(rt, tx, this.#project.name));
    this.fleetView = { ...this.fleetView, own, all: workers.flatMap(({ info }) => info ?? []) };
    const lanes = JSON.stringify(onWake && own.lanes);
    if (lanes === this.#listening?.lanes) return;
    const stop = new AbortController();
    const ended = this.close().then(
      () => onWake && rt.store.fleet?.listen(this.#project.name, own.lanes, onWake, stop.signal),
    );
    this.#listening = { lanes, stop, ended };
  }

  async close(): Promise<void> {
    this.#listening?.stop.abort();
    await this.#listening?.ended;
  }

  /** The job with its paths as they would be on this host. Null if this host may not take it. */
  async localise(tx: Tx, job: Job): Promise<Job | null> {
    const rt = this.#rt;
    if (job.host === rt.host && job.after.length === 0) return job;
    const { lane, host } = await readNeeds(rt, tx, job, this.fleetView.all);
    if ((host ?? rt.host) !== rt.host) return null;
    if (job.host === rt.host) return job;
    if (!this.fleetView.own.lanes.includes(lane)) return null;
    const moved = await this.#checkout.move(job, this.#settings.get());
    if (typeof moved !== "string") return moved;
    this.#decline(job, moved);
    return null;
  }

  /** Notes since when a job has been left to hosts with less to do. */
  saw(id: string, hold: Hold | null): void {
    if (hold?.on !== "share") this.#leftSinceMs.delete(id);
    else if (!this.#leftSinceMs.has(id)) this.#leftSinceMs.set(id, this.#rt.clock.nowMs());
  }

  keepOnly(held: ReadonlySet<string>): void {
    for (const id of this.#leftSinceMs.keys()) if (!held.has(id)) this.#leftSinceMs.delete(id);
  }

  /** Reports each reason once, however many jobs share it. */
  #decline({ id }: Job, why: string): void {
    if (this.#declined.has(why)) return;
    if (this.#declined.size === MAX_CAUSES) this.#declined.clear();
    this.#declined.add(why);
    this.#trouble(`Job ${id} is left to other hosts, as ${why}.`);
  }
}
