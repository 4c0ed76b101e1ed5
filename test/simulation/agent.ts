import { HOOK_PATH } from "../../src/agents/agent.ts";
import { BelayError, hasCode } from "../../src/core/errors.ts";
import type { LaunchSpec } from "../../src/host/processes/launcher.ts";
import { type ClaimAnswer, EFFECTS_PATH } from "../../src/supervisor/effects/port.ts";
import type { Machines } from "./machine.ts";
import type { Process } from "./process.ts";
import type { Step, Task } from "./scenario.ts";
import { Rebuff, type Service } from "./service.ts";
import type { World } from "./world.ts";

type Surroundings = World & { machines: Machines; service: Service };

/** Plays one launch of a task's agent, and gives its exit code. */
export async function playAgent(
  world: Surroundings,
  self: Process,
  { argv: [lane, prompt], env, stdin }: LaunchSpec,
  print: (line: string) => void,
): Promise<number> {
  const { random, scenario, witness } = world;
  const task = scenario.tasks.find((each) => prompt?.includes(each.prompt)) as Task;
  // Some are still at work when a lease runs out.
  const think = async (): Promise<void> => {
    await self.turn(random.int(0, 1500));
    if (world.faults.isLasting() && random.chance(50)) await self.turn(random.int(0, 50_000));
  };
  if (lane === "judge") {
    await think();
    const refusal = task.reviews?.shift();
    witness.reviewed(self, refusal === undefined);
    print(refusal ?? "verdict: approve");
    return 0;
  }
  witness.heard(stdin);
  try {
    if (lane === "plain") await think();
    else await new HookedAgent(world, self, env.BELAY_URL ?? "", env.BELAY_JOB ?? "").work(task, lane, think);
    witness.finished(self);
    print(self.name);
    return 0;
  } catch (error) {
    if (!(error instanceof BelayError || error instanceof Rebuff)) throw error;
    // It outlives a supervisor that has gone, though it can do nothing that takes a verdict.
    if (hasCode(error, "refused")) await self.turn(random.int(0, 15_000));
    return 1;
  }
}

/** Speaks the neutral hook protocol, and heeds every verdict. */
class HookedAgent {
  readonly #world: Surroundings;
  readonly #self: Process;
  readonly #url: string;
  readonly #job: string;

  constructor(world: Surroundings, self: Process, url: string, job: string) {
    this.#world = world;
    this.#self = self;
    this.#url = url;
    this.#job = job;
  }

  async work(task: Task, lane: string | undefined, think: () => Promise<void>): Promise<void> {
    const { random, scenario, timeline } = this.#world;
    const { provider } = scenario;
    await this.#tell({ type: "start" });
    await this.#tell({ type: "request" });
    await think();
    if (provider && provider.lane === lane && timeline.elapsedMs < provider.untilMs) await this.#fail(provider.error);
    // One that has forgotten what it did asks for the same again.
    for (let at = random.chance(30) ? 0 : task.progress; at < task.steps.length; at++) {
      await this.#take(task.steps[at] as Step, `${this.#self.name}/${at}`, think);
      task.progress = at + 1;
    }
    await this.#tell({ type: "usage", id: "1", input_tokens: 100, output_tokens: 10, cost_usd: 0.01 });
    if (task.failures-- > 0) await this.#fail("The tests do not pass.");
  }

  async #take(step: Step, id: string, think: () => Promise<void>): Promise<void> {
    const { service, witness } = this.#world;
    if (step.type === "effect") {
      const port = {
        claim: (claim: object) => this.#post(EFFECTS_PATH, { claim }) as Promise<ClaimAnswer>,
        settle: (settle: object) => this.#post(EFFECTS_PATH, { settle }),
      };
      return service.perform(this.#self, port, step.action, false).catch((error) => {
        if (!hasCode(error, "denied")) throw error;
      });
    }
    const command = step.type === "push" ? `git push --force origin ${this.#job}` : `cat ${id.replace(/\W/g, "-")}`;
    if (!(await this.#tell({ type: "call", call: { id, tool: "sh", kind: "shell", command, cwd: "/" } }))) return;
    if (step.type === "push") witness.ranGated(this.#self, command);
    await think();
    await this.#tell({ type: "result", id, ok: true, output: id });
  }

  async #fail(error: string): Promise<never> {
    await this.#tell({ type: "end", error });
    throw new BelayError("job_stopped", error);
  }

  /** Whether it is allowed. */
  async #tell(event: object): Promise<boolean> {
    const reply = (await this.#post(HOOK_PATH, event)) as { verdict: string; stop: boolean };
    const { verdict, stop } = reply;
    this.#world.witness.heard(JSON.stringify(reply));
    if (stop) throw new BelayError("job_stopped", "It was told to stop.");
    return verdict === "allow";
  }

  #post(path: string, body: object): Promise<unknown> {
    return this.#world.machines.post(this.#self, { url: this.#url }, path, body);
  }
}
