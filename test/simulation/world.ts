import type { Foreground } from "../../src/supervisor/jobs/foreground.ts";
import type { Runtime } from "../../src/supervisor/runtime.ts";
import { connect } from "./connection.ts";
import { Faults } from "./faults.ts";
import { Machines } from "./machine.ts";
import { Process } from "./process.ts";
import { Random } from "./random.ts";
import { type Scenario, scenarioOf } from "./scenario.ts";
import { Service } from "./service.ts";
import type { Stage } from "./stage.ts";
import { Timeline } from "./timeline.ts";
import { Witness } from "./witness.ts";

export const PROJECT = "simulated";

type Main = (rt: Runtime, self: Process) => Promise<unknown>;

const nothing = (): void => {};

/** All that exists in one run. */
export class World {
  readonly hosts = ["a", "b"];
  readonly timeline = new Timeline();
  readonly witness = new Witness(this);
  readonly machines = new Machines(this);
  readonly service = new Service(this);
  /** By process id. */
  readonly processes: Process[] = [];
  /** Aborted at the end, as by a first SIGTERM. */
  readonly leaving = new AbortController();
  readonly history: string[] = [];
  readonly reached = new Set<string>();
  readonly stage: Stage;
  readonly random: Random;
  readonly scenario: Scenario;
  readonly faults: Faults;

  constructor(stage: Stage, seed: number) {
    this.stage = stage;
    this.random = new Random(seed);
    this.scenario = scenarioOf(this.random);
    this.faults = new Faults(this);
  }

  /** Adds a line to the history. `reached` are names for what a set of seeds must cover. */
  note(process: Process, text: string, ...reached: string[]): void {
    this.history.push(`${(this.timeline.elapsedMs / 1000).toFixed(3)} ${process.name}@${process.host} ${text}`);
    for (const name of reached) this.reached.add(name);
  }

  spawn(role: string, host: string, main: (self: Process) => Promise<unknown>): Process {
    const pid = this.processes.length;
    const self = new Process(this.timeline, this.random, `${role}-${pid}`, { host, pid, started: "0" });
    this.processes.push(self);
    void self
      .turn()
      .then(() => main(self))
      .catch((error) => this.witness.threw(self, error))
      .then(() => self.kill());
    return self;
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

  foregroundOf(self: Process): Foreground {
    const trouble = (text: string): void => this.witness.troubled(self, text);
    return {
      signal: new AbortController().signal,
      leaving: this.leaving.signal,
      watcher: {
        follow: nothing,
        entries: nothing,
        spend: nothing,
        held: nothing,
        left: nothing,
        repaired: nothing,
        trouble,
      },
    };
  }

  async #runtimeOf(self: Process): Promise<Runtime> {
    return {
      ...this.stage.rt,
      store: await connect(this, self),
      clock: self.clock,
      randomHex: (bytes) => this.random.hex(bytes),
      launcher: this.machines.launcherOf(self),
      serve: this.machines.serveOf(self),
      actor: self.name,
    };
  }
}
