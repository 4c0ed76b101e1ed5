import { OUTCOMES } from "../../analysis/report/facts.ts";
import { groupBy } from "../../analysis/report/lists.ts";
import { outcomesOf } from "../../analysis/report/outcomes.ts";
import type { Config } from "../../config/load.ts";
import { DAY_MS } from "../../core/clock.ts";
import type { Job } from "../../core/job.ts";
import { contextsOf } from "../../core/lanes/breakers.ts";
import { holdsOn } from "../../core/lanes/holds.ts";
import { isoOf } from "../../core/text.ts";
import { countJobs, movesSince } from "../../store/activity.ts";
import { jobsInState } from "../../store/jobs.ts";
import { viewBreakers } from "../../supervisor/breakers/breakers.ts";
import { viewLaneBreakers } from "../../supervisor/breakers/lanes.ts";
import { resetNamed } from "../../supervisor/breakers/reset.ts";
import { QueueStateReader } from "../../supervisor/jobs/queue-state.ts";
import { HttpError, type Route, route } from "../route.ts";
import { oneProject } from "../scope.ts";
import { settingsOf } from "../settings.ts";
import * as shapes from "../shapes.ts";

const STEPS = 24;
const PERIOD_MS = { "24h": DAY_MS, "7d": 7 * DAY_MS };

export const LANE_ROUTES: readonly Route[] = [
  route({
    method: "get",
    path: "/api/lanes",
    summary: "A project's lanes, with their breakers, fallbacks and failures",
    right: "viewer",
    query: shapes.laneQuery,
    gives: shapes.lanes,
    async handle(call) {
      const { rt, query } = call;
      const { name: project } = oneProject(call);
      const { config, problem } = settingsOf(oneProject(call), rt.env);
      const stepMs = PERIOD_MS[query.period] / STEPS;
      const fromMs = rt.clock.nowMs() - PERIOD_MS[query.period];
      const breakers = await viewLaneBreakers(rt, project);
      const { counts, moves, state, queued } = await rt.store.read(async (tx) => ({
        counts: await countJobs(tx, project, fromMs, stepMs),
        moves: await movesSince(tx, project, fromMs),
        state: await new QueueStateReader(rt, tx).stateOf(project),
        queued: await jobsInState(tx, project, "queued"),
      }));
      const declared = [...(config?.lanes.values() ?? [])].filter((each) => each.declared);
      const used = [
        ...[...counts, ...breakers].flatMap(({ lane }) => lane ?? []),
        ...moves.map(({ from }) => from),
        ...[...state.running, ...queued].map(({ policy }) => policy.lane.name),
      ];
      const named = [...declared.flatMap(({ lane, settings }) => [lane.name, ...(settings.fallback ?? [])]), ...used];
      // Each agent CLI is a lane, but of interest only while there is no other.
      const names = new Set(declared.length > 0 ? named : [...(config?.lanes.keys() ?? []), ...named]);

      function laneNamed(name: string): shapes.Lane {
        const { lane, settings } = config?.lanes.get(name) ?? {};
        const isOwn = ({ policy }: Job): boolean => policy.lane.name === name;
        const shared = ["quota", "login"].map((kind) => `${kind}:${lane?.account ?? name}`);
        const jobs = counts
          .filter((each) => each.lane === name)
          .map((each) => ({ ...each, outcome: OUTCOMES[each.state] }));
        // Another host's clock may be ahead of this one.
        const steps = groupBy(jobs, ({ step }) => Math.min(step, STEPS - 1));
        const destinations = groupBy(
          moves.filter(({ from }) => from === name),
          ({ to }) => to,
        );
        const holds = config && lane ? holdsOn(lane, config.daily, state, queued.filter(isOwn)) : [];
        return {
          name,
          agent: lane?.agent ?? null,
          concurrency: lane?.concurrency ?? null,
          running: state.running.filter(isOwn).length,
          queued: queued.filter(isOwn).length,
          fallback: settings?.fallback ?? [],
          fell_back: [...destinations].map(([to, moved]) => ({ to, jobs: moved.length })),
          holds: holds.map(({ cause, reason, untilMs }) => ({ cause, reason, until: isoOf(untilMs) ?? null })),
          breakers: breakers.filter((each) => each.lane === name || shared.includes(each.context)),
          outcomes: outcomesOf(jobs),
          history: Array.from({ length: STEPS }, (_, step) => {
            const { done, failed } = outcomesOf(steps.get(step) ?? []);
            return { at: new Date(fromMs + step * stepMs).toISOString(), attempts: done + failed, failed };
          }),
        };
      }
      return {
        project,
        from: new Date(fromMs).toISOString(),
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
    async handle(call) {
      const { rt, body } = call;
      const project = oneProject(call);
      const { config } = settingsOf(project, rt.env);
      const isScript = (await viewBreakers(rt, project.name)).some(({ context }) => context === body.context);
      const { records, changed } = await resetNamed(rt, project.name, body, config);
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
