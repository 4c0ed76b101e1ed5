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
  readonly #verdicts = new Counter({
    name: "belay_verdicts_total",
    help: "Calls since this server started, by verdict.",
    labelNames: ["verdict"],
    registers: [this.#lasting],
  });
  #countedToMs: number;

  constructor(context: ServerContext) {
    this.#context = context;
    this.#countedToMs = context.rt.clock.nowMs();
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
      handle: async () => {
        await this.#countVerdicts();
        const all = Registry.merge([await readState(this.#context), this.#lasting]);
        return new Response(await all.metrics(), { headers: { "content-type": all.contentType } });
      },
    });
  }

  async #countVerdicts(): Promise<void> {
    const { rt, project } = this.#context;
    const fromMs = this.#countedToMs;
    const toMs = Math.max(fromMs, rt.clock.nowMs() - SETTLING_MS);
    const counts = await rt.store.read((tx) => countVerdicts(tx, project.name, fromMs, toMs));
    // Another scrape has counted these meanwhile.
    if (this.#countedToMs !== fromMs) return;
    this.#countedToMs = toMs;
    for (const [verdict, count] of Object.entries(counts)) this.#verdicts.inc({ verdict }, count);
  }
}

async function readState({ rt, project: { name: project } }: ServerContext): Promise<Registry> {
  const registry = new Registry();
  const described = (name: string, help: string, ...labelNames: string[]) => ({
    name,
    help,
    labelNames,
    registers: [registry],
  });
  const jobs = new Gauge(described("belay_jobs", "Jobs, by lane and state.", "lane", "state"));
  const pending = new Gauge(described("belay_approvals_pending", "Requests that wait for a decision."));
  const tokens = new Counter(described("belay_tokens_total", "Tokens as budgets count them, by lane.", "lane"));
  const cost = new Counter(
    described("belay_cost_usd_total", "Estimated US dollars, where a price is known, by lane.", "lane"),
  );
  const states = new Gauge(
    described(
      "belay_breaker_state",
      "1 for the state that a breaker is in. One with no failure is left out.",
      "context",
      "kind",
      "lane",
      "state",
    ),
  );

  const read = await rt.store.read(async (tx) => ({
    counts: await jobsByLane(tx, project),
    spend: await totalSpend(tx, project),
    requests: await pendingApprovals(tx, project),
  }));
  // Every state is given, since an alert cannot tell a missing series from none.
  for (const { lane } of read.counts) for (const state of JOB_STATES) jobs.set({ lane, state }, 0);
  for (const { count, ...labels } of read.counts) jobs.set(labels, count);
  pending.set(read.requests.length);
  for (const each of read.spend) {
    tokens.inc({ lane: each.lane }, each.tokens);
    cost.inc({ lane: each.lane }, each.cost);
  }
  const breakers = [...(await viewLaneBreakers(rt, project)), ...(await viewBreakers(rt, project))];
  for (const { context, kind, lane, state: current } of breakers.filter(({ error_count }) => error_count > 0))
    for (const state of BREAKER_STATES)
      states.set({ context, kind, lane: lane ?? "", state }, Number(state === current));
  return registry;
}
