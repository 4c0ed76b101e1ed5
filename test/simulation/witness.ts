import type { Fact } from "../../src/core/audit/entries.ts";
import { LEASE_MS } from "../../src/core/clock.ts";
import type { EffectAction } from "../../src/core/effect.ts";
import { hasCode, messageOf } from "../../src/core/errors.ts";
import type { JobState } from "../../src/core/job.ts";
import { Probes, type Written } from "./probes.ts";
import type { Process } from "./process.ts";
import type { Task } from "./scenario.ts";
import type { Scene } from "./scene.ts";

/** The ten guarantees, and then: no commit is made twice, no agent outlives its attempt, nothing fails without cause. */
export type Check =
  | "jobs"
  | "fence"
  | "effects"
  | "approvals"
  | "probes"
  | "audit"
  | "drain"
  | "messages"
  | "reviews"
  | "landings"
  | "commits"
  | "overlap"
  | "errors";

/** An attempt as it was seen from outside. */
export interface Tenure {
  holder: Process;
  startedMs: number;
  agent: Process | null;
  /** Its agent did all its work. */
  finished: boolean;
  /** Null unless its agent was a reviewer that came to an answer. */
  approved: boolean | null;
  endedBy: Process | null;
}

/** Only the process that holds a job's open attempt may write these to its chain. */
const FENCED = ["agent.launched", "call", "result", "output", "approval.requested", "approval.applied"];

/** Keeps the world's own record, and checks each deed and each commit against it as it happens. */
export class Witness {
  readonly accepted = new Map<string, Task>();
  /** The jobs that somebody has set out to cancel. */
  readonly unwanted = new Set<string>();
  /** Whoever is resuming a job, which may reopen it even if it has just been cancelled. */
  readonly resuming = new Set<Process>();
  readonly seen = new Set<Fact["type"]>();
  readonly states = new Map<string, JobState>();
  readonly tenures = new Map<string, Tenure[]>();
  readonly #scene: Scene;
  readonly #probes = new Probes();
  /** By action: the requests that the person approved, and how often it has run. */
  readonly #leave = new Map<string, { requests: Set<string>; runs: number }>();
  readonly #recorded = new Set<string>();
  /** The messages that no agent has been given, each with its job. */
  readonly #unheard = new Map<string, string>();
  /** The prompts of the jobs, by id. */
  readonly #prompts = new Map<string, string>();
  entries = 0;
  failure: { check: Check; text: string } | null = null;

  constructor(scene: Scene) {
    this.#scene = scene;
  }

  broke(check: Check, text: string): void {
    this.failure ??= { check, text };
  }

