// Works through the queue of every project on this machine, with one dispatcher for each.
import type { Project } from "../../config/project.ts";
import { hasCode, messageOf } from "../../core/errors.ts";
import { projectsWithQueue } from "../../store/projects.ts";
import type { ProjectList } from "../projects.ts";
import type { Runtime } from "../runtime.ts";
import type { RunControls } from "./controls.ts";
import type { Dispatcher } from "./dispatcher.ts";

const POLL_MS = 250;
const LIST_MS = 10_000;
const RESTART_MS = 30_000;

/**
 * A dispatcher with an empty queue rests, and one query here tells which to wake. `open` makes a project's dispatcher.
 * It returns once `controls.leaving` is aborted and the running jobs have ended.
 */
export async function workOnAll(
  rt: Runtime,
  projects: ProjectList,
  controls: RunControls,
  open: (project: Project) => Dispatcher,
): Promise<void> {
  const { clock } = rt;
  const leaving = AbortSignal.any([controls.leaving, controls.interrupt].flatMap((signal) => signal ?? []));
  const working = new Map<string, { dispatcher: Dispatcher; ended: Promise<unknown> }>();
  let listedMs = Number.NEGATIVE_INFINITY;

  /** A fault in one project must not stop the others. */
  async function run(name: string, dispatcher: Dispatcher): Promise<void> {
    await dispatcher.run().catch((error) => controls.watcher.trouble(`${name}: ${messageOf(error)}`));
    await clock.sleep(RESTART_MS, leaving);
    working.delete(name);
  }

  async function look(): Promise<void> {
    const waiting = await rt.store.read(projectsWithQueue);
    for (const name of waiting) working.get(name)?.dispatcher.wake();
    if (waiting.every((name) => working.has(name)) && Math.abs(clock.nowMs() - listedMs) < LIST_MS) return;
    listedMs = clock.nowMs();
    for (const project of await projects.get()) {
      if (!project.isHere || working.has(project.name) || leaving.aborted) continue;
      const dispatcher = open(project);
      working.set(project.name, { dispatcher, ended: run(project.name, dispatcher) });
    }
  }

  // With no job to finish, nothing need wait for a store that cannot be reached.
  leaving.addEventListener("abort", () => {
    if ([...working.values()].every(({ dispatcher }) => !dispatcher.isBusy)) rt.store.hurry();
  });
  while (!leaving.aborted) {
    // The dispatchers report an outage.
    await look().catch((error) => hasCode(error, "store_unavailable") || controls.watcher.trouble(messageOf(error)));
    await clock.sleep(POLL_MS, leaving);
  }
  await Promise.all([...working.values()].map(({ ended }) => ended));
}
