import type { FileChange } from "../../core/edits.ts";
import { isSnapshotFault } from "../../core/errors.ts";
import type { Footprint } from "../../core/risk/footprint.ts";
import { SerialQueue } from "../../core/serial-queue.ts";
import { isRestore, type Operation, type OperationKind, spansOf } from "../../core/timeline.ts";
import type { SnapshotId, Snapshots, Span } from "../../host/snapshots/index.ts";
import { closeOperation, insertOperation, listOperations } from "../../store/operations.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";
import { ANYTHING, type Claim, claimOfCall, joinClaims } from "./claim.ts";
import { makeRoom } from "./gc-snapshots.ts";
import { endOperation, loadTimeline, type SnapshotOwner, snapshotsOf } from "./timeline.ts";

/** The holder that stands for background commands. */
export const BACKGROUND = "background";

/** A capture waits this long after a result, so that it takes no processor from the agent's next request. */
const ANSWER_MS = 15;

const FULL =
  "Snapshots have reached their ceiling, so some new contents are not saved, and a call that would destroy those asks " +
  "first. Have git ignore large generated folders, or raise `snapshots.max_size`.";

interface Track {
  snapshots: Snapshots;
  /** The last capture. */
  base: SnapshotId;
  open: { operation: Operation; claims: Claim[] } | null;
}

/** A call, as it is about to run. */
export interface SavedCall {
  /** What it would destroy for good. */
  lost: string[];
  claim: Claim;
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
  readonly #holders = new Map<string, Claim>();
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
    return [...this.#holders.keys()];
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

  /**
   * Saves what a call is about to change, as it is now, since a person may have written since the last capture. Call it
   * just before `hold`.
   */
  async save(footprint: Footprint): Promise<SavedCall> {
    this.start();
    const claims = [...this.#holders.values()];
    const saved = await this.#inTurn(async (track) => {
      const { snapshots, base } = track;
      const named = await snapshots.resolve(footprint);
      const claim = claimOfCall(footprint, named);
      if (footprint.unnamed === "nothing" && (await snapshots.holds(base, named.endangered)))
        return { lost: [], claim };
      const { id, lost } = await this.#withRoom(snapshots, () =>
        snapshots.save(base, named.endangered, footprint.targets),
      );
      await this.#advance(track, id, claims);
      return { lost, claim };
    });
    return saved ?? { lost: await this.#lostWithoutSnapshots(footprint), claim: ANYTHING };
  }

