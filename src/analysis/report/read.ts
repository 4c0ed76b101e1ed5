import { FORGET_MS } from "../../core/lanes/breakers.ts";
import { jobsSubmittedSince, type ProjectEvent, projectEventsSince } from "../../store/report.ts";
import type { Store } from "../../store/store.ts";
import { buildReport, periodBefore, type ReportRequest } from "./build.ts";
import { factsOf, type JobFacts } from "./facts.ts";
import type { Report } from "./report.ts";

interface Records {
  facts: JobFacts[];
  events: ProjectEvent[];
}

export async function readReport(store: Store, request: ReportRequest): Promise<Report> {
  const { facts, events } = await readRecords(store, request);
  return buildReport(request, facts, events);
}

/** Lanes of the same name are added up, and each project's own report is in `projects`. */
export async function readReportOfAll(
  store: Store,
  names: readonly string[],
  request: Omit<ReportRequest, "project">,
): Promise<Report> {
  const projects: Report[] = [];
  const all: Records[] = [];
  for (const project of names) {
    const records = await readRecords(store, { ...request, project });
    // An export cannot be told apart by project.
    const against = request.against === "previous" ? request.against : null;
    projects.push(buildReport({ ...request, project, against }, records.facts, records.events));
    all.push(namedApart(project, records));
  }
  const [facts, events] = [all.flatMap((each) => each.facts), all.flatMap((each) => each.events)];
  return { ...buildReport({ ...request, project: "All projects" }, facts, events), projects };
}

/** Equal names in two projects are different things, and so are their settings. */
function namedApart(project: string, { facts, events }: Records): Records {
  const own = (name: string): string => `${project}\n${name}`;
  return {
    facts: facts.map((job) => ({
      ...job,
      ordinal: job.atMs,
      family: own(job.family),
      schedule: job.schedule && own(job.schedule),
      policy: null,
    })),
    events: events.map(({ atMs, event }) => ({
      atMs,
      event:
        event.type === "breaker"
          ? { ...event, context: own(event.context) }
          : { ...event, schedule: own(event.schedule) },
    })),
  };
}

function readRecords(store: Store, { project, period, against }: ReportRequest): Promise<Records> {
  const { fromMs } = against === "previous" ? periodBefore(period) : period;
  return store.read(async (tx) => {
    const facts: JobFacts[] = [];
    const known = new Map<string, JobFacts["policy"]>();
    for await (const history of jobsSubmittedSince(tx, project, fromMs)) {
      const job = factsOf(history, period.toMs);
      // Most jobs have one of a few policies, which would otherwise be the larger part of each.
      const text = JSON.stringify(job.policy);
      if (!known.has(text)) known.set(text, job.policy);
      facts.push({ ...job, policy: known.get(text) ?? null });
    }
    // From earlier on, to know which breakers were open already.
    return { facts, events: await projectEventsSince(tx, project, fromMs - FORGET_MS) };
  });
}
