import type { Config } from "../../src/config/load.ts";
import type { EffectAction } from "../../src/core/effect.ts";
import { hasCode } from "../../src/core/errors.ts";
import { standaloneEffects } from "../../src/supervisor/effects/standalone.ts";
import { cancelJob } from "../../src/supervisor/jobs/cancel.ts";
import { runJob } from "../../src/supervisor/jobs/run.ts";
import { Dispatcher } from "../../src/supervisor/queue/dispatch.ts";
import { placeOrder } from "../../src/supervisor/queue/order.ts";
import { servePeople, unless } from "./person.ts";
import type { Task } from "./scenario.ts";
import { Rebuff } from "./service.ts";
import { PROJECT, type World } from "./world.ts";

/** Starts the scenario's processes. Resolves once all that end by themselves have ended. */
export function startActors(world: World): Promise<unknown> {
  const { scenario } = world;
  const shift = { project: PROJECT, tree: null, once: false };
  for (const host of scenario.workers)
    void world.persist("worker", host, (rt, self) => new Dispatcher(rt, shift, world.foregroundOf(self)).run());
  void world.persist("person", "a", (rt, self) => servePeople(world, rt, self));
  return Promise.all([
    ...scenario.tasks.map((task) => submit(world, task)),
    ...scenario.scripts.map(({ atMs, action }) => script(world, atMs, action)),
  ]);
}

async function submit(world: World, task: Task): Promise<void> {
  const { random, timeline, witness, hosts } = world;
  await timeline.wait(task.atMs);
  const origin = { project: PROJECT, config: world.stage.configs[task.workspace] as Config };
  const order = {
    target: { lane: task.lane },
    limits: { time: 3_600_000 },
    prompt: task.prompt,
    key: task.door === "keyed" ? task.prompt : undefined,
    after: task.follows ? [...witness.accepted.keys()].at(-1) : undefined,
  };
  let cancelled: Promise<void> | undefined;
  const accept = (id: string): void => {
    witness.accepted.set(id, task);
    if (task.cancelAfterMs !== null) cancelled = cancel(world, id, task.cancelAfterMs);
  };
  await world[task.door === "keyed" ? "persist" : "command"](task.door, random.pick(hosts), async (rt, self) => {
    const { watcher, ...foreground } = world.foregroundOf(self);
    await (task.door === "run"
      ? runJob(rt, origin, order, { ...foreground, watcher: { ...watcher, follow: accept } })
      : placeOrder(rt, origin, order).then(({ job }) => accept(job.id))
    ).catch(unless(/follows job/));
  });
  await cancelled;
}

async function cancel(world: World, id: string, afterMs: number): Promise<void> {
  await world.timeline.wait(afterMs);
  world.witness.unwanted.add(id);
  await world.persist("cancel", world.random.pick(world.hosts), (rt, self) =>
    cancelJob(rt, { project: PROJECT, id }, world.foregroundOf(self).watcher),
  );
}

/** A script that asks for one effect until it is done or denied, and can ask the service about it. */
async function script(world: World, atMs: number, action: EffectAction): Promise<void> {
  await world.timeline.wait(atMs);
  await world.persist("script", world.random.pick(world.hosts), async (rt, self) => {
    const port = standaloneEffects(rt, PROJECT, world.stage.configs[0] as Config);
    for (;;) {
      try {
        return await world.service.perform(self, port, action, true);
      } catch (error) {
        if (hasCode(error, "denied")) return;
        if (!(error instanceof Rebuff || hasCode(error, "effect_unknown"))) throw error;
      }
    }
  });
}
