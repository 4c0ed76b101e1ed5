import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { isWide } from "../kit/wide.ts";
import { describeFailure, loadSimulator } from "./bundle.mjs";
import { KINDS, POINTS } from "./faults.ts";
import { MUTANTS } from "./mutants.mjs";
import type { Result } from "./simulate.ts";

const SEEDS = isWide ? 200 : 100;
/** These have found a fault. In 15260, a holder launches its agent while another worker takes its job over. */
const KEPT_SEEDS = [15_260];
const SEEDS_FOR_A_MUTANT = 10;
const SITUATIONS = [
  ...["answered", "failed", "parked", "cancelled", "lost"].map((ending) => `an attempt is ${ending}`),
  ...["a probe of infra", "a probe of quota", "resolved as done", "resolved as not done"],
  "a worker that is cut off stops its agent",
  ...["queued", "running", "done"].map((state) => `a message to a job that is ${state}`),
  ...["landed", "conflict", "checks_failed"].map((outcome) => `a landing ends with ${outcome}`),
  ...["a refused review", "an approval", "a landing loses a race", "a landing is recovered"],
];

const results = new Map<number, Result>();

beforeAll(async () => {
  const simulator = await loadSimulator();
  try {
    for (let seed = 1; seed <= SEEDS; seed++) results.set(seed, await simulator.run(seed));
    for (const seed of KEPT_SEEDS) results.set(seed, await simulator.run(seed));
  } finally {
    simulator.close();
  }
}, 900_000);

const reaching = (name: string): number[] =>
  [...results].flatMap(([seed, { reached }]) => (reached.includes(name) ? seed : []));

describe("the simulated supervisor", () => {
  it(`keeps every guarantee over ${SEEDS} seeds`, () => {
    expect([...results].flatMap(([seed, { failure }]) => (failure ? describeFailure(seed, failure) : []))).toEqual([]);
  });

  it("meets a fault at every point, every kind of fault, and every situation that a check is about", () => {
    expect([...POINTS, ...KINDS, ...SITUATIONS].filter((name) => reaching(name).length === 0)).toEqual([]);
  });
});

describe("a second simulator, with mutants", () => {
  let simulator: Awaited<ReturnType<typeof loadSimulator>>;
  beforeAll(async () => {
    simulator = await loadSimulator(MUTANTS);
  });
  afterAll(() => simulator?.close());

  it("repeats a seed's history and audit trail while none is on", async () => {
    for (const seed of ["kill", "long pause", "disconnect"].flatMap((kind) => reaching(kind).slice(-1))) {
      const { history, digest } = await simulator.run(seed);
      expect({ history, digest }).toEqual({ history: results.get(seed)?.history, digest: results.get(seed)?.digest });
    }
    expect(new Set([...results.values()].map(({ digest }) => digest)).size).toBe(results.size);
  });

  it.each(Object.entries(MUTANTS))('fails the check "%s" once that guarantee is broken', async (name, { needs }) => {
    const failed: (string | undefined)[] = [];
    for (const seed of reaching(needs).slice(-SEEDS_FOR_A_MUTANT)) {
      failed.push((await simulator.run(seed, name)).failure?.check);
      if (failed.includes(name)) break;
    }
    expect(failed).toContain(name);
  });
});
