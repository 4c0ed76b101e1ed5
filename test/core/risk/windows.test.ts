import fc from "fast-check";
import { expect, test } from "vitest";
import { readCmd } from "../../../src/core/shell/cmd.ts";
import { Meter } from "../../../src/core/shell/limits.ts";
import { readPowerShell } from "../../../src/core/shell/powershell.ts";
import { Scope } from "../../../src/core/shell/scope.ts";
import { fromWindowsPath } from "../../../src/core/shell/windows-paths.ts";
import { shellQuote } from "../../../src/core/text.ts";
import { judgeShell } from "./setup.ts";

const RUNS = { seed: 20_261_230, numRuns: 1500 };
const SCOPE = Scope.of("/work", { HOME: "/home/user" });

const inPowerShell = (text: string) => judgeShell(`pwsh -Command ${shellQuote(text)}`);
const powerShellWords = (text: string) => readPowerShell(text, SCOPE, new Meter()).map(({ words }) => words);

test.each([
  { text: 'a \'it\'\'s\' "say ""hi""" b` c', commands: [["a", "it's", 'say "hi"', "b c"]] },
  { text: "a `\n  -b # c\n<# d #> e", commands: [["a", "-b"], ["e"]] },
  { text: "$Dir = 'x y'; a $dir\\b \"${DIR}z\" '$dir'", commands: [["a", "x y\\b", "x yz", "$dir"]] },
  { text: "a |\n b && c || d", commands: [["a"], ["b"], ["c"], ["d"]] },
  { text: "try { a } catch { b } c", commands: [["a"], ["b"], ["c"]] },
  { text: "a -m @'\nb; c\nd\n'@", commands: [["a", "-m", "b; c\nd"]] },
  { text: "a x#y 2>&1 z", commands: [["a", "x#y", "z"]] },
  { text: "a \u2013b \u201Cc d\u201D", commands: [["a", "-b", "c d"]] },
])("the commands of the PowerShell text $text", ({ text, commands }) => {
  expect(powerShellWords(text)).toEqual(commands);
});

test.each([
  { text: 'a "b & c" d^&e & f', commands: [["a", "b & c", "d&e"], ["f"]] },
  { text: "if not exist a (b) else (c)", commands: [["b"], ["c"]] },
  { text: 'start /b "" a %USERPROFILE%\\b 2>nul', commands: [["a", "/home/user\\b"]] },
])("the commands of the cmd.exe line $text", ({ text, commands }) => {
  expect(readCmd(text, SCOPE, new Meter()).map(({ words }) => words)).toEqual(commands);
});

test.each([
  { windows: "D:\\a\\b", wsl: "/mnt/d/a/b" },
  { windows: "\\\\?\\C:\\a", wsl: "/mnt/c/a" },
  { windows: "\\\\wsl.localhost\\Ubuntu\\home\\a", wsl: "/home/a" },
  { windows: "~\\a", wsl: "/home/user/a" },
  { windows: "..\\a", wsl: "../a" },
])("$windows is $wsl", ({ windows, wsl }) => {
  expect(fromWindowsPath(windows, SCOPE)).toBe(wsl);
});

test("a quoted PowerShell string is one word, whatever it holds", () => {
  fc.assert(
    fc.property(fc.string(), (text) => {
      const single = `'${text.replaceAll("'", "''")}'`;
      const double = `"${text.replace(/["$`]/g, "`$&")}"`;
      expect(powerShellWords(`a ${single} ${double}`)).toEqual([["a", text, text]]);
    }),
    RUNS,
  );
});

test("no PowerShell construct around a command hides it", () => {
  const wrapping = fc.constantFrom<(text: string) => string>(
    (text) => `Get-Date; ${text}`,
    (text) => `${text} | Out-Null`,
    (text) => `$result = (${text})`,
    (text) => `if ($a -gt 1) { Get-Date } else { ${text} }`,
    (text) => `1..3 | ForEach-Object { ${text} }`,
    (text) => `& { ${text} }`,
    (text) => `function f { return ${text} }`,
    (text) => `Write-Host "a $(${text})"`,
    (text) => `@{ a = $(${text}) }`,
    (text) => `$a = @{ b = ${text} }`,
    (text) => `Invoke-Expression '${text.replaceAll("'", "''")}'`,
  );
  const hazard = fc.constantFrom("git push --force", "Remove-Item D:\\a -Recurse", "npm publish");
  fc.assert(
    fc.property(hazard, fc.array(wrapping, { maxLength: 4 }), (command, wrappings) => {
      const text = wrappings.reduce((inner, wrap) => wrap(inner), command);
      expect(inPowerShell(text), text).toMatchObject({ grade: "R2", verdict: "ask" });
    }),
    RUNS,
  );
});

test("any text for a shell of Windows gets a one-line judgement, and never a fault", () => {
  const piece = fc.constantFrom(..."(){}[]<>|&;$`'\"\\\n @#,.=%^:", "rm ", "if ", "$_", "a", "iex ", "-Path ", "::");
  const text = fc.oneof(fc.string({ unit: "binary" }), fc.string({ unit: piece, maxLength: 24 }));
  fc.assert(
    fc.property(fc.constantFrom("pwsh -c", "cmd.exe /c"), text, (shell, each) => {
      expect(judgeShell(`${shell} ${shellQuote(each)}`).reason).not.toMatch(/could not be judged|\n/);
    }),
    RUNS,
  );
});
