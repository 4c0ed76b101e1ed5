import { BelayError } from "../../../core/errors.ts";
import type { Job } from "../../../core/job.ts";
import type { SnapshotId, Snapshots } from "../../../host/snapshots/index.ts";
import { insertOperation, lastOperation } from "../../../store/operations.ts";
import type { Runtime } from "../../runtime.ts";
import { withRoom } from "../../workspace/gc-snapshots.ts";
import { loadTimeline, snapshotOwnerOf, snapshotsOf } from "../../workspace/timeline.ts";

/** Takes the snapshots of a job that was started by hand. Its state is in the store, as each hook is a new process. */
export class StoredTracker {
  readonly #rt: Runtime;
  readonly #job: Job;
  notice: string | undefined;

  constructor(rt: Runtime, job: Job) {
    this.#rt = rt;
    this.#job = job;
  }

  /**
   * Opens an operation before a call that may write. The first snapshot waits until now, so a job that only reads needs
   * none.
   */
  async open(): Promise<void> {
    const { store, clock } = this.#rt;
    if (!(await store.read((tx) => lastOperation(tx, this.#job)))) await this.useFresh(async () => {});
    await store.write(this.#job, async (tx) => {
      const before = (await lastOperation(tx, this.#job))?.after;
      if (before)
        await insertOperation(tx, this.#job, {
          kind: { type: "agent" },
          before,
          after: null,
          startedAtMs: clock.nowMs(),
        });
    });
  }

  async close(): Promise<void> {
    await this.#with((snapshots) => loadTimeline(this.#rt, snapshotOwnerOf(this.#job), snapshots, true));
  }

  async useFresh<T>(work: (snapshots: Snapshots, id: SnapshotId) => Promise<T>): Promise<T | null> {
    await this.close();
    return this.#with(async (snapshots) => {
      const id = await snapshots.capture();
      const start = { kind: { type: "start" }, before: id, after: id, startedAtMs: this.#rt.clock.nowMs() } as const;
      await this.#rt.store.write(this.#job, (tx) => insertOperation(tx, this.#job, start));
      return work(snapshots, id);
    });
  }

  async #with<T>(work: (snapshots: Snapshots) => Promise<T>): Promise<T | null> {
    const owner = snapshotOwnerOf(this.#job);
    if (!owner.settings.enabled) return null;
    try {
      const snapshots = await snapshotsOf(this.#rt, owner);
      return await withRoom(
        this.#rt,
        owner,
        () => work(snapshots),
        (text) => {
          this.notice = text;
        },
      );
    } catch (error) {
      if (!(error instanceof BelayError && error.code.startsWith("snapshot_"))) throw error;
      this.notice = `This change may not be undoable. ${error.message}`;
      return null;
    }
  }
}
