import { randomBytes } from "node:crypto";
import { expect, test, vi } from "vitest";
import { openSnapshots } from "../../../src/host/snapshots/index.ts";
import { Fixture } from "./fixture.ts";

const DAMAGED = { code: "snapshot_damaged" };
const DELETE = "delete from blobs where hash = ?";
const CUT = "update blobs set packed = substr(packed, 1, 9) where hash = ?";
const REPLACE = "update blobs set packed = (select packed from blobs where hash = ?) where hash = ?";

test.each<[string, (w: Fixture) => void]>([
  ["lost", (w) => w.onBlobs(DELETE, "second")],
  ["cut short", (w) => w.onBlobs(CUT, "second")],
  ["replaced by another", (w) => w.onBlobs(REPLACE, "first", "second")],
  ["lost, and needed to undo", (w) => w.onBlobs(DELETE, "agent")],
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
  w.onBlobs(CUT, "same");

  await expect(w.snapshots.plan([span])).rejects.toMatchObject(DAMAGED);
  await w.rollBack(span);
  expect(w.read("a")).toBe("same");
});

test("past the ceiling, a capture still tells what changed, and all of that can be rolled back and undone", async () => {
  const w = new Fixture({ a: "a" }, 200_000);
  const start = w.tree();
  const span = await w.operate("echo b > a; mkdir big; for n in 1 2 3; do head -c 120000 /dev/urandom > big/$n; done");
  const end = w.tree();

  expect(await w.snapshots.uncovered(span.after)).toEqual(
    ["big/2", "big/3"].map((path) => ({ path, reason: "no_room" })),
  );
  expect(w.snapshots.shortfallBytes()).toBeGreaterThan(120_000);
  expect(await w.snapshots.patch([span])).toMatch(/\+b\n.*b\/big\/3 differ/s);
  const { undo } = await w.rollBack(span);
  expect(w.tree()).toEqual(start);
  await w.rollBack(undo);
  expect(w.tree()).toEqual(end);
});

test("a file whose earlier content found no room stays as it is, and the rest is rolled back", async () => {
  const w = new Fixture({ a: "a", big: randomBytes(300_000) }, 200_000);
  const { conflicts } = await w.rollBack(await w.operate("echo x | tee a big"));
  expect({ conflicts, a: w.read("a"), big: w.read("big") }).toEqual({
    conflicts: [{ path: "big", reason: "not_saved" }],
    a: "a",
    big: "x\n",
  });
});

test("the workspaces of a project share their contents, and a prune in one spares the snapshots of another", async () => {
  const w = new Fixture({ a: randomBytes(120_000), large: randomBytes(5_000_000) }, 7_000_000);
  w.sh("cp -a . ../twin");
  const twin = openSnapshots({ ...w.options, workspace: w.path("../twin") });
  await w.snapshots.capture();
  const id = await twin.capture();
  expect(await twin.uncovered(id)).toEqual([]);

  w.sh("rm a large");
  await w.snapshots.capture();
  w.ageSnapshots();
  await w.snapshots.prune({ ids: [id], sinceMs: 1 });
  w.sh("mkdir ../copy; mv ../twin ../saved; mkdir ../twin");
  await twin.undoInCopy(await twin.edits([{ before: id, after: await twin.capture() }]), w.path("../copy"));
  w.sh("diff -r ../saved ../copy");
});

test("a workspace keeps its snapshots when its project gets another name", async () => {
  const w = new Fixture({ a: "a" });
  const id = await w.snapshots.capture();
  expect(await openSnapshots({ ...w.options, project: "renamed" }).read(id, "a")).toBe("a");
});

test("prune keeps the named and the recent, and makes room under the ceiling", async () => {
  const w = new Fixture({ a: "kept" }, 200_000);
  const kept = await w.snapshots.capture();
  w.write({ a: randomBytes(120_000) });
  const dropped = await w.snapshots.capture();
  w.ageSnapshots();
  w.write({ a: "recent" });
  const recent = await w.snapshots.capture();

  expect(await w.snapshots.roomAfter({ ids: [kept], sinceMs: -1 })).toBe(0);
  expect(await w.snapshots.roomAfter({ ids: [kept], sinceMs: 1 })).toBeGreaterThan(120_000);
  expect(await w.snapshots.prune({ ids: [kept], sinceMs: 1 })).toBeGreaterThan(110_000);

  await expect(w.snapshots.uncovered(dropped)).rejects.toMatchObject(DAMAGED);
  await w.rollBack({ before: kept, after: recent });
  expect(w.read("a")).toBe("kept");
  w.write({ a: randomBytes(120_000) });
  expect(await w.snapshots.uncovered(await w.snapshots.capture())).toEqual([]);
});

test("a capture after everything was pruned is whole", async () => {
  const w = new Fixture({ "a/b": "content" });
  const id = await w.snapshots.capture();
  w.ageSnapshots();
  await w.snapshots.prune({ ids: [], sinceMs: 1 });
  expect(w.onBlobs("select hash from blobs")).toEqual([]);

  expect(await w.snapshots.capture()).toBe(id);
  expect(await w.snapshots.read(id, "a/b")).toBe("content");
});

test("a missing git is named, with the fix", async () => {
  const w = new Fixture({ "a/b": "b" });
  vi.stubEnv("PATH", w.temp);
  await expect(w.snapshots.capture().finally(vi.unstubAllEnvs)).rejects.toMatchObject({
    code: "snapshot_failed",
    message: expect.stringContaining("install git"),
  });
});
