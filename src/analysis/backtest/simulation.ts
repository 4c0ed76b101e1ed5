import type { Config } from "../../config/load.ts";
import type { Refusal, Start } from "../../core/admission.ts";
import { admit, type Surroundings } from "../../core/admit.ts";
import type { Job } from "../../core/job.ts";
import type { Lesson } from "../../core/lanes/routing.ts";
import { policyOfClass } from "../../core/recovery.ts";
import { NO_SPEND } from "../../core/spend.ts";
import { laneKey } from "../history/read.ts";
import { Agenda, PHASE } from "./event-queue.ts";
import type { Past, RecordedJob, Run } from "./past.ts";
import { Policies } from "./policies.ts";
import { Board } from "./simulated-breakers.ts";
import { Passage } from "./simulated-job.ts";
import { Tally } from "./tally.ts";
import { WaitingRoom } from "./waiting-room.ts";

/** A real worker takes a moment to see that a hold has ended. A launch this much too early is still the same launch. */
const GRACE_MS = 60_000;

/** The end of the day that a time falls on, for daily caps. */
export type DayEnd = (ms: number) => number;

/** One policy over one history. It only keeps time and count: `admit` and `learn` decide. */
export class Simulation {
  readonly tally = new Tally();
  readonly policies: Policies;
  readonly #dayEnd: DayEnd;
  readonly #agenda = new Agenda();
  readonly #waiting = new WaitingRoom(this.#agenda, (passage) => this.#ask(passage));
  readonly #board = new Board(this.tally, (context) => this.#waiting.release(context, this.#nowMs));
  readonly #running = new Map<string, Job>();
  #today = { endsAtMs: -Infinity, spent: [] as { lane: string; tokens: number; cost: number }[] };
  #nowMs = -Infinity;
  #arrivals = 0;

  constructor(config: Config, resets: Past["resets"], dayEnd: DayEnd) {
    this.policies = new Policies(config);
    this.#dayEnd = dayEnd;
    for (const [age, { context, atMs }] of resets.entries())
      this.#agenda.add({ atMs, phase: PHASE.reset, age, act: () => this.#board.reset(context, atMs) });
  }

  arrive(recorded: RecordedJob): void {
    this.#runUntil(recorded.steps[0].askedAtMs);
    const policy = this.policies.of(recorded);
    this.#ask(new Passage(recorded, policy, this.#arrivals++, this.tally.of(policy.lane.name)));
  }

  stop(endMs: number): void {
    this.#runUntil(endMs);
    this.#board.stop(endMs);
    for (const passage of this.#waiting.left()) {
      passage.mark("still_held");
      passage.endHold(endMs);
      passage.turnAway(null);
    }
  }

