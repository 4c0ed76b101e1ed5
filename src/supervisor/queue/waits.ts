import { inTraffic } from "../../core/admit.ts";
import { LEASE_MS } from "../../core/clock.ts";
import type { Job, Supervisor } from "../../core/job.ts";
import { LOG_CODES, RETRY_DEFERRED } from "../../core/lanes/route.ts";
import type { Tx } from "../../store/tables.ts";
import { workersSeenSince } from "../../store/workers.ts";
import { TrafficReader } from "../jobs/surroundings.ts";
import type { Runtime } from "../runtime.ts";

export interface Wait {
  /** Completes "It waits for …". */
  waitsFor: string;
  needsPerson: boolean;
  untilMs: number | undefined;
  code: string | null;
}

/** Says what queued jobs wait for, within one transaction. */
export class WaitReader {
  readonly #rt: Runtime;
  readonly #tx: Tx;
  readonly #traffic: TrafficReader;
  #hasWorker: boolean | undefined;

  constructor(rt: Runtime, tx: Tx) {
    this.#rt = rt;
    this.#tx = tx;
    this.#traffic = new TrafficReader(rt, tx);
  }

  async of(job: Job): Promise<Wait | null> {
    if (job.status.state !== "queued") return null;
    const { turn, held } = job.status;
    const admission = inTraffic(job, turn, await this.#traffic.around(job));
    const hold = admission.type === "hold" ? admission : null;
    const cause = hold?.waitsFor ?? (held?.on === "session" && held.waitsFor);
    const waits = [
      cause,
      !(await this.isServed(job)) &&
        (job.policy.lane.inProcess ? "its own program to take it up" : "a worker, as none is running"),
    ];
    const [block] = hold?.blocks ?? [];
    return {
      waitsFor: waits.filter(Boolean).join(", and for ") || "its turn",
      needsPerson: hold?.on === "person",
      untilMs: hold?.untilMs,
      code: turn.cause === "wait" ? RETRY_DEFERRED : block ? LOG_CODES[block.kind] : null,
    };
  }

  /** Whether any process is there to start the job. */
  async isServed({ project, attendant, policy }: Job): Promise<boolean> {
    const { clock, launcher } = this.#rt;
    const lives = (supervisor: Supervisor): boolean => launcher.isAlive(supervisor) !== false;
    this.#hasWorker ??= (await workersSeenSince(this.#tx, project, clock.nowMs() - LEASE_MS)).some(lives);
    return (this.#hasWorker && !policy.lane.inProcess) || (attendant !== null && lives(attendant));
  }
}
