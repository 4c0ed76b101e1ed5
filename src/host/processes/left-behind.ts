import { randomUUID } from "node:crypto";
import { below } from "../../core/paths.ts";
import { keyOf, OwnedProcesses } from "./owned.ts";
import { type ProcessInfo, systemTable } from "./table.ts";

/** The processes that one command leaves running when it returns. Make this just before the command starts. */
export class LeftBehind {
  readonly #earlier = new Set(systemTable().map(keyOf));
  readonly #followed = new OwnedProcesses(randomUUID());
  readonly #folder: string;
  readonly #marks: readonly string[];

  /** A new process is taken for the command's if it works in the folder, or has one of the marks in its environment. */
  constructor(folder: string, marks: readonly string[]) {
    this.#folder = folder;
    this.#marks = marks;
  }

  /** Call as the command returns. From then on, only these processes and their descendants count. */
  find(): void {
    const isLeft = (each: ProcessInfo): boolean =>
      below(this.#folder, each.cwd()) !== null || this.#marks.some((mark) => each.carries(mark));
    for (const each of systemTable())
      if (!this.#earlier.has(keyOf(each)) && isLeft(each)) this.#followed.remember(each);
  }

  async isAnyAlive(): Promise<boolean> {
    return this.#followed.among(await systemTable.list()).length > 0;
  }
}
