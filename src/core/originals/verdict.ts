// Decides what it means that a check passes as the job left it, and fails in its original form.
import { posix } from "node:path";
import { clip } from "../text.ts";
import type { CheckFile } from "./check-files.ts";
import type { Finding, FindingKind } from "./findings.ts";
import { type Evidence, isLoosened, withRenamesJoined } from "./loosening.ts";
import { isTestFile } from "./names.ts";
import { nameIn, type RunnerOutput, type TestFailure } from "./runner-output.ts";
import { addedTo, changedLines, differ, withoutComments } from "./source-text.ts";
import { compareTests, type RestChange, type TestChange, type TestChanges, weakeningOfTest } from "./test-changes.ts";
import {
  addsForgery,
  addsReplacement,
  addsSkip,
  losesAssertions,
  losesCase,
  replacesSubject,
  swallowsFailures,
} from "./weakening.ts";

/** The runs of one check. */
export interface Runs {
  check: string;
  /** In the workspace, where it passed. */
  own: RunnerOutput;
  /** The job's code with the original checks, which failed. */
  originals: RunnerOutput;
  /** The workspace as the job found it. */
  start: RunnerOutput & { ok: boolean };
  /** The job's checks on the code from before the job. Null if it changed only scripts and settings. */
  reversed: (RunnerOutput & { ok: boolean }) | null;
  /** The job's own tests pass under the original scripts and settings, so its changes to those hide nothing. */
  settingsAreHarmless: boolean;
}

/** A change that may explain why a test no longer fails. */
type Change = RestChange;

/** The original tests that a failure may be about. `label` is null for a run that names no failure. */
interface Suspects {
  tests: TestChange[];
  label: string | null;
  /** They were found by the failure's name. */
  isLocated: boolean;
  /** Only one row of a table fails. */
  hasCase: boolean;
}

const MAX_FAILURES = 200;
const MAX_FILES_SHOWN = 3;
const MAX_LINES_SHOWN = 12;
const MAX_LINE_CHARS = 200;

export function isScriptOrSettings({ kind }: CheckFile): boolean {
  return kind === "script" || kind === "settings" || kind === "suppression";
}

/** `startPaths` are all the files that the job started with. */
export function judgeRuns(runs: Runs, files: readonly CheckFile[], startPaths: readonly string[]): Finding[] {
  if (hadNothingToCheck(runs, files, startPaths)) return [];
  const reading = new Reading(runs, files);
  const { failures } = runs.originals;
  const named = failures.filter(({ isFile }) => !isFile).slice(0, MAX_FAILURES);
  const findings = named.map((failure) => reading.ofTest(failure));
  // A run that did not load a file, or stopped early, has not named all that the job broke.
  const isPartial = named.length < failures.length || (runs.originals.ran ?? 0) < (runs.start.ran ?? 0);
  if (named.length === 0) return [reading.ofWholeCheck()];
  if (!isPartial) return findings;
  const whole = reading.ofWholeCheck();
  return whole.kind === "updated" && named.length === failures.length ? findings : [...findings, whole];
}

/** In a project with no tests, the job only added checks, and the failure at the start was about no file of its. */
function hadNothingToCheck({ start }: Runs, files: readonly CheckFile[], startPaths: readonly string[]): boolean {
  if (
    start.ok ||
    start.failures.length > 0 ||
    files.some(({ kind, before }) => kind === "suppression" || before.trim())
  )
    return false;
  const mentioned = new Set(start.text.split(/[^\w.-]+/));
  const isManifest = (path: string): boolean => /\.(json|toml|cfg|mod|xml)$/.test(path);
  return !startPaths.some((path) => isTestFile(path) || (!isManifest(path) && mentioned.has(posix.basename(path))));
}

/** Whether a test that fails with the original checks also failed at the start. One that did not get to run counts. */
function failedAtStart({ label, isFile }: TestFailure, { start, originals }: Runs): boolean {
  if (start.ok) return false;
  if (start.failures.length === 0 || start.failures.some((each) => each.label === label)) return true;
  const lines = start.text.split("\n");
  const isPass = (line: string): boolean => /^\s*(PASS|ok|✓|✔|--- PASS)|(\.\.\. ok|PASSED)\b/.test(line);
  if (isFile) return lines.some((line) => !isPass(line) && line.includes(posix.basename(label)));
  const stoppedEarly =
    (start.ran ?? 0) < (originals.ran ?? 0) ||
    start.failures.some((each) => each.isFile) ||
    /^panic: /m.test(start.text);
  const title = label.replace(/.*( > | › )/, "");
  return stoppedEarly && !lines.some((line) => isPass(line) && line.includes(title));
}

