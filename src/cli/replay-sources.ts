import { existsSync, statSync } from "node:fs";
import type { LineListener, SkippedFile, SkippedLine } from "../agents/history.ts";
import { documentHead, whyTooLarge } from "../agents/history-documents.ts";
import type { Progress } from "../analysis/history/table.ts";
import { readJob } from "../analysis/replay/jobs.ts";
import type { RecordedEvent, RecordedRun } from "../analysis/replay/recording.ts";
import { readTrace } from "../analysis/replay/trace.ts";
import { type Found, findTranscripts, loadHistories, runsOf, sortFiles } from "../analysis/replay/transcripts.ts";
import { BelayError } from "../core/errors.ts";
import { databaseFile, homeOf } from "../host/home.ts";
import { rootIds } from "../store/jobs.ts";
import { requireJob, resolveJob } from "../supervisor/find-job.ts";
import { inProject } from "./context.ts";
import { withProgress } from "./view/progress.ts";

export interface JobChoice {
  job?: string[];
  jobs?: boolean;
}

/** The transcript lines and files that could not be used. */
export interface Skipped {
  cut: number;
  unknown: number;
  first: SkippedLine | null;
  files: SkippedFile[];
}

type Take = (run: RecordedRun) => void;

const NO_JOBS =
  "No job has run in this project yet. `belay replay` without --job or --jobs reads your agents' own transcripts.";

/** Hands over, one at a time, the runs that the command line names. `whyNone` is what to say if there were none. */
export async function readRuns(
  files: readonly string[],
  choice: JobChoice,
  root: string,
  take: Take,
): Promise<{ skipped: Skipped; whyNone: string }> {
  const wantsJobs = Boolean(choice.job || choice.jobs);
  const searches = files.length === 0 && !wantsJobs;
  for (const file of files) {
    const tooLarge = documentHead(file) && whyTooLarge(file);
    if (tooLarge) throw new BelayError("bad_input", `${file} ${tooLarge}`);
  }
  const histories = await loadHistories();
  const inputs = searches ? findTranscripts(histories, root, process.env) : sortFiles(histories, files);
  return withProgress("Replaying", async (update) => {
    if (wantsJobs) await readJobs(choice.job, take, update);
    const skipped = await readFiles(inputs, take, update);
    const folders = histories.map(([, history]) => `${history.folder(process.env)} (${history.label})`).join(", ");
    const notFound = `No transcript of work in ${root} is under ${folders}. Run this in a project that an agent has worked in, or name a file.`;
    return { skipped, whyNone: searches ? notFound : wantsJobs ? NO_JOBS : "The files hold no run." };
  });
}

async function readFiles(
  inputs: readonly (Found | { trace: string })[],
  take: Take,
  update: Progress,
): Promise<Skipped> {
  const sizeOf = (file: string): number => (existsSync(file) ? statSync(file).size : 0);
  const files = inputs.flatMap((input) => ("trace" in input ? [input.trace] : input.transcript.files));
  const total = files.reduce((sum, file) => sum + sizeOf(file), 0);
  const skipped: Skipped = { cut: 0, unknown: 0, first: null, files: [] };
  const owners = new Map<string, string>();
  let done = 0;
  /** Whether a line was skipped since the last run of this conversation ended. */
  let hasSkipped = false;
  let lastSkipMs: number | null = null;
  const listener: LineListener = {
    read(bytes: number): void {
      done += bytes;
      update(done, total);
    },
    skipped(line: SkippedLine, afterMs: number | null): void {
      skipped[line.why]++;
      skipped.first ??= line;
      hasSkipped = true;
      lastSkipMs = afterMs;
    },
    skippedFile(file: SkippedFile): void {
      skipped.files.push(file);
    },
  };
  function* withGap({ events, startedAtMs }: RecordedRun): Generator<RecordedEvent> {
    // A reader may have gone past this run's prompt before it knew that the last run had ended.
    hasSkipped ||= lastSkipMs !== null && startedAtMs !== null && lastSkipMs >= startedAtMs;
    yield* events;
    if (hasSkipped) yield { type: "gap", gap: "skipped_lines", ranMs: 0 };
    hasSkipped = false;
  }
  for (const input of inputs) {
    if ("trace" in input) {
      for await (const run of readTrace(input.trace)) take(run);
      listener.read(sizeOf(input.trace));
    } else {
      hasSkipped = false;
      lastSkipMs = null;
      for (const run of runsOf(input, listener, owners)) take({ ...run, events: withGap(run) });
    }
  }
  return skipped;
}

async function readJobs(names: readonly string[] | undefined, take: Take, update: Progress): Promise<void> {
  // Opening a store that is not there would create it.
  if (!process.env.BELAY_DATABASE_URL && !existsSync(databaseFile(homeOf(process.env)))) {
    if (names) throw new BelayError("bad_usage", `There is no job \`${names[0]}\`. ${NO_JOBS}`);
    return;
  }
  await inProject(async (rt, { name: project }) => {
    const ids = new Set(names ? [] : await rt.store.read((tx) => rootIds(tx, project)));
    for (const name of names ?? []) ids.add((await resolveJob(rt, project, name)).id);
    for (const [index, id] of [...ids].entries()) {
      const run = await rt.store.read(async (tx) => readJob(tx, await requireJob(tx, { project, id })));
      if (run) take(run);
      else if (names) throw new BelayError("bad_usage", `Job ${id} has not run. Name one that has, or give --jobs.`);
      update(index + 1, ids.size);
    }
  });
}
