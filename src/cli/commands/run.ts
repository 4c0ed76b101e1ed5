import { enclosingJob } from "../../supervisor/service/enclosing-job.ts";
import { runJob } from "../../supervisor/worker/run.ts";
import { configFor, inProject, withJobService } from "../context.ts";
import { withRunControls } from "../controls.ts";
import { type RequestOptions, requestOf } from "../request.ts";
import { withSummary } from "../summary.ts";
import { awaitJob, submitTo } from "./queue.ts";

export function run(
  words: readonly string[],
  program: readonly string[] | null,
  options: RequestOptions,
): Promise<void> {
  return withSummary(options.summary, async () => {
    const request = await requestOf(words, program, options);
    // A child is run by its parent's supervisor.
    if (await enclosingJob())
      return withJobService(
        async (service) => awaitJob(service, (await submitTo(service, request)).id, options),
        options.configRef,
      );
    return inProject(async (rt, { name, root }) => {
      const origin = { project: name, config: await configFor(root, options.configRef) };
      return withRunControls(options, (controls) => runJob(rt, origin, request, controls));
    });
  });
}