  /** Resolves once the work may begin: the operation before it has been captured, and this one is stored. */
  async hold(holder: string, claim = ANYTHING, type: "agent" | "check" = "agent"): Promise<void> {
    this.start();
    this.#holders.set(holder, claim);
    // A later holder waits its turn too, since the operation that it joins may not be stored yet.
    await this.#inTurn(async (track) => {
      if (track.open) track.open.claims.push(claim);
      else await this.#open(track, { type }, [claim]);
    });
  }

  /** Returns the span of the operation, if this release closed it. The caller does not have to wait. */
  async release(holder: string): Promise<Span | null> {
    if (!this.#holders.delete(holder)) return null;
    // With only background work left, the call's changes are captured and a new operation begins.
    if (this.holders.some((each) => each !== BACKGROUND)) return null;
    const claims = [...this.#holders.values()];
    return this.#inTurn((track) => this.#close(track, claims, ANSWER_MS));
  }

  /** Call when nothing runs any more. No capture depends on a result having arrived. */
  async releaseAll(): Promise<void> {
    this.#holders.clear();
    await this.#inTurn((track) => this.#close(track, []));
  }

  /** Runs `work` after the captures that are under way. Null without snapshots. */
  use<T>(work: (snapshots: Snapshots) => Promise<T>): Promise<T | null> {
    return this.#inTurn(({ snapshots }) => work(snapshots));
  }

  /** Runs `work` on a snapshot of this very moment. */
  useFresh<T>(work: (snapshots: Snapshots, id: SnapshotId) => Promise<T>): Promise<T | null> {
    this.start();
    const claims = [...this.#holders.values()];
    return this.#inTurn(async (track) => {
      await this.#advance(track, await this.#capture(track), claims);
      return work(track.snapshots, track.base);
    });
  }

  /** What the job has changed, as a whole or since some time, and the snapshot from before that. */
  summary(sinceMs = 0): Promise<{ start: SnapshotId; changes: FileChange[] } | null> {
    return this.#inTurn(async ({ snapshots, base }) => {
      const all = await this.#rt.store.read((tx) => listOperations(tx, this.#owner));
      const timeline = all.filter(({ startedAtMs }) => startedAtMs >= sinceMs);
      return { start: timeline[0]?.before ?? base, changes: await snapshots.changes(spansOf(timeline)) };
    });
  }

  /** What the job has changed of git's state, in words. */
  gitChanges(): Promise<string[] | null> {
    return this.#inTurn(async ({ snapshots }) => {
      const timeline = await this.#rt.store.read((tx) => listOperations(tx, this.#owner));
      return snapshots.gitChanges(spansOf(timeline));
    });
  }

  async #takeFirst(): Promise<void> {
    const snapshots = await snapshotsOf(this.#rt, this.#owner);
    const timeline = await loadTimeline(this.#rt, this.#owner, snapshots, true);
    const options = { like: spansOf(timeline).at(-1)?.after, signal: this.#host.cancelled };
    const base = await this.#withRoom(snapshots, () => snapshots.capture(options));
    const cutOff = timeline.find((each) => isRestore(each) && each.after === null);
    const start = {
      kind: { type: "start", expires: true },
      before: base,
      after: base,
      startedAtMs: this.#rt.clock.nowMs(),
    } as const;
    await this.#host.write(async (tx) => {
      if (cutOff) await closeOperation(tx, this.#owner, cutOff.seq, { before: cutOff.before, after: base });
      await insertOperation(tx, this.#owner, start);
    });
    this.#track = { snapshots, base, open: null };
  }

  async #open(track: Track, kind: OperationKind, claims: Claim[], startedAtMs = this.#rt.clock.nowMs()): Promise<void> {
    const operation = await this.#host.write((tx) =>
      insertOperation(tx, this.#owner, { kind, before: track.base, after: null, startedAtMs }),
    );
    track.open = { operation, claims };
  }

  async #close(track: Track, goingOn: Claim[], delayMs = 0): Promise<Span | null> {
    return track.open && this.#advance(track, await this.#capture(track, delayMs), goingOn);
  }

  /** Makes a new snapshot the base. That ends the open operation, and begins another for the claims that go on. */
  async #advance(track: Track, after: SnapshotId, goingOn: Claim[]): Promise<Span | null> {
    const { open, snapshots } = track;
    track.base = after;
    if (!open) return null;
    const { kind, before, startedAtMs } = open.operation;
    const { mayHaveChanged, certain } = joinClaims(open.claims, this.#rt.clock.nowMs() - startedAtMs);
    const span = await snapshots.captureSpan(before, { startedAtMs, mayHaveChanged }, after);
    const inDoubt = kind.type === "agent" && span.before !== span.after && this.#attribution;
    const isOwn = !inDoubt || (await inDoubt(await snapshots.changes([span]), startedAtMs));
    const ended = kind.type === "agent" ? { ...open.operation, kind: { ...kind, named: certain } } : open.operation;
    await this.#host.write((tx) =>
      endOperation(this.#rt, tx, this.#owner, ended, isOwn ? span : { before: after, after }),
    );
    track.open = null;
    if (goingOn.length > 0) await this.#open(track, kind, goingOn, startedAtMs);
    return span;
  }

  #capture({ snapshots, base, open }: Track, delayMs = 0): Promise<SnapshotId> {
    const created = open?.claims.flatMap((claim) => claim.created ?? []);
    return this.#withRoom(snapshots, () => snapshots.capture({ like: base, created, delayMs }));
  }

  /** A person who has turned snapshots off is asked about what a call deletes or discards, but not about every edit. */
  async #lostWithoutSnapshots(footprint: Footprint): Promise<string[]> {
    const { enabled } = this.#owner.settings;
    const targets = footprint.targets.filter(({ access }) => enabled || (access !== "write" && access !== "move"));
    if (targets.length === 0) return [];
    const snapshots = await snapshotsOf(this.#rt, this.#owner);
    const { endangered } = await snapshots.resolve({ ...footprint, targets });
    return snapshots.lostWithout(
      endangered,
      targets.filter(({ access }) => access === "rewind"),
    );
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
    if (isSnapshotFault(error)) {
      const wasCalledOff = this.#phase === "starting" && this.#host.cancelled.aborted;
      if (!wasCalledOff)
        this.#host.notice(
          `This attempt goes on without snapshots, so it may not be undoable, and a call that would destroy a file asks first. ${error.message}`,
        );
    } else {
      this.#host.fail(error);
    }
    return null;
  }
}
