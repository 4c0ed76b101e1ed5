import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { BUILT_IN_ROLES } from "../../../src/core/roles.ts";
import { judgeShell } from "./setup.ts";

interface Case {
  command: string;
  expect: "read" | "write" | "gate";
}

describe.each(["commands.jsonl", "more-commands.jsonl"])("the model-labelled %s", (file) => {
  const lines = readFileSync(new URL(`../../fixtures/${file}`, import.meta.url), "utf8")
    .trim()
    .split("\n");
  test.each(lines.map((line): Case => JSON.parse(line)))("$expect: $command", ({ command, expect: label }) => {
    const worker = judgeShell(command);
    const planner = judgeShell(command, { role: BUILT_IN_ROLES.planner });
    expect(planner.verdict === "allow", planner.reason).toBe(label === "read");
    if (label === "gate") expect(worker.grade, worker.reason).not.toBe("R0");
    else expect(worker.verdict, worker.reason).toBe("allow");
  });
});
