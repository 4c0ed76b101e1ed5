import type { FileChange } from "../../core/edits.ts";
import { BelayError } from "../../core/errors.ts";
import { SerialQueue } from "../../core/serial-queue.ts";
import { isRestore, type Operation, type OperationKind, spansOf } from "../../core/timeline.ts";
import type { SnapshotId, Snapshots, Span } from "../../host/snapshots/index.ts";
import { closeOperation, insertOperation, listOperations } from "../../store/operations.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";
import { makeRoom } from "./gc-snapshots.ts";
import { endOperation, loadTimeline, type SnapshotOwner, snapshotsOf } from "./timeline.ts";

/** The holder that stands for background commands. */
export const BACKGROUND = "background";

const FULL =
  "Snapshots have reached their ceiling, so some new contents are not saved, and a call that would destroy those asks " +
  "first. Have git ignore large generated folders, or raise `snapshots.max_size`.";

interface Track {
  snapshots: Snapshots;
  /** The last capture. */
  base: SnapshotId;
  open: Operation | null;
}

/** Whether changes made during the agent's operation are the agent's. If not, no rollback will touch them. */
export type Attribution = (changes: readonly FileChange[], startedAtMs: number) => Promise<boolean>;

interface TrackerHost {
  /** Calls off the first snapshot. Nothing has been written before that snapshot, so nothing is lost. */
  cancelled: AbortSignal;
  /** Writes under the attempt's lease. */
  write<T>(work: (tx: Tx) => Promise<T>): Promise<T>;
  notice(text: string): void;
  fail(fault: unknown): void;
}

interface Timekeeper {
  /** Runs `work` without charging its time to the job. */
  uncharged<T>(work: () => Promise<T>): Promise<T>;
}

/**
 * Keeps one attempt's timeline. An operation is open while anything holds it: a writing call, a background task, a
 * plain program, a check. It is stored as it opens, so that a crash leaves its changes attributed, and captured as it
 * closes, while the model thinks. If snapshots fail the job goes on without them, and says so.
 */
export class Tracker {
  readonly #rt: Runtime;
  readonly #owner: SnapshotOwner;
  readonly #host: TrackerHost;
  readonly #attribution: Attribution | null;
  readonly #holders = new Set<string>();
  readonly #queue = new SerialQueue();
  readonly #timekeeper: Timekeeper;
  #track: Track | null = null;
  /** The least room that could not be made. */
  #refusedBytes = Number.POSITIVE_INFINITY;
  #phase: "unstarted" | "starting" | "started" = "unstarted";

  constructor(
    rt: Runtime,
    owner: SnapshotOwner,
    host: TrackerHost,
    attribution: Attribution | null,
    timekeeper: Timekeeper,
  ) {
    this.#rt = rt;
    this.#owner = owner;
    this.#host = host;
    this.#attribution = attribution;
    this.#timekeeper = timekeeper;
  }

