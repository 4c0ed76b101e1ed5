import fc from "fast-check";
import { expect, it } from "vitest";
import { keysOf, readChecklist } from "../../src/core/checklist.ts";

const open = (text) =>
  readChecklist(text).flatMap(({ title, detail, isOpen }) => (isOpen ? [title, detail].filter(Boolean).join("|") : []));

it.each([
  [
    "- [ ] a\n* [] b\n+ [  ] c\n1. [ ] d\n2) [ ] e\n[ ] f\n-[ ]g\n• ☐ h\n- \\[ \\] i",
    ["a", "b", "c", "d", "e", "f", "g", "h", "i"],
  ],
  ["- [x] a\n- [X] b\n- [-] c\n- [✓] d\n☑ e\n- [ ]\n- [a] link\n[1]: note\n- [x](url)", []],
  ["- [ ] a\n\tone\n\n\t- [ ] two\nAfterwards.\n- [ ] b", ["a|one\n\n- [ ] two", "b"]],
  ["- Group\n  - [ ] a\n  - [ ] b\n    why", ["a", "b|why"]],
  ["- [ ] a long\nline\n- [ ] b\n```\n- [ ] code\n```", ["a long|line", "b|```\n- [ ] code\n```"]],
  ["```\n- [ ] code\n```\n<!--\n- [ ] later\n-->\n- [ ] a", ["a"]],
  ["\uFEFF-\u00A0[\u00A0]\u00A0a\r\u00A0\u00A0one\r- [ ] b\r\n", ["a|one", "b"]],
  ["- [x] done\n  - [ ] a\n  - [x] b\n- [ ] c\n - [ ] d", ["a", "c", "d"]],
  ["> - [ ] a\n>   why\n### [ ] b\n- [ ]\n  c\n  why\n\u001b[32m- [ ] d\u001b[0m", ["a|why", "b", "c|why", "d"]],
  ["```npm test``` must pass\n- [ ] a\n  ```\n  code", ["a|```\ncode"]],
])("%j has the open items %j", (text, items) => {
  expect(open(text)).toEqual(items);
});

it("refuses a block of code that never ends, and would hide items", () => {
  expect(() => readChecklist("- [ ] a\n  ```\n  code\n- [ ] b")).toThrow(/line 2 never ends/);
});

it("tells items with one title apart, and knows an item whose heading or detail was edited", () => {
  const parser = "## Parser\n- [ ] Add tests\n  for the parser\n";
  const known = keysOf(readChecklist(parser), []);
  const areKnown = (text) => keysOf(readChecklist(text), known).map((key) => known.includes(key));
  expect(areKnown(`## Docs\n- [ ] Add tests\n  for the docs\n${parser}`)).toEqual([false, true]);
  expect(areKnown("## Docs\n- [ ] Add tests\n  for the docs")).toEqual([false]);
  expect(areKnown(parser.replace("## Parser", "## Monday"))).toEqual([true]);
  expect(areKnown(`${parser}  and its errors`)).toEqual([true]);
});

it("ticking items, and adding others, changes no item's identity", () => {
  const item = fc.record({ title: fc.constantFrom("a", "b", "c d"), isTicked: fc.boolean() });
  fc.assert(
    fc.property(fc.array(item), (items) => {
      const before = items.map(({ title }) => `- [ ] ${title}`);
      const after = [
        "- [ ] new",
        ...items.map(({ title, isTicked }) => `* [${isTicked ? "x" : " "}]  ${title.toUpperCase()}`),
      ];
      const identities = keysOf(readChecklist(before.join("\n")), []);
      expect(new Set(identities).size).toBe(items.length);
      expect(keysOf(readChecklist(after.join("\r\n")), identities).slice(1)).toEqual(identities);
    }),
    { seed: 20 },
  );
});
