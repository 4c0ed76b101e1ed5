import type { Config } from "../../src/config/load.ts";
import type { EffectAction } from "../../src/core/effect.ts";
import { hasCode } from "../../src/core/errors.ts";
import { standaloneEffects } from "../../src/supervisor/effects/standalone.ts";
import { cancelJob } from "../../src/supervisor/jobs/cancel.ts";
import { submitRequest } from "../../src/supervisor/jobs/request.ts";
import { tellJob } from "../../src/supervisor/jobs/tell.ts";
import { Dispatcher } from "../../src/supervisor/worker/dispatcher.ts";
import { runJob } from "../../src/supervisor/worker/run.ts";
import { type Fleet, PROJECT } from "./fleet.ts";
import { servePeople, unless } from "./person.ts";
import type { Task } from "./scenario.ts";
import { Rebuff } from "./service.ts";

/** Starts the scenario's processes. Resolves once all that end by themselves have ended. */
export function startActors(fleet: Fleet): Promise<unknown> {
  const { scenario } = fleet;
  const shift = { project: PROJECT, tree: null, once: false };
  for (const host of scenario.workers)
    void fleet.persist("worker", host, (rt, self) => new Dispatcher(rt, shift, fleet.foregroundOf(self)).run());
  void fleet.persist("person", "a", (rt, self) => servePeople(fleet, rt, self));
  return Promise.all([
    ...scenario.tasks.map((task) => submit(fleet, task)),
    ...scenario.scripts.map(({ atMs, action }) => script(fleet, atMs, action)),
  ]);
}

async function submit(fleet: Fleet, task: Task): Promise<void> {
  const { random, timeline, witness, hosts } = fleet;
  await timeline.wait(task.atMs);
  const origin = { project: PROJECT, config: fleet.stage.configs[task.workspace] as Config };
  const order = {
    target: { lane: task.lane },
    limits: { time: 3_600_000 },
    review: task.reviews ? "judge" : undefined,
    prompt: task.prompt,
    key: task.door === "keyed" ? task.prompt : undefined,
    after: task.follows ? [...witness.accepted.keys()].slice(-1) : [],
  };
  const afterwards: Promise<void>[] = [];
  const accept = (id: string): void => {
    witness.accepted.set(id, task);
    if (task.cancelAfterMs !== null) afterwards.push(cancel(fleet, id, task.cancelAfterMs));
    for (const afterMs of task.tellAfterMs.splice(0)) afterwards.push(tell(fleet, id, afterMs));
  };
  await fleet[task.door === "keyed" ? "persist" : "command"](task.door, random.pick(hosts), async (rt, self) => {
    const { watcher, ...foreground } = fleet.foregroundOf(self);
    await (task.door === "run"
      ? runJob(rt, origin, order, { ...foreground, watcher: { ...watcher, follow: accept } })
      : submitRequest(rt, origin, order).then(({ job }) => accept(job.id))
    ).catch(unless(/follows job/));
  });
  await Promise.all(afterwards);
}

/** Once only, as a person does not know whether a command that was killed has stored its message. */
async function tell(fleet: Fleet, id: string, afterMs: number): Promise<void> {
  await fleet.timeline.wait(afterMs);
  await fleet.command("tell", fleet.random.pick(fleet.hosts), (rt, self) =>
    tellJob(rt, { project: PROJECT, id }, { text: `<Also see to ${self.name}.>` }).catch(unless(/follows job/)),
  );
}

async function cancel(fleet: Fleet, id: string, afterMs: number): Promise<void> {
  await fleet.timeline.wait(afterMs);
  fleet.witness.unwanted.add(id);
  await fleet.persist("cancel", fleet.random.pick(fleet.hosts), (rt, self) =>
    cancelJob(rt, { project: PROJECT, id }, fleet.foregroundOf(self).watcher),
  );
}

/** A script that asks for one effect until it is done or denied, and can ask the service about it. */
async function script(fleet: Fleet, atMs: number, action: EffectAction): Promise<void> {
  await fleet.timeline.wait(atMs);
  await fleet.persist("script", fleet.random.pick(fleet.hosts), async (rt, self) => {
    const port = standaloneEffects(rt, PROJECT, fleet.stage.configs[0] as Config);
    for (;;) {
      try {
        return await fleet.service.perform(self, port, action, true);
      } catch (error) {
        if (hasCode(error, "denied")) return;
        if (!(error instanceof Rebuff || hasCode(error, "effect_unknown"))) throw error;
      }
    }
  });
}
