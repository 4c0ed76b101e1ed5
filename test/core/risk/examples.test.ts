import { describe, expect, test } from "vitest";
import { ENTRIES } from "../../../src/core/risk/catalogue.ts";
import { judgeShell } from "./setup.ts";

function labelOf(command: string): string {
  const { grade, verdict, writes } = judgeShell(command);
  if (verdict !== "allow") return verdict;
  return grade !== "R0" ? "discard" : writes ? "write" : "read";
}

describe.each(ENTRIES)("$programs", ({ examples }) => {
  const labelled = Object.entries(examples).flatMap(([label, commands]) => commands.map((command) => [command, label]));
  test("judges its examples as labelled", () => {
    expect(labelled).not.toEqual([]);
    expect(labelled.map(([command = ""]) => [command, labelOf(command)])).toEqual(labelled);
  });
});

test("no program has two entries", () => {
  const names = ENTRIES.flatMap(({ programs }) => programs.split("|"));
  expect(names.filter((name, at) => names.indexOf(name) !== at)).toEqual([]);
});
