import { randomBytes } from "node:crypto";
import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { openSnapshots } from "../../../src/host/snapshots/index.ts";
import { MAX_FILE_BYTES, MAX_IGNORED_FILE_BYTES } from "../../../src/host/snapshots/scan.ts";
import { age, Fixture } from "./fixture.ts";

const OVER_IGNORED_LIMIT = Buffer.alloc(MAX_IGNORED_FILE_BYTES + 1);

async function gaps({ snapshots }: Pick<Fixture, "snapshots">): Promise<string[]> {
  return (await snapshots.uncovered(await snapshots.capture())).map(({ path, reason }) => `${path}: ${reason}`);
}

test("lists what is left out, and holds small ignored files", async () => {
  const w = new Fixture({
    ".gitignore": ".env\n*.log\ndata/\n!venv\n",
    ".env": "KEY=1",
    "big.log": OVER_IGNORED_LIMIT,
    "big.bin": OVER_IGNORED_LIMIT,
    huge: "",
    "data/a": "a",
    "private/a": "a",
    "venv/a": "a",
    "web/node_modules/a": "a",
  });
  truncateSync(w.path("huge"), MAX_FILE_BYTES + 1);
  w.sh("mkfifo pipe; git init; echo private > .git/info/exclude");

  expect(await gaps(w)).toEqual([
    "big.log: ignored",
    "data: ignored",
    "huge: too_large",
    "pipe: special_file",
    "private: ignored",
    "web/node_modules: ignored",
  ]);
  await w.rollBack(await w.operate("rm .env"));
  expect(w.read(".env")).toBe("KEY=1");
});

test("follows changes to the rules and to what the project tracks against them", async () => {
  const w = new Fixture({ "pkg/dist/kept": OVER_IGNORED_LIMIT, "pkg/dist/junk": "j" });
  const after = async (script: string): Promise<string[]> => {
    w.sh(script);
    await age(50);
    return gaps(w);
  };
  expect(await after("git init")).toEqual([]);
  expect(await after("echo dist > .git/info/exclude")).toEqual(["pkg/dist: ignored"]);
  expect(await after("git add -f pkg/dist/kept")).toEqual(["pkg/dist/junk: ignored"]);
  expect(await after("rm .git/info/exclude")).toEqual([]);
  expect(await after("echo dist > pkg/.gitignore")).toEqual(["pkg/dist/junk: ignored"]);
  expect(await after("rm -rf .git")).toEqual(["pkg/dist: ignored"]);
});

test("each repository's own rules apply, in a linked worktree too", async () => {
  const w = new Fixture({ ".gitignore": "build\n", "inner/build/a": "a", "inner/out/a": "a" });
  w.sh(`
    git init; git commit --allow-empty -m start; git worktree add linked; mkdir linked/tmp; echo tmp > .git/info/exclude
    git -C inner init; echo out > inner/.git/info/exclude`);
  expect(await gaps(w)).toEqual(["inner/out: ignored", "linked/tmp: ignored"]);
});

test("an empty .git, as an agent's sandbox makes, is no repository", async () => {
  const w = new Fixture({ ".gitignore": "build\n", "inner/build/a": "a", "dist/a": "a" });
  w.sh("mkdir ../.git inner/.git; echo dist > ../.gitignore");
  expect(await gaps(w)).toEqual(["inner/build: ignored"]);
});

test("a repository above the workspace lends its rules, unless it ignores the workspace", async () => {
  const w = new Fixture({ "src/a": "a", "dist/a": "a" });
  w.sh("cd ..; git init; echo dist > .gitignore");
  expect(await gaps(w)).toEqual(["dist: ignored"]);
  w.sh("echo '*' > ../.gitignore");
  expect(await gaps(w)).toEqual([]);
});

test("the id depends on neither .belay, the objects in .git, nor what is inside an excluded folder", async () => {
  const w = new Fixture({ a: "a", "jobs/1": "1" });
  const snapshots = openSnapshots({ ...w.options, root: w.path("state"), exclude: [w.path("jobs")] });
  w.sh("git init");
  const id = await snapshots.capture();
  w.sh("git hash-object -w a; mkdir .belay; echo x | tee .belay/a jobs/2; touch a");

  expect(await snapshots.capture()).toBe(id);
  expect(await gaps({ snapshots })).toEqual(["jobs: excluded", "state: excluded"]);
});

test("saving before a deletion names exactly the parts that would be lost", async () => {
  const files = {
    "src/a.ts": "a",
    "src/[id].ts": "i",
    "lib/b.ts": "b",
    "lib/node_modules/c.js": "c",
    ".gitignore": "*.db",
  };
  const w = new Fixture({ ...files, "lib/big.db": randomBytes(2_000_000) }, 500_000);
  w.sh("git init; git init vendor; mkdir ../outside; echo x > ../outside/a; ln -s ../outside link");

  expect(await w.lostByDeleting(["src", "src/[id].ts", "link", "link/*", "nothing", "**/*.ts", "../nothing"])).toEqual(
    [],
  );
  expect(await w.lostByDeleting(["lib/node_modules", "{src,lib}/**/*.js"])).toEqual([]);
  expect(await w.lostByDeleting(["."])).toEqual(["lib/big.db", "vendor/.git"]);
  expect(await w.lostByDeleting(["*/*.db"])).toEqual(["lib/big.db"]);
});

test("a stored copy that has gone missing is stored again before its file is deleted", async () => {
  const w = new Fixture({ b: "b" });
  await w.snapshots.capture();
  w.onBlobs("delete from blobs where hash = ?", "b");
  expect(await w.lostByDeleting(["b"])).toEqual([]);
  expect(w.onBlobs("select 1 from blobs where hash = ?", "b")).toHaveLength(1);
});
