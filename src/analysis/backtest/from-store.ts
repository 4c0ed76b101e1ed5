import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import type { Attempt, Job, Turn } from "../../core/job.ts";
import { climb } from "../../core/ladder.ts";
import type { Routing } from "../../core/lanes/routing.ts";
import { budgetedTokens, NO_SPEND } from "../../core/spend.ts";
import { countJobs, happeningsOf, type JobStory, jobStories } from "../../store/job-stories.ts";
import type { Tx } from "../../store/tables.ts";
import type { Progress } from "../history/table.ts";
import { FIRST_TURN, type Past, type RecordedJob, type Run, type Step } from "./past.ts";

const TURNING_POINTS = ["job.refused", "job.held", "job.resumed", "job.settled", "attempt.started"] as const;

/** The project's jobs, without the tasks that a person typed into an agent, which no breaker has a say in. */
export async function pastOfStore(tx: Tx, project: string, onProgress: Progress): Promise<Past> {
  const total = await countJobs(tx, project);
  const jobs: RecordedJob[] = [];
  let [done, endMs] = [0, 0];
  for await (const story of jobStories(tx, project, TURNING_POINTS)) {
    onProgress(++done, total);
    if (story.attempts[0]?.turn.cause === "by_hand") continue;
    jobs.push(recordOf(story));
    endMs = Math.max(endMs, story.job.updatedAtMs, ...story.happenings.map(({ at }) => Date.parse(at)));
  }
  const resets = (await happeningsOf(tx, project, [PROJECT_CHAIN], ["breaker"])).flatMap(({ at, event }) =>
    event.type === "breaker" && event.what === "reset" && event.lane !== undefined
      ? [{ context: event.context, atMs: Date.parse(at) }]
      : [],
  );
  jobs.sort((a, b) => a.steps[0].askedAtMs - b.steps[0].askedAtMs);
  return { count: jobs.length, jobs, resets, endMs };
}

function recordOf(story: JobStory): RecordedJob {
  const { id, title, family, policy, schedule, ancestors, session, createdAtMs } = story.job;
  const { name, command, cwd } = policy.route[0] ?? policy.lane;
  const [first = { askedAtMs: createdAtMs, turn: FIRST_TURN, run: null }, ...later] = stepsOf(story);
  const own = {
    role: policy.role.name,
    needs: policy.needs,
    schedule,
    ancestors,
    pinned: policy.overridden?.includes("fallback") ?? session !== null,
    program: command && cwd !== null ? { program: command, cwd } : null,
    spent: { tokens: budgetedTokens(story.spend.tokens), cost: story.spend.costUsd },
  };
  return { id, lane: name, title, family, steps: [first, ...later], own };
}

/**
 * A step is asked for when a lane first turned it away, or else when it started. That keeps the time that it spent
 * waiting for a slot or a worker, which no simulated policy decides.
 */
function stepsOf({ job, attempts, happenings }: JobStory): Step[] {
  const runs = runsOf(job, attempts);
  const steps: Step[] = [];
  let open: Partial<Step> = {};
  let launches = 0;
  const close = (run: Run | null, atMs: number, turn?: Turn): void => {
    const unlaunched: Turn = launches === 0 ? FIRST_TURN : { cause: "wait", message: null };
    steps.push({ askedAtMs: atMs, ...open, turn: turn ?? unlaunched, run });
    open = {};
  };
  for (const { at, event } of happenings) {
    const atMs = Date.parse(at);
    if (event.type === "job.refused" && event.action === "held") open.askedAtMs ??= atMs;
    // A hold with an end is a breaker's or a daily cap's. One for a tmux session has none.
    if (event.type === "job.held" && event.until !== null)
      open = { askedAtMs: atMs, ...open, heldUntilMs: Date.parse(event.until) };
    if (event.type === "job.settled" && event.state === "dropped") close(null, atMs);
    if (event.type === "job.resumed") {
      if (open.askedAtMs !== undefined) close(null, atMs);
      open.resumed = { lane: event.action.type === "reroute" ? event.action.lane : null };
    }
    const attempt = event.type === "attempt.started" ? attempts[launches] : undefined;
    if (attempt) close(runs[launches++] ?? null, attempt.startedAtMs, { ...attempt.turn, message: null });
  }
  if (open.askedAtMs !== undefined) close(null, open.askedAtMs);
  return steps;
}

function runsOf(job: Job, attempts: readonly Attempt[]): Run[] {
  let lane = job.policy.lane.name;
  let shut: Routing["shut"] = {};
  return attempts.map((attempt, index) => {
    const { turn, startedAtMs, end } = attempt;
    // A peer's attempt is admitted, and teaches, on the job's own lane.
    if (turn.cause !== "consult") lane = attempt.lane;
    if (turn.byPerson) shut = {};
    const next = shutAfter(job, attempts.slice(0, index + 1), shut);
    shut = next ?? shut;
    return {
      lane,
      startMs: startedAtMs,
      endMs: end?.atMs ?? Infinity,
      lesson: end?.lesson ?? null,
      shut: next?.[lane],
    };
  });
}

/** The store keeps only the lanes that a job avoids now, so the ladder is asked again what it answered then. */
function shutAfter({ policy, session }: Job, attempts: Attempt[], shut: Routing["shut"]): Routing["shut"] | undefined {
  const last = attempts.at(-1);
  if (!last?.end?.lesson || !["infra", "quota", "login"].includes(last.end.lesson.type)) return undefined;
  const lane = [...policy.route, ...policy.otherLanes].find(({ name }) => name === last.lane) ?? policy.lane;
  const unused = { spend: NO_SPEND, foreground: false, strongerModel: null, changedFiles: null, rolledBack: null };
  return climb(
    { attempts, ending: last.end.ending, answer: null, approvals: [], nowMs: last.end.atMs },
    { ...unused, policy: { ...policy, lane }, plain: !lane.hooks && !session, shut },
  ).shut;
}
