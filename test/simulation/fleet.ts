import type { Runtime } from "../../src/supervisor/runtime.ts";
import type { RunControls } from "../../src/supervisor/worker/controls.ts";
import { playAgent } from "./agent.ts";
import { connect } from "./connection.ts";
import { Machines } from "./machine.ts";
import type { Process } from "./process.ts";
import { Service } from "./service.ts";
import type { Stage } from "./stage.ts";
import { World } from "./world.ts";

export const PROJECT = "simulated";

type Main = (rt: Runtime, self: Process) => Promise<unknown>;

const nothing = (): void => {};

/** A world in which Belay's own code runs, each process with a `Runtime` of its own. */
export class Fleet extends World {
  readonly machines: Machines = new Machines(this, (self, spec, print) => playAgent(this, self, spec, print));
  readonly service = new Service(this, this.machines);
  /** Aborted at the end, as by a first SIGTERM. */
  readonly leaving = new AbortController();
  readonly stage: Stage;

  constructor(stage: Stage, seed: number) {
    super(seed);
    this.stage = stage;
  }

  /** Runs a Belay process, and says whether it came to its end without a fault. */
  async command(role: string, host: string, main: Main): Promise<boolean> {
    let succeeded = false;
    const process = this.spawn(role, host, async (self) => {
      await main(await this.#runtimeOf(self), self);
      succeeded = self.isAlive;
    });
    await process.ended;
    return succeeded;
  }

  /** The same, started again until it does. */
  async persist(role: string, host: string, main: Main): Promise<void> {
    while (!(await this.command(role, host, main))) await this.timeline.wait(this.random.int(500, 8000));
  }

  foregroundOf(self: Process): RunControls {
    const deaf = { follow: nothing, entries: nothing, spend: nothing, held: nothing, left: nothing, repaired: nothing };
    return {
      signal: new AbortController().signal,
      leaving: this.leaving.signal,
      watcher: { ...deaf, trouble: (text) => this.witness.troubled(self, text) },
    };
  }

  async #runtimeOf(self: Process): Promise<Runtime> {
    return {
      ...this.stage.rt,
      store: await connect(this, this.stage.engine, self),
      clock: self.clock,
      randomHex: (bytes) => this.random.hex(bytes),
      launcher: this.machines.launcherOf(self),
      serve: this.machines.serveOf(self),
      actor: self.name,
    };
  }
}