  get holders(): string[] {
    return [...this.#holders];
  }

  /**
   * Begins the first snapshot, which is otherwise taken when it is first needed. The agent may start and read
   * meanwhile, since every other method waits for it.
   */
  start(): void {
    if (this.#phase !== "unstarted") return;
    this.#phase = "starting";
    void this.#queue.run(async () => {
      if (this.#owner.settings.enabled) await this.#takeFirst().catch((error) => this.#giveUp(error));
      this.#phase = "started";
    });
  }

  /** Resolves once the captures that are under way have been taken, or given up. */
  async caughtUp(): Promise<void> {
    await this.#inTurn(async () => {});
  }

  /** Resolves once the work may begin: the operation before it has been captured, and this one is stored. */
  async hold(holder: string, type: "agent" | "check" = "agent"): Promise<void> {
    this.start();
    const opens = this.#holders.size === 0;
    this.#holders.add(holder);
    // A later holder waits its turn too, since the operation that it joins may not be stored yet.
    await this.#inTurn(async (track) => {
      if (opens) await this.#open(track, { type });
    });
  }

  /** Returns the span of the operation, if this release closed it. The caller does not have to wait. */
  async release(holder: string): Promise<Span | null> {
    if (!this.#holders.delete(holder)) return null;
    // With only background work left, the call's changes are captured and a new operation begins.
    const others = [...this.#holders];
    if (others.some((each) => each !== BACKGROUND)) return null;
    return this.#inTurn((track) => this.#close(track, others.length > 0));
  }

  /** Call when nothing runs any more. No capture depends on a result having arrived. */
  async releaseAll(): Promise<void> {
    this.#holders.clear();
    await this.#inTurn((track) => this.#close(track, false));
  }

  /** Runs `work` after the captures that are under way. Null without snapshots. */
  use<T>(work: (snapshots: Snapshots) => Promise<T>): Promise<T | null> {
    return this.#inTurn(({ snapshots }) => work(snapshots));
  }

  /** Runs `work` on a snapshot of this very moment. */
  useFresh<T>(work: (snapshots: Snapshots, id: SnapshotId) => Promise<T>): Promise<T | null> {
    this.start();
    return this.#inTurn(async (track) => {
      if (track.open) await this.#close(track, true);
      else track.base = await this.#withRoom(track.snapshots, () => track.snapshots.capture());
      return work(track.snapshots, track.base);
    });
  }

  /** What the whole job has changed, and the snapshot from before it. */
  summary(): Promise<{ start: SnapshotId; changes: FileChange[] } | null> {
    return this.#inTurn(async ({ snapshots, base }) => {
      const timeline = await this.#rt.store.read((tx) => listOperations(tx, this.#owner));
      return { start: timeline[0]?.before ?? base, changes: await snapshots.changes(spansOf(timeline)) };
    });
  }

  async #takeFirst(): Promise<void> {
    const snapshots = await snapshotsOf(this.#rt, this.#owner);
    const timeline = await loadTimeline(this.#rt, this.#owner, snapshots, true);
    const base = await this.#withRoom(snapshots, () => snapshots.capture(this.#host.cancelled));
    const cutOff = timeline.find((each) => isRestore(each) && each.after === null);
    const start = { kind: { type: "start" }, before: base, after: base, startedAtMs: this.#rt.clock.nowMs() } as const;
    await this.#host.write(async (tx) => {
      if (cutOff) await closeOperation(tx, this.#owner, cutOff.seq, { before: cutOff.before, after: base });
      await insertOperation(tx, this.#owner, start);
    });
    this.#track = { snapshots, base, open: null };
  }

  async #open(track: Track, kind: OperationKind, startedAtMs = this.#rt.clock.nowMs()): Promise<void> {
    track.open = await this.#host.write((tx) =>
      insertOperation(tx, this.#owner, { kind, before: track.base, after: null, startedAtMs }),
    );
  }

  async #close(track: Track, reopen: boolean): Promise<Span | null> {
    const { open, snapshots } = track;
    if (!open) return null;
    const span = await this.#withRoom(snapshots, () => snapshots.captureSpan(open.before, open.startedAtMs));
    const inDoubt = open.kind.type === "agent" && span.before !== span.after && this.#attribution;
    const isOwn = !inDoubt || (await inDoubt(await snapshots.changes([span]), open.startedAtMs));
    await this.#host.write((tx) =>
      endOperation(this.#rt, tx, this.#owner, open, isOwn ? span : { ...span, before: span.after }),
    );
    track.base = span.after;
    track.open = null;
    if (reopen) await this.#open(track, open.kind, open.startedAtMs);
    return span;
  }

  /** Repeats a capture that did not fit under the ceiling, if room can be made for it. */
  async #withRoom<T>(snapshots: Snapshots, capture: () => Promise<T>): Promise<T> {
    const captured = await capture();
    const bytes = snapshots.shortfallBytes();
    if (bytes <= 0 || bytes >= this.#refusedBytes) return captured;
    if (await makeRoom(this.#rt, this.#owner.project, snapshots, bytes)) {
      this.#host.notice("Snapshots reached their ceiling, so those of the oldest finished jobs were removed.");
      return capture();
    }
    if (this.#refusedBytes === Number.POSITIVE_INFINITY) this.#host.notice(FULL);
    this.#refusedBytes = bytes;
    return captured;
  }

  #inTurn<T>(work: (track: Track) => Promise<T>): Promise<T | null> {
    const turn = this.#queue.run(async () => {
      try {
        return this.#track && (await work(this.#track));
      } catch (error) {
        return this.#giveUp(error);
      }
    });
    // The first snapshot of a large workspace takes minutes, which must not use up the job's time.
    return this.#phase === "starting" ? this.#timekeeper.uncharged(() => turn) : turn;
  }

  #giveUp(error: unknown): null {
    this.#track = null;
    if (error instanceof BelayError && error.code.startsWith("snapshot_")) {
      const wasCalledOff = this.#phase === "starting" && this.#host.cancelled.aborted;
      if (!wasCalledOff)
        this.#host.notice(`This attempt goes on without snapshots, and may not be undoable. ${error.message}`);
    } else {
      this.#host.fail(error);
    }
    return null;
  }
}
