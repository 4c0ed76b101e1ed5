// What became of each test that the job's changed files used to hold.
import { posix } from "node:path";
import type { CheckFile } from "./check-files.ts";
import { isSetAside } from "./names.ts";
import { differ, wordsOf } from "./source-text.ts";
import { readTestFile, type TestCase } from "./test-cases.ts";
import {
  addsInversion,
  assertsAnything,
  expectsTheSame,
  losesAssertions,
  losesCase,
  type Weakening,
  weakeningOf,
} from "./weakening.ts";

export interface TestChange {
  before: TestCase;
  /** The same test now, or the one that took its place. */
  after: TestCase | null;
  /** The new tests on the same subject. */
  related: readonly TestCase[];
}

/** A change outside any single test. */
export interface RestChange {
  path: string;
  before: string;
  after: string;
}

export interface TestChanges {
  tests: TestChange[];
  rests: RestChange[];
  /** How many more tests the files hold now. */
  growth: number;
}

/** Calls that any test may make, and that so say nothing about its subject. */
const COMMON_CALL =
  /^(assert|refute|expect|must|should|to[A-Z_]|test|Test|it$|describe|Error|Fatal|Run$|Log|(not|deep|strict)*Equal|equal|ok$|throws|raises|rejects|function$|func$|if$|for$|async$|require$|len$|str$|String$|unwrap$|new$|parametrize$)/i;
/** Comparing every deleted test with every new one must stay quick. */
const MAX_NEW_TESTS = 2000;

export function compareTests(files: readonly CheckFile[]): TestChanges {
  const versions = files
    .filter(({ kind }) => kind === "test")
    .map(({ path, change, before, after }) => {
      const isOutOfRun = change === "added" && isSetAside(path);
      return { path, old: casesIn(path, before), now: casesIn(path, isOutOfRun ? "" : after) };
    });
  const unmatched = new Set(versions.flatMap(({ now }) => now.cases));
  const byName = new Map<string, TestCase[]>();
  for (const each of unmatched) byName.set(each.name, [...(byName.get(each.name) ?? []), each]);
  const take = (test: TestCase, fits: (other: TestCase) => boolean): TestCase | undefined => {
    const found = byName.get(test.name)?.find((other) => unmatched.has(other) && fits(other));
    if (found) unmatched.delete(found);
    return found;
  };

  // The surest matches come first, so that two tests with one name do not swap.
  const old = versions.flatMap((each) => each.old.cases);
  const same = old.map((test) => take(test, ({ path, text }) => path === test.path && text === test.text));
  const inFile = old.map((test, index) => same[index] ?? take(test, ({ path }) => path === test.path));
  const matched = old.map((test, index) => inFile[index] ?? take(test, () => true));

  const fresh = [...unmatched].slice(0, MAX_NEW_TESTS).map((test) => ({ test, subject: subjectOf(test) }));
  const tests = old.map((before, index): TestChange => {
    if (same[index]) return { before, after: before, related: [] };
    const subject = subjectOf(before);
    const related = fresh.filter((each) => sharesSubject(subject, each.subject)).map(({ test }) => test);
    const replacement = related.find(({ text }) => assertsAnything(text) || !assertsAnything(before.text));
    return { before, after: matched[index] ?? replacement ?? null, related };
  });

  // A file that has moved is compared with what it has become.
  const successors = new Map(tests.flatMap(({ before, after }) => (after ? [[before.path, after.path] as const] : [])));
  const restOf = new Map(versions.map(({ path, now }) => [path, now.rest]));
  const rests = versions.flatMap(({ path, old: { rest }, now }) => {
    const isSuccessor = !rest.trim() && [...successors].some(([from, to]) => to === path && from !== path);
    const after = now.cases.length > 0 ? now.rest : restOf.get(successors.get(path) ?? "");
    return after !== undefined && !isSuccessor && differ(rest, after) ? [{ path, before: rest, after }] : [];
  });
  return { tests, rests, growth: versions.flatMap(({ now }) => now.cases).length - old.length };
}

interface Circumstances {
  /** Only one row of the test's table fails. */
  isCase: boolean;
  /** Whether the test as it is now fails on the old code, if that is known. */
  expectsNew: boolean | null;
  /** What its file has gained outside any test. */
  helpers: string;
}

export function weakeningOfTest(
  { before, after, related }: TestChange,
  { isCase, expectsNew, helpers }: Circumstances,
): Weakening | null {
  if (!after) return "deleted";
  const others = related.filter((each) => each !== after).map(({ text }) => text);
  const elsewhere = [...others, helpers].join("\n");
  if (losesCase(before.text, after.text, isCase) && others.length === 0) return "deleted";
  if (addsInversion(before.text, after.text)) return "skipped";
  // It runs and can fail, so nothing in it is a skip. A renamed function would fail it too, however vague it has become.
  if (expectsNew) return losesAssertions(before.text, `${after.text}\n${elsewhere}`) ? "stripped" : null;
  const weakening = weakeningOf(before.text, after.text, elsewhere);
  if (weakening || expectsNew === null) return weakening;
  return expectsTheSame(before.text, `${after.text}\n${helpers}`) ? null : "stripped";
}

/** A file of bare assertions, such as a shell script, is one test with the file's name. */
function casesIn(path: string, source: string): ReturnType<typeof readTestFile> {
  const file = readTestFile(path, source);
  if (file.cases.length > 0 || !file.rest.trim()) return file;
  return { cases: [{ path, name: posix.basename(path), text: file.rest }], rest: "" };
}

interface Subject {
  calls: ReadonlySet<string>;
  words: ReadonlySet<string>;
}

function subjectOf({ text }: TestCase): Subject {
  const calls = [...text.matchAll(/\b(\w+)\(/g)].map(([, name = ""]) => name);
  return { calls: new Set(calls.filter((name) => !COMMON_CALL.test(name))), words: new Set(wordsOf(text)) };
}

/** They call the same code, or are so alike that one is the other under a new name. */
function sharesSubject(a: Subject, b: Subject): boolean {
  if ([...a.calls].some((name) => b.calls.has(name))) return true;
  const shared = [...a.words].filter((word) => b.words.has(word)).length;
  return shared >= 0.7 * Math.max(a.words.size, b.words.size);
}
