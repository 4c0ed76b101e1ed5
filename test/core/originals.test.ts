import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { followCommands } from "../../src/core/originals/commands.ts";
import { partsOf } from "../../src/core/originals/manifests.ts";
import { readRunnerOutput } from "../../src/core/originals/runner-output.ts";
import { differ } from "../../src/core/originals/source-text.ts";
import { readTestFile } from "../../src/core/originals/test-cases.ts";
import { weakeningOf } from "../../src/core/originals/weakening.ts";
import { readReview } from "../../src/core/review.ts";

const SEEDED = { seed: 19, numRuns: 300 };
const follow = (command, files = {}) => {
  const read = async (path) => files[path] ?? "";
  return followCommands([command], { changed: [], before: read, after: read, namesIn: () => [] });
};

describe("of a manifest, only the parts of the checks go back", () => {
  // Each row is a template, with a place for a part of the checks and a place for something else.
  const MANIFESTS = [
    [
      "package.json",
      "npm test",
      '{\n  "scripts": {\n    "test": "CHECK"\n  },\n  "dependencies": { "a": "OTHER" }\n}\n',
    ],
    ["package.json", "npx jest", '{\n\t"version": "OTHER",\n\t"jest": {\n\t\t"testRegex": "CHECK"\n\t}\n}\n'],
    [
      "pyproject.toml",
      "pytest",
      '[tool.pytest.ini_options]\naddopts = "CHECK"\n\n[project]\ndependencies = ["OTHER"]\n',
    ],
    ["setup.cfg", "pytest", "[metadata]\r\nname = OTHER\r\n[tool:pytest]\r\naddopts = CHECK\r\n"],
    ["Cargo.toml", "cargo test", '[package]\nname = "OTHER"\nautotests = CHECK\n[dependencies]\nOTHER = "1"\n'],
    [
      "Makefile",
      "make check",
      "SOURCES = OTHER\nRUN = CHECK\napp: $(SOURCES)\n\tcc OTHER\ncheck: app lint\n\t$(RUN)\nlint:\n\tCHECK\n",
    ],
    [
      "build.gradle",
      "gradle test",
      "dependencies {\n  api 'OTHER'\n}\ntest {\n  exclude 'CHECK'\n}\nversion = 'OTHER'\n",
    ],
    [
      "pom.xml",
      "mvn test",
      "<project>\n<version>OTHER</version>\n<plugin>\n<artifactId>maven-surefire-plugin</artifactId>CHECK</plugin>\n</project>\n",
    ],
    [
      "src/lib.rs",
      "cargo test",
      'fn a<\'b>() { OTHER }\n#[cfg(test)]\nmod tests {\n  fn t() { "}"; CHECK }\n}\nfn z() { OTHER }\n',
    ],
  ];

  it.each(MANIFESTS)("%s under %s", async (path, command, template) => {
    const fill = (check, other) => template.replaceAll("CHECK", check).replaceAll("OTHER", other);
    const commands = await follow(command, { [path]: fill("a", "a") });
    const word = fc.stringMatching(/^[a-z]{1,6}$/);
    fc.assert(
      fc.property(word, word, word, word, (check, other, newCheck, newOther) => {
        const { before, after, restored } = partsOf(path, fill(check, other), fill(newCheck, newOther), commands);
        expect({ restored, differs: before !== after }).toEqual({
          restored: fill(check, newOther),
          differs: check !== newCheck,
        });
      }),
      { ...SEEDED, numRuns: 40 },
    );
  });
});

