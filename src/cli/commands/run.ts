import { enclosingJob } from "../../supervisor/service/enclosing-job.ts";
import { runJob } from "../../supervisor/worker/run.ts";
import { atDesk, configFor, inProject } from "../context.ts";
import { inForeground } from "../controls.ts";
import { type OrderOptions, orderOf } from "../request.ts";
import { withSummary } from "../summary.ts";
import { awaitJob, submitTo } from "./queue.ts";

export function run(words: readonly string[], program: readonly string[] | null, options: OrderOptions): Promise<void> {
  return withSummary(options.summary, async () => {
    const order = await orderOf(words, program, options);
    // A child is run by its parent's supervisor.
    if (await enclosingJob())
      return atDesk(async (desk) => awaitJob(desk, (await submitTo(desk, order)).id, options), options.configRef);
    return inProject(async (rt, { name, root }) => {
      const origin = { project: name, config: await configFor(root, options.configRef) };
      return inForeground(options, (foreground) => runJob(rt, origin, order, foreground));
    });
  });
}
