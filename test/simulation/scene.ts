import { Process } from "./process.ts";
import { Random } from "./random.ts";
import { type Scenario, scenarioOf } from "./scenario.ts";
import { Timeline } from "./timeline.ts";

/** One run's time, chance, processes and history. */
export class Scene {
  readonly hosts = ["a", "b"];
  readonly timeline = new Timeline();
  /** By process id. */
  readonly processes: Process[] = [];
  readonly history: string[] = [];
  /** Names for what a set of seeds must cover. */
  readonly reached = new Set<string>();
  readonly random: Random;
  readonly scenario: Scenario;
  /** How long pauses and outages have lasted, in all. */
  disturbedMs = 0;

  constructor(seed: number) {
    this.random = new Random(seed);
    this.scenario = scenarioOf(this.random);
  }

  note(process: Process, text: string, ...reached: string[]): void {
    this.history.push(`${(this.timeline.elapsedMs / 1000).toFixed(3)} ${process.name}@${process.host} ${text}`);
    for (const name of reached) this.reached.add(name);
  }

  addProcess(role: string, host: string): Process {
    const pid = this.processes.length;
    const process = new Process(this.timeline, this.random, `${role}-${pid}`, { host, pid, started: "0" });
    this.processes.push(process);
    return process;
  }
}
