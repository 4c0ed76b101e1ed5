import { LEASE_MS } from "../../src/core/clock.ts";
import type { Process } from "./process.ts";
import type { Scene } from "./scene.ts";

/** A transaction is named by each audit fact that it writes, and is a `heartbeat` if it writes none. */
const COMMITS = [
  "job.submitted",
  "attempt.started",
  "call",
  "heartbeat",
  "approval.requested",
  "approval.decided",
  "approval.applied",
  "effect.claimed",
  "effect.settled",
  "breaker",
  "attempt.ended",
  "job.resumed",
  "message.sent",
  "message.delivered",
  "review",
];

const NIGHT_POINTS = [
  ...COMMITS.flatMap((name) => [`before:${name}`, `after:${name}`]),
  "after:read",
  "agent.launched",
  "effect.sent",
];

/** The note that a landing is about to move main has no audit entry, and so is a `heartbeat`. */
export const LANDING_POINTS = [
  "main.checking",
  "main.moved",
  ...["heartbeat", "job.landed"].flatMap((name) => [`before:${name}`, `after:${name}`]),
];

export const POINTS = [...NIGHT_POINTS, ...LANDING_POINTS];

/** The points that a run passes often. Any other is struck the first time. */
const MAX_SPARES: Record<string, number> = {
  read: 40,
  heartbeat: 20,
  "job.submitted": 1,
  "attempt.started": 3,
  "agent.launched": 3,
  call: 2,
  "attempt.ended": 3,
};

/** With `disconnect`, one transaction gets no answer, whether or not it has committed. */
export const KINDS = [
  "kill",
  "disconnect",
  "short pause",
  "long pause",
  "short outage",
  "long outage",
  "short partition",
  "long partition",
] as const;

interface Fault {
  point: string;
  kind: (typeof KINDS)[number];
  /** How often the point is passed unharmed first. */
  spares: number;
}

/** Strikes processes at named points, until the calm. */
export class Faults {
  readonly #scene: Scene;
  readonly #cutUntilMs = new Map<string, number>();
  #armed: Fault[] = [];
  #lastsUntilMs = 0;

  constructor(scene: Scene) {
    this.#scene = scene;
    this.arm(NIGHT_POINTS, 2, 6, MAX_SPARES);
  }

  /** Chooses from `min` to `max` faults at these points. */
  arm(points: readonly string[], min: number, max: number, maxSpares: Record<string, number> = {}): void {
    const { random } = this.#scene;
    this.#armed = random.some(min, max, () => {
      const point = random.pick(points);
      const kind = random.pick(["kill", "kill", "disconnect", "disconnect", ...KINDS] as const);
      return { point, kind, spares: random.int(0, maxSpares[point.replace(/.*:/, "")] ?? 0) };
    });
  }

  /** What has begun runs its course. */
  calm(): void {
    this.#armed = [];
  }

  /** Whether a long pause or outage is under way. */
  isLasting(): boolean {
    return this.#scene.timeline.nowMs < this.#lastsUntilMs;
  }

  isCutOff({ host }: Process): boolean {
    return this.#scene.timeline.nowMs < (this.#cutUntilMs.get(host) ?? 0);
  }

  /** The kind of fault that the process meets at one of these points, if any. */
  reach(process: Process, points: readonly string[]): Fault["kind"] | null {
    const fault = this.#armed.find((each) => points.includes(each.point) && each.spares-- <= 0);
    if (!fault) return null;
    this.#armed = this.#armed.filter((each) => each !== fault);
    this.#scene.note(process, `meets a ${fault.kind} at ${fault.point}`, fault.kind, fault.point);
    this.#strike(process, fault.kind);
    return fault.kind;
  }

  #strike(process: Process, kind: Fault["kind"]): void {
    const { random, timeline, hosts } = this.#scene;
    if (kind === "disconnect") return;
    const forMs = kind.startsWith("long") ? random.int(LEASE_MS - 3000, LEASE_MS + 12_000) : random.int(500, 8000);
    const untilMs = timeline.nowMs + forMs;
    process.wasKilled = kind === "kill";
    if (kind === "kill") process.kill();
    else if (kind.endsWith("pause")) process.pausedUntilMs = untilMs;
    else
      for (const host of kind.endsWith("outage") ? hosts : [process.host])
        this.#cutUntilMs.set(host, Math.max(untilMs, this.#cutUntilMs.get(host) ?? 0));
    if (kind.startsWith("long")) this.#lastsUntilMs = untilMs;
    if (kind !== "kill") this.#scene.disturbedMs += forMs;
  }
}
