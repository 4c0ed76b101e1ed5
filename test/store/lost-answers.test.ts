import pg from "pg";
import { expect, it, onTestFinished, vi } from "vitest";
import { systemClock } from "../../src/host/clock.ts";
import { addDailySpend, spendOfDay } from "../../src/store/daily-spend.ts";
import { openStore } from "../../src/store/store.ts";
import { describeOnPostgres } from "../kit/postgres.ts";

const KEY = { project: "p", id: "test" };

/** Each of the next commits reaches the server as one of these statements, and gets no answer. */
function loseAnswers(statements) {
  const { query } = pg.Client.prototype;
  const left = [...statements];
  const spy = vi.spyOn(pg.Client.prototype, "query").mockImplementation(async function (config) {
    if (config.text !== "commit" || left.length === 0) return query.call(this, config);
    await query.call(this, left.shift());
    throw new Error("Connection terminated unexpectedly");
  });
  onTestFinished(() => spy.mockRestore());
}

describeOnPostgres("a write whose answer is lost", (freshEnv) => {
  async function open(url, clock = systemClock) {
    const store = await openStore({ url }, clock);
    onTestFinished(() => store.close());
    return store;
  }

  it.each([
    { method: "write", statements: ["commit"], runs: 1 },
    { method: "write", statements: ["rollback"], runs: 2 },
    { method: "writeDurably", statements: ["commit", "commit"], runs: 1 },
    { method: "writeDurably", statements: ["rollback", "commit", "rollback"], runs: 2 },
  ])("commits once: $method, after $statements", async ({ method, statements, runs }) => {
    const store = await open((await freshEnv()).BELAY_DATABASE_URL);
    // Its receipt must not pass for the next write's.
    await store.write(KEY, async () => {});
    loseAnswers(statements);
    const [told, tries] = [[], []];
    const result = await store[method](KEY, async (tx) => {
      const run = tries.push(await spendOfDay(tx, "p", "today"));
      await addDailySpend(tx, { project: "p", day: "today", lane: "a", tokens: 1, cost: 0 });
      tx.afterCommit(() => told.push(run));
      return run;
    });
    expect({ result, told }).toEqual({ result: runs, told: [runs] });
    expect(await store.read((tx) => spendOfDay(tx, "p", "today"))).toMatchObject([{ tokens: 1 }]);
  });

  it("leaves one receipt for writes in a row, which a later process clears away by the database's clock", async () => {
    const { BELAY_DATABASE_URL: url } = await freshEnv();
    const receipts = (store) => store.read(({ db }) => db.selectFrom("receipts").select("serial").execute());
    const first = await open(url);
    for (let count = 0; count < 3; count++) await first.write(KEY, async () => {});
    expect(await receipts(first)).toEqual([{ serial: 3 }]);
    const ahead = await open(url, { ...systemClock, nowMs: () => Date.now() + 86_400_000 });
    await ahead.write(KEY, async () => {});
    expect(await receipts(ahead)).toHaveLength(2);
    await first.write(KEY, ({ db }) => db.updateTable("receipts").set({ at: 0 }).execute());
    const later = await open(url);
    await later.write(KEY, async () => {});
    expect((await receipts(later)).map(({ serial }) => serial).sort()).toEqual([1, 4]);
  });
});