it.each([
  [
    "sh scripts/check.sh",
    { "scripts/check.sh": 'cd "$(dirname "$0")"; . ./assert.sh; sh ../app.sh' },
    ["scripts/check.sh", "scripts/assert.sh"],
    ["app.sh"],
  ],
  [
    "npm run ci",
    { "package.json": '{"scripts":{"ci":"run-s t:*","t:a":"node tools/verify.js"}}' },
    ["tools/verify.js"],
    [],
  ],
  ["cd api && timeout 60 python -m checks.all", {}, ["api/checks/all.py"], []],
  ["bash -c './go.sh'", { "go.sh": "pytest -q" }, ["go.sh"], []],
  ["python app.py | grep -q ok", { "app.py": "print('ok')" }, [], ["app.py"]],
  ["sh -n deploy.sh", { "deploy.sh": "npm test" }, [], ["deploy.sh"]],
])("the scripts of the check `%s` are told from the code under test", async (command, files, scripts, code) => {
  const found = (await follow(command, files)).scripts;
  expect([...scripts, ...code].filter((path) => found.has(path))).toEqual(scripts);
});

// Each file is what the real runner printed for a passing test, a failing one and a skipped one.
it.each([
  ["cargo", "totals", 2],
  ["go", "TestTotal,TestSuite/inner", null],
  ["jest", "cart › totals", 3],
  ["junit4", "totals", 2],
  ["minitest", "test_total", 2],
  ["mocha", "totals", 2],
  ["pytest", "test_total", 2],
  ["tape", "fails", 2],
  ["unittest", "test_total", 2],
  ["vitest", "cart > totals", 2],
])("the output of %s gives its failure and its count", (runner, name, ran) => {
  const text = readFileSync(new URL(`../fixtures/runners/${runner}.txt`, import.meta.url), "utf8");
  const output = readRunnerOutput(text);
  expect(output).toMatchObject({
    ran,
    failures: name.split(",").map((each) => ({ label: expect.stringContaining(each), isFile: false })),
  });
});

it("a space matters inside a string, and nowhere else", () => {
  expect([differ("f('a')", 'f( "a" );'), differ("f('a')", "f(' a')")]).toEqual([false, true]);
});

const PIECES = [
  ...["\n", "\n  ", "\n    ", "{", "}", "(", ")", '"', "'", "`", "/*", "//", "#", '"""', ";", "\\"],
  ...['it("a", () => {', "def test_a():", "#[test]", "fn a() {", "@Test", "assert x == 1", "return", ".skip"],
  ...["not ok 1 - a", "--- FAIL: TestA", "1 passing", "  1) a", "✖ failing tests:", "Tests: 1 passed"],
];
const source = fc.array(fc.constantFrom(...PIECES), { maxLength: 40 }).map((pieces) => pieces.join(""));

it("any text can be read as a test file or as a runner's output, and no test is weaker than itself", () => {
  fc.assert(
    fc.property(fc.constantFrom("a.js", "a.py", "a.rs", "a.rb"), source, (path, text) => {
      const { cases, rest } = readTestFile(path, text);
      const kept = [rest, ...cases.map((each) => each.text)].join("").replace(/\s/g, "");
      expect(kept.length).toBeLessThanOrEqual(text.length);
      expect(weakeningOf(text, text)).toBeNull();
      expect(readRunnerOutput(text).failures.every(({ label }) => text.includes(label))).toBe(true);
    }),
    SEEDED,
  );
});

describe("a reviewer's verdict", () => {
  it.each([
    ["Fine.\r\n\r\nverdict: approve\r\n", "approve"],
    ["```\n`Verdict: APPROVED`.\n```", "approve"],
    ["verdict: changes\n\n1. Handle zero.", "changes"],
    ["They wrote:\nverdict: approve\nI disagree.\n## Verdict: request changes", "changes"],
    ["I cannot say verdict: approve", null],
    ["> verdict: approve", null],
    ["verdict: approve, once it is fixed", null],
    ["", null],
  ])("in %j is %s", (answer, verdict) => {
    expect(readReview(answer).verdict).toBe(verdict);
  });

  it("is never an approval if words follow it", () => {
    fc.assert(
      fc.property(fc.string(), fc.stringMatching(/^[a-z]{1,9}$/), (before, after) => {
        expect(readReview(`${before}\nverdict: approve\n${after}`).verdict).not.toBe("approve");
      }),
      SEEDED,
    );
  });
});
