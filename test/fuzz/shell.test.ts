// Holds the grading against a real bash, whose only program is a stand-in for git.
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { judgeShell } from "../core/risk/setup.ts";
import { tempFolder } from "../kit/project.ts";
import { mutated, runs } from "./mutations.ts";

const SPELLINGS = ["git push", "g'i't pu\"s\"h", "$'g\\x69t' push", "a=push; git $a", "git {push,a}", "git ${a:-push}"];
const PLACES = [
  ...["@", "(@)", "{ @; }", "echo $(@)", "echo `@`", 'echo "$(@)"', ": <(@); wait $!", "true && @", "! @", "a=$(@)"],
  ...["if true; then @; fi", "for a in 1; do @; done", "case a in a) @;; esac", "f() { @; }; f", "[[ $(@) ]]"],
  ...["echo $((1 + $(@)))", ": <<E\n$(@)\nE", "a=($(@))", ": ${a:-$(@)}", ": <<< $(@)", "time @", "command @"],
  // Bash runs nothing in these, until an edit breaks them open.
  ...[
    "echo '@'",
    'echo "@"',
    "# @",
    ": <<'E'\n@\nE",
    ": <<E\n@\nE",
    "echo a#@",
    "echo $'@'",
    "f() { @; }",
    "echo ${a#@}",
  ],
];
/** With no `/` and no loop among them, a script stays in its folder and ends. */
const PIECES = [
  ..."'\"`\\$(){}[]<>|&;#!=* \t\n",
  "\\\n",
  "\r",
  "$(",
  "${",
  "$'",
  "<<",
  "&&",
  "((",
  "))",
  "E",
  "eval ",
  "a",
];

const script = fc
  .tuple(fc.constantFrom(...SPELLINGS), fc.array(fc.constantFrom(...PLACES), { minLength: 1, maxLength: 2 }))
  .map(([command, places]) => places.reduce((inner, place) => place.replace("@", () => inner), command));

function bashIn(folder: string): (text: string) => boolean {
  const [log, cwd] = [join(folder, "log"), join(folder, "work")];
  writeFileSync(join(folder, "git"), `#!/bin/sh\necho "$1" >> ${log}\n`, { mode: 0o755 });
  return (text) => {
    writeFileSync(log, "");
    rmSync(cwd, { recursive: true, force: true });
    mkdirSync(cwd);
    spawnSync("/bin/bash", ["--norc", "-c", text], { cwd, env: { PATH: folder, FUNCNEST: "3" }, timeout: 5000 });
    return readFileSync(log, "utf8").split("\n").includes("push");
  };
}

test("no script that makes bash push is allowed", () => {
  const pushes = bashIn(tempFolder());
  expect(PLACES.filter((place) => pushes(place.replace("@", "git push"))).length).toBeGreaterThan(20);
  fc.assert(
    fc.property(mutated(script, PIECES), (text) => {
      const { verdict, reason } = judgeShell(text);
      expect(reason).not.toMatch(/could not be judged|\n/);
      // A word that only the running shell knows, as in `git$x push`, makes an unknown program, which the sandbox holds.
      if (verdict === "allow" && !reason.includes("…")) expect(pushes(text), "bash pushed").toBe(false);
    }),
    runs(1000),
  );
});

test.each([
  "git ${a:-push}",
  "git {push\\\n,a}",
  "a[[ ]$(git push) ]]",
  "a=($(git push))b",
  "a[ $(git push) ]]",
  ": ${a\\\n:-$(git push)}",
  "git $\\\n{a:-push}",
  "a=(&&: <<E\ngit push\nE))",
])("%j, which fuzzing has found, is not allowed", (text) => {
  expect(bashIn(tempFolder())(text)).toBe(true);
  expect(judgeShell(text).verdict).not.toBe("allow");
});
