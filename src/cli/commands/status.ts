import type { Project } from "../../config/project.ts";
import { formatDuration, listOf } from "../../core/text.ts";
import { type BreakerRecord, viewBreakers } from "../../supervisor/breakers/breakers.ts";
import { viewLaneBreakers } from "../../supervisor/breakers/lanes.ts";
import { listEffects } from "../../supervisor/effects/list.ts";
import type { JobRecord } from "../../supervisor/jobs/record.ts";
import type { KnownProject } from "../../supervisor/projects.ts";
import type { Runtime } from "../../supervisor/runtime.ts";
import { enclosingJob } from "../../supervisor/service/enclosing-job.ts";
import type { Listing } from "../../supervisor/service/job-service.ts";
import { inProject, jobServiceOf, withJobService } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { breakerTable } from "../view/breakers.ts";
import { jobDetails } from "../view/job.ts";
import { jobDigest, jobTable } from "../view/jobs.ts";
import { out, print, printJson, safe } from "../view/terminal.ts";

interface StatusOptions extends JsonOption {
  all?: boolean;
  limit?: number;
  since?: number;
}

interface Status {
  jobs: JobRecord[];
  escalations: BreakerRecord[];
  open_breakers: BreakerRecord[];
  unknown_effects: string[];
}

const DEFAULT_LIMIT = 50;
const NOTHING: Status = { jobs: [], escalations: [], open_breakers: [], unknown_effects: [] };

export async function status(job: string | undefined, { json, all, limit, since }: StatusOptions): Promise<void> {
  if (job !== undefined) {
    const record = await (all ? findAnywhere(job) : withJobService((service) => service.show(job)));
    return json ? printJson(record) : print(jobDetails(record, out));
  }
  const listing = { limit: limit ?? (since === undefined ? DEFAULT_LIMIT : Number.MAX_SAFE_INTEGER), sinceMs: since };
  if (all) return statusOfAll(listing, json);
  const found = (await enclosingJob())
    ? { ...NOTHING, jobs: await withJobService((service) => service.list(listing)) }
    : await inProject((rt, project) => statusOf(rt, project, listing));
  if (json) return printJson(found);
  if (found.jobs.length === 0) print(noJobs("This project has no jobs yet.", listing));
  printStatus(found, listing);
}

async function statusOf(rt: Runtime, project: Project, listing: Listing): Promise<Status> {
  return {
    jobs: await jobServiceOf(rt, project).list(listing),
    escalations: await viewBreakers(rt, project.name, "escalated"),
    open_breakers: await viewLaneBreakers(rt, project.name, "tripped"),
    unknown_effects: (await listEffects(rt, project.name, DEFAULT_LIMIT, "unknown")).map(({ id }) => id),
  };
}

function inAllProjects<T>(work: (rt: Runtime, projects: KnownProject[]) => Promise<T>): Promise<T> {
  return inProject(async (rt, current) => {
    const { ProjectList } = await import("../../supervisor/projects.ts");
    return work(rt, await new ProjectList(rt, current).get());
  });
}

function findAnywhere(name: string): Promise<JobRecord> {
  return inAllProjects(async (rt, projects) => {
    const { project, id } = await (await import("../../supervisor/projects.ts")).resolveAmong(rt, projects, name);
    return jobServiceOf(rt, projects.find((each) => each.name === project) as Project).show(id);
  });
}

async function statusOfAll(listing: Listing, json: boolean | undefined): Promise<void> {
  const each = await inAllProjects(async (rt, projects) => {
    const found: (Status & { project: KnownProject })[] = [];
    for (const project of projects) found.push({ project, ...(await statusOf(rt, project, listing)) });
    return found;
  });
  const newestFirst = each.flatMap(({ jobs }) => jobs).sort((a, b) => b.created_at.localeCompare(a.created_at));
  const jobs = newestFirst.slice(0, listing.limit);
  if (json) {
    const named = (key: "escalations" | "open_breakers"): object[] =>
      each.flatMap((own) => own[key].map((breaker) => ({ ...breaker, project: own.project.name })));
    return printJson({
      jobs,
      escalations: named("escalations"),
      open_breakers: named("open_breakers"),
      unknown_effects: each.flatMap(({ unknown_effects }) => unknown_effects),
      projects: each.map(({ project: { name, root, isHere }, unknown_effects }) => ({
        name,
        root: isHere ? root : null,
        unknown_effects,
      })),
    });
  }
  if (jobs.length === 0) print(noJobs("No project has a job yet.", listing));
  for (const { project, ...own } of each) {
    const shown = { ...own, jobs: jobs.filter((job) => job.project === project.name) };
    if (Object.values(shown).every(({ length }) => length === 0)) continue;
    print(out.bold(safe(headingOf(project))));
    printStatus(shown, listing);
    print("");
  }
}

/** The commands that follow work only in the project's folder. */
function headingOf({ name, root, isHere }: KnownProject): string {
  if (!isHere) return `${name} (its folder is not on this machine)`;
  return name === root ? name : `${name}, in ${root}`;
}

function noJobs(ever: string, { sinceMs }: Listing): string {
  return sinceMs === undefined
    ? `${ever} Start one with: belay run "the task"`
    : `No job has changed in the last ${formatDuration(sinceMs)}, and none is open.`;
}

function printStatus({ jobs, escalations, open_breakers, unknown_effects }: Status, { sinceMs }: Listing): void {
  if (jobs.length > 0) print(sinceMs === undefined ? jobTable(jobs, out, Date.now()) : jobDigest(jobs, out));
  if (unknown_effects.length > 0)
    print(`\nEffects of unknown outcome: ${safe(listOf(unknown_effects, 5))}. See: belay effects list`);
  if (open_breakers.length > 0)
    print(
      `\nTripped, until a probe succeeds or \`belay breaker reset --context NAME\`:\n${breakerTable(open_breakers)}`,
    );
  if (escalations.length > 0)
    print(`\nEscalated, until \`belay breaker reset --context NAME\`:\n${breakerTable(escalations)}`);
}
