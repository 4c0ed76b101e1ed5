import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { chargeAncestor, sharedBudget } from "../../src/core/ancestors.ts";
import { matchesGlob } from "../../src/core/glob.ts";
import { NEW_JOB_GUARD } from "../../src/core/guard-state.ts";
import { programOf, runsProgram } from "../../src/core/programs.ts";
import { applyBill, charge, NO_TOKENS } from "../../src/core/spend.ts";
import { roleWithin, scopesOverlap } from "../../src/core/write-scope.ts";

const SEEDED = { seed: 6, numRuns: 2000 };
const joined = (...parts) =>
  fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 3 }).map((each) => each.join("/"));
const glob = joined("a", "b", "ab", "*", "**", "*.md", "a*", "{a,b}", "[ab]", "x.md");
const path = joined("a", "b", "ab", "x.md", "a.md");
const role = (...write) => ({ write, tools: null });

describe("where jobs write", () => {
  it("never calls two globs apart that share a path", () => {
    const property = fc.property(glob, glob, path, (a, b, each) => {
      const overlap = scopesOverlap({ workspace: "/w", write: [a] }, { workspace: "/w", write: [b] });
      return overlap || !(matchesGlob(a, each) && matchesGlob(b, each));
    });
    fc.assert(property, { ...SEEDED, numRuns: 20_000 });
  });

  it("never calls a role narrower that can write more", () => {
    const property = fc.property(
      glob,
      glob,
      path,
      (a, b, each) => !roleWithin(role(a), role(b)) || !matchesGlob(a, each) || matchesGlob(b, each),
    );
    fc.assert(property, { ...SEEDED, numRuns: 20_000 });
  });

  it.each([
    ["/w", ["docs/**"], "/w", ["src/**"], false],
    ["/w", ["**/*.md"], "/w", ["**/*.ts"], false],
    ["/w", [], "/w", null, false],
    ["/w", null, "/w2", null, false],
    ["/w", null, "/w/sub", null, true],
    ["/w", ["sub/**"], "/w/sub", ["x"], true],
  ])("tells %s %j from %s %j", (first, a, second, b, overlap) => {
    expect(scopesOverlap({ workspace: first, write: a }, { workspace: second, write: b })).toBe(overlap);
  });
});

describe("a tree's budget", () => {
  const budget = (tokens) => ({ limits: { tokens }, subagents: 9, subagentDepth: 3 });
  const spending = (state, input, costUsd = 0) => ({
    ...state,
    spend: charge(state.spend, null, { tokens: { ...NO_TOKENS, input }, costUsd }),
  });

  it("leaves each child exactly what the root has left", () => {
    const property = fc.property(fc.array(fc.tuple(fc.nat(2), fc.nat(100))), (replies) => {
      const children = [NEW_JOB_GUARD, NEW_JOB_GUARD, NEW_JOB_GUARD];
      let root = NEW_JOB_GUARD;
      for (const [index, tokens] of replies) {
        const after = spending(children[index], tokens);
        root = chargeAncestor(root, String(index), children[index], after);
        children[index] = after;
      }
      const left = 10_000 - replies.reduce((sum, [, tokens]) => sum + tokens, 0);
      for (const child of children)
        expect(
          sharedBudget(budget(1e9), child, [{ budget: budget(10_000), state: root }]).limits.tokens -
            child.spend.tokens.input,
        ).toBe(left);
    });
    fc.assert(property, { ...SEEDED, numRuns: 200 });
  });

  it("adds a child's cost to the parent's own bill", () => {
    const parent = chargeAncestor(spending(NEW_JOB_GUARD, 1, 1), "child", NEW_JOB_GUARD, spending(NEW_JOB_GUARD, 1, 2));
    expect(applyBill(parent.spend, "own", 1.5).costUsd).toBe(3.5);
  });
});

it.each([
  [["-bash"], "-bash", false],
  [["vim", "aider"], "vim", false],
  [["bash", "-lc", "aider"], "bash", false],
  [["/usr/bin/python3.12", "-u", "/opt/bin/aider", "--yes"], "aider", true],
  [["python", "-m", "aider"], "aider", true],
  [["/usr/bin/aider", "-c", "x"], "aider", true],
  [["node", "/opt/aider.js", "-c", "settings"], "aider.js", true],
])("knows what %j runs", (argv, name, isAider) => {
  expect([programOf(argv), runsProgram(argv, "aider")]).toEqual([name, isAider]);
});
