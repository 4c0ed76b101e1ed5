import { randomBytes } from "node:crypto";
import { copyFileSync, existsSync, readdirSync, rmSync, truncateSync, utimesSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { Fixture } from "./fixture.ts";

const DAMAGED = { code: "snapshot_damaged" };

test.each<[string, (w: Fixture) => void]>([
  ["lost", (w) => rmSync(w.storedCopyOf("second"))],
  ["cut short", (w) => truncateSync(w.storedCopyOf("second"), 9)],
  ["replaced by another", (w) => copyFileSync(w.storedCopyOf("first"), w.storedCopyOf("second"))],
  ["lost, and needed to undo", (w) => rmSync(w.storedCopyOf("agent"))],
])("a stored file that is %s stops a rollback before it changes anything", async (_, damage) => {
  const w = new Fixture({ a: "first", b: "second" });
  const plan = await w.snapshots.plan([await w.operate("printf agent | tee a b")]);
  const end = w.tree();
  damage(w);

  await expect(w.snapshots.apply(plan)).rejects.toMatchObject(DAMAGED);
  expect(w.tree()).toEqual(end);
});

test("planning refuses a damaged snapshot, and later captures store the file afresh", async () => {
  const w = new Fixture({ a: "same", b: "same" });
  const span = await w.operate("rm a");
  truncateSync(w.storedCopyOf("same"), 0);

  await expect(w.snapshots.plan([span])).rejects.toMatchObject(DAMAGED);
  await w.rollBack(span);
  expect(w.read("a")).toBe("same");
});

test("a capture past the ceiling fails, and gives back the space that it took", async () => {
  const w = new Fixture({ a: "a" }, 200_000);
  const id = await w.snapshots.capture();
  w.write({ "big/1": randomBytes(120_000), "big/2": randomBytes(120_000) });

  await expect(w.snapshots.capture()).rejects.toMatchObject({ code: "snapshot_full" });

  w.sh("rm big/2");
  w.write({ "big/1": randomBytes(120_000) });
  expect(await w.snapshots.capture()).not.toBe(id);
});

test("prune keeps the named and the recent, and makes room under the ceiling", async () => {
  const w = new Fixture({ a: "kept" }, 200_000);
  const kept = await w.snapshots.capture();
  w.write({ a: randomBytes(120_000) });
  const dropped = await w.snapshots.capture();
  for (const id of readdirSync(w.inShadow("taken"))) utimesSync(w.inShadow(`taken/${id}`), 0, 0);
  w.write({ a: "recent" });
  const recent = await w.snapshots.capture();

  expect((await w.snapshots.prune([kept])).freedBytes).toBeGreaterThan(120_000);

  await expect(w.snapshots.uncovered(dropped)).rejects.toMatchObject(DAMAGED);
  await w.rollBack({ before: kept, after: recent });
  expect(w.read("a")).toBe("kept");
  w.write({ a: randomBytes(120_000) });
  expect(await w.snapshots.capture()).not.toBe(dropped);
});

test("a capture after everything was pruned is whole", async () => {
  const w = new Fixture({ "a/b": "content" });
  const id = await w.snapshots.capture();
  utimesSync(w.inShadow(`taken/${id}`), 0, 0);
  await w.snapshots.prune([]);
  expect(existsSync(w.storedCopyOf("content"))).toBe(false);

  expect(await w.snapshots.capture()).toBe(id);
  expect(await w.snapshots.notCovered(id, [w.path(".")])).toEqual([]);
});

test("a missing git is named, with the fix", async () => {
  const w = new Fixture({ "a/b": "b" });
  vi.stubEnv("PATH", w.temp);
  await expect(w.snapshots.capture().finally(vi.unstubAllEnvs)).rejects.toMatchObject({
    code: "snapshot_failed",
    message: expect.stringContaining("install git"),
  });
});
