import { expect, it } from "vitest";
import { table } from "../../src/cli/view/terminal.ts";

it("a table gives two columns to each character of a wide script", () => {
  const lanes = ["macro", "뉴스", "뉴스".normalize("NFD"), "分析ー", "\u001b[1m뉴스\u001b[22m"];
  const gaps = table(lanes.map((lane) => [lane, "1"])).match(/ +/g);
  expect(gaps.map(({ length }) => length)).toEqual([3, 4, 4, 2, 4]);
});