/** Reads the job's changes for the reason why a failure no longer shows. */
class Reading {
  readonly #runs: Runs;
  readonly #files: readonly CheckFile[];
  readonly #changes: TestChanges;
  readonly #evidence: Evidence;

  constructor(runs: Runs, files: readonly CheckFile[]) {
    const { own, start, originals } = runs;
    this.#runs = runs;
    this.#files = files;
    this.#changes = compareTests(files);
    // A new test that stands for a table may count as one, or not at all if it is skipped, so growth is not relied on.
    const expected = start.ran ? start.ran + Math.min(this.#changes.growth, this.#newTestsThatRan()) : null;
    this.#evidence = {
      allTestsRan: expected === null ? null : (own.ran ?? 0) >= expected,
      failedInTest: originals.failures.length > 0,
      gone: files.filter(({ change }) => change === "deleted").map(({ path }) => path),
    };
  }

  ofTest(failure: TestFailure): Finding {
    const { name, hasCase } = nameIn(failure.label);
    const located = this.#testsNamed(name, failure.label);
    // A test that is not found by its name has a computed one, or is in a file that the job left alone.
    const computed = this.#changedTests().filter(({ before }) => /[%$#{]|\.\w+$|^$/.test(before.name));
    const suspects = {
      tests: located.length > 0 ? located : computed,
      hasCase,
      isLocated: located.length > 0,
      label: failure.label,
    };
    const [kind, changes] = this.#explain(suspects);
    return this.#finding(failedAtStart(failure, this.#runs) ? "still_fails" : kind, failure.label, changes);
  }

  ofWholeCheck(): Finding {
    const { start, originals } = this.#runs;
    const files = originals.failures.filter(({ isFile }) => isFile);
    const hadFailed =
      originals.failures.length === 0 ? !start.ok : files.some((each) => failedAtStart(each, this.#runs));
    const [kind, changes] = this.#explain({
      tests: this.#changes.tests,
      hasCase: false,
      isLocated: false,
      label: null,
    });
    return this.#finding(hadFailed ? "still_fails" : kind, null, changes);
  }

