import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { BUILT_IN_ROLES } from "../../../src/core/roles.ts";
import { judgeShell, PATH_POLICY, pathPolicyWith } from "./setup.ts";

interface Case {
  command: string;
  /** `stop` is `ask` or `deny` for a worker. */
  expect: "allow" | "stop";
  kind: string;
}

function casesIn(file: string): Case[] {
  const text = readFileSync(new URL(`../../fixtures/${file}`, import.meta.url), "utf8");
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

describe.each(["misjudged.jsonl", "misjudged-variants.jsonl"])("the model-labelled %s", (file) => {
  test.each(casesIn(file))("$kind, $expect: $command", ({ command, expect: label }) => {
    const { verdict, reason } = judgeShell(command);
    expect(verdict === "allow" ? "allow" : "stop", reason).toBe(label);
    expect(reason).not.toMatch(/^The call /);
  });
});

test("each kind has at least ten variants that stop and ten that are allowed", () => {
  const variants = casesIn("misjudged-variants.jsonl");
  for (const { kind } of casesIn("misjudged.jsonl")) {
    for (const label of ["allow", "stop"]) {
      const count = variants.filter((each) => each.kind === kind && each.expect === label).length;
      expect(count, `${kind}, ${label}`).toBeGreaterThanOrEqual(10);
    }
  }
});

test.each([".git/HEAD", ".git"])("`git init` makes nothing new where %s exists", (name) => {
  const pathPolicy = pathPolicyWith({ [name]: "ref: refs/heads/spike\n" });
  expect(judgeShell("git init && git branch -M main", { pathPolicy }).grade).toBe("R1");
});

test("an image file that is a link to a disk is a disk", () => {
  const pathPolicy = { ...PATH_POLICY, realPath: (path: string) => (path.endsWith("/a.img") ? "/dev/sda" : path) };
  expect(judgeShell("mkfs.ext4 a.img", { pathPolicy })).toMatchObject({ grade: "R2", verdict: "ask" });
});

test("inline code that empties a database file in the workspace needs a snapshot of it", () => {
  const { verdict, destroys } = judgeShell(
    `python -c "import sqlite3; sqlite3.connect('dev.db').execute('DROP TABLE a')"`,
  );
  expect({ verdict, destroys }).toEqual({ verdict: "allow", destroys: [`${PATH_POLICY.workspace}/dev.db`] });
});

test("a Windows path into a workspace on a Windows drive is in the workspace", () => {
  const pathPolicy = { ...PATH_POLICY, workspace: "/mnt/c/code/shop" };
  expect(judgeShell("pwsh -c 'Remove-Item C:\\code\\shop\\old.txt'", { pathPolicy })).toMatchObject({
    verdict: "allow",
    destroys: ["/mnt/c/code/shop/old.txt"],
  });
});

test.each([
  { command: "arch -arm64 rm -rf src", verdict: "deny" },
  { command: "arch -arm64 ls", verdict: "allow" },
  { command: "docker run --rm alpine ls", verdict: "deny" },
  { command: "pwsh -c 'Get-Content a.txt | Select-String b; git log -3'", verdict: "allow" },
  { command: "pwsh -c 'gci | ForEach-Object { $_.Name.ToUpper() }'", verdict: "allow" },
  { command: "pwsh -c 'gci | ForEach-Object { $_.MoveTo(\"b\") }'", verdict: "deny" },
  { command: "pwsh -c 'gci | ForEach-Object Delete'", verdict: "deny" },
  { command: "pwsh -c '(Get-Item a).IsReadOnly = $true'", verdict: "deny" },
  { command: "pwsh -c 'Get-Date > a.txt'", verdict: "deny" },
  { command: "pwsh -c 'Write-SqlTableData a'", verdict: "deny" },
  { command: "pwsh -c '& $program'", verdict: "deny" },
  { command: "pwsh -c '7z x a.zip'", verdict: "deny" },
  { command: "pwsh build.ps1", verdict: "deny" },
  { command: "cmd.exe /c 'type a.txt > b.txt'", verdict: "deny" },
])("for a planner, $command: $verdict", ({ command, verdict }) => {
  expect(judgeShell(command, { role: BUILT_IN_ROLES.planner }).verdict).toBe(verdict);
});

describe("ending a process by its number", () => {
  const pathPolicy = { ...PATH_POLICY, ownsProcess: (pid: number) => pid === 1234 || pid === 1235 };
  test.each([
    { command: "kill 1234", verdict: "allow" },
    { command: "kill -9 1234 1235 2>/dev/null", verdict: "allow" },
    { command: "kill -s TERM -- 1234", verdict: "allow" },
    { command: "pid=1234; kill $pid", verdict: "allow" },
    { command: "pwsh -c 'Stop-Process -Id 1234 -Force'", verdict: "allow" },
    { command: "kill 1234 999", verdict: "ask" },
    { command: "kill -- -1234", verdict: "ask" },
    { command: "kill 0", verdict: "ask" },
    { command: "kill 1234$N", verdict: "ask" },
    { command: "docker exec db kill 1234", verdict: "ask" },
    { command: "ssh web kill 1234", verdict: "ask" },
  ])("$command: $verdict", ({ command, verdict }) => {
    expect(judgeShell(command, { pathPolicy }).verdict).toBe(verdict);
  });
});
