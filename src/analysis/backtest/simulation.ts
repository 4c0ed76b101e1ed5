import type { Config } from "../../config/load.ts";
import type { Refusal, Start } from "../../core/admission.ts";
import { type AdmissionInput, admit } from "../../core/admit.ts";
import type { Job } from "../../core/job.ts";
import type { LaneOutcome } from "../../core/lanes/routing.ts";
import { policyOfClass } from "../../core/recovery.ts";
import { NO_SPEND } from "../../core/spend.ts";
import { laneKey } from "../history/read.ts";
import { EventQueue, PHASE } from "./event-queue.ts";
import type { Past, RecordedJob, Run } from "./past.ts";
import { Policies } from "./policies.ts";
import { SimulatedBreakers } from "./simulated-breakers.ts";
import { SimulatedJob } from "./simulated-job.ts";
import { Tally } from "./tally.ts";
import { WaitingRoom } from "./waiting-room.ts";

/** A real worker takes a moment to see that a hold has ended. A launch this much too early is still the same launch. */
const GRACE_MS = 60_000;

/** The end of the day that a time falls on, for daily caps. */
export type DayEnd = (ms: number) => number;

/** Runs one policy over one history. It only keeps the time and the counts: `admit` and `applyOutcome` decide. */
export class Simulation {
  readonly tally = new Tally();
  readonly policies: Policies;
  readonly #dayEnd: DayEnd;
  readonly #events = new EventQueue();
  readonly #waiting = new WaitingRoom(this.#events, (simulated) => this.#ask(simulated));
  readonly #simulatedBreakers = new SimulatedBreakers(this.tally, (context) =>
    this.#waiting.release(context, this.#nowMs),
  );
  readonly #running = new Map<string, Job>();
  #today = { endsAtMs: -Infinity, spent: [] as { lane: string; tokens: number; cost: number }[] };
  #nowMs = -Infinity;
  #arrivals = 0;

  constructor(config: Config, resets: Past["resets"], dayEnd: DayEnd) {
    this.policies = new Policies(config);
    this.#dayEnd = dayEnd;
    for (const [age, { context, atMs }] of resets.entries())
      this.#events.add({ atMs, phase: PHASE.reset, age, act: () => this.#simulatedBreakers.reset(context, atMs) });
  }

  arrive(recorded: RecordedJob): void {
    this.#runUntil(recorded.starts[0].askedAtMs);
    const policy = this.policies.of(recorded);
    this.#ask(new SimulatedJob(recorded, policy, this.#arrivals++, this.tally.of(policy.lane.name)));
  }

  stop(endMs: number): void {
    this.#runUntil(endMs);
    this.#simulatedBreakers.stop(endMs);
    for (const simulated of this.#waiting.left()) {
      simulated.mark("still_held");
      simulated.endHold(endMs);
      simulated.tallyPrevented(null);
    }
  }

  #runUntil(untilMs: number): void {
    for (let due = this.#events.takeDue(untilMs); due; due = this.#events.takeDue(untilMs)) {
      this.#tick(due.atMs);
      due.act();
    }
    this.#tick(untilMs);
  }

  #tick(ms: number): void {
    this.#nowMs = Math.max(this.#nowMs, ms);
    if (this.#nowMs >= this.#today.endsAtMs) this.#today = { endsAtMs: this.#dayEnd(this.#nowMs), spent: [] };
  }

  #ask(simulated: SimulatedJob): void {
    // A request that was never launched lasts until a person resumes the job.
    const resumed = simulated.step.run ? undefined : simulated.next;
    if (resumed && resumed.askedAtMs <= this.#nowMs) {
      this.#moveOn(simulated);
      return;
    }
    const admission = admit(simulated.job, this.#admissionInput(simulated.job));
    if (admission.type === "hold") {
      simulated.hold(this.#nowMs);
      this.#waiting.add(simulated, admission, this.#nowMs, resumed?.askedAtMs);
      return;
    }
    simulated.endHold(this.#nowMs);
    if (admission.type === "start") this.#start(simulated, admission);
    else this.#refuse(simulated, admission);
  }

  #admissionInput(job: Job): AdmissionInput {
    const breakers = this.#simulatedBreakers.trippedFor(job, this.#nowMs);
    const running = breakers.flatMap(({ breaker }) =>
      breaker.state === "half_open" ? (this.#running.get(breaker.probe.holder) ?? []) : [],
    );
    return {
      nowMs: this.#nowMs,
      today: this.#today,
      spend: NO_SPEND,
      breakers,
      running,
      limits: {},
      predecessor: null,
      sandboxProblem: null,
      session: null,
    };
  }

  #refuse(simulated: SimulatedJob, { state }: Refusal): void {
    simulated.mark(state === "dropped" ? "drops" : "refusals");
    if (simulated.step.run) {
      simulated.tallyPrevented(null);
      this.#leave(simulated);
    } else this.#moveOn(simulated);
  }

  #start(simulated: SimulatedJob, admission: Start): void {
    const { job, step: request } = simulated;
    const { run, heldUntilMs = Infinity } = request;
    const { lane, blocks } = admission;
    const earlyMs = run ? run.startMs - this.#nowMs : 0;
    // The hold ended when it really did, so the rest of the real wait was for a worker or a slot.
    if (run && earlyMs > GRACE_MS && Math.abs(heldUntilMs - this.#nowMs) <= GRACE_MS) {
      this.#askAt(simulated, run.startMs);
      return;
    }
    const rerouted = lane.name !== job.policy.lane.name;
    if (rerouted) simulated.mark("reroutes");
    if (blocks.some(({ observed }) => observed)) simulated.mark("observed");
    const sameLane = run !== null && (lane.name === run.lane || laneKey(lane.name) === laneKey(run.lane));
    if (sameLane && earlyMs >= 0 && earlyMs <= GRACE_MS) {
      this.#launch(simulated, admission, run);
      return;
    }
    // This run never took place, so its outcome is unknown. It probes no breaker, and no breaker counts it.
    simulated.mark("unknowns");
    if (earlyMs < 0 || (rerouted && !sameLane)) simulated.tallyPrevented({ lane: lane.name, atMs: this.#nowMs });
    this.#charge(simulated, lane.name);
    this.#leave(simulated);
  }

  #launch(simulated: SimulatedJob, { lane, probes }: Start, run: Run): void {
    const { job } = simulated;
    if (lane !== job.policy.lane) job.policy = { ...job.policy, lane };
    const { tried, excluded, counted } = job.routing;
    job.routing = {
      tried: tried.includes(lane.name) ? tried : [...tried, lane.name],
      excluded: run.excluded === undefined ? excluded : { ...excluded, [lane.name]: run.excluded },
      counted,
    };
    for (const each of probes) this.#simulatedBreakers.save(each, this.#nowMs);
    simulated.probes = [...simulated.probes, ...probes.map(({ context }) => context)];
    if (simulated.probes.length > 0) this.#running.set(job.id, job);
    const act = (): void => {
      this.#running.delete(job.id);
      if (run.laneOutcome) this.#recordOutcome(simulated, run.laneOutcome);
      if (!simulated.next?.run) this.#charge(simulated, lane.name);
      this.#moveOn(simulated);
    };
    if (run.endMs < Infinity) this.#events.add({ atMs: run.endMs, phase: PHASE.end, age: simulated.age, act });
  }

  #moveOn(simulated: SimulatedJob): void {
    const { next } = simulated;
    if (next) {
      simulated.moveOn(next);
      this.#askAt(simulated, next.askedAtMs);
    } else this.#leave(simulated);
  }

  #askAt(simulated: SimulatedJob, atMs: number): void {
    this.#events.add({ atMs, phase: PHASE.ask, age: simulated.age, act: () => this.#ask(simulated) });
  }

  #leave(simulated: SimulatedJob): void {
    if (simulated.probes.length > 0) this.#recordOutcome(simulated, { type: "void" });
  }

  #recordOutcome(simulated: SimulatedJob, recorded: LaneOutcome): void {
    const { job, probes } = simulated;
    // If the provider stated no wait, the simulated policy chooses it.
    const laneOutcome =
      recorded.type === "quota"
        ? { ...recorded, backoffMs: policyOfClass("quota_exhausted", job.policy.classes).backoffMs }
        : recorded;
    job.routing = {
      ...job.routing,
      counted: this.#simulatedBreakers.recordOutcome(job, probes, laneOutcome, this.#nowMs),
    };
    simulated.probes = [];
  }

  #charge(simulated: SimulatedJob, lane: string): void {
    const spent = simulated.takeSpend();
    if (!spent) return;
    const total = this.#today.spent.find((each) => each.lane === lane);
    if (total) Object.assign(total, { tokens: total.tokens + spent.tokens, cost: total.cost + spent.cost });
    else this.#today.spent.push({ lane, ...spent });
  }
}
