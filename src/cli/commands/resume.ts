import type { Amounts } from "../../core/budget.ts";
import { resolveJob } from "../../supervisor/find-job.ts";
import { resumeJob } from "../../supervisor/worker/resume.ts";
import { inProject } from "../context.ts";
import { withRunControls } from "../controls.ts";
import { amountsOf, type JsonOption } from "../options.ts";
import { withSummary } from "../summary.ts";

interface ResumeOptions extends JsonOption, Amounts {
  option?: string;
  summary?: string;
  message?: string;
  model?: string;
  queue?: boolean;
}

export function resume(job: string, options: ResumeOptions): Promise<void> {
  const choice = {
    option: options.option,
    queue: options.queue,
    message: options.message || undefined,
    model: options.model || undefined,
    extra: amountsOf(options),
  };
  return withSummary(options.summary, () =>
    inProject(async (rt, project) => {
      const key = await resolveJob(rt, project.name, job);
      return withRunControls(options, (controls) => resumeJob(rt, key, choice, controls));
    }),
  );
}
