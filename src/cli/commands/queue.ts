import { systemClock } from "../../host/clock.ts";
import type { JobRecord } from "../../supervisor/jobs/record.ts";
import type { JobRequest } from "../../supervisor/jobs/request.ts";
import { waitFor } from "../../supervisor/service/follow.ts";
import type { JobService } from "../../supervisor/service/job-service.ts";
import { withJobService } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { reportOutcome } from "../outcome.ts";
import { type RequestOptions, requestOf } from "../request.ts";
import { withSummary } from "../summary.ts";
import { headline, waitText } from "../view/job.ts";
import { plain, print, printJson, say } from "../view/terminal.ts";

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

export function wait(job: string, options: JsonOption & { summary?: string }): Promise<void> {
  return withSummary(options.summary, () => withJobService((service) => awaitJob(service, job, options)));
}

export async function awaitJob(
  service: JobService,
  job: string,
  options: JsonOption & { wait?: boolean },
): Promise<JobRecord> {
  let told = "";
  const record = await waitFor(service, systemClock, job, (seen) => {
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
  reportOutcome(record, options);
  return record;
}
