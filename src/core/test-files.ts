import { posix } from "node:path";
import type { FileChange } from "./edits.ts";

const CODE =
  /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|scala|cs|swift|php|exs?|erl|hs|ml|clj|dart|lua|pl|t|r|jl|c|cc|cpp|sh|bash|bats|feature)$/i;
const TEST_FOLDER = /(^|\/)(tests?|specs?|__tests__|e2e)\//i;
const TEST_NAME = /^(test|spec)s?[._-]|[._-](test|spec|cy)s?\.|[a-z](Test|Spec)s?\.|^Test[A-Z]|\.(bats|feature|t)$/;
const MAX_LISTED = 200;

interface TestChanges {
  changed: string[];
  deleted: string[];
}

function isTestFile(path: string): boolean {
  return CODE.test(path) && (TEST_FOLDER.test(path) || TEST_NAME.test(posix.basename(path)));
}

/** The existing test files that were changed or deleted. A new test is no cause for concern. */
export function testChanges(changes: readonly FileChange[]): TestChanges {
  const tests = (kind: FileChange["change"]): string[] =>
    changes.filter(({ path, change }) => change === kind && isTestFile(path)).map(({ path }) => path);
  return { changed: tests("modified"), deleted: tests("deleted") };
}

export interface ChangeSummary {
  count: number;
  /** The first `MAX_LISTED` of the changes. */
  files: FileChange[];
  tests: TestChanges;
  /** What a person or another agent changed while a read-only job ran. */
  unattributed: string[];
}

/** `all` also holds what others changed. */
export function summariseChanges(own: readonly FileChange[], all: readonly FileChange[] = []): ChangeSummary {
  const paths = new Set(own.map(({ path }) => path));
  const unattributed = all.map(({ path }) => path).filter((path) => !paths.has(path));
  return {
    count: own.length,
    files: own.slice(0, MAX_LISTED),
    tests: testChanges(own),
    unattributed: unattributed.slice(0, MAX_LISTED),
  };
}
