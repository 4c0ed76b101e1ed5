import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openSnapshots } from "../../../src/host/snapshots/index.ts";
import { COARSE_MS } from "../../../src/host/snapshots/stamps.ts";
import { age, Fixture } from "./fixture.ts";

const FILES = { "a/x": "1", "b/x": "2", "nested/y": "3", "new\nline": "4", ".gitattributes": "* text ident\n" };

function indexOf(w: Fixture): string {
  return w.inShadow(`cache/${readdirSync(w.inShadow("cache")).find((name) => name.startsWith("index-"))}`);
}

const CHANGES: ((w: Fixture) => unknown)[] = [
  (w) => w.sh("chmod 600 a/x"),
  (w) => w.sh("touch -r a/x ../time; printf 9 > a/x; touch -r ../time a/x"),
  (w) => w.sh("mv a c; mv b a; mv c b"),
  (w) => w.sh("mv a c; ln -s c a"),
  (w) => w.sh("rm a/x; mkdir a/x; echo x > a/x/z"),
  (w) => w.sh("printf 9 | tee nested/y new*"),
  (w) => [w.write({ "a/x": "9" }), writeFileSync(`${indexOf(w)}.lock`, "")],
  (w) => [w.write({ "a/x": "9" }), writeFileSync(indexOf(w), "garbage")],
  (w) => [w.write({ "a/x": "9" }), rmSync(indexOf(w))],
];

test("once git watches a file, a capture still equals one made from scratch", async () => {
  const cases = CHANGES.map((change) => ({ change, w: new Fixture(FILES) }));
  const expectExact = async (w: Fixture, shadow: string): Promise<string> => {
    const id = await w.snapshots.capture();
    expect(id).toBe(await openSnapshots({ ...w.options, root: w.path(`../${shadow}`) }).capture());
    return id;
  };
  for (const { w } of cases) w.sh("git -C nested init");
  await age(COARSE_MS);
  for (const { w, change } of cases) {
    const before = await w.snapshots.capture();
    expect(w.sh(`git init -q ../reader; GIT_INDEX_FILE=${indexOf(w)} git -C ../reader ls-files`)).toContain("nested/y");
    change(w);
    expect(await expectExact(w, "first")).not.toBe(before);
  }

  await age(COARSE_MS);
  for (const { w } of cases) {
    await w.snapshots.capture();
    w.sh("find . -name .git -prune -o -type f -exec chmod 640 {} +");
    await expectExact(w, "second");
  }
});

test("a change within the same clock tick as a capture is seen", async () => {
  const w = new Fixture({ a: "0" });
  const ids = new Set<string>();
  for (let i = 0; i < 10; i++) {
    w.write({ a: String(i) });
    ids.add(await w.snapshots.capture());
  }
  expect(ids.size).toBe(10);
});
