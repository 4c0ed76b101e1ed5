import { expect, test } from "vitest";
import type { Span } from "../../../src/host/snapshots/index.ts";
import { age, Fixture } from "./fixture.ts";

/** No capture separates the human's script from the agent's. */
async function humanThenAgent(w: Fixture, human: string, agent: string): Promise<Span> {
  const base = await w.snapshots.capture();
  await age(30);
  w.sh(human);
  await age(30);
  const startedAtMs = Date.now();
  w.sh(agent);
  return w.snapshots.captureSpan(base, { startedAtMs });
}

test("changes made before an operation began are the human's", async () => {
  const w = new Fixture({ "src/mine": "1", "src/theirs": "1", "docs/old/a": "a" });
  const span = await humanThenAgent(
    w,
    "printf human > src/mine; rm -r docs/old; mkdir notes; printf note > notes/a",
    "echo x | tee src/theirs src/new notes/b top",
  );

  expect(await w.snapshots.changes([span])).toEqual([
    { path: "notes/b", change: "added" },
    { path: "src/new", change: "added" },
    { path: "src/theirs", change: "modified" },
    { path: "top", change: "added" },
  ]);
  expect((await w.rollBack(span)).conflicts).toEqual([]);
  expect(w.sh("cat src/* notes/*; ls docs")).toBe("human1note");
});

test("an operation that changed nothing has an empty span", async () => {
  const span = await humanThenAgent(new Fixture({ a: "a" }), "mkdir b; mv a b", "true");
  expect(span.before).toBe(span.after);
});

test("a folder that the operation moved is its doing, though the files in it are old", async () => {
  const w = new Fixture({ "a/deep/x": "a", "b/deep/x": "b" });
  const start = w.tree();
  await w.rollBack(await humanThenAgent(w, "true", "mv a c; mv b a; cp -R a b; mv c d"));
  expect(w.tree()).toEqual(start);
});

test("files that the operation moved out of an ignored folder are not removed as new", async () => {
  const w = new Fixture({ ".gitignore": "data\n", "data/set": "precious" });
  const { plan } = await w.rollBack(await humanThenAgent(w, "true", "mv data moved"));
  expect(w.read("moved/set")).toBe("precious");
  expect(plan.uncovered).toEqual([{ path: "data", reason: "ignored" }]);
});

test("a folder that the operation stopped ignoring stays uncovered in its before", async () => {
  const w = new Fixture({ ".gitignore": "data\n", "data/set": "precious" });
  const { before } = await humanThenAgent(w, "echo x > note", "rm .gitignore");
  expect(await w.snapshots.uncovered(before)).toEqual([{ path: "data", reason: "ignored" }]);
});

test("the patch applies with git, and holds none of a human's lines", async () => {
  const w = new Fixture({ shared: "1\n", gone: "g\n", run: "r\n" });
  const first = await w.operate("echo agent >> shared; rm gone; chmod +x run; ln -s run link; echo n > 'né w'");
  const end = w.tree();
  await w.rollBack(first);
  w.write({ "../change.patch": await w.snapshots.patch([first]) });
  w.sh("git apply ../change.patch");
  expect(w.tree()).toEqual(end);

  w.sh("echo human | tee -a shared other");
  const patch = await w.snapshots.patch([first, await w.operate("echo again >> shared")]);
  expect(patch).toMatch(/^\+agent$.*^\+again$/ms);
  expect(patch).not.toContain("+human");
  expect(await w.snapshots.patch([])).toBe("");
});

test("a patch stops at its limit, and several can be made at once", async () => {
  const w = new Fixture({ a: "1\n" });
  const spans = [await w.operate("seq 100000 > a; ln -s a link")];
  w.sh("echo human >> a");
  spans.push(await w.operate("echo again >> a"));
  const whole = await w.snapshots.patch(spans);
  const limits = [100, whole.length - 5, whole.length + 5];
  const starts = await Promise.all(limits.map((limit) => w.snapshots.patch(spans, limit)));
  expect(starts.map((start, i) => start === whole.slice(0, limits[i]))).toEqual([true, true, true]);
});
