import type { Amounts } from "../../core/budget.ts";
import { requireJob, resolveJob } from "../../supervisor/find-job.ts";
import { resumeJob } from "../../supervisor/worker/resume.ts";
import { inProject } from "../context.ts";
import { withRunControls } from "../controls.ts";
import { amountsOf, type JsonOption } from "../options.ts";
import { pathsIn } from "../paths.ts";
import { withSummary } from "../summary.ts";

interface ResumeOptions extends JsonOption, Amounts {
  option?: string[];
  summary?: string;
  message?: string;
  model?: string;
  queue?: boolean;
  keep?: string[];
}

export function resume(job: string, options: ResumeOptions): Promise<void> {
  const choice = {
    option: options.option?.join(","),
    queue: options.queue,
    message: options.message || undefined,
    model: options.model || undefined,
    extra: amountsOf(options),
  };
  return withSummary(options.summary, () =>
    inProject(async (rt, project) => {
      const key = await resolveJob(rt, project.name, job);
      const { workspace } = await rt.store.read((tx) => requireJob(tx, key));
      const keep = pathsIn(workspace, options.keep);
      return withRunControls(options, (controls) => resumeJob(rt, key, { ...choice, keep }, controls));
    }),
  );
}
