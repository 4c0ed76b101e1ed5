import type { EffectAction } from "../../src/core/effect.ts";
import { type EffectRun, NotDone, performEffect } from "../../src/supervisor/effects/perform.ts";
import type { EffectPort } from "../../src/supervisor/effects/port.ts";
import type { Machines } from "./machine.ts";
import type { Process } from "./process.ts";
import type { World } from "./world.ts";

const TIMEOUT_MS = 8000;
/** Under the time that a reconciliation waits for a request that may yet arrive. */
const MAX_FLIGHT_MS = 2000;

/** The outside world that effects act on. It has no idempotency of its own. */
export class Service {
  readonly #world: World;
  readonly #machines: Machines;
  readonly #done = new Set<string>();
  #inFlight = 0;

  constructor(world: World, machines: Machines) {
    this.#machines = machines;
    this.#world = world;
  }

  /** Null while a request is on its way. A careful person waits for that. */
  look(id: string): boolean | null {
    return this.#inFlight > 0 ? null : this.#done.has(id);
  }

  /** Asks for an effect as the command and the library do. */
  async perform(process: Process, port: EffectPort, action: EffectAction, reconciles: boolean): Promise<void> {
    const { random, witness } = this.#world;
    const { id } = action;
    const reconcile: EffectRun["reconcile"] = async () => {
      const isDone = this.#done.has(id);
      await process.turn();
      return isDone ? { type: "done", result: id } : { type: "not_done" };
    };
    await performEffect(
      { clock: process.clock, launcher: this.#machines.launcherOf(process), randomHex: (bytes) => random.hex(bytes) },
      port,
      {
        action,
        timeoutMs: TIMEOUT_MS,
        waits: true,
        signal: undefined,
        run: () => this.#send(process, action),
        reconcile: reconciles ? reconcile : undefined,
      },
    ).catch((error) => {
      // Its claim was answered so late that it sent nothing.
      throw error?.name === "TimeoutError" ? new Rebuff() : error;
    });
    if (!this.#done.has(id)) witness.broke("effects", `${process.name} was told that ${id} is done, which it is not.`);
  }

  /** A request that has been sent arrives even if its sender dies. */
  async #send(process: Process, action: EffectAction): Promise<string> {
    const { random, timeline, faults, witness } = this.#world;
    const fate = random.pick(["refused", "request lost", "answer lost", "done", "done", "done", "done"]);
    this.#inFlight++;
    faults.reach(process, ["effect.sent"]);
    await timeline.wait(random.int(0, MAX_FLIGHT_MS));
    this.#inFlight--;
    this.#world.note(process, `asks for ${action.id}: ${fate}`, `effect: ${fate}`);
    if (fate === "done" || fate === "answer lost") {
      witness.happened(process, action, this.#done.has(action.id));
      this.#done.add(action.id);
    }
    await process.turn();
    if (fate === "done") return action.id;
    throw fate === "refused" ? new NotDone("", { cause: new Rebuff() }) : new Error("The connection broke.");
  }
}

/** The effect is known not to have happened. */
export class Rebuff extends Error {}
