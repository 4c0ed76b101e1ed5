import { describe, expect, test } from "vitest";
import { MAX_COMMAND_CHARS, MAX_NESTING } from "../../../src/core/shell/limits.ts";
import { parseShell } from "../../../src/core/shell/parse.ts";
import { judgeShell } from "./setup.ts";

const last = (text: string) => parseShell(text)?.at(-1)?.at(-1);

test("pipelines keep their stages, folder, outputs and heredocs", () => {
  expect(parseShell("cd src && cat <<E | tee $x > out 2>&1\na\nE")?.[1]).toEqual([
    { argv: ["cat"], cwd: "src", outputs: [], hasHeredoc: true },
    { argv: ["tee", null], cwd: "src", outputs: ["out"], hasHeredoc: false },
  ]);
  expect(parseShell("echo $(if)")).toBeNull();
});

test.each([
  ["a='1 2'; x $a \"$a\" '$a' \"\"", ["1", "2", "1 2", "$a", ""]],
  ["x a{b,'c,d'{1,2}}", ["ab", "ac,d1", "ac,d2"]],
  ["a=(1 '2 3'); x \"${a[@]}\"", ["1", "2 3"]],
  ["a=f.txt; x ${a%.txt} ${a:-b} ${b:-c}", ["f", "f.txt", null]],
  ["a=1; a=2 x $a", ["1"]],
  ["a=1; (a=2); a=3 | y; a=4 & x $a", ["1"]],
  ["a=1; if y; then a=2; fi; x $a", [null]],
  ["a=1; y || a=2; x $a", [null]],
  ["a=1; read a; x $a", [null]],
  ["a=1; while y; do x $a; a=2; done", [null]],
  ["a=1; eval a=2; x $a", ["2"]],
  ["f() { x \"$2\"; }; f a 'b c'", ["b c"]],
  ["echo a | while read b; do x $b; done", ["a"]],
])("words of %s", (text, args) => {
  expect(
    parseShell(text)
      ?.flat()
      .findLast(({ argv }) => argv[0] === "x")?.argv,
  ).toEqual(["x", ...args]);
});

test.each([
  ["cd a/b; cd ..; x", "a"],
  ["(cd a); cd b | y; echo $(cd c); x", "."],
  ["{ cd a; }; x", "a"],
  ["cd a; cd /b; cd -; x", "a"],
  ["pushd a; popd; x", "."],
  ["cd a || exit; x", "a"],
  ["if y; then cd a; fi; x", null],
  ["cd $a; cd ..; x", null],
])("folder of %s", (text, cwd) => {
  expect(last(text)?.cwd).toBe(cwd);
});

describe("limits", () => {
  const nest = (levels: number) => `${"echo $(".repeat(levels)}ls${")".repeat(levels)}`;

  test.each([
    ["length", `echo ${"a".repeat(MAX_COMMAND_CHARS)}`],
    ["substitutions", nest(MAX_NESTING)],
    ["subshells", `${"( ".repeat(5000)}ls${" )".repeat(5000)}`],
    ["wrappers", `${"env ".repeat(MAX_NESTING + 1)}ls`],
    ["recursion", "f() { f | f & }; f"],
    ["braces", `echo ${"{a,b}".repeat(30)}`],
    ["open substitutions", "$(".repeat(50_000)],
    ["ever longer folders", "cd a;".repeat(20_000)],
    ["doubling", `a=aa; ${"a=$a$a; ".repeat(40)}`],
    ["loops", `${"for a in 1 2 3 4 5 6 7 8; do ".repeat(10)}ls${"; done".repeat(10)}`],
  ])("%s past the limit is refused", (_, command) => {
    expect(judgeShell(command)).toMatchObject({
      grade: "R2",
      verdict: "deny",
      reason: expect.stringMatching(/^The call (is longer|nests|expands)/),
    });
  });

  test.each([
    ["substitutions", nest(MAX_NESTING - 1)],
    ["a long file", `cat > a <<'E'\n${"a line\n".repeat(25_000)}E`],
    ["a long list", "ls a;".repeat(5000)],
    ["a long range", "for a in {1..100000}; do touch $a; done"],
  ])("%s within the limits is judged", (_, command) => {
    expect(judgeShell(command).verdict).toBe("allow");
  });
});
