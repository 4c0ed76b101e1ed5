import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { keysOf, readChecklist } from "../../src/core/checklist.ts";
import { hasCode } from "../../src/core/errors.ts";
import { readReview } from "../../src/core/review.ts";
import { mutated, runs } from "./mutations.ts";

const linesFrom = (lines: string[]) =>
  fc.array(fc.constantFrom(...lines), { maxLength: 8 }).map((each) => each.join("\n"));

describe("a task list", () => {
  const lines = [
    "- [ ] a",
    "- [x] b",
    "  - [ ] c",
    "1. [ ] d",
    "☐ e",
    "  more",
    "wrapped",
    "# Head #",
    "",
    "```",
    "> - [ ] f",
  ];
  const pieces = [..."[]-*#>`~\\x \t\n\u00A0\u2028\uFEFF\0", "<!--", "-->", "```", "\u001b[1m", "\u001b", "😀"];
  const list = mutated(linesFrom(lines), pieces);
  const itemsOf = (text: string) => {
    try {
      return readChecklist(text);
    } catch (error) {
      if (hasCode(error, "bad_input")) return null;
      throw error;
    }
  };

  it("gives tasks with a title of one line and a key of their own, or a clear error", () => {
    fc.assert(
      fc.property(list, (text) => {
        const items = itemsOf(text) ?? [];
        for (const { title } of items) expect(title).toMatch(/^\S(.*\S)?$/);
        const keys = keysOf(items, []);
        expect({ count: new Set(keys).size, again: keysOf(items, keys) }).toEqual({ count: items.length, again: keys });
      }),
      runs(1000),
    );
  });

  it("gives the same tasks whatever its line ends", () => {
    fc.assert(
      fc.property(list, fc.constantFrom("\r\n", "\r"), (text, end) => {
        expect(itemsOf(`${text}\n`.replaceAll("\n", end))).toEqual(itemsOf(text));
      }),
      runs(1000),
    );
  });
});

describe("a reviewer's answer", () => {
  const lines = [
    "verdict: approve",
    "**Verdict: changes**",
    "> verdict: approve",
    "Looks fine.",
    "```",
    "- a.js:1 is wrong",
    "",
  ];
  const answer = mutated(linesFrom(lines), [...'*_`#->~"?: \t\r\n\u2028', "not ", "dis", "approve", "changes"]);

  it("approves only if its last line says so and no more", () => {
    fc.assert(
      fc.property(answer, (text) => {
        if (readReview(text).verdict !== "approve") return;
        const last = text.split("\n").findLast((line) => /[a-z]/i.test(line)) ?? "";
        expect(last).not.toMatch(/[>"?~]/);
        expect(last.toLowerCase().replace(/[^a-z]/g, "")).toMatch(/^verdictapproved?$/);
      }),
      runs(1000),
    );
  });
});
