import type { Config } from "../../config/load.ts";
import { contextsOf } from "../../core/lanes/breakers.ts";
import { countAttempts, lanesOfJobs } from "../../store/activity.ts";
import { viewBreakers } from "../../supervisor/breakers/breakers.ts";
import { viewLaneBreakers } from "../../supervisor/breakers/lanes.ts";
import { resetNamed } from "../../supervisor/breakers/reset.ts";
import { HttpError, type Route, route } from "../route.ts";
import { settingsOf } from "../settings.ts";
import * as shapes from "../shapes.ts";

const STEPS = 24;
const STEP_MS = { "24h": 3_600_000, "7d": 7 * 3_600_000 };

export const LANE_ROUTES: readonly Route[] = [
  route({
    method: "get",
    path: "/api/lanes",
    summary: "Lanes, with their breakers, fallbacks and failures",
    right: "viewer",
    query: shapes.laneQuery,
    gives: shapes.lanes,
    async handle({ rt, project: { name: project, root }, query }) {
      const { config, problem } = settingsOf(root);
      const stepMs = STEP_MS[query.period];
      const fromMs = (Math.floor(rt.clock.nowMs() / stepMs) - STEPS + 1) * stepMs;
      const breakers = await viewLaneBreakers(rt, project);
      const { attempts, running, queued } = await rt.store.read(async (tx) => ({
        attempts: await countAttempts(tx, project, fromMs, stepMs),
        running: await lanesOfJobs(tx, project, "running"),
        queued: await lanesOfJobs(tx, project, "queued"),
      }));
      const declared = [...(config?.lanes.values() ?? [])].filter((each) => each.declared);
      const used = [...[...attempts, ...breakers].flatMap(({ lane }) => lane ?? []), ...running, ...queued];
      const named = [...declared.flatMap(({ lane, settings }) => [lane.name, ...(settings.fallback ?? [])]), ...used];
      // Each agent CLI is a lane, but of interest only while there is no other.
      const names = new Set(declared.length > 0 ? named : [...(config?.lanes.keys() ?? []), ...named]);

      function laneNamed(name: string): shapes.Lane {
        const { lane, settings } = config?.lanes.get(name) ?? {};
        const count = (lanes: readonly string[]): number => lanes.filter((each) => each === name).length;
        const shared = ["quota", "login"].map((kind) => `${kind}:${lane?.account ?? name}`);
        const steps = new Map(attempts.filter((each) => each.lane === name).map((each) => [each.step, each]));
        return {
          name,
          agent: lane?.agent ?? null,
          concurrency: lane?.concurrency ?? null,
          running: count(running),
          queued: count(queued),
          fallback: settings?.fallback ?? [],
          breakers: breakers.filter((each) => each.lane === name || shared.includes(each.context)),
          history: Array.from({ length: STEPS }, (_, step) => ({
            at: new Date(fromMs + step * stepMs).toISOString(),
            attempts: steps.get(step)?.attempts ?? 0,
            failed: steps.get(step)?.failed ?? 0,
          })),
        };
      }
      return {
        lanes: [...names].map(laneNamed),
        scripts: (await viewBreakers(rt, project)).filter(({ error_count, escalated }) => error_count > 0 || escalated),
        roles: [...(config?.roles.keys() ?? [])],
        config_problem: problem,
      };
    },
  }),
  route({
    method: "post",
    path: "/api/breakers/reset",
    summary: "Close a breaker, or all of a lane's",
    right: "approver",
    body: shapes.reset,
    gives: shapes.breakers,
    async handle({ rt, project, body }) {
      const { config } = settingsOf(project.root);
      const isScript = (await viewBreakers(rt, project.name)).some(({ context }) => context === body.context);
      const { records, changed } = await resetNamed(rt, project.name, body.context, config);
      if (!changed && !isScript && config && !namesLane(config, body.context))
        throw new HttpError(404, "not_found", "There is no such breaker or lane. /api/lanes lists them.");
      return { breakers: changed ? records : [] };
    },
  }),
];

/** A lane's breakers are stored only once they have counted a failure. */
function namesLane({ lanes }: Config, context: string): boolean {
  return [...lanes.values()].some(({ lane }) => [lane.name, ...Object.values(contextsOf(lane, ""))].includes(context));
}
