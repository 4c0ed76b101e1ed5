import type { Amounts } from "../../core/budget.ts";
import { BelayError } from "../../core/errors.ts";
import { requireJob, resolveJob } from "../../supervisor/find-job.ts";
import type { JobRecord } from "../../supervisor/jobs/record.ts";
import { tellJob } from "../../supervisor/jobs/tell.ts";
import { enclosingJob } from "../../supervisor/service/enclosing-job.ts";
import { runUntilSettled } from "../../supervisor/worker/run.ts";
import { inProject, withJobService } from "../context.ts";
import { withRunControls } from "../controls.ts";
import { amountsOf, type JsonOption } from "../options.ts";
import { printJson, say } from "../view/terminal.ts";
import { awaitJob } from "./queue.ts";

interface TellOptions extends JsonOption, Amounts {
  wait?: boolean;
  fromPr?: boolean;
}

export async function tell(job: string, words: readonly string[], options: TellOptions): Promise<void> {
  const feedback = options.fromPr ? await feedbackOf(job) : "";
  const message = { text: `${feedback}\n\n${words.join(" ")}`, extra: amountsOf(options) };
  const isInJob = (await enclosingJob()) !== null;
  if (isInJob && Object.keys(message.extra).length > 0)
    throw new BelayError("refused", "Only a person can add to a budget. Leave out --tokens, --time and --cost.");
  // A child is run by its parent's supervisor.
  if (options.wait && !isInJob) return tellAndRun(job, message, options);
  await withJobService(async (service) => {
    const { record, note } = await service.tell({ name: job, ...message });
    say(note + adviceOn(record, options));
    if (options.wait) await awaitJob(service, record.id, options);
    else if (options.json) printJson(record);
  });
}

function feedbackOf(name: string): Promise<string> {
  return inProject(async (rt, project) => {
    const key = await resolveJob(rt, project.name, name);
    const { feedbackFor } = await import("../../supervisor/landing/pull-request.ts");
    return feedbackFor(rt, await rt.store.read((tx) => requireJob(tx, key)), say);
  });
}

async function tellAndRun(job: string, message: { text: string; extra: Amounts }, options: TellOptions): Promise<void> {
  const leftToOthers = await inProject(async (rt, project) => {
    const key = await resolveJob(rt, project.name, job);
    const { isFollowUp, note } = await tellJob(rt, key, { ...message, foregroundProcess: rt.launcher.self() });
    say(note);
    if (!isFollowUp) return key.id;
    await withRunControls(options, (controls) => runUntilSettled(rt, key, controls));
    return null;
  });
  if (leftToOthers) await withJobService((service) => awaitJob(service, leftToOthers, options));
}

function adviceOn({ id, next_command }: JobRecord, { wait }: TellOptions): string {
  return next_command === "belay worker" && !wait ? ` No worker is running. Start one, or run: belay resume ${id}` : "";
}
