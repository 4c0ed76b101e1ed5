import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { HOOK_PATH } from "../agents/agent.ts";
import { JOB_STATES } from "../core/job.ts";
import type { LoopbackRoute } from "../host/loopback.ts";
import { countVerdicts, jobsByLane, totalSpend } from "../store/activity.ts";
import { pendingApprovals } from "../store/approvals.ts";
import { viewBreakers } from "../supervisor/breakers/breakers.ts";
import { viewLaneBreakers } from "../supervisor/breakers/lanes.ts";
import type { Runtime } from "../supervisor/runtime.ts";
import { type Route, route, type ServerContext } from "./route.ts";

const LATENCY_S = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5];
/** An entry is dated before it commits, so the newest are left for the next scrape. */
const SETTLING_MS = 1000;
const BREAKER_STATES = ["closed", "open", "half_open"];

/** All but the hooks' latency is read from the store, and so covers every process of the project. */
export class Metrics {
  readonly #context: ServerContext;
  readonly #lasting = new Registry();
  readonly #latency = new Histogram({
    name: "belay_hook_duration_seconds",
    help: "The time to answer a hook of this server's own jobs, including any snapshot, check or wait for approval.",
    buckets: LATENCY_S,
    registers: [this.#lasting],
  });
  readonly #startedMs: number;
  /** By project. */
  readonly #verdicts = new Map<string, Verdicts>();

  constructor(context: ServerContext) {
    this.#context = context;
    this.#startedMs = context.rt.clock.nowMs();
  }

  /** The runtime to run jobs with, so that their hooks are timed. */
  timing(rt: Runtime): Runtime {
    const timed =
      (hook: LoopbackRoute): LoopbackRoute =>
      (payload) => {
        const stop = this.#latency.startTimer();
        return hook(payload).finally(stop);
      };
    return {
      ...rt,
      serve: (routes) => rt.serve({ ...routes, [HOOK_PATH]: timed(routes[HOOK_PATH] as LoopbackRoute) }),
    };
  }

  route(): Route {
    return route({
      method: "get",
      path: "/metrics",
      summary: "Metrics for Prometheus",
      right: "viewer",
      gives: "text/plain",
      handle: async ({ projects }) => {
        const { rt, served } = this.#context;
        const meters = newMeters(served.only === null ? ["project"] : []);
        for (const { name } of projects) {
          const labels = served.only === null ? { project: name } : {};
          await readState(rt, name, meters, labels);
          for (const [verdict, count] of Object.entries(await this.#countVerdicts(name)))
            meters.verdicts.inc({ ...labels, verdict }, count);
        }
        const all = Registry.merge([meters.registry, this.#lasting]);
        return new Response(await all.metrics(), { headers: { "content-type": all.contentType } });
      },
    });
  }

  async #countVerdicts(project: string): Promise<Verdicts["counts"]> {
    const { rt } = this.#context;
    const known = this.#verdicts.get(project) ?? { toMs: this.#startedMs, counts: { allow: 0, ask: 0, deny: 0 } };
    const toMs = Math.max(known.toMs, rt.clock.nowMs() - SETTLING_MS);
    const added = await rt.store.read((tx) => countVerdicts(tx, project, known.toMs, toMs));
    const { allow, ask, deny } = known.counts;
    const counts = { allow: allow + added.allow, ask: ask + added.ask, deny: deny + added.deny };
    // Another scrape may have counted further meanwhile.
    if (toMs >= (this.#verdicts.get(project)?.toMs ?? 0)) this.#verdicts.set(project, { toMs, counts });
    return counts;
  }
}

interface Verdicts {
  toMs: number;
  counts: Record<"allow" | "ask" | "deny", number>;
}

interface Meters extends Record<"jobs" | "pending" | "states", Gauge>, Record<"tokens" | "cost" | "verdicts", Counter> {
  registry: Registry;
}

/** `common` are the labels that all have. */
function newMeters(common: readonly string[]): Meters {
  const registry = new Registry();
  const described = (name: string, help: string, ...own: string[]) => ({
    name,
    help,
    labelNames: [...common, ...own],
    registers: [registry],
  });
  const ofStates = "1 for the state that a breaker is in. One with no failure is left out.";
  return {
    registry,
    jobs: new Gauge(described("belay_jobs", "Jobs, by lane and state.", "lane", "state")),
    pending: new Gauge(described("belay_approvals_pending", "Requests that wait for a decision.")),
    tokens: new Counter(described("belay_tokens_total", "Tokens as budgets count them, by lane.", "lane")),
    cost: new Counter(
      described("belay_cost_usd_total", "Estimated US dollars, where a price is known, by lane.", "lane"),
    ),
    states: new Gauge(described("belay_breaker_state", ofStates, "context", "kind", "lane", "state")),
    verdicts: new Counter(described("belay_verdicts_total", "Calls since this server started, by verdict.", "verdict")),
  };
}

async function readState(rt: Runtime, project: string, meters: Meters, common: { project?: string }): Promise<void> {
  const { jobs, pending, tokens, cost, states } = meters;
  const read = await rt.store.read(async (tx) => ({
    counts: await jobsByLane(tx, project),
    spend: await totalSpend(tx, project),
    requests: await pendingApprovals(tx, project),
  }));
  // Every state is given, since an alert cannot tell a missing series from none.
  for (const { lane } of read.counts) for (const state of JOB_STATES) jobs.set({ ...common, lane, state }, 0);
  for (const { count, ...labels } of read.counts) jobs.set({ ...common, ...labels }, count);
  pending.set(common, read.requests.length);
  for (const each of read.spend) {
    tokens.inc({ ...common, lane: each.lane }, each.tokens);
    cost.inc({ ...common, lane: each.lane }, each.cost);
  }
  const breakers = [...(await viewLaneBreakers(rt, project)), ...(await viewBreakers(rt, project))];
  for (const { context, kind, lane, state: current } of breakers.filter(({ error_count }) => error_count > 0))
    for (const state of BREAKER_STATES)
      states.set({ ...common, context, kind, lane: lane ?? "", state }, Number(state === current));
}
