import { existsSync, rmSync, writeFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { openSnapshots } from "../../../src/host/snapshots/index.ts";
import { Fixture } from "./fixture.ts";

async function expectRoundTrip(w: Fixture, script: string): Promise<void> {
  const start = w.tree();
  const span = await w.operate(script);
  const end = w.tree();
  expect(end).not.toEqual(start);

  const { conflicts, undo } = await w.rollBack(span);
  expect(conflicts).toEqual([]);
  expect(w.tree()).toEqual(start);
  expect(undo.after).toBe(span.before);

  await w.rollBack(undo);
  expect(w.tree()).toEqual(end);
}

test("shell edits on top of the user's staged, unstaged and stashed work are undone", async () => {
  const w = new Fixture({
    staged: "1",
    unstaged: "1",
    old: "o",
    gone: "g",
    run: "r",
    image: Buffer.of(0, 255, 13, 10),
  });
  w.sh(`
    ln -s old link; git init; git add .; git commit -m start; echo 2 > staged; git stash
    echo 3 > staged; git add staged; echo 4 > unstaged; echo note > note`);
  await expectRoundTrip(
    w,
    `echo x | tee -a staged unstaged note image; mv old new; rm gone; mkdir -p a/b; echo x > a/b/c
     chmod +x run; ln -sf new link`,
  );
});

test.each([
  ["modes", "chmod 644 file; chmod 700 folder; chmod 2750 empty; chmod 711 ."],
  ["empty folders", "rmdir empty; mkdir -p other/empty"],
  ["files that became folders and links", "rm file folder/a; mkdir file; echo x > file/b; ln -s .. folder/a"],
  ["folders that became files and links", "rm -r folder empty; echo x > folder; ln -s file empty"],
  ["links that became files and folders", "rm link dangling; echo x > link; mkdir dangling"],
  ["a read-only folder", "chmod 755 locked; rm -r locked"],
  ["a large file", "echo x >> large"],
])("restores %s, with no repository", async (_, script) => {
  const w = new Fixture({ file: "f", "folder/a": "a", "locked/b": "b", large: Buffer.alloc(2 ** 21, "abc") });
  w.sh("chmod 600 file; chmod 555 locked; mkdir empty; ln -s folder link; ln -s nowhere dangling");
  await expectRoundTrip(w, script);
});

test("restores a workspace that was deleted whole", async () => {
  const w = new Fixture({ "a/b": "b" });
  const start = w.tree();
  await w.rollBack(await w.operate("cd ..; rm -r work"));
  expect(w.tree()).toEqual(start);
});

test("restores odd names", async () => {
  const names = ["new\nline", "-rf", "한글 é😀", ":(glob)*", '"quoted"\\', "__proto__", "git~1", " "];
  const w = new Fixture(Object.fromEntries(names.map((name) => [`${name}/${name}`, name])));
  // macOS refuses names that are not UTF-8.
  if (process.platform === "linux") w.sh(String.raw`n=$(printf 'a\377'); mkdir $n; echo x > $n/é$n; ln -s $n $n/link`);
  await expectRoundTrip(w, "rm -r ./*");
});

test("never writes through a link, symbolic or hard", async () => {
  const w = new Fixture({ file: "inside", hard: "inside", "folder/a": "inside" });
  w.sh("mkdir ../outside; printf outside > ../outside/a");
  const start = w.tree();
  await w.rollBack(
    await w.operate("rm -r file hard folder; ln -s ../outside/a file; ln ../outside/a hard; ln -s ../outside folder"),
  );
  expect(w.tree()).toEqual(start);
  expect(w.read("../outside/a")).toBe("outside");
});

test("leaves alone what changed between the plan and its application", async () => {
  const w = new Fixture({ a: "a", b: "b", "folder/c": "c" });
  const plan = await w.snapshots.plan([await w.operate("printf x | tee a b folder/c; mkdir new")]);
  w.sh("printf human | tee a new/note; mv folder ../outside; ln -s ../outside folder");

  expect((await w.snapshots.apply(plan)).conflicts).toEqual([
    { path: "a", reason: "changed" },
    { path: "folder/c", reason: "no_parent" },
    { path: "new", reason: "not_empty" },
  ]);
  expect(w.sh("cat a b new/note ../outside/c; ls -A")).toBe("humanbhumanxa\nb\nfolder\nnew\n");
});

test("keeps a once-ignored folder and a human's later edit, and can be undone", async () => {
  const w = new Fixture({ ".gitignore": "data/\n", "data/set": "precious", app: "1" });
  const span = await w.operate(": > .gitignore; printf agent > app");
  w.write({ app: "human" });
  const end = w.tree();

  const { plan, conflicts, undo } = await w.rollBack(span);

  expect(conflicts).toEqual([{ path: "app", reason: "changed" }]);
  expect(plan.uncovered).toEqual([{ path: "data", reason: "ignored" }]);
  expect(w.sh("cat .gitignore data/set app")).toBe("data/\nprecioushuman");
  expect((await w.rollBack(undo)).conflicts).toEqual([]);
  expect(w.tree()).toEqual(end);
});

test("captures nested repositories, submodules and linked worktrees, and touches no .git", async () => {
  const w = new Fixture({ top: "t", "committed/a": "a", "unborn/b": "b" });
  w.sh(`
    git -C unborn init; git -C committed init; git -C committed add .; git -C committed commit -m a
    git init; git add top; git submodule add ./committed module; git commit -m top; git worktree add linked`);
  await expectRoundTrip(w, "echo x | tee committed/a module/a linked/top unborn/new; rm unborn/b");
});

test("leaves a repository that the agent created, and says so", async () => {
  const w = new Fixture();
  const { plan } = await w.rollBack(await w.operate("git init clone; echo x > clone/a"));
  expect(plan.conflicts).toEqual([{ path: "clone", reason: "not_empty" }]);
  expect(w.sh("ls -A clone")).toBe(".git\n");
});

test("attributes, git's environment and the user's configuration have no effect", async () => {
  const attributes = "* text eol=lf ident filter=broken working-tree-encoding=UTF-16 -diff\n";
  const w = new Fixture({ ".gitattributes": attributes, "src/a": "$Id: kept $\r\n" });
  writeFileSync(w.path("../ignore"), "src\n");
  writeFileSync(w.path("../.gitconfig"), `[core]\nexcludesFile = ${w.temp}/ignore\n`);
  w.sh("git init; git config core.fsmonitor 'touch ../ran'; git -c core.fsmonitor= read-tree --empty");
  const env = {
    HOME: w.temp,
    GIT_CONFIG_GLOBAL: w.path("../.gitconfig"),
    GIT_DIR: "nowhere",
    GIT_INDEX_FILE: w.path("i"),
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  try {
    await expectRoundTrip(w, "echo x > src/a");
    expect(await w.snapshots.patch([await w.operate("echo y > src/a")])).toContain("-x\n+y\n");
    expect(existsSync(w.path("../ran"))).toBe(false);
  } finally {
    vi.unstubAllEnvs();
  }
});

test("never restores a path that is now excluded", async () => {
  const w = new Fixture({ "jobs/a": "a" });
  const span = await w.operate("echo x > jobs/a");
  rmSync(w.path("jobs"), { recursive: true });

  const plan = await openSnapshots({ ...w.options, exclude: [w.path("jobs")] }).plan([span]);

  expect(plan).toMatchObject({ steps: [], uncovered: [{ path: "jobs/a", reason: "excluded" }] });
});
