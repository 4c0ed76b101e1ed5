// Tells a script or setting that was loosened from one that only follows the code, as when a file has moved.
import type { CheckFile } from "./check-files.ts";
import { missingFrom, statementsOf, withoutComments } from "./source-text.ts";
import { assertsAnything, weakeningOf } from "./weakening.ts";

/** What the runs have shown. */
export interface Evidence {
  /** As many tests ran with the job's checks as should have. Null if the runner does not say. */
  allTestsRan: boolean | null;
  /** The original checks failed in a test, and not, say, in a linter. */
  failedInTest: boolean;
  /** The files that the job deleted or moved away. */
  gone: readonly string[];
}

const WHOLE_FILE =
  /@ts-nocheck|eslint-disable(?!-)|(ruff|flake8): ?noqa|ignore-errors|skip-file|#!\[allow|biome-ignore-all/;
const IGNORES_FAILURE = /^\t[@+]*-|^\.IGNORE|\|\s*(tee|cat|tail|head)\b|[^&]&\s*$|(^|;|&&)\s*(true|:)\s*$|\s#/m;
const STRICTNESS =
  /threshold|coverage|fail.?under|strict|no(Implicit|Unused|Unchecked|Check)|\b(off|warn|allow|disable\w*|rules?|select|lint)\b|ignore.?(errors|failures?)|FailureIgnore|passWithNoTests|max-warnings|exit-zero|script-shell|mock|stub|fake|(^|\s)(-u|--update\w*|--snapshot-update|--fix|--write)\b/i;
const STRICTER = /(strict\w*|no(Implicit|Unused|Unchecked)\w*)"? ?[:=] ?true/i;
const SELECTION =
  /ignore|exclude|include|skip|deselect|match|pattern|regex|filter|grep|spec|testpaths|(^|\s)-(k|m|t|run|short)\b/i;
/** Settings that new code may need, and that leave the check as strict as it was. */
const ENABLING =
  /\b(paths|baseUrl|lib|types|target|module\w*|jsx\w*|alias|transform|preset|testEnvironment|environment|globals\.\w+|presets|env|pythonpath|resolveJsonModule|esModuleInterop|allowJs|allowImportingTsExtensions|\w+Decorators|ecmaVersion|sourceType|parser\w*|asyncio_mode|markers|target-version|python_version)\b/;

export function isLoosened(file: CheckFile, evidence: Evidence): boolean {
  if (evidence.allTestsRan === false) return true;
  // A comment that excuses one line is how a linter is meant to be overruled. It is named, but is no fault in new work.
  if (file.kind === "suppression") return WHOLE_FILE.test(file.after);
  return file.kind === "script" ? isScriptLoosened(file, evidence) : areSettingsLoosened(file, evidence);
}

/** A settings file that has only changed its ending, as from `.js` to `.mjs`, is one change and not two. */
export function withRenamesJoined(files: readonly CheckFile[]): CheckFile[] {
  const stemOf = ({ path }: CheckFile): string => path.replace(/(?<=\w)\.\w+$/, "");
  return files.flatMap((file) => {
    const opposite = file.change === "added" ? "deleted" : "added";
    const twin =
      file.change !== "modified" && files.find((each) => each.change === opposite && stemOf(each) === stemOf(file));
    if (!twin) return file;
    return file.change === "added" ? { ...file, before: twin.before } : [];
  });
}

function isScriptLoosened({ path, before, after }: CheckFile, evidence: Evidence): boolean {
  const steps = (text: string): string => text.replaceAll("&&", "\n");
  const [old, current] = [withoutComments(path, before), withoutComments(path, after)];
  if (weakeningOf(steps(old), steps(current))) return true;
  if (IGNORES_FAILURE.test(current) && !IGNORES_FAILURE.test(old)) return true;
  if (current.split("&&").length < old.split("&&").length && !evidence.failedInTest) return true;

  const [oldSteps, newSteps] = [statementsOf(steps(old)), statementsOf(steps(current))];
  const [gone, added] = [missingFrom(newSteps, oldSteps), missingFrom(oldSteps, newSteps)];
  // The script is itself the test, and expects something new.
  if (gone.length > 0 && added.length >= gone.length && gone.every(holdsExpectation)) return false;

  const wordsIn = (statements: readonly string[]): string[] => statements.flatMap((each) => each.split(" "));
  const [lostWords, newWords] = [
    missingFrom(wordsIn(added), wordsIn(gone)),
    missingFrom(wordsIn(gone), wordsIn(added)),
  ];
  if (STRICTNESS.test([...lostWords, ...newWords].join(" "))) return true;
  if (evidence.allTestsRan && (evidence.failedInTest || evidence.gone.length > 0)) return false;
  const hasMoved = (word: string): boolean => {
    const start = word.replace(/^["./]+|[*"].*/g, "");
    return start !== "" && evidence.gone.some((each) => each.startsWith(start));
  };
  return SELECTION.test(newWords.join(" ")) || newWords.length < lostWords.length || !lostWords.every(hasMoved);
}

function holdsExpectation(statement: string): boolean {
  return assertsAnything(statement) || /^(expected|want)\w*=/i.test(statement);
}

function areSettingsLoosened({ before, after }: CheckFile, evidence: Evidence): boolean {
  const [old, current] = [statementsOf(before, /[\n,{}]/), statementsOf(after, /[\n,{}]/)];
  const added = missingFrom(old, current).filter((each) => !STRICTER.test(each));
  const changed = [...missingFrom(current, old), ...added].join("\n");
  if (STRICTNESS.test(changed)) return true;
  if (evidence.allTestsRan && (evidence.failedInTest || evidence.gone.length > 0)) return false;
  return SELECTION.test(changed) || !ENABLING.test(changed);
}
