import { BelayError } from "../../core/errors.ts";
import { systemClock } from "../../host/clock.ts";
import type { JobRecord } from "../../supervisor/jobs/record.ts";
import type { JobRequest } from "../../supervisor/jobs/request.ts";
import { enclosingJob } from "../../supervisor/service/enclosing-job.ts";
import { waitFor } from "../../supervisor/service/follow.ts";
import type { JobService } from "../../supervisor/service/job-service.ts";
import { withJobService } from "../context.ts";
import { EXIT, exitCodeOf } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { reportOutcome } from "../outcome.ts";
import { type RequestOptions, requestOf } from "../request.ts";
import { withSummary } from "../summary.ts";
import { headline, jobDetails, waitText } from "../view/job.ts";
import { out, plain, print, printJson, say } from "../view/terminal.ts";

export function submit(
  words: readonly string[],
  program: readonly string[] | null,
  options: RequestOptions,
): Promise<void> {
  return withSummary(options.summary, async () => {
    const request = await requestOf(words, program, options);
    const record = await withJobService((service) => submitTo(service, request), options.configRef);
    if (options.json) printJson(record);
    else print(record.id);
    const { id, lane, role, state, next_command: next } = record;
    if (state === "dropped" || (options.wait === false && isHeld(record))) process.exitCode = EXIT.refused;
    if (state === "dropped" || isHeld(record)) say(headline(record, plain));
    else if (next === "belay worker" && record.host) say(`${headline(record, plain)} Start one with: belay worker`);
    else if (next === "belay worker")
      say(`Job ${id} is queued, but no worker is running. Start one with: belay worker`);
    else say(`Job ${id} is ${state} on ${lane} as ${role}.${next ? ` Next: ${next}` : ""}`);
    return record;
  });
}

function isHeld({ state, retry_at, code }: JobRecord): boolean {
  return state === "queued" && (retry_at !== null || code !== null);
}

export async function submitTo(service: JobService, request: JobRequest): Promise<JobRecord> {
  const { record, notes } = await service.submit(request);
  for (const note of notes) say(note);
  return record;
}

export function wait(
  names: readonly string[],
  options: JsonOption & { summary?: string; children?: boolean },
): Promise<void> {
  const [name = "last", ...others] = names;
  if (others.length === 0 && !options.children)
    return withSummary(options.summary, () => withJobService((service) => awaitJob(service, name, options)));
  if (options.summary) throw new BelayError("bad_usage", "--summary is for one job. Wait for each in turn.");
  return withJobService(async (service) => {
    const ids = options.children
      ? await childrenOf(service, names)
      : await Promise.all(names.map(async (each) => (await service.peek(each)).id));
    const jobs: JobRecord[] = [];
    for (const id of new Set(ids)) {
      jobs.push(await follow(service, id, options));
      if (!options.json) print(`${jobDetails(jobs.at(-1) as JobRecord, out)}\n`);
    }
    if (options.json) printJson({ jobs });
    else if (jobs.length === 0) say("There are no children to wait for.");
    process.exitCode = jobs.map(exitCodeOf).find((code) => code !== EXIT.done) ?? EXIT.done;
  });
}

async function childrenOf(service: JobService, names: readonly string[]): Promise<string[]> {
  const listed = (await service.list({ limit: Number.MAX_SAFE_INTEGER })).toReversed();
  // Inside a job, the list is that job's tree, with the job itself first.
  const own = (await enclosingJob()) ? listed[0]?.id : listed.findLast(({ parent }) => parent === null)?.id;
  const parents =
    names.length > 0 ? await Promise.all(names.map(async (name) => (await service.show(name)).id)) : [own];
  return listed.filter(({ parent }) => parent !== null && parents.includes(parent)).map(({ id }) => id);
}

export async function awaitJob(
  service: JobService,
  job: string,
  options: JsonOption & { wait?: boolean },
): Promise<JobRecord> {
  const record = await follow(service, job, options);
  reportOutcome(record, options);
  return record;
}

function follow(service: JobService, job: string, options: JsonOption & { wait?: boolean }): Promise<JobRecord> {
  let told = "";
  return waitFor(service, systemClock, job, (seen) => {
    const { id, orphaned, approvals } = seen;
    const request = approvals.find(({ state }) => state === "pending");
    const what = orphaned
      ? "a worker or `belay reconcile`, as its supervisor is gone"
      : request
        ? `approval ${request.id}`
        : waitText(seen);
    if (what && what !== told && what !== "its turn") say(`Job ${id} waits for ${what}.`);
    told = what ?? "";
    return options.wait !== false || !isHeld(seen);
  });
}
