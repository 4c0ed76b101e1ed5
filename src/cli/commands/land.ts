import { BelayError } from "../../core/errors.ts";
import type { LandingResult } from "../../core/landing.ts";
import { resolveJob } from "../../supervisor/find-job.ts";
import { discardJobs } from "../../supervisor/landing/discard.ts";
import { landJobs } from "../../supervisor/landing/land.ts";
import { openPullRequests } from "../../supervisor/landing/pull-request.ts";
import { enclosingJob } from "../../supervisor/service/enclosing-job.ts";
import { runUntilSettled } from "../../supervisor/worker/run.ts";
import { askYesOrNo, hasTerminal } from "../ask.ts";
import { configFor, inProject, withJobService } from "../context.ts";
import { abortOnSignals } from "../controls.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { branchLines, discardLines, resultLines } from "../view/landing.ts";
import { QueueView } from "../view/queue.ts";
import { out, print, printJson, say } from "../view/terminal.ts";

interface LandOptions extends JsonOption {
  all?: boolean;
  into?: string;
  squash?: boolean;
  resolve?: boolean;
  pr?: boolean;
}

export async function land(names: readonly string[], options: LandOptions): Promise<void> {
  const { all, into, json, squash = false, resolve = false } = options;
  if (all && names.length > 0) throw new BelayError("bad_usage", "Name the jobs, or pass --all, but not both.");
  if (!all && names.length === 0) {
    if (squash || resolve || options.pr)
      throw new BelayError("bad_usage", "Say what to land: name the jobs, or pass --all.");
    const branches = await withJobService((service) => service.branches({ into }));
    return json ? printJson({ branches }) : print(branchLines(branches, out, into).join("\n"));
  }
  const request = { names: all ? null : names, into, squash, resolve };
  const results =
    !options.pr && (await enclosingJob())
      ? await withJobService((service) => service.land(request))
      : await landHere(request, options.pr);
  if (results.some(({ outcome }) => outcome !== "landed" && outcome !== "pull_request")) process.exitCode = EXIT.failed;
  if (json) printJson({ results });
  else print(resultLines(results, request, out).join("\n"));
}

/** A person's follow-ups run in this process, as `belay run` would run them. */
function landHere(
  request: {
    names: readonly string[] | null;
    into: string | undefined;
    squash: boolean;
    resolve: boolean;
  },
  pr = false,
): Promise<LandingResult[]> {
  const signal = abortOnSignals();
  return inProject(async (rt, { name: project, root }) => {
    const keys = request.names && (await Promise.all(request.names.map((name) => resolveJob(rt, project, name))));
    const controls = { watcher: new QueueView(say), signal };
    const followUp = {
      process: rt.launcher.self(),
      run: (key: { project: string; id: string }) => runUntilSettled(rt, key, controls),
    };
    const context = { rt, project, config: await configFor(root), signal, say };
    if (pr) return openPullRequests(context, { keys, into: request.into });
    return landJobs(context, { ...request, keys, followUp: request.resolve ? followUp : undefined });
  });
}

export function discard(names: readonly string[], { json, yes }: JsonOption & { yes?: boolean }): Promise<void> {
  return inProject(async (rt, project) => {
    const found = await Promise.all(names.map((name) => resolveJob(rt, project.name, name)));
    const keys = [...new Map(found.map((key) => [key.id, key])).values()];
    const report = await discardJobs(
      rt,
      keys,
      async (preview) => {
        if (yes) return true;
        for (const line of preview.flatMap(discardLines)) say(line);
        if (hasTerminal()) return askYesOrNo("Discard?");
        throw new BelayError("bad_usage", "There is no terminal to ask at, so nothing was discarded. Pass --yes.");
      },
      { trouble: say },
    );
    if (!report.applied) process.exitCode = EXIT.failed;
    if (json) return printJson(report);
    if (!report.applied) return print("Nothing was discarded.");
    for (const { id, kept_as } of report.jobs)
      print(`Discarded job ${id}. To get its work back: git branch job-${id} ${kept_as}`);
  });
}
