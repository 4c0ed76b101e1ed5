import type { Fact } from "../../src/core/audit/entries.ts";

/** An audit entry, as it is committed. */
export interface Written {
  chain: string;
  fact: Fact;
}

/** Work that is going well passes an infra breaker without a probe. */
const UNDER_WAY = ["retry", "advice", "approval"];

/** Counts the attempts that start on a lane whose breaker is not closed, whatever the breaker takes them for. */
export class Probes {
  /** By tripped breaker: the job that is trying its lane. */
  readonly #trying = new Map<string, string | null>();

  /** Describes a second probe, if this commit starts one. */
  follow(written: readonly Written[], reached: Set<string>): string | null {
    for (const { chain: job, fact } of written) {
      if (fact.type === "breaker" && fact.state === "closed") this.#trying.delete(fact.context);
      if (fact.type === "breaker" && fact.state === "open") this.#trying.set(fact.context, null);
      if (fact.type === "attempt.ended")
        for (const [context, prober] of this.#trying) if (prober === job) this.#trying.set(context, null);
      if (fact.type !== "attempt.started") continue;
      for (const kind of UNDER_WAY.includes(fact.cause) ? ["quota"] : ["quota", "infra"]) {
        const context = `${kind}:${fact.lane}`;
        const prober = this.#trying.get(context);
        if (prober) return `Job ${job} passed ${context} while job ${prober} was its probe.`;
        if (prober === undefined) continue;
        this.#trying.set(context, job);
        reached.add(`a probe of ${kind}`).add("a probe");
      }
    }
    return null;
  }
}
