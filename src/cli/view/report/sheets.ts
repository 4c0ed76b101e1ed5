import { rateOf } from "../../../analysis/report/outcomes.ts";
import type { Cause, Figures, Report, Streak } from "../../../analysis/report/report.ts";
import { percent, timeText } from "../../../analysis/report/words.ts";
import { formatCount } from "../../../core/text.ts";
import { ALL_LANES, comparisonSheets } from "./comparison.ts";
import { type Layout, type Sheet, sheetOf } from "./sheet.ts";
import { causeText, costText, tokensText, waitText } from "./words.ts";

type Named<Row> = Row & { lane: string };

const LANE: Layout<{ lane: string }>["columns"][number] = ["Lane", "name", ({ lane }) => lane];

const JOBS: Layout<Named<Figures>> = {
  title: "Jobs",
  columns: [
    LANE,
    ["Jobs", "number", ({ jobs }) => formatCount(jobs)],
    ["Done", "number", ({ done }) => formatCount(done)],
    ["Failed", "number", ({ failed }) => formatCount(failed)],
    ["Dropped", "number", ({ dropped }) => formatCount(dropped)],
    ["Cancelled", "number", ({ cancelled }) => formatCount(cancelled)],
    ["Open", "number", ({ open }) => formatCount(open)],
    ["Failure rate", "bar", ({ failure_rate }) => percent(failure_rate)],
    ["Completion", "number", ({ completion }) => percent(completion)],
  ],
  share: ({ failure_rate }) => failure_rate,
  note: "Failure rate is of the jobs done or failed (blocked included). Completion is of all but the open ones.",
};

const PROJECTS: Layout<Report> = {
  title: "Projects",
  columns: [
    ["Jobs", "number", ({ total }) => formatCount(total.jobs)],
    ["Done", "number", ({ total }) => formatCount(total.done)],
    ["Failed", "number", ({ total }) => formatCount(total.failed)],
    ["Failure rate", "bar", ({ total }) => percent(total.failure_rate)],
    ["Tokens", "number", ({ total }) => tokensText(total.spend)],
    ["Cost", "number", ({ total }) => costText(total.spend)],
    ["Project", "prose", ({ project }) => project],
  ],
  share: ({ total }) => total.failure_rate,
};

const CAUSES: Layout<Named<Cause> & { share: number }> = {
  title: "Causes of failure",
  columns: [
    LANE,
    ["Cause", "name", ({ cause }) => causeText(cause)],
    ["Jobs", "bar", ({ jobs }) => formatCount(jobs)],
    ["Latest", "prose", ({ job, reason }) => `${job}: ${reason}`],
  ],
  share: ({ share }) => share,
  note: "A job also counts on each lane that it failed on and left, however it ended.",
};

const STREAKS: Layout<Named<Streak>> = {
  title: "Tasks that failed more than three times in a row",
  columns: [
    LANE,
    ["Failures", "number", ({ failures }) => formatCount(failures)],
    ["First", "name", ({ from }) => timeText(from)],
    ["Last", "name", ({ to }) => timeText(to)],
    ["Since then", "name", ({ ongoing }) => (ongoing ? "no success" : "recovered")],
    ["Title", "prose", ({ title }) => title],
  ],
};

const BREAKERS: Layout<Named<Figures>> = {
  title: "Breaker trips and refusals",
  columns: [
    LANE,
    ["Trips", "number", ({ trips }) => formatCount(trips)],
    ["Held", "number", ({ refusals }) => formatCount(refusals.held)],
    ["Dropped", "number", ({ refusals }) => formatCount(refusals.dropped)],
    ["Rerouted", "number", ({ refusals }) => formatCount(refusals.rerouted)],
    ["Observed", "number", ({ refusals }) => formatCount(refusals.observed)],
  ],
};

const SPEND: Layout<Named<Figures>> = {
  title: "Spend",
  columns: [
    LANE,
    ["Tokens", "number", ({ spend }) => tokensText(spend)],
    ["Cost", "number", ({ spend }) => costText(spend)],
    ["Jobs without tokens", "number", ({ spend }) => formatCount(spend.jobs_without_tokens)],
    ["Jobs without cost", "number", ({ spend }) => formatCount(spend.jobs_without_cost)],
  ],
  note: "Costs are estimates. A + marks an amount that leaves out jobs whose usage or price is unknown.",
};

const SCHEDULES: Layout<Named<Figures>> = {
  title: "Scheduled outputs",
  columns: [
    LANE,
    ["Due", "number", ({ scheduled }) => formatCount(scheduled.due)],
    ["Delivered", "number", ({ scheduled }) => formatCount(scheduled.delivered)],
    ["Share", "bar", ({ scheduled }) => percent(rateOf(scheduled.delivered, scheduled.due))],
  ],
  share: ({ scheduled }) => rateOf(scheduled.delivered, scheduled.due),
};

const APPROVALS: Layout<Named<Figures>> = {
  title: "Approval waits",
  columns: [
    LANE,
    ["Asked", "number", ({ approvals }) => formatCount(approvals.asked)],
    ["Unanswered", "number", ({ approvals }) => formatCount(approvals.unanswered)],
    ["Median", "number", ({ approvals }) => waitText(approvals.median_wait_s)],
    ["Longest", "number", ({ approvals }) => waitText(approvals.longest_wait_s)],
  ],
};

/** A lane appears only where it has something to show, and so does a table. */
export function sheetsOf(report: Report): Sheet[] {
  const { lanes } = report;
  const total = { ...report.total, lane: ALL_LANES };
  const byLane = (layout: Layout<Named<Figures>>, matters: (lane: Figures) => boolean): Sheet =>
    sheetOf(layout, lanes.filter(matters), total);
  const causes = lanes.flatMap(({ lane, causes }) => causes.map((cause) => ({ lane, ...cause })));
  const most = causes.reduce((highest, { jobs }) => Math.max(highest, jobs), 1);
  // Ticks that were all skipped name no lane, and are then in the total alone.
  const scheduled = lanes.filter((each) => each.scheduled.due > 0);
  const hasLaneless = scheduled.reduce((due, each) => due - each.scheduled.due, total.scheduled.due) > 0;
  return [
    sheetOf(PROJECTS, report.projects ?? []),
    byLane(JOBS, ({ jobs }) => jobs > 0),
    ...comparisonSheets(report),
    sheetOf(
      CAUSES,
      causes.map((each) => ({ ...each, share: each.jobs / most })),
    ),
    sheetOf(
      STREAKS,
      lanes.flatMap(({ lane, streaks }) => streaks.map((streak) => ({ lane, ...streak }))),
    ),
    byLane(BREAKERS, ({ trips, refusals }) => trips > 0 || Object.values(refusals).some(Boolean)),
    byLane(SPEND, ({ jobs }) => jobs > 0),
    hasLaneless ? sheetOf(SCHEDULES, [...scheduled, total]) : sheetOf(SCHEDULES, scheduled, total),
    byLane(APPROVALS, ({ approvals }) => approvals.asked > 0),
  ].filter(({ rows }) => rows.length > 0);
}
