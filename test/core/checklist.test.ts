import fc from "fast-check";
import { expect, it } from "vitest";
import { identitiesOf, readChecklist } from "../../src/core/checklist.ts";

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
])("%j has the open items %j", (text, items) => {
  expect(open(text)).toEqual(items);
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
      const identities = identitiesOf(readChecklist(before.join("\n")));
      expect(new Set(identities).size).toBe(items.length);
      expect(identitiesOf(readChecklist(after.join("\r\n"))).slice(1)).toEqual(identities);
    }),
    { seed: 20 },
  );
});
