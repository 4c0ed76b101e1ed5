import { basename } from "node:path";
import type { Project } from "../../config/project.ts";
import { homeOf } from "../../host/home.ts";
import { HomeKeys } from "../../host/keys.ts";
import { reconcile } from "../../supervisor/jobs/reconcile.ts";
import type { JobRecord } from "../../supervisor/jobs/record.ts";
import type { ProjectList } from "../../supervisor/projects.ts";
import type { Runtime } from "../../supervisor/runtime.ts";
import { workOnAll } from "../../supervisor/worker/all-projects.ts";
import type { DispatchScope } from "../../supervisor/worker/candidates.ts";
import type { RunControls } from "../../supervisor/worker/controls.ts";
import { Dispatcher } from "../../supervisor/worker/dispatcher.ts";
import { FleetMember } from "../../supervisor/worker/fleet-member.ts";
import { Scheduler } from "../../supervisor/worker/scheduler.ts";
import { expireAsConfigured } from "../../supervisor/workspace/gc-snapshots.ts";
import { inProject } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { QueueView, repairLine } from "../view/queue.ts";
import { err, print, printJson, safe, say } from "../view/terminal.ts";

export function worker({ json, once = false, wait }: JsonOption & { once?: boolean; wait?: boolean }): Promise<void> {
  return inProject(async (rt, project) => {
    // Only the last state of each job, and nothing for a worker that may run for months without being asked for it.
    const jobs = new Map<string, JobRecord>();
    const onLeft = json ? (record: JobRecord): unknown => jobs.set(record.id, record) : undefined;
    const { leftHeld } = await work(rt, project, { once, noWait: wait === false, onLeft });
    if (leftHeld && wait === false) process.exitCode = EXIT.refused;
    if (json) printJson({ jobs: [...jobs.values()] });
    else say("The worker has stopped. `belay status --since 12h` shows what the jobs did.");
  });
}

interface Work {
  once?: boolean;
  noWait?: boolean;
  impatient?: boolean | undefined;
  onLeft?: ((record: JobRecord) => void) | undefined;
}

/** Runs the project's jobs and schedules, with a line on stderr for each turn that they take. */
export function work(rt: Runtime, project: Project, options: Work): Promise<{ leftHeld: boolean }> {
  const { once = false } = options;
  const controls = controlsOf(options);
  say(`Working on the jobs of ${project.name}${once ? " until none is queued" : ". Ctrl-C stops"}.`);
  return dispatcherOf(rt, project, controls, { once }).run();
}

/** As `work`, for every project that is on this machine now or later. */
export function workEverywhere(rt: Runtime, projects: ProjectList, options: Pick<Work, "impatient">): Promise<void> {
  const controls = controlsOf(options);
  say("Working on the jobs of all projects. Ctrl-C stops.");
  return workOnAll(rt, projects, controls, (project) => {
    say(`Working on the jobs of ${project.name}.`);
    const watcher = viewOf(options, controls, `${basename(project.name)}: `);
    return dispatcherOf(rt, project, { ...controls, watcher }, { once: false, isOneOfMany: true });
  });
}

function controlsOf(options: Work): RunControls {
  const signals = stopSignals(options.impatient);
  const { signal } = new AbortController();
  return { watcher: viewOf(options, signals, ""), signal, noWait: options.noWait, ...signals };
}

function viewOf({ impatient, onLeft }: Work, { interrupt }: Pick<RunControls, "interrupt">, prefix: string): QueueView {
  const view = new QueueView((line) => {
    // An impatient worker's jobs are thrown away with it, and news of their loss would read like a crash.
    if (impatient && interrupt?.aborted) return;
    process.stderr.write(`${err.dim(new Date().toTimeString().slice(0, 8))} ${safe(prefix)}${line}\n`);
  });
  if (onLeft) view.onLeft = onLeft;
  return view;
}

function dispatcherOf(
  rt: Runtime,
  project: Project,
  controls: RunControls,
  kind: Pick<DispatchScope, "once" | "isOneOfMany">,
): Dispatcher {
  const { watcher } = controls;
  const fleetMember = rt.store.fleet ? new FleetMember(rt, project, (text) => watcher.trouble(text)) : undefined;
  if (fleetMember)
    say(
      `This is host ${rt.host}, with key ${new HomeKeys(homeOf(rt.env)).publicKey().name} and the lanes: ${fleetMember.fleetView.own.lanes.join(", ")}.`,
    );
  const scheduler = new Scheduler(rt, project, watcher);
  const expire = (): Promise<void> => expireAsConfigured(rt, project.name, project.root);
  return new Dispatcher(rt, { ...kind, project: project.name, tree: null, fleetMember, scheduler, expire }, controls);
}

/** The first signal lets running jobs finish. The second stops their agents, and they go back into the queue. */
function stopSignals(impatient = false): Pick<RunControls, "leaving" | "interrupt"> {
  const [leaving, interrupt] = [new AbortController(), new AbortController()];
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(signal, () => {
      // A closing terminal may send its signal twice.
      if (impatient || (leaving.signal.aborted && signal !== "SIGHUP")) return interrupt.abort();
      leaving.abort();
      say(
        "Taking no more jobs, and finishing those that run. A second Ctrl-C or SIGTERM stops them: an agent's job is queued again, and a plain program is handed off.",
      );
    });
  }
  process.on("SIGTSTP", () => say("A worker cannot be suspended, since it would enforce nothing meanwhile."));
  return { leaving: leaving.signal, interrupt: interrupt.signal };
}

export function reconcileJobs({ json }: JsonOption): Promise<void> {
  return inProject(async (rt, project) => {
    const repaired = await reconcile(rt, project.name, { trouble: say });
    if (json) printJson({ repaired });
    else print(repaired.map(repairLine).join("\n") || "Nothing needed repair: every running job has a supervisor.");
  });
}