  #runUntil(untilMs: number): void {
    for (let due = this.#agenda.takeDue(untilMs); due; due = this.#agenda.takeDue(untilMs)) {
      this.#tick(due.atMs);
      due.act();
    }
    this.#tick(untilMs);
  }

  #tick(ms: number): void {
    this.#nowMs = Math.max(this.#nowMs, ms);
    if (this.#nowMs >= this.#today.endsAtMs) this.#today = { endsAtMs: this.#dayEnd(this.#nowMs), spent: [] };
  }

  #ask(passage: Passage): void {
    // A step that was never launched lasts until a person takes the job up again.
    const resumed = passage.step.run ? undefined : passage.next;
    if (resumed && resumed.askedAtMs <= this.#nowMs) {
      this.#moveOn(passage);
      return;
    }
    const admission = admit(passage.job, this.#around(passage.job));
    if (admission.type === "hold") {
      passage.hold(this.#nowMs);
      this.#waiting.add(passage, admission, this.#nowMs, resumed?.askedAtMs);
      return;
    }
    passage.endHold(this.#nowMs);
    if (admission.type === "start") this.#start(passage, admission);
    else this.#refuse(passage, admission);
  }

  #around(job: Job): Surroundings {
    const breakers = this.#board.facing(job, this.#nowMs);
    const running = breakers.flatMap(({ breaker }) =>
      breaker.state === "half_open" ? (this.#running.get(breaker.probe.holder) ?? []) : [],
    );
    const [nowMs, today, spend] = [this.#nowMs, this.#today, NO_SPEND];
    return {
      nowMs,
      today,
      spend,
      breakers,
      running,
      limits: {},
      predecessor: null,
      sandboxProblem: null,
      session: null,
    };
  }

  #refuse(passage: Passage, { state }: Refusal): void {
    passage.mark(state === "dropped" ? "drops" : "refusals");
    if (passage.step.run) {
      passage.turnAway(null);
      this.#leave(passage);
    } else this.#moveOn(passage);
  }

  #start(passage: Passage, admission: Start): void {
    const { job, step } = passage;
    const { run, heldUntilMs = Infinity } = step;
    const { lane, blocks } = admission;
    const earlyMs = run ? run.startMs - this.#nowMs : 0;
    // Its hold has ended when it really did, so it was a worker or a slot that it then waited for.
    if (run && earlyMs > GRACE_MS && Math.abs(heldUntilMs - this.#nowMs) <= GRACE_MS) {
      this.#askAt(passage, run.startMs);
      return;
    }
    const rerouted = lane.name !== job.policy.lane.name;
    if (rerouted) passage.mark("reroutes");
    if (blocks.some(({ observed }) => observed)) passage.mark("observed");
    const sameLane = run !== null && (lane.name === run.lane || laneKey(lane.name) === laneKey(run.lane));
    if (sameLane && earlyMs >= 0 && earlyMs <= GRACE_MS) {
      this.#launch(passage, admission, run);
      return;
    }
    // Nothing is made up for a run that never took place: it takes no probe and teaches nothing.
    passage.mark("unknowns");
    if (earlyMs < 0 || (rerouted && !sameLane)) passage.turnAway({ lane: lane.name, atMs: this.#nowMs });
    this.#charge(passage, lane.name);
    this.#leave(passage);
  }

  #launch(passage: Passage, { lane, probes }: Start, run: Run): void {
    const { job } = passage;
    if (lane !== job.policy.lane) job.policy = { ...job.policy, lane };
    const { tried, shut, counted } = job.routing;
    job.routing = {
      tried: tried.includes(lane.name) ? tried : [...tried, lane.name],
      shut: run.shut === undefined ? shut : { ...shut, [lane.name]: run.shut },
      counted,
    };
    for (const each of probes) this.#board.save(each, this.#nowMs);
    passage.probes = [...passage.probes, ...probes.map(({ context }) => context)];
    if (passage.probes.length > 0) this.#running.set(job.id, job);
    const act = (): void => {
      this.#running.delete(job.id);
      if (run.lesson) this.#teach(passage, run.lesson);
      if (!passage.next?.run) this.#charge(passage, lane.name);
      this.#moveOn(passage);
    };
    if (run.endMs < Infinity) this.#agenda.add({ atMs: run.endMs, phase: PHASE.end, age: passage.age, act });
  }

  #moveOn(passage: Passage): void {
    const { next } = passage;
    if (next) {
      passage.moveOn(next);
      this.#askAt(passage, next.askedAtMs);
    } else this.#leave(passage);
  }

  #askAt(passage: Passage, atMs: number): void {
    this.#agenda.add({ atMs, phase: PHASE.ask, age: passage.age, act: () => this.#ask(passage) });
  }

  #leave(passage: Passage): void {
    if (passage.probes.length > 0) this.#teach(passage, { type: "void" });
  }

  #teach(passage: Passage, recorded: Lesson): void {
    const { job, probes } = passage;
    // The wait where a provider states none is the policy's to choose.
    const lesson =
      recorded.type === "quota"
        ? { ...recorded, backoffMs: policyOfClass("quota_exhausted", job.policy.classes).backoffMs }
        : recorded;
    job.routing = { ...job.routing, counted: this.#board.teach(job, probes, lesson, this.#nowMs) };
    passage.probes = [];
  }

  #charge(passage: Passage, lane: string): void {
    const spent = passage.takeSpend();
    if (!spent) return;
    const total = this.#today.spent.find((each) => each.lane === lane);
    if (total) Object.assign(total, { tokens: total.tokens + spent.tokens, cost: total.cost + spent.cost });
    else this.#today.spent.push({ lane, ...spent });
  }
}
