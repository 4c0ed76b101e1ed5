import { describe, it } from "vitest";

/** A suite that needs something a user's machine may lack. It is skipped by name there, and fails in CI. */
export function describeNeeding(what, present, name, body) {
  if (present) return describe(name, body);
  if (!process.env.BELAY_TEST_ALL) {
    process.stderr.write(`Skipped "${name}": it needs ${what}.\n`);
    return describe.skip(`${name} (needs ${what})`, body);
  }
  return it(name, () => {
    throw new Error(`This suite needs ${what}.`);
  });
}
