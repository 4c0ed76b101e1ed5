import { relative } from "node:path";
import type { Reporter, TestModule, Vitest } from "vitest/node";

const SHOWN_FILES = 15;

/** Ends a run with the files that took longest. Files run side by side, so their times add up to more than the run's. */
export class SlowestFiles implements Reporter {
  #vitest: Vitest;

  onInit(vitest: Vitest) {
    this.#vitest = vitest;
  }

  onTestRunEnd(modules: readonly TestModule[]) {
    if (modules.length < 2) return;
    const files = modules.map((module) => ({
      name: relative(this.#vitest.config.root, module.moduleId),
      seconds: module.diagnostic().duration / 1000,
    }));
    const total = files.reduce((sum, { seconds }) => sum + seconds, 0);
    const slowest = files.toSorted((a, b) => b.seconds - a.seconds).slice(0, SHOWN_FILES);
    const lines = slowest.map(({ name, seconds }) => `${seconds.toFixed(1).padStart(7)} s  ${name}`);
    const heading = `The slowest of ${files.length} files, which took ${total.toFixed(0)} s in all:`;
    this.#vitest.logger.log([heading, ...lines].join("\n"));
  }
}
