import * as fs from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { hasCode } from "../../../src/core/errors.ts";
import type { Span } from "../../../src/host/snapshots/index.ts";
import { Fixture } from "./fixture.ts";

// Few names, so that operations collide.
const path = fc
  .array(fc.constantFrom("a", "b", "-c\n"), { minLength: 1, maxLength: 3 })
  .map((names) => names.join("/"));
const operation = fc.record({
  kind: fc.constantFrom("write", "write", "mkdir", "link", "remove", "move", "chmod"),
  path,
  other: path,
  content: fc.uint8Array({ maxLength: 4 }),
  mode: fc.constantFrom(0o555, 0o700, 0o750, 0o755, 0o777),
});
type Operation = typeof operation extends fc.Arbitrary<infer T> ? T : never;

function perform(w: Fixture, { kind, path, other, content, mode }: Operation): void {
  const target = w.path(path);
  try {
    if (kind === "chmod") fs.chmodSync(target, mode);
    else if (kind === "move") fs.renameSync(target, w.path(other));
    else {
      fs.mkdirSync(dirname(target), { recursive: true });
      fs.rmSync(target, { recursive: true, force: true });
      if (kind === "write") fs.writeFileSync(target, content);
      if (kind === "mkdir") fs.mkdirSync(target);
      if (kind === "link") fs.symlinkSync(other, target);
    }
  } catch (error) {
    // An operation that does not fit the tree is skipped.
    if (!hasCode(error, "EACCES", "ENOENT", "ENOTDIR", "EISDIR", "EEXIST", "ENOTEMPTY", "EINVAL", "ELOOP")) throw error;
  }
}

test("after any operations, rollback gives the first tree and undo gives the last", async () => {
  const batch = fc.array(operation, { minLength: 1, maxLength: 10 });
  const property = fc.asyncProperty(batch, fc.array(batch, { minLength: 1, maxLength: 3 }), async (setup, batches) => {
    const w = new Fixture();
    for (const each of setup) perform(w, each);
    const start = w.tree();
    const spans: Span[] = [];
    for (const operations of batches) {
      const base = spans.at(-1)?.after ?? (await w.snapshots.capture());
      const startedAtMs = Date.now();
      for (const each of operations) perform(w, each);
      spans.push(await w.snapshots.captureSpan(base, { startedAtMs }));
    }
    const end = w.tree();

    const { conflicts, undo } = await w.rollBack(...spans);
    expect(conflicts).toEqual([]);
    expect(w.tree()).toEqual(start);
    await w.rollBack(undo);
    expect(w.tree()).toEqual(end);
  });
  await fc.assert(property, { seed: 20_240, numRuns: 50 });
});
