import { expect, it } from "vitest";
import { lastRuns, stashAfterRollback } from "../../src/core/git-state.ts";
import { judgeShell, WORKSPACE } from "./risk/setup.ts";

it("goes back only to what someone else left between two of the job's moves", () => {
  const moves = ["a b", "b c", "x y", "y z"].map((pair) => ({ name: "main", before: pair[0], after: pair[2] }));
  expect(lastRuns(moves.slice(0, 2))).toEqual([{ name: "main", before: "a", after: "c", isInterrupted: false }]);
  expect(lastRuns(moves)).toEqual([{ name: "main", before: "x", after: "z", isInterrupted: true }]);
  expect(lastRuns([moves[0], { name: "main", before: "b", after: "a" }])).toEqual([]);
});

it("puts a dropped stash back in its place, below a person's newer one", () => {
  const list = (commits) => [...commits].map((commit) => ({ commit, message: commit }));
  const moves = { added: new Set("j"), dropped: new Set("ac") };
  expect(stashAfterRollback(list("bjp"), [list("abc")], moves)).toEqual(list("abcp"));
});

it.each([
  ["echo a > b; cat b | tee c; mkdir -p d && cp b d", "nothing"],
  ["rm -rf *.log", "nothing"],
  ["sed -i s/a/b/ a", "nothing"],
  ["sed -i.bak s/a/b/ a", "anything"],
  ["cp -b a b", "anything"],
  ["gzip a", "anything"],
  ["echo a > $OUT", "anything"],
  ["echo a > log-$$", "anything"],
  ["touch a.txt; mv *.txt docs", "anything"],
  ["echo a > b && git add b && git commit -m b", "git"],
  ["git commit -m b && npm test", "anything"],
])("beyond the paths that `%s` names, it may change %s", (command, unnamed) => {
  expect(judgeShell(command).footprint.unnamed).toBe(unnamed);
});

it("relies on a snapshot for what a call writes in the workspace, unless a person's rule allows the call", () => {
  const { targets } = judgeShell("echo > a; rm b /tmp/c", {
    rules: [{ command: "rm b /tmp/c", verdict: "allow" }],
  }).footprint;
  expect(targets.map(({ path, mustBeSaved }) => [path, mustBeSaved])).toEqual([
    [`${WORKSPACE}/b`, undefined],
    [`${WORKSPACE}/a`, true],
  ]);
});
