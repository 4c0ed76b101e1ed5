import { LeftBehind } from "../../host/processes/left-behind.ts";
import { BACKGROUND } from "../workspace/tracker.ts";
import type { GuardContext } from "./context.ts";

const POLL_MS = 100;

/** Holds the tracker's operation open for as long as something that the agent left running may write. */
export class BackgroundWork {
  readonly #context: GuardContext;
  /** By the call that has `&` or `setsid` in it. */
  readonly #detached = new Map<string, LeftBehind>();
  /** The agent's own word on its background tasks. */
  #hasTasks = false;

  constructor(context: GuardContext) {
    this.#context = context;
  }

  noteTasks(hasTasks: boolean): void {
    this.#hasTasks = hasTasks;
    void this.#update();
  }

  /** Call before the command starts. */
  noteDetachingCall(key: string): Promise<unknown> {
    const { job, conversation } = this.#context;
    const marks = [`BELAY_JOB=${job.id}`, ...(conversation ? [`=${conversation}`] : [])];
    this.#detached.set(key, new LeftBehind(job.workspace, marks));
    return this.#update();
  }

  noteResult(key: string): void {
    const left = this.#detached.get(key);
    if (left) this.#follow(key, left).catch((fault) => this.#context.writer.fail(fault));
  }

  async #follow(key: string, left: LeftBehind): Promise<void> {
    const { rt, heartbeat } = this.#context;
    left.find();
    while (await left.isAnyAlive()) {
      await rt.clock.sleep(POLL_MS, heartbeat.stopped);
      if (heartbeat.stopped.aborted) return;
    }
    this.#detached.delete(key);
    // Only ever a release, since the attempt may have released everything meanwhile.
    if (!this.#hasTasks && this.#detached.size === 0) await this.#update();
  }

  #update(): Promise<unknown> {
    const { tracker } = this.#context;
    return this.#hasTasks || this.#detached.size > 0 ? tracker.hold(BACKGROUND) : tracker.release(BACKGROUND);
  }
}
