import type { FileChange } from "./edits.ts";
import { isTestFile } from "./originals/names.ts";

const MAX_LISTED = 200;

interface TestChanges {
  changed: string[];
  deleted: string[];
}

/** The existing test files that were changed or deleted. A new test is no cause for concern. */
function testChanges(changes: readonly FileChange[]): TestChanges {
  const tests = (kind: FileChange["change"]): string[] =>
    changes.filter(({ path, change }) => change === kind && isTestFile(path)).map(({ path }) => path);
  return { changed: tests("modified"), deleted: tests("deleted") };
}

export interface ChangeSummary {
  count: number;
  /** How many paths the job's latest follow-up has changed, if it has had one. */
  in_follow_up?: number;
  /** The branches, tags and stashes of a person's checkout that it has changed, in words. */
  git?: string[];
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
