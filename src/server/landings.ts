// The landings that this server runs. One may take as long as the checks do, so its request returns at once.
import { messageOf } from "../core/errors.ts";
import type { LandingResult } from "../core/landing.ts";
import type { Runtime } from "../supervisor/runtime.ts";
import type * as shapes from "./shapes.ts";

const MAX_KEPT = 50;
const MAX_LINES = 50;

type Work = (say: (text: string) => void, signal: AbortSignal) => Promise<LandingResult[]>;

export class Landings {
  /** Counts the changes to them. */
  version = 0;
  readonly #closing: AbortSignal;
  readonly #ends = new Set<Promise<void>>();
  #all: shapes.Landing[] = [];

  constructor(closing: AbortSignal) {
    this.#closing = closing;
  }

  /** Newest first. */
  of(projects: readonly string[]): shapes.Landing[] {
    return this.#all.filter(({ project }) => projects.includes(project));
  }

  /** Asking again for a landing that is under way gives that landing. */
  start(
    rt: Runtime,
    asked: Pick<shapes.Landing, "project" | "jobs" | "titles" | "pull_request">,
    work: Work,
  ): shapes.Landing {
    const keyOf = ({ project, jobs, pull_request }: typeof asked): string =>
      JSON.stringify([project, jobs, pull_request]);
    const same = this.#all.find((each) => each.state === "running" && keyOf(each) === keyOf(asked));
    if (same) return same;
    const started_at = new Date(rt.clock.nowMs()).toISOString();
    const landing: shapes.Landing = {
      ...asked,
      id: rt.randomHex(4),
      by: rt.actor,
      started_at,
      state: "running",
      progress: [],
      results: [],
      error: null,
    };
    const change = (fields: Partial<shapes.Landing>): void => {
      Object.assign(landing, fields);
      this.version++;
    };
    const say = (text: string): void => change({ progress: [...landing.progress, text].slice(-MAX_LINES) });
    this.#all = [landing, ...this.#all.filter(({ state }, index) => state === "running" || index < MAX_KEPT)];
    this.version++;
    const end = work(say, this.#closing).then(
      (results) => change({ state: "ended", results }),
      (error) => change({ state: "failed", error: rt.secrets.redact(messageOf(error)) }),
    );
    this.#ends.add(end);
    void end.then(() => this.#ends.delete(end));
    return landing;
  }

  /** Call once `closing` is aborted, and before the store is closed. */
  async ended(): Promise<void> {
    await Promise.all(this.#ends);
  }
}
