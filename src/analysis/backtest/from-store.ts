import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import type { Attempt, AttemptReason, Job } from "../../core/job.ts";
import { decideNext } from "../../core/ladder.ts";
import type { Routing } from "../../core/lanes/routing.ts";
import { isByHand, isWork, runModeOf } from "../../core/run-mode.ts";
import { budgetedTokens, NO_SPEND } from "../../core/spend.ts";
import { countJobs, eventsOfJob, type JobWithHistory, jobsWithHistory } from "../../store/job-history.ts";
import type { Tx } from "../../store/tables.ts";
import type { Progress } from "../history/table.ts";
import { FIRST_ATTEMPT, type Past, type RecordedJob, type Run, type StartRequest } from "./past.ts";

const TURNING_POINTS = ["job.refused", "job.held", "job.resumed", "job.settled", "attempt.started"] as const;

/** The project's jobs, except those that a person started by hand, to which no breaker applies. */
export async function pastOfStore(tx: Tx, project: string, onProgress: Progress): Promise<Past> {
  const total = await countJobs(tx, project);
  const jobs: RecordedJob[] = [];
  let done = 0;
  let endMs = 0;
  for await (const history of jobsWithHistory(tx, project, TURNING_POINTS)) {
    onProgress(++done, total);
    if (history.attempts[0] && isByHand(history.attempts[0].why)) continue;
    jobs.push(recordOf(history));
    endMs = Math.max(endMs, history.job.updatedAtMs, ...history.events.map(({ at }) => Date.parse(at)));
  }
  const resets = (await eventsOfJob(tx, project, [PROJECT_CHAIN], ["breaker"])).flatMap(({ at, event }) =>
    event.type === "breaker" && event.what === "reset" && event.lane !== undefined
      ? [{ context: event.context, atMs: Date.parse(at) }]
      : [],
  );
  jobs.sort((a, b) => a.starts[0].askedAtMs - b.starts[0].askedAtMs);
  return { count: jobs.length, jobs, resets, endMs };
}

function recordOf(history: JobWithHistory): RecordedJob {
  const { id, title, family, policy, schedule, ancestors, session, createdAtMs } = history.job;
  const { name, command, cwd } = policy.route[0] ?? policy.lane;
  const [first = { askedAtMs: createdAtMs, why: FIRST_ATTEMPT, run: null }, ...later] = startRequestsOf(history);
  const own = {
    role: policy.role.name,
    needs: policy.needs,
    schedule,
    ancestors,
    pinned: policy.overridden.includes("fallback") || session !== null,
    program: command && cwd !== null ? { program: command, cwd } : null,
    spent: { tokens: budgetedTokens(history.spend.tokens), cost: history.spend.costUsd },
  };
  return { id, lane: name, title, family, starts: [first, ...later], own };
}

/**
 * Each time that the job asked to start. A request is dated when a lane first turned it away, or else when it started.
 * So the simulation keeps the real wait for a slot or a worker, which no simulated policy changes.
 */
function startRequestsOf({ job, attempts, events }: JobWithHistory): StartRequest[] {
  const runs = runsOf(job, attempts);
  const starts: StartRequest[] = [];
  let open: Partial<StartRequest> = {};
  let launches = 0;
  const close = (run: Run | null, atMs: number, why?: AttemptReason): void => {
    const unlaunched: AttemptReason = launches === 0 ? FIRST_ATTEMPT : { cause: "wait", message: null };
    starts.push({ askedAtMs: atMs, ...open, why: why ?? unlaunched, run });
    open = {};
  };
  for (const { at, event } of events) {
    const atMs = Date.parse(at);
    if (event.type === "job.refused" && event.action === "held") open.askedAtMs ??= atMs;
    // A hold with an end time comes from a breaker or a daily cap. A hold for a tmux session has no end time.
    if (event.type === "job.held" && event.until !== null)
      open = { askedAtMs: atMs, ...open, heldUntilMs: Date.parse(event.until) };
    if (event.type === "job.settled" && event.state === "dropped") close(null, atMs);
    if (event.type === "job.resumed") {
      if (open.askedAtMs !== undefined) close(null, atMs);
      open.resumed = { lane: event.action.type === "reroute" ? event.action.lane : null };
    }
    const attempt = event.type === "attempt.started" ? attempts[launches] : undefined;
    if (attempt) close(runs[launches++] ?? null, attempt.startedAtMs, { ...attempt.why, message: null });
  }
  if (open.askedAtMs !== undefined) close(null, open.askedAtMs);
  return starts;
}

function runsOf(job: Job, attempts: readonly Attempt[]): Run[] {
  let lane = job.policy.lane.name;
  let excluded: Routing["excluded"] = {};
  return attempts.map((attempt, index) => {
    const { why, startedAtMs, end } = attempt;
    // A consult is admitted and counted on the job's own lane, not the peer's.
    if (isWork(attempt)) lane = attempt.lane;
    if (why.byPerson) excluded = {};
    const next = excludedAfter(job, attempts.slice(0, index + 1), excluded);
    excluded = next ?? excluded;
    return {
      lane,
      startMs: startedAtMs,
      endMs: end?.atMs ?? Infinity,
      laneOutcome: end?.laneOutcome ?? null,
      excluded: next?.[lane],
    };
  });
}

/**
 * The lanes that the job avoided after the last of these attempts. The store keeps only the latest, so `decideNext` is
 * run again.
 */
function excludedAfter(
  { policy, session }: Job,
  attempts: Attempt[],
  excluded: Routing["excluded"],
): Routing["excluded"] | undefined {
  const last = attempts.at(-1);
  if (!last?.end?.laneOutcome || !["infra", "quota", "login"].includes(last.end.laneOutcome.type)) return undefined;
  const lane = [...policy.route, ...policy.otherLanes].find(({ name }) => name === last.lane) ?? policy.lane;
  const unused = { spend: NO_SPEND, foreground: false, strongerModel: null, changedFiles: null, rolledBack: null };
  return decideNext(
    { attempts, ending: last.end.ending, answer: null, approvals: [], hasMessages: false, nowMs: last.end.atMs },
    { ...unused, policy: { ...policy, lane }, mode: runModeOf({ policy: { ...policy, lane }, session }), excluded },
  ).excluded;
}