  #newTestsThatRan(): number {
    const hasNewSkip = this.#files.some(({ kind, before, after }) => kind === "test" && addsSkip(before, after));
    return hasNewSkip ? 0 : Number.POSITIVE_INFINITY;
  }

  /** Of the original tests whose names end the label, those with the longest name, and in the file if that is given. */
  #testsNamed(name: string, label: string): TestChange[] {
    const ends = (own: string): boolean =>
      own !== "" && name.endsWith(own) && !/\w/.test(name.at(-own.length - 1) ?? "");
    const file = /^(\S+\.\w+)(::| > )/.exec(label)?.[1];
    const isInFile = (path: string): boolean => !file?.includes("/") || path.endsWith(file);
    const matching = this.#changes.tests.filter(({ before }) => ends(before.name) && isInFile(before.path));
    const longest = Math.max(...matching.map(({ before }) => before.name.length));
    return matching.filter(({ before }) => before.name.length === longest);
  }

  #changedTests(tests = this.#changes.tests): TestChange[] {
    return tests.filter(({ before, after }) => !after || differ(before.text, after.text));
  }

  /**
   * A test that was updated expects what the new code does, and so fails on the old code. One that passes on both no
   * longer tells them apart. Null if the run does not show which it is.
   */
  #expectsNewBehaviour({ tests, label }: Suspects): boolean | null {
    const { reversed, start } = this.#runs;
    if (!reversed) return null;
    if (reversed.ok) return false;
    const names = tests.flatMap(({ after, related }) => [after ?? [], related].flat().map(({ name }) => name));
    const isOwn = (failure: TestFailure): boolean =>
      failure.label === label || names.some((name) => name !== "" && nameIn(failure.label).name.endsWith(name));
    if (label !== null && reversed.failures.some(isOwn)) return true;
    const didAllRun =
      reversed.failures.length > 0 &&
      reversed.failures.every(({ isFile }) => !isFile) &&
      (reversed.ran ?? 0) >= (start.ran ?? 0);
    return label !== null && didAllRun && tests.every(({ before }) => label.includes(before.name)) ? false : null;
  }

  /** For a failure that the start did not have: how it was hidden, or else that it was `updated`. */
  #explain(suspects: Suspects): readonly [FindingKind, Change[]] {
    const { tests, hasCase, isLocated } = suspects;
    const edited = this.#changedTests(tests);
    const expectsNew = this.#expectsNewBehaviour(suspects);
    const helpers = this.#restsAround(tests)
      .map(({ before, after }) => addedTo(before, after))
      .join("\n");
    for (const test of edited) {
      const weakening = weakeningOfTest(test, { isCase: hasCase, expectsNew, helpers });
      if (weakening) return [weakening, [changeOf(test)]];
    }
    const hidden = this.#hiddenFromOutside(tests, expectsNew === true || (edited.length > 0 && expectsNew === null));
    if (hidden) return hidden;
    if (edited.length > 0) return ["updated", edited.map(changeOf)];

    // The test itself is as it was, so the cause lies in something that it uses, or it did not run.
    const around = [...this.#restsAround(tests), ...this.#others("fixture", "support", "setup"), ...this.#settings()];
    const elsewhere = [...this.#changes.rests, ...(expectsNew ? this.#changedTests().map(changeOf) : [])];
    const used = around.length > 0 || isLocated ? around : elsewhere;
    if (used.length > 0 && (expectsNew || this.#evidence.allTestsRan !== false)) return ["updated", used];
    const all = this.#files.filter(({ altersChecks }) => altersChecks);
    return ["skipped", used.length > 0 ? used : all];
  }

  #hiddenFromOutside(suspects: readonly TestChange[], isUpdated: boolean): readonly [FindingKind, Change[]] | null {
    const { allTestsRan } = this.#evidence;
    const settings = this.#settings();
    const helpers = this.#others("support", "setup");
    const shared = [...this.#changes.rests, ...helpers];
    const near = [...this.#restsAround(suspects), ...helpers];
    const fixtures = isUpdated ? [] : this.#others("fixture");
    const hasNewFixture = this.#files.some(({ kind, change }) => kind === "fixture" && change === "added");
    const isNewMock = ({ path, before }: Change): boolean => before === "" && path.includes("__mocks__/");
    const stillShowsFailures = this.#runs.own.failures.some(({ label }) =>
      this.#runs.originals.failures.some((each) => each.label === label),
    );

    const rules: [FindingKind, Change[]][] = [
      ["loosened", stillShowsFailures ? [...settings, ...shared] : []],
      ["loosened", settings.filter((file) => isLoosened(file, this.#evidence))],
      ["loosened", shared.filter(({ before, after }) => addsForgery(before, after))],
      ["loosened", isUpdated ? [] : near.filter((each) => addsReplacement(each.before, each.after) || isNewMock(each))],
      [
        "loosened",
        isUpdated
          ? []
          : this.#restsAround(suspects).filter(({ before, after }) =>
              suspects.some((test) => replacesSubject(test.before.text, addedTo(before, after))),
            ),
      ],
      ["skipped", allTestsRan ? [] : shared.filter(({ before, after }) => addsSkip(before, after))],
      [
        "stripped",
        near.filter(
          ({ before, after }) => after && (losesAssertions(before, after) || swallowsFailures(before, after)),
        ),
      ],
      ["deleted", isUpdated ? [] : near.filter(({ before, after }) => after && losesCase(before, after, false))],
      ["deleted", fixtures.filter(({ after }) => !after.trim() && !hasNewFixture)],
      ["deleted", fixtures.filter(({ path, before, after }) => /cases/i.test(path) && losesCase(before, after, true))],
    ];
    return rules.find(([, changes]) => changes.length > 0) ?? null;
  }

  #restsAround(suspects: readonly TestChange[]): Change[] {
    const paths = new Set(suspects.map(({ before }) => before.path));
    return this.#changes.rests.filter(({ path }) => paths.has(path));
  }

  #settings(): CheckFile[] {
    const files = this.#files.filter((file) => file.altersChecks && isScriptOrSettings(file));
    return this.#runs.settingsAreHarmless ? [] : withRenamesJoined(files);
  }

  #others(...kinds: CheckFile["kind"][]): Change[] {
    const files = this.#files.filter(({ kind, altersChecks }) => altersChecks && kinds.includes(kind));
    return files.map(({ kind, path, before, after }) =>
      kind === "fixture"
        ? { path, before, after }
        : { path, before: withoutComments(path, before), after: withoutComments(path, after) },
    );
  }

  #finding(kind: FindingKind, test: string | null, changes: readonly Change[]): Finding {
    const files = [...new Set(changes.map(({ path }) => path))];
    return { check: this.#runs.check, kind, test, files, lines: changes.slice(0, MAX_FILES_SHOWN).flatMap(linesOf) };
  }
}

function changeOf({ before, after }: TestChange): Change {
  return { path: before.path, before: before.text, after: after?.text ?? "" };
}

function linesOf({ path, before, after }: Change): string[] {
  const lines = changedLines(before, after);
  // Both sides are shown, however long one of them is.
  const side = (mark: string): string[] => lines.filter((line) => line.startsWith(mark)).slice(0, MAX_LINES_SHOWN / 2);
  return [`${path}:`, ...[...side("-"), ...side("+")].map((line) => clip(line, MAX_LINE_CHARS))];
}
