import { systemClock } from "../../host/clock.ts";
import type { JobRecord } from "../../supervisor/jobs/record.ts";
import type { Order } from "../../supervisor/jobs/request.ts";
import { waitFor } from "../../supervisor/service/follow.ts";
import type { Desk } from "../../supervisor/service/job-service.ts";
import { atDesk } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { reportOutcome } from "../outcome.ts";
import { type OrderOptions, orderOf } from "../request.ts";
import { withSummary } from "../summary.ts";
import { headline, waitText } from "../view/job.ts";
import { plain, print, printJson, say } from "../view/terminal.ts";

export function submit(
  words: readonly string[],
  program: readonly string[] | null,
  options: OrderOptions,
): Promise<void> {
  return withSummary(options.summary, async () => {
    const order = await orderOf(words, program, options);
    const record = await atDesk((desk) => submitTo(desk, order), options.configRef);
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

export async function submitTo(desk: Desk, order: Order): Promise<JobRecord> {
  const { record, notes } = await desk.submit(order);
  for (const note of notes) say(note);
  return record;
}

export function wait(job: string, options: JsonOption & { summary?: string }): Promise<void> {
  return withSummary(options.summary, () => atDesk((desk) => awaitJob(desk, job, options)));
}

export async function awaitJob(desk: Desk, job: string, options: JsonOption & { wait?: boolean }): Promise<JobRecord> {
  let told = "";
  const record = await waitFor(desk, systemClock, job, (seen) => {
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
