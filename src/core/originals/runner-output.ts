// Reads which tests failed, and how many ran, from the output of the common test runners.
import { stripVTControlCharacters } from "node:util";

export interface TestFailure {
  /** As the runner printed it, with any file and suite. */
  label: string;
  /** A whole file or package, which did not load. */
  isFile: boolean;
}

export interface RunnerOutput {
  text: string;
  failures: TestFailure[];
  /** How many tests passed or failed, which leaves out skipped ones. Null if the runner does not say. */
  ran: number | null;
}

const MAX_LINE_CHARS = 1000;

/** The groups of each pattern, joined, name one failure. */
const FAILURES = [
  /^\s*not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.+)/i, // TAP, as from node:test, tape and bats
  /^\s*✖ (?!failing tests:|\d+ problems?)(.+?) \([\d.]+ms\)$/, // node:test
  /^\s*● (?!Console$|Test suite failed|Validation |Deprecation )(.+)/, // Jest
  /^\s*FAIL\s+(?:\|\S+\| )?(\S+ > .+)/, // Vitest
  /^\s*✘ \[fail\]: (.+)/, // AVA
  /^(?:FAILED|ERROR) (\S+::.+?)(?: - .*)?$/, // pytest
  /^(?:FAIL|ERROR): (?!.*_FailedTest)(\w+ \([\w.]+\))/, // unittest
  /^\s*--- FAIL: (\S+)/, // Go
  /^test (\S+)(?: - should panic)? \.\.\. FAILED/, // Rust
  /^(?:\[ERROR\] )?([\w.$]+(?:\(.*?\))?(?:\[.*?\])?) +(?:-- )?Time elapsed.*<<< (?:FAILURE|ERROR)/, // Maven
  /^(\S+ > .+) FAILED$/, // Gradle
  /^\d+\) (\w+(?:\[.*\])?\([\w.$]+\))$/, // JUnit 4
  /MethodSource \[className = '([\w.$]+)', methodName = '(\w+)'/, // JUnit 5
  /^rspec \S+ # (.+)/, // RSpec
  /^([\w:]+#test_.+?)(?: \[.*\])?:$/, // Minitest
  /^(?:Failure|Error): (test_\w+\([\w:]+\))/, // test-unit
];

const FILE_FAILURES = [
  /^\s*FAIL\s+(?:\|\S+\| )?(\S+) \[ \S+ \]/, // Vitest
  /^ERROR (\S+\.py)(?: - .*)?$/, // pytest
  /^ERROR: ([\w.]+) \(unittest\.loader\._FailedTest/, // unittest
  /^FAIL\s+(\S+) \[(?:build|setup) failed\]/, // Go
];
/** Where node:test names a file as the test, that file did not load, or holds bare assertions. */
const FILE_NAME = /^\S+\.[cm]?[jt]sx?$/;

/** Each gives the number of tests that ran from one line of a summary. A check may print several summaries. */
const COUNTS: readonly [line: RegExp, ran: (line: string) => number][] = [
  [/^(#|ℹ) (pass|fail) +\d+$/, (line) => sum(line, /(\d+)/g)],
  [/^\s*\d+ (passing|failing)\b/, (line) => sum(line, /^\s*(\d+)/g)],
  [/^\s*Tests:? +\d+ (passed|failed|skipped|todo)/, passedAndFailed],
  [/^=* ?\d+ (passed|failed|skipped|deselected|xfailed|errors?)\b.* in [\d.]+s/, passedAndFailed],
  [/^test result: /, passedAndFailed],
  [/^\s*\d+ tests? (passed|failed)$/, (line) => sum(line, /(\d+)/g)],
  [/^Ran \d+ tests? in/, (line) => sum(line, /Ran (\d+)/g)],
  [/^(OK|FAILED) \(.*(skipped|expected failures)=/, (line) => -sum(line, /(?:skipped|expected failures)=(\d+)/g)],
  [/^(\[\w+\] )?Tests run: \d+(?!.*Time elapsed)/, (line) => sum(line, /run: (\d+)/g) - sum(line, /Skipped: (\d+)/g)],
  [/^OK \(\d+ tests?\)|^\[ +\d+ tests (successful|failed)/, (line) => sum(line, /(\d+)/g)],
  [/^\d+ (examples?|runs?|tests?), /, (line) => sum(line, /^(\d+)/g) - sum(line, /(\d+) (?:pending|skip|omission)/g)],
];

export function readRunnerOutput(output: string): RunnerOutput {
  const text = stripVTControlCharacters(output);
  const lines = text.split(/\r?\n/).map((line) => line.slice(0, MAX_LINE_CHARS).trimEnd());
  const counts = lines.flatMap((line) => COUNTS.find(([pattern]) => pattern.test(line))?.[1](line) ?? []);
  const ran = counts.length > 0 ? counts.reduce((total, count) => total + count) : null;

  const listed = withoutSuites(withTapeNames(lines));
  const tests = new Set([...listed.flatMap((line) => labelsIn(line, FAILURES)), ...mochaFailures(lines)]);
  const files = new Set([...lines.flatMap((line) => labelsIn(line, FILE_FAILURES)), ...jestFiles(lines)]);
  // Go also names the test around a subtest.
  const parents = new Set(
    [...tests].flatMap((label) => (/^Test\w*\//.test(label) ? label.replace(/\/[^/]*$/, "") : [])),
  );
  const failures = [
    ...[...tests].filter((label) => !parents.has(label)).map((label) => ({ label, isFile: FILE_NAME.test(label) })),
    ...[...files].map((label) => ({ label, isFile: true })),
  ];
  return { text, failures, ran };
}

/** A failure's label, cut down to end with the name of the test. `hasCase` means that it is one row of a table. */
export function nameIn(label: string): { name: string; hasCase: boolean } {
  const goTest = /^(Test\w*)\//.exec(label)?.[1];
  if (goTest) return { name: goTest, hasCase: true };
  const withoutCase = label.replace(/(?<=[\w)])\[.*\]/, "");
  // Python and Java put a class or the parameters in brackets after the name.
  const name = /^([\w.$]+) ?\([\w.$:, ]*\)$/.exec(withoutCase)?.[1] ?? withoutCase.replace(/\(\)$/, "");
  return { name, hasCase: withoutCase !== label };
}

function labelsIn(line: string, patterns: readonly RegExp[]): string[] {
  return patterns.flatMap((pattern) => pattern.exec(line)?.slice(1).join(".") ?? []);
}

/** Tape reports each assertion by its own message, and names the test in a comment above. */
function withTapeNames(lines: readonly string[]): readonly string[] {
  if (!lines.some((line) => line.startsWith("TAP version")) || lines.some((line) => line.startsWith("# Subtest: ")))
    return lines;
  let test = "";
  return lines.map((line) => {
    test = /^# (.+)/.exec(line)?.[1] ?? test;
    return test && /^not ok \d+ (?!.*# (TODO|SKIP))/.test(line) ? `not ok 0 ${test}` : line;
  });
}

/** node:test reports a suite as failed whenever one of its tests is, which says nothing more. */
function withoutSuites(lines: readonly string[]): readonly string[] {
  const summary = lines.indexOf("✖ failing tests:");
  const isSuite = (index: number): boolean =>
    lines.slice(index, index + 7).some((line) => line.endsWith("'subtestsFailed'"));
  return lines.filter((line, index) => {
    if (line.includes("✖ ")) return index > summary;
    return !line.includes("not ok ") || !isSuite(index);
  });
}

/** Mocha numbers each failure as it runs. After its totals, the same numbers stand before the names of suites. */
function mochaFailures(lines: readonly string[]): string[] {
  const totals = lines.findIndex((line) => /^\s*\d+ passing\b/.test(line));
  return lines.slice(0, Math.max(totals, 0)).flatMap((line) => /^\s+\d+\) (.+)/.exec(line)?.[1] ?? []);
}

function jestFiles(lines: readonly string[]): string[] {
  return lines.flatMap((line, index) => {
    const file = /^\s*FAIL\s+(\S+)/.exec(line)?.[1];
    return file && lines[index + 1]?.includes("Test suite failed to run") ? file : [];
  });
}

function passedAndFailed(line: string): number {
  return sum(line, /(\d+) (?:passed|failed)/g);
}

function sum(line: string, pattern: RegExp): number {
  return [...line.matchAll(pattern)].reduce((total, [, digits]) => total + Number(digits), 0);
}
