import { admitAmongOthers } from "../../core/admit.ts";
import type { Job } from "../../core/job.ts";
import { LOG_CODES, RETRY_DEFERRED } from "../../core/lanes/route.ts";
import { runModeOf } from "../../core/run-mode.ts";
import type { Tx } from "../../store/tables.ts";
import type { Worker } from "../../store/workers.ts";
import type { Runtime } from "../runtime.ts";
import { liveWorkers, readNeeds } from "./fleet-workers.ts";
import { QueueStateReader } from "./queue-state.ts";

/** By this time, any worker that could take a job would have taken it. */
const PASSED_OVER_MS = 10_000;

export interface Wait {
  /** Completes "It waits for …". */
  waitsFor: string;
  needsPerson: boolean;
  /** A process that could start the job is running. */
  isServed: boolean;
  untilMs: number | undefined;
  code: string | null;
}

/** Says what queued jobs wait for, within one transaction. */
export class WaitReader {
  readonly #rt: Runtime;
  readonly #tx: Tx;
  readonly #queue: QueueStateReader;
  #workers: Worker[] | undefined;

  constructor(rt: Runtime, tx: Tx) {
    this.#rt = rt;
    this.#tx = tx;
    this.#queue = new QueueStateReader(rt, tx);
  }

  async of(job: Job): Promise<Wait | null> {
    if (job.status.state !== "queued") return null;
    const { why, held } = job.status;
    const admission = admitAmongOthers(job, why, await this.#queue.stateFor(job));
    const hold = admission.type === "hold" ? admission : null;
    const cause = hold?.waitsFor ?? (held?.on === "session" && held.waitsFor);
    const missing = await this.#missingProcess(job);
    const [block] = hold?.blocks ?? [];
    return {
      waitsFor: [cause, missing].filter(Boolean).join(", and for ") || this.#whyPassedOver(job) || "its turn",
      needsPerson: hold?.on === "person",
      isServed: missing === null,
      untilMs: hold?.untilMs,
      code: why.cause === "wait" ? RETRY_DEFERRED : block ? LOG_CODES[block.kind] : null,
    };
  }

  /** Explains a job in a fleet that nothing holds, but that no worker has started. */
  #whyPassedOver({ id, host, foregroundProcess, updatedAtMs }: Job): string | null {
    const { store, clock, launcher } = this.#rt;
    if (!store.fleet || clock.nowMs() - updatedAtMs < PASSED_OVER_MS) return null;
    if (!foregroundProcess) return "a worker that has its folder, program and commit; their output says what they lack";
    if (launcher.isAlive(foregroundProcess) !== null) return null;
    return `the command that runs it on host ${host}. If that is gone: belay resume ${id} --queue`;
  }

  /** Names the process that the job needs and that is not running. Null if it is running. */
  async #missingProcess(job: Job): Promise<string | null> {
    const rt = this.#rt;
    const { foregroundProcess } = job;
    if (foregroundProcess && rt.launcher.isAlive(foregroundProcess) !== false) return null;
    if (runModeOf(job).kind === "library") return "its own program to take it up";
    this.#workers ??= await liveWorkers(rt, this.#tx, job.project);
    if (!rt.store.fleet || this.#workers.length === 0)
      return this.#workers.length > 0 ? null : "a worker, as none is running";
    const workerInfos = this.#workers.flatMap(({ info }) => info ?? []);
    const { lane, host } = await readNeeds(rt, this.#tx, job, workerInfos);
    if (workerInfos.some((info) => info.host === (host ?? info.host) && info.lanes.includes(lane))) return null;
    return `a worker that has lane ${lane}${host ? `, on host ${host}, where its files are` : ""}`;
  }
}
