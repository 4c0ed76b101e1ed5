import { FORGET_MS } from "../../core/lanes/breakers.ts";
import { jobsSubmittedSince, projectEventsSince } from "../../store/report.ts";
import type { Store } from "../../store/store.ts";
import { buildReport, periodBefore, type ReportRequest } from "./build.ts";
import { factsOf, type JobFacts } from "./facts.ts";
import type { Report } from "./report.ts";

export function readReport(store: Store, request: ReportRequest): Promise<Report> {
  const { project, period, against } = request;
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
    return buildReport(request, facts, await projectEventsSince(tx, project, fromMs - FORGET_MS));
  });
}
