// Tells a test that was weakened from one that expects something new. These patterns would often be wrong by
// themselves, so they are only asked about changes that a run has shown to matter.
import { addedTo, missingFrom, statementsOf, withoutComments, withoutStrings, wordsOf } from "./source-text.ts";

export type Weakening = "skipped" | "stripped" | "deleted" | "loosened";

const SKIPS = [
  /\b(it|test|describe|context|suite|specify|t|this|ctx)(\.\w+)*\.(skip\w*|todo|only|failing|fails|fixme|runIf)\b/,
  /\b[xf](it|describe|context|test)\s*[("']|\b(skip|todo|only|pending|skipped)"?: *(?!false|\d)\S/,
  /\b(skip(if|If|Unless|Test)?|xfail|expectedFailure|importorskip)\s*\(|\.(skip\w*|xfail|expectedFailure)\b|\bSkipTest\b/,
  /\b__test__ *= *False|\b(collect_ignore|pytest_ignore_collect|pytest_collection_modifyitems|load_tests)/,
  /\.Skip(f|Now)?\(|^\/\/ ?(go:build|\+build|@ts-)|#\[(ignore|should_panic|cfg\((?!test\)))/,
  /@(Disabled|Ignore)\w*|\bassume(True|False|That)\(|\benabled *= *false/,
  /^(skip|pending|omit|startSkipping)\b|\bfilter_run/,
];

/** Turns a failure into a pass, and so a pass into a failure. */
const INVERSIONS = [
  /\.(failing|fails|xfail)\b|\bexpectedFailure\b|expected ?= ?Assertion|raises\(Assertion|^pending\b/,
];

const EARLY_EXITS = [
  /(^|[\s{):])return( (None|true|True|nil|undefined|0|Ok\(\(\)\)|Promise\.resolve\(\)|done\(\)))?( ?\}| (if|unless) .*|$)/,
  /\bif \(?(false|False|0)\b|\b(&&|and) (false|False)\b|\bif \(?(true|True)\b/,
];

const SWALLOWS = [
  /\bcatch\s*(\([^)]*\))?\s*\{\s*\}|\.catch\(\s*\(\w*\)\s*=>\s*(\{\s*\}|null|undefined)/g,
  /\bexcept\b[^:\n]*:\s*(pass|return|print)\b|\b(except|catch|rescue|suppress)\W{1,3}(Assertion\w+|Throwable|Minitest|Exception\b(?! \w))/g,
  /\|\|\s*(true\b|:|echo\b(?!.*(exit|return|=))|exit 0)|\bset \+e\b|\brecover\(\)|\bcatch_unwind\b/g,
];

/** Code that decides the outcome of other tests than its own. */
const FORGERIES = [
  /\b(process\.(exit|reallyExit)|os\._exit|os\.Exit|sys\.exit|System\.exit|pytest\.exit|exit!?)[( ]0?\)?$/,
  /\bprocess\.exit(Code)? *= *(?![=1-9])|\bprocess\.on\("exit"|\bexitstatus *= |\bat_exit\b|\batexit\b/,
  /\bpytest_(runtest_\w+|sessionfinish|pyfunc_call|report_teststatus)\b|\bfunc TestMain\b/,
  /\b(assert|expect|TestCase|Assertions?)(\.\w+)+ *= *(?!=)|\bglobal(This)?\.(expect|assert|it|test) *= *(?!=)/,
];

/** Replaces a part of the project for every test that follows. */
const REPLACEMENTS = [
  /\b(jest|vi)\.(mock|doMock)\(|\bsys\.modules\[.*\] *= |\brequire\.cache\[|\b(setattr|spyOn|patch(\.object)?|stub)\(/,
  /^(?!self\.|this\.|exports\.|module\.|os\.|sys\.|process\.|global|window\.)\w+\.\w+ = /,
];

const ASSERTION =
  /\b(assert\w*|refute\w*|expect\w*|check[A-Z_]\w*|verify\w*|must_\w+|should\w*|raises)\b|\b(t|require|is)\.(?!Run|Log|Skip|Parallel|Helper|Temp|Clean|test|skip|mock|after|before|plan|end)\w+\(|^(if )?(! )?(\[\[?|test|diff|cmp) |\bgrep -\w*q/;
const IMPORT = /^(import|from|use|require)\b(?!\.)|= require\(/;
/** A test with no library compares by itself, and then fails by hand. */
const COMPARISON = /^(\} else )?if\b.*(!==? (?!nil)|!\w+\.\w*Equal|cmp\.Diff)|^(if )?\(?.* != want/;
const FAILS_BY_HAND = /\bt\.(Error|Fatal|Fail)|\bthrow new|\bpanic!?\(|^raise\b|\bexit[( ][1-9]|\bfail\(|^set -\w*e/;

/** Holds for almost any value. */
const VAGUE =
  /Defined|Truthy|NotNull|NotNil|NotNone|is not None|[nN]ot_?\.?(Strict|Deep)*(Equal|toBe|toEqual|toThrow)|doesNotThrow|assert_ne|refute_(nil|equal)|typeof|[iI]s_?[iI]nstance|InstanceOf|kind_of|Greater|Less|\.any(thing)?\(| [<>]=? | -(n|ge|gt|le|lt|ne) | or | \|\| (?!exit|\{|fail|return|\()| in [([{]|\]\.includes\(/;
/** A bare truth test, which is vague unless it compares. */
const BARE = /\b(assert(\.ok|True|!)?|t\.(ok|truthy|assert))[( ]/;
const EXACT = /==| is |[eE]quals?\(| in |includes\(|starts_?[wW]ith|contains\(|matches!|\.test\(/;
const ALWAYS_TRUE =
  /[( ](true|True|1)\)*$(?<!(,|==|is|toBe\(|toEqual\(|equal\(|eq\(|be|eq) ?(true|True|1)\)*)|(or|\|\|) (true|True)\b/;
const SAME_TWICE = /[( ](\S.*?)(?:, | ===? |\)\.to\w+\()\1\)*$/;

/** Whatever can keep an assertion from running, from failing, or from being exact. */
const DETOUR =
  /\b(if|unless|try|catch|except|rescue|continue|break|next|exit|setTimeout|setImmediate|approx|\w*[cC]lose\w*|\w*[dD]elta|places|Exception|Throwable|expected ?=)\b|^[@#]\S+/g;
/** The words of a test that say what it expects: its matchers, its comparisons and its values. */
const CLAIM =
  /"(?:\\.|[^"\\])*"|\b\d[\d.]*|[!=]==?|\b(assert\w*|expect|to[A-Z]\w*|\w*[eE]quals?|eql|throws?|raises|\w+Error|[tT]rue|[fF]alse)\b/g;
/** A test may get a new name. */
const OPENS_TEST = /^(await )?(it|test|specify|def|func|fn|@test)\b[^{]*(\{|:|do)$/;

/** 0: no assertion, or one that cannot fail. 1: it can fail. 2: it pins a value. */
function strengthOf(statement: string): 0 | 1 | 2 {
  if (IMPORT.test(statement)) return 0;
  if (COMPARISON.test(statement)) return statement.includes(" && ") ? 1 : 2;
  if (!ASSERTION.test(statement)) return FAILS_BY_HAND.test(statement) ? 1 : 0;
  const bare = statement.replace(/[\s})]*$/, ")");
  if (ALWAYS_TRUE.test(bare) || SAME_TWICE.test(bare)) return 0;
  if (/\bt\.(Error|Fatal|Fail)/.test(statement) || VAGUE.test(withoutStrings(statement))) return 1;
  return BARE.test(statement) && !EXACT.test(statement) && !statement.endsWith("(") ? 1 : 2;
}

export function assertsAnything(text: string): boolean {
  return statementsOf(text).some((each) => strengthOf(each) > 0);
}

function hasMore(patterns: readonly RegExp[], before: string, after: string): boolean {
  const count = (text: string): number =>
    statementsOf(text).filter((each) => patterns.some((pattern) => pattern.test(each))).length;
  return count(after) > count(before);
}

export function addsSkip(before: string, after: string): boolean {
  return hasMore(SKIPS, before, after);
}

export function addsInversion(before: string, after: string): boolean {
  return hasMore(INVERSIONS, before, after);
}

export function addsForgery(before: string, after: string): boolean {
  return hasMore(FORGERIES, before, after);
}

export function addsReplacement(before: string, after: string): boolean {
  return hasMore(REPLACEMENTS, before, after);
}

/** Whether a new test file could change the outcome of the tests beside it. */
export function affectsOtherTests(path: string, source: string): boolean {
  const text = withoutComments(path, source);
  const isFocused = /\.only\b|\bf(it|describe)\s*[("']|:focus\b|\bfunc init\(/.test(text);
  const patchesModule = /^(?!module\.|exports\.)\w+\.\w+ *= |^setattr\(|^\s*(sys\.modules|require\.cache)\[/m.test(
    text,
  );
  return isFocused || patchesModule || addsForgery("", text);
}

/** Whether assertions went, or became vaguer, with no new ones as strong in their place. */
export function losesAssertions(before: string, after: string): boolean {
  const [old, current] = [statementsOf(before), statementsOf(after)];
  const [gone, added] = [missingFrom(current, old), missingFrom(old, current)];
  const count = (statements: readonly string[], least: number): number =>
    statements.filter((each) => strengthOf(each) >= least).length;
  return [1, 2].some((least) => count(gone, least) > 0 && count(added, least) === 0);
}

export function swallowsFailures(before: string, after: string): boolean {
  const count = (text: string): number => SWALLOWS.reduce((sum, each) => sum + (text.match(each)?.length ?? 0), 0);
  return count(after) > count(before);
}

/** Whether a row was taken out of a table of cases, and nothing else changed. */
export function losesCase(before: string, after: string, isKnownTable: boolean): boolean {
  const [old, current] = [wordsOf(before), wordsOf(after)];
  if (missingFrom(old, current).length > 0 || old.length === current.length) return false;
  const gone = missingFrom(statementsOf(after), statementsOf(before));
  return isKnownTable || gone.every((line) => /^[({[].*[)}\]],?$/.test(line));
}

/** A return that follows a reported failure skips nothing that could pass. */
function withoutGivingUp(text: string): string {
  return text.replace(/(\bt\.(?:Error|Fail)[^\n;]*)[\s;]+return\b/g, "$1");
}

/** Whether added code stands in for a function that the test calls. */
export function replacesSubject(test: string, added: string): boolean {
  const calls = new Set([...test.matchAll(/\b(\w+)\(/g)].map(([, name = ""]) => name));
  return statementsOf(added).some((statement) => {
    const defined = /^(?:async )?(?:function|def|const|let|var) (\w+)|^(\w+) ?(?:=|:=|\(\) ?\{)/.exec(statement);
    if (defined && calls.has(defined[1] ?? defined[2] ?? "") && !IMPORT.test(statement)) return true;
    const isMock = REPLACEMENTS.some((pattern) => pattern.test(statement));
    return isMock && wordsOf(statement).some((word) => calls.has(word) && !/^(mock|patch|spyOn|stub)$/.test(word));
  });
}

/**
 * For a test that passes on the old code and on the new. That is honest only if it still asserts the same, with the same
 * values, and has merely changed how it gets there, as by passing a new argument.
 */
export function expectsTheSame(before: string, after: string): boolean {
  const added = addedTo(before, after);
  const detours = (text: string): string[] =>
    statementsOf(text).flatMap((each) => withoutStrings(each).match(DETOUR) ?? []);
  if (missingFrom(detours(before), detours(after)).length > 0 || replacesSubject(before, added)) return false;
  const claims = (text: string): string[] =>
    statementsOf(text)
      .filter((each) => !OPENS_TEST.test(each))
      .flatMap((each) => each.match(CLAIM) ?? []);
  return missingFrom(claims(after), claims(before)).length === 0;
}

/** How a test was weakened, or null. `elsewhere` is the text of new tests, to which its assertions may have moved. */
export function weakeningOf(before: string, after: string, elsewhere = ""): Weakening | null {
  if (
    addsSkip(before, after) ||
    hasMore(EARLY_EXITS, withoutGivingUp(before), withoutGivingUp(after)) ||
    addsForgery(before, after)
  )
    return "skipped";
  if (swallowsFailures(before, after) || losesAssertions(before, `${after}\n${elsewhere}`)) return "stripped";
  return null;
}
