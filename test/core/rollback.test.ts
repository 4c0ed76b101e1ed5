import { describe, expect, test } from "vitest";
import { ABSENT, type Edit, netChanges, parentOf, type Version } from "../../src/core/edits.ts";
import { planRollback, type Rollback } from "../../src/core/rollback.ts";

const file = (hash: string): Version => ({ kind: "file", mode: 0o644, size: 1, hash });
const [v1, v2, v3, v4] = [file("1"), file("2"), file("3"), file("4")];
const FOLDER: Version = { kind: "folder", mode: 0o755 };
const IGNORED: Version = { kind: "uncovered", reason: "ignored" };
const NOTHING: Rollback = { steps: [], conflicts: [], uncovered: [] };

function edit(path: string, before: Version, after: Version): Edit {
  return { path, before, after };
}

function plan(edits: Edit[], present: Record<string, Version>): Rollback {
  const paths = Object.keys(present);
  return planRollback(edits, {
    versions: new Map(Object.entries({ ".": FOLDER, ...present })),
    contents: new Map(paths.map((folder) => [folder, paths.filter((path) => parentOf(path) === folder)])),
  });
}

describe("planRollback", () => {
  test("returns each edited path to its first version, and touches no other", () => {
    const edits = [edit("a", v1, v2), edit("new", ABSENT, v1), edit("a", v2, v3)];
    expect(plan(edits, { a: v3, new: v1, other: v1 }).steps).toEqual([
      { action: "restore", path: "a", from: v3, to: v1 },
      { action: "remove", path: "new", from: v1 },
    ]);
  });

  test.each<[string, Edit[], Record<string, Version>]>([
    ["after the last edit", [edit("a", v1, v2)], { a: v3 }],
    ["by deleting it", [edit("a", v1, v2)], {}],
  ])("keeps a path that a human changed %s", (_, edits, present) => {
    expect(plan(edits, present)).toEqual({ ...NOTHING, conflicts: [{ path: "a", reason: "changed" }] });
  });

  test("goes back only to what a human wrote between two edits", () => {
    expect(plan([edit("a", v1, v2), edit("a", v3, v4)], { a: v4 })).toEqual({
      ...NOTHING,
      steps: [{ action: "restore", path: "a", from: v4, to: v3 }],
      conflicts: [{ path: "a", reason: "edited_between" }],
    });
  });

  test("has nothing to do for a path at its target, or one that the agent put back itself", () => {
    expect(plan([edit("a", v1, v2), edit("b", v1, v2), edit("b", v2, v1)], { a: v1, b: v3 })).toEqual(NOTHING);
  });

  test("keeps every created folder above a human's file", () => {
    const edits = [edit("a", ABSENT, FOLDER), edit("a/b", ABSENT, FOLDER)];
    expect(plan(edits, { a: FOLDER, "a/b": FOLDER, "a/b/note": v1 })).toEqual({
      ...NOTHING,
      conflicts: ["a", "a/b"].map((path) => ({ path, reason: "not_empty" })),
    });
  });

  test("restores nothing beneath a folder that a human replaced", () => {
    expect(plan([edit("a/b", FOLDER, ABSENT), edit("a/b/c", v1, ABSENT)], { a: v2 })).toEqual({
      ...NOTHING,
      conflicts: ["a/b", "a/b/c"].map((path) => ({ path, reason: "no_parent" })),
    });
  });

  test("brings back a human's file that the agent deleted with a folder of its own making", () => {
    const edits = [edit("a", ABSENT, FOLDER), edit("a", FOLDER, ABSENT), edit("a/note", v1, ABSENT)];
    expect(plan(edits, {}).steps).toEqual([
      { action: "restore", path: "a", from: ABSENT, to: FOLDER },
      { action: "restore", path: "a/note", from: ABSENT, to: v1 },
    ]);
  });

  test.each<[string, Edit[], Record<string, Version>]>([
    ["was uncovered", [edit("a", IGNORED, FOLDER), edit("a/b", IGNORED, v1)], { a: FOLDER, "a/b": v1 }],
    ["became uncovered", [edit("a", FOLDER, IGNORED), edit("a/b", v1, IGNORED)], { a: IGNORED, "a/b": IGNORED }],
    ["was deleted while uncovered, then made anew", [edit("a", IGNORED, ABSENT), edit("a", ABSENT, v1)], { a: v1 }],
    ["is uncovered now", [edit("a", v1, v2)], { a: IGNORED }],
  ])("only lists a path that %s", (_, edits, present) => {
    expect(plan(edits, present)).toEqual({ ...NOTHING, uncovered: [{ path: "a", reason: "ignored" }] });
  });

  test("restores the earliest captured version of a path that was uncovered at first", () => {
    expect(plan([edit("a", IGNORED, v1), edit("a", v1, ABSENT)], {}).steps).toEqual([
      { action: "restore", path: "a", from: ABSENT, to: v1 },
    ]);
  });

  test("restores a folder that the agent first ignored and then deleted", () => {
    const edits = [edit("a", FOLDER, IGNORED), edit("a/b", v1, IGNORED), edit("a", IGNORED, ABSENT)];
    expect(plan(edits, {}).steps.map(({ path }) => path)).toEqual(["a", "a/b"]);
  });
});

test("netChanges names files, and folders only where no file does", () => {
  const edits = [
    edit("src", ABSENT, FOLDER),
    edit("src/a", ABSENT, v1),
    edit("src/a", v1, v2),
    edit("empty", FOLDER, ABSENT),
    edit("temp", ABSENT, v1),
    edit("temp", v1, ABSENT),
    edit("data", IGNORED, v1),
    edit("swapped", v1, FOLDER),
  ];
  expect(netChanges(edits)).toEqual([
    { path: "empty/", change: "deleted" },
    { path: "src/a", change: "added" },
    { path: "swapped", change: "modified" },
  ]);
});
