import { Faults } from "./faults.ts";
import type { Process } from "./process.ts";
import { Scene } from "./scene.ts";
import { Witness } from "./witness.ts";

/** A scene in which processes run, are struck by faults, and are watched. */
export class World extends Scene {
  readonly witness = new Witness(this);
  readonly faults = new Faults(this);

  spawn(role: string, host: string, main: (self: Process) => Promise<unknown>): Process {
    const self = this.addProcess(role, host);
    void self
      .turn()
      .then(() => main(self))
      .catch((error) => this.witness.threw(self, error))
      .then(() => self.kill());
    return self;
  }
}
