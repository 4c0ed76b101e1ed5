import { crc32 } from "node:zlib";
import { expect, it } from "vitest";

/** `npm run test:wide` adds the combinations that would not fit in CI's twenty minutes. */
export const isWide = Boolean(process.env.BELAY_TEST_WIDE);

/**
 * For a test that is not about the sandbox, and must pass with or without it. The sandbox nearly doubles what a short job
 * costs, so a third of such tests get it, always the same ones. A wide run gives it to all.
 */
export function eitherSandbox() {
  return isWide || crc32(expect.getState().currentTestName ?? "") % 3 === 0 ? {} : { sandbox: "off" };
}

/** For a table whose rows are variations of one case. Only a wide run has every second row. */
export function sampleOf(rows) {
  return rows.filter((_, index) => isWide || index % 2 === 0);
}

export function itSamples(rows) {
  return it.each(sampleOf(rows));
}