  threw(process: Process, error: unknown): void {
    this.#scene.note(process, `fails: ${messageOf(error)}`);
    // A command gives up on a store that it cannot open within seconds.
    const hasCause = hasCode(error, "store_unavailable") || (hasCode(error, "lease_lost") && this.#mayLoseLeases());
    if (!hasCause) this.broke("errors", `${process.name} threw: ${(error instanceof Error && error.stack) || error}`);
  }

  troubled(process: Process, text: string): void {
    this.#scene.note(process, `reports: ${text}`, ...(/taken over/.test(text) ? ["a stale holder is refused"] : []));
    if (!this.#mayLoseLeases() || !/store|taken over/.test(text)) this.broke("errors", `${process.name}: ${text}`);
  }

  approved(action: string, request: string): void {
    this.#leaveFor(action).requests.add(request);
  }

  ranGated(process: Process, action: string): void {
    this.#scene.note(process, `runs ${action}`, "a gated action runs");
    const leave = this.#leaveFor(action);
    if (leave.runs > 0) this.#scene.reached.add("a gated action runs again");
    if (++leave.runs > leave.requests.size)
      this.broke("approvals", `${action} has run ${leave.runs} times, on ${leave.requests.size} approvals.`);
  }

  happened(process: Process, { id, grade }: EffectAction, again: boolean): void {
    if (again) this.broke("effects", `The effect ${id} has happened twice.`);
    if (grade !== "R0") this.ranGated(process, id);
  }

  launched(parent: Process, agent: Process, job: string): void {
    this.#scene.note(parent, `launches ${agent.name} for ${job}`);
    const tenures = this.tenures.get(job) ?? [];
    const own = tenures.findLast(({ holder }) => holder === parent);
    if (!own || own.agent) this.broke("overlap", `${agent.name} was launched for no attempt of its own.`);
    if (!own) return;
    own.agent = agent;
    if (own.endedBy && !isOutOfReach(own)) this.broke("overlap", `${agent.name} was launched after its attempt ended.`);
  }

  finished(agent: Process): void {
    for (const tenure of [...this.tenures.values()].flat()) tenure.finished ||= tenure.agent === agent;
  }

  reviewed(agent: Process, approves: boolean): void {
    this.#scene.note(agent, approves ? "approves" : "does not approve", approves ? "an approval" : "a refused review");
    for (const tenure of [...this.tenures.values()].flat()) if (tenure.agent === agent) tenure.approved = approves;
  }

  /** An author has been given this text, as its brief or as the reply to a hook. */
  heard(text: string): void {
    for (const message of this.#unheard.keys()) if (text.includes(message)) this.#unheard.delete(message);
  }

  committed(process: Process, written: readonly Written[]): void {
    this.entries += written.length;
    const second = this.#probes.follow(written, this.#scene.reached);
    for (const { chain, fact } of written) {
      this.#scene.note(process, `commits to ${chain}: ${JSON.stringify(fact)}`);
      this.#checkFence(process, chain, fact);
      this.seen.add(fact.type);
      this.#checkOnce(fact);
      this.#follow(process, chain, fact);
      if (fact.type === "job.settled" && fact.state === "done") this.#checkDone(chain);
    }
    if (second) this.broke("probes", second);
  }

  #checkFence(process: Process, chain: string, fact: Fact): void {
    const job = fact.type === "effect.claimed" ? fact.job : chain;
    const last = this.tenures.get(job ?? "")?.at(-1);
    if (!last) return;
    const isOpen = !last.endedBy;
    const holds = isOpen && last.holder === process;
    const isStale =
      fact.type === "attempt.started"
        ? isOpen
        : fact.type === "attempt.ended"
          ? !(holds || (isOpen && ["lost", "cancelled"].includes(fact.ending)))
          : !holds && (FENCED.includes(fact.type) || fact.type === "effect.claimed");
    if (isStale) this.broke("fence", `${process.name} committed ${fact.type} for ${job}, whose lease it did not hold.`);
  }

  #checkDone(job: string): void {
    for (const [message, addressee] of this.#unheard)
      if (addressee === job) this.broke("messages", `Job ${job} is done, and no agent has heard ${message}`);
    const task = this.#scene.scenario.tasks.find(({ prompt }) => prompt === this.#prompts.get(job));
    if (task?.reviews && this.tenures.get(job)?.at(-1)?.approved !== true)
      this.broke("reviews", `Job ${job} is done, and no reviewer has approved its latest work.`);
  }

  #checkOnce(fact: Fact): void {
    const name = nameOf(fact);
    if (!name) return;
    const text = `${fact.type} ${name}`;
    if (this.#recorded.has(text)) this.broke("commits", `${text} was committed twice.`);
    this.#recorded.add(text);
  }

  #follow(process: Process, job: string, fact: Fact): void {
    const tenures = this.tenures.get(job) ?? [];
    if (["job.submitted", "job.requeued", "job.resumed"].includes(fact.type)) this.states.set(job, "queued");
    if (fact.type === "job.submitted") this.#prompts.set(job, fact.prompt);
    if (fact.type === "message.sent") {
      this.#unheard.set(fact.text, job);
      this.#scene.reached.add(`a message to a job that is ${this.states.get(job)}`);
    }
    if (fact.type === "job.settled") this.states.set(job, fact.state);
    if (fact.type === "attempt.started") {
      this.states.set(job, "running");
      this.tenures.set(job, [
        ...tenures,
        {
          holder: process,
          startedMs: this.#scene.timeline.nowMs,
          agent: null,
          finished: false,
          approved: null,
          endedBy: null,
        },
      ]);
    }
    const last = tenures.at(-1);
    if (fact.type !== "attempt.ended" || !last) return;
    last.endedBy = process;
    if (last.agent?.isAlive && !isOutOfReach(last)) this.broke("overlap", `${last.agent.name} outlives its attempt.`);
    this.#scene.reached.add(`an attempt is ${fact.ending}`);
    if (fact.ending === "lost" && last.holder.wasKilled) this.#scene.reached.add("a dead holder is taken over");
    if (fact.ending !== "lost" || !last.holder.isAlive) return;
    if (!this.#mayLoseLeases()) this.broke("errors", `An attempt of ${job} was lost, though its holder was well.`);
  }

  /** A disturbance that is well short of a lease must interrupt nothing. */
  #mayLoseLeases(): boolean {
    return this.#scene.disturbedMs > LEASE_MS / 3;
  }

  #leaveFor(action: string): { requests: Set<string>; runs: number } {
    const leave = this.#leave.get(action) ?? { requests: new Set(), runs: 0 };
    this.#leave.set(action, leave);
    return leave;
  }
}

/** Nobody could have stopped its agent in time: its holder was paused, or was killed and taken over from afar. */
function isOutOfReach({ holder, startedMs, endedBy }: Tenure): boolean {
  return (
    endedBy !== null &&
    ((holder.pausedUntilMs > startedMs && endedBy !== holder) || (holder.wasKilled && endedBy.host !== holder.host))
  );
}

/** What tells a fact from others of its type, for those that may be committed only once. */
function nameOf(fact: Fact): string | undefined {
  if (fact.type === "call" || fact.type === "result") return fact.id;
  if (fact.type === "job.submitted") return fact.prompt;
  return fact.type === "message.sent" ? fact.text : undefined;
}
