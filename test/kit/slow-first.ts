import { BaseSequencer, type TestSpecification } from "vitest/node";

/** Vitest begins with the largest files. These take long for their size, and would leave a core idle at the end. */
const SLOW =
  /\/test\/(agents|originals|simulation|faults|browser|sandbox|releases|cli\/(land|own-repository|sessions|tell))/;

export class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isSlow = ({ moduleId }: TestSpecification): number => Number(SLOW.test(moduleId));
    return (await super.sort(files)).sort((one, other) => isSlow(other) - isSlow(one));
  }
}
