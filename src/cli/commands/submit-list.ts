import { relative, resolve } from "node:path";
import { locateProject } from "../../config/project.ts";
import { type ChecklistItem, keysOf, readChecklist } from "../../core/checklist.ts";
import { sha256 } from "../../core/digest.ts";
import { BelayError } from "../../core/errors.ts";
import { oneLine, plural } from "../../core/text.ts";
import { realPath } from "../../host/real-path.ts";
import type { JobRecord } from "../../supervisor/jobs/record.ts";
import type { JobRequest } from "../../supervisor/jobs/request.ts";
import { rehearse } from "../../supervisor/landing/rehearse.ts";
import { enclosingJob } from "../../supervisor/service/enclosing-job.ts";
import { configFor, inProject, withJobService } from "../context.ts";
import { abortOnSignals } from "../controls.ts";
import { EXIT } from "../exit-codes.ts";
import { readText } from "../prompt.ts";
import { type RequestOptions, requestOf } from "../request.ts";
import { print, printJson, safe, say } from "../view/terminal.ts";

const MAX_ITEMS = 200;
const OF_ONE_JOB = ["prompt", "promptFile", "issue", "title", "key", "summary", "agentSession"] as const;

/** `belay submit --from FILE`. */
export async function submitList(file: string, hasTask: boolean, options: RequestOptions): Promise<void> {
  if (hasTask || OF_ONE_JOB.some((name) => options[name] !== undefined))
    throw new BelayError(
      "bad_usage",
      "--from takes each job's task and title from the file. Leave out what is for a single job.",
    );
  const requests = await requestsIn(file, await requestOf([file], null, options));
  if (!(await enclosingJob())) await tryFirst(requests, options);

  const jobs: JobRecord[] = [];
  const notes = new Set<string>();
  let queued = 0;
  await withJobService(async (service) => {
    for (const request of requests) {
      const { record, isNew, notes: own } = await service.submit(request);
      jobs.push(record);
      queued += Number(isNew);
      if (isNew) for (const note of own) notes.add(note);
      if (!options.json)
        print(`${record.id} ${isNew ? record.state : `already ${record.state}`}: ${safe(oneLine(record.title, 80))}`);
    }
  }, options.configRef);
  if (options.json) printJson({ jobs });
  for (const note of notes) say(note);
  if (jobs.some(({ state }) => state === "dropped")) process.exitCode = EXIT.refused;
  const next = jobs.some(({ next_command }) => next_command === "belay worker")
    ? "No worker is running. Start one with: belay serve"
    : "Later: belay land";
  say(
    jobs.length > 0 ? `Queued ${plural(queued, "new job")}. ${next}` : "Every item is ticked, so nothing was queued.",
  );
}

async function requestsIn(file: string, common: JobRequest): Promise<JobRequest[]> {
  const items = readChecklist(await readText(file, "the list"));
  if (items.length === 0)
    throw new BelayError(
      "bad_input",
      `${file} has no checklist. Begin each task with an empty box, as in: - [ ] Fix the parser`,
    );
  if (items.filter(({ isOpen }) => isOpen).length > MAX_ITEMS)
    throw new BelayError("bad_input", `${file} has more than ${MAX_ITEMS} open items. Split it into several files.`);
  const { root } = await locateProject(process.cwd());
  const place = file === "-" ? file : relative(root, realPath(resolve(file)));
  const prefix = `list:${sha256(place).slice(0, 16)}:`;
  const keys = keysOf(items, await withJobService((service) => service.keys(prefix)));
  return items.flatMap((item, index) => {
    const key = prefix + keys[index];
    return item.isOpen ? { ...common, key, title: item.title, prompt: promptOf(item), worktree: true } : [];
  });
}

function promptOf({ title, detail, heading }: ChecklistItem): string {
  const origin =
    heading && `(This is one item of a list, under the heading "${heading}". Other jobs have the other items.)`;
  return [title, detail, origin].filter(Boolean).join("\n\n");
}

function tryFirst(requests: readonly JobRequest[], { configRef }: RequestOptions): Promise<void> {
  return inProject(async (rt, { name, root }) => {
    const context = { rt, project: name, config: await configFor(root, configRef), signal: abortOnSignals(), say };
    await rehearse(context, requests);
  });
}
