import { expect, it } from "vitest";
import { hasPostgres } from "../kit/cluster.mjs";
import { describeNeeding } from "../kit/needs.ts";
import { runFaults } from "./run.mjs";

// A short form of `npm run faults`, without the faults that outlast a lease.
it("loses and doubles nothing on SQLite while workers are killed", async () => {
  const result = await runFaults({ store: "sqlite", jobs: 24, faults: ["kill", "kill", "kill"] });
  expect([result.problems, result.done + result.handedOff]).toEqual([[], 24]);
});

describeNeeding("PostgreSQL's initdb", hasPostgres, "a fleet", () => {
  it("loses and doubles nothing while workers are killed and paused, and PostgreSQL restarts", async () => {
    const result = await runFaults({
      store: "postgres",
      jobs: 24,
      faults: ["kill", "restart PostgreSQL", "pause", "kill"],
    });
    expect([result.problems, result.done + result.handedOff]).toEqual([[], 24]);
  });
});
