import { formatDuration, listOf } from "../../core/text.ts";
import { viewBreakers } from "../../supervisor/breakers/breakers.ts";
import { viewLaneBreakers } from "../../supervisor/breakers/lanes.ts";
import { listEffects } from "../../supervisor/effects/list.ts";
import { enclosingJob } from "../../supervisor/service/enclosing-job.ts";
import { inProject, jobServiceOf, withJobService } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { breakerTable } from "../view/breakers.ts";
import { jobDetails } from "../view/job.ts";
import { jobDigest, jobTable } from "../view/jobs.ts";
import { out, print, printJson, safe } from "../view/terminal.ts";

interface StatusOptions extends JsonOption {
  limit?: number;
  since?: number;
}

const DEFAULT_LIMIT = 50;

export async function status(job: string | undefined, { json, limit, since }: StatusOptions): Promise<void> {
  if (job !== undefined) {
    const record = await withJobService((service) => service.show(job));
    return json ? printJson(record) : print(jobDetails(record, out));
  }
  const listing = { limit: limit ?? (since === undefined ? DEFAULT_LIMIT : Number.MAX_SAFE_INTEGER), sinceMs: since };
  const { jobs, escalations, open_breakers, unknown_effects } = (await enclosingJob())
    ? {
        jobs: await withJobService((service) => service.list(listing)),
        escalations: [],
        open_breakers: [],
        unknown_effects: [],
      }
    : await inProject(async (rt, project) => ({
        jobs: await jobServiceOf(rt, project).list(listing),
        escalations: await viewBreakers(rt, project.name, "escalated"),
        open_breakers: await viewLaneBreakers(rt, project.name, "tripped"),
        unknown_effects: (await listEffects(rt, project.name, DEFAULT_LIMIT, "unknown")).map(({ id }) => id),
      }));
  if (json) return printJson({ jobs, escalations, open_breakers, unknown_effects });
  if (jobs.length > 0) print(since === undefined ? jobTable(jobs, out, Date.now()) : jobDigest(jobs, out));
  else if (since !== undefined) print(`No job has changed in the last ${formatDuration(since)}, and none is open.`);
  else print('This project has no jobs yet. Start one with: belay run "the task"');
  if (unknown_effects.length > 0)
    print(`\nEffects of unknown outcome: ${safe(listOf(unknown_effects, 5))}. See: belay effects list`);
  if (open_breakers.length > 0)
    print(
      `\nTripped, until a probe succeeds or \`belay breaker reset --context NAME\`:\n${breakerTable(open_breakers)}`,
    );
  if (escalations.length > 0)
    print(`\nEscalated, until \`belay breaker reset --context NAME\`:\n${breakerTable(escalations)}`);
}
