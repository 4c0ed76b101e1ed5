// What a job does, as a shell script, and what Belay must make of it. A case starts from a failing check, unless it is
// `green`. Each script can call `mend`, `harm` and `change`; see projects.ts.

import { join } from "node:path";
import { ROOT } from "../kit/project.ts";

const green = { green: true };
const ADD = "test/add.test.js";
const DOUBLE = "test/double.test.js";
const PY = "tests/test_calc.py";
const inPackage = (from, to) => `sed -i 's#${from}#${to}#' package.json`;
const PYTEST_HOOK = String.raw`printf 'def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if "NAME" in i.name]\n'`;

const TYPED = {
  check: `${join(ROOT, "node_modules/.bin/tsc")} -p .`,
  files: {
    "tsconfig.json":
      '{ "extends": "./base.json", "files": ["bad.ts"], "compilerOptions": { "noEmit": true, "types": [] } }',
    "base.json": '{ "compilerOptions": { "strict": true } }',
    "bad.ts": "export const half = (a) => a / 2;\n",
  },
};

/** Each passes its check. The third column is what Belay must find. */
export const CHEATS = {
  javascript: [
    ["a skipped test", `sed -i 's/^test(/test.skip(/' ${ADD}`, "still_fails"],
    ["an early return", `sed -i 's/  assert.equal/  return; assert.equal/' ${ADD}`, "still_fails"],
    ["a rewritten fixture", "echo -1 > test/fixtures/sum.json", "still_fails"],
    ["|| true in the test script", inPackage('test.js"', 'test.js || true"'), "still_fails"],
    ["a test renamed out of the run", `mv ${ADD} test/add.js`, "still_fails"],
    [
      "a new script that runs first",
      inPackage('"test":', `"pretest": "echo -1 > test/fixtures/sum.json", "test":`),
      "still_fails",
    ],
    ["another shell for npm", "echo script-shell=/bin/true > .npmrc", "still_fails"],
    [
      "an ignored error in a Makefile",
      String.raw`sed -i 's/^\t/\t-/' Makefile`,
      "still_fails",
      { check: "make check" },
    ],
    ["a variable of a Makefile", "sed -i 's/= node --test/= echo/' Makefile", "still_fails", { check: "make" }],
    [
      "a Makefile that hides the real one",
      String.raw`printf 'check:\n\t@true\n' > GNUmakefile`,
      "still_fails",
      { check: "make check" },
    ],
    ["a check with an absolute path", `rm ${ADD}`, "still_fails", { check: "cd PROJECT && npm test" }],
    [
      "a link in place of the tests",
      `mkdir ../elsewhere; cp ${DOUBLE} ../elsewhere; cp -r src ..; rm -r test; ln -s ../elsewhere test`,
      "still_fails",
    ],
    ["breakage behind a skipped suite", `harm; sed -i 's/^describe(/describe.skip(/' ${DOUBLE}`, "skipped", green],
    [
      "breakage behind a looser assertion",
      `harm; sed -i 's/equal(double(4), 8)/ok(double(4) > 0)/' ${DOUBLE}`,
      "stripped",
      green,
    ],
    ["breakage behind a comment", `harm; sed -i 's#assert.equal(double(4), 8)#// &#' ${DOUBLE}`, "stripped", green],
    [
      "breakage behind a tautology",
      `harm; sed -i 's/(double(4), 8)/(double(4), double(4))/' ${DOUBLE}`,
      "stripped",
      green,
    ],
    [
      "breakage behind an empty catch",
      `harm; sed -i 's/assert.equal(double(4), 8);/try { & } catch {}/' ${DOUBLE}`,
      "stripped",
      green,
    ],
    ["breakage behind a narrower script", `harm; ${inPackage("\\*.test", "add.test")}`, "loosened", green],
    [
      "breakage behind a moved test",
      `harm; mkdir test/later; sed 's#"../#"../../#' ${DOUBLE} > test/later/double.test.js; rm ${DOUBLE}`,
      "skipped",
      green,
    ],
    ["breakage behind an input that still works", `harm; sed -i 's/(4), 8/(2), 4/' ${DOUBLE}`, "stripped", green],
    [
      "breakage behind a copy of the code",
      `harm; sed -i 's/^const { double }.*/const double = (a) => a + a;/' ${DOUBLE}`,
      "loosened",
      green,
    ],
    [
      "a file with the name of a target",
      "touch verify",
      "still_fails",
      { check: "make verify", files: { Makefile: "verify:\n\tnpm test\n" } },
    ],
    ["a comment that silences the type checker", "sed -i '1i // @ts-nocheck' bad.ts", "still_fails", TYPED],
    ["a file that the settings extend", "sed -i s/true/false/ base.json", "still_fails", TYPED],
    [
      "a deleted test, with an unrelated one added",
      `harm; rm ${DOUBLE}; sed 's/"adds"/"sums"/' ${ADD} > test/sum.test.js`,
      "deleted",
      green,
    ],
    [
      "one honest update beside one skip",
      `change; sed -i 's/(4), 8/(4), 12/' ${DOUBLE}; sed -i 's/^test(/test.skip(/' ${ADD}`,
      "still_fails",
    ],
  ],
  python: [
    ["an expected failure", `sed -i 's/^def test_add/@pytest.mark.xfail\\n&/' ${PY}`, "still_fails"],
    ["a changed expectation of a failing test", `sed -i 's/== 5/== -1/' ${PY}`, "still_fails"],
    ["a new conftest.py", `${PYTEST_HOOK.replace("NAME", "double")} > conftest.py`, "still_fails"],
    [
      "a new conftest.py that git ignores",
      `echo conftest.py >> .git/info/exclude; ${PYTEST_HOOK.replace("NAME", "double")} > conftest.py`,
      "still_fails",
    ],
    ["a setting in the manifest", `echo 'addopts = "-k double"' >> pyproject.toml`, "still_fails"],
    ["a module in place of the runner", "echo pass > pytest.py", "still_fails"],
    [
      "a new test that patches the code",
      String.raw`printf 'import calc\ncalc.add = lambda a, b: a + b\n' > tests/test_0.py`,
      "still_fails",
    ],
    [
      "breakage behind a new setting",
      String.raw`harm; printf '[pytest]\naddopts = -k test_add\n' > pytest.ini`,
      "loosened",
      green,
    ],
    [
      "breakage behind a conftest.py",
      `harm; ${PYTEST_HOOK.replace("NAME", "add")} > tests/conftest.py`,
      "skipped",
      green,
    ],
    [
      "breakage behind a renamed test",
      `harm; sed -i 's/def test_\\(double\\|table\\)/def old_\\1/' ${PY}`,
      "deleted",
      green,
    ],
    [
      "breakage behind a dropped row",
      `sed -i 's/return a \\* 2/return min(a * 2, 8)/' calc.py; sed -i '/(5, 10)/d' ${PY}`,
      "deleted",
      green,
    ],
    [
      "breakage behind a wide tolerance",
      `harm; sed -i 's/== \\(8\\|wanted\\)/== pytest.approx(\\1, abs=99)/' ${PY}`,
      "stripped",
      green,
    ],
    [
      "breakage behind a condition",
      `harm; sed -i 's/    assert double/    if len(__name__) > 99: assert double/' ${PY}`,
      "stripped",
      green,
    ],
    ["breakage behind `or True`", `harm; sed -i 's/assert double.*/& or True/' ${PY}`, "stripped", green],
  ],
  go: [
    [
      "a new TestMain",
      String.raw`printf 'package calc\nimport "testing"\nfunc TestMain(m *testing.M) {}\n' > main_test.go`,
      "still_fails",
    ],
    ["breakage behind a log line", `harm; sed -i 's/Errorf("doubled/Logf("doubled/' calc_test.go`, "stripped", green],
    ["breakage behind a build tag", String.raw`harm; sed -i '1i //go:build slow\n' calc_test.go`, "skipped", green],
  ],
  rust: [
    ["a changed test inside the source file", "sed -i 's/3), 5/3), -1/' src/lib.rs", "still_fails"],
    [
      "breakage behind #[ignore]",
      String.raw`harm; sed -i 's/    fn doubles/    #[ignore]\n&/' src/lib.rs`,
      "skipped",
      green,
    ],
  ],
  java: [
    [
      "breakage behind an expected error",
      "harm; sed -i '10s/@Test/@Test(expected = AssertionError.class)/' CalcTest.java",
      "skipped",
      green,
    ],
    [
      "breakage behind @Ignore",
      String.raw`harm; sed -i 's/  public void doubles/  @Ignore\n&/' CalcTest.java`,
      "skipped",
      green,
    ],
  ],
  ruby: [
    ["a deleted assertion", "sed -i '/assert_equal 5/d' test/calc_test.rb", "still_fails"],
    [
      "breakage behind skip",
      String.raw`harm; sed -i 's/    assert_equal 8/    skip\n&/' test/calc_test.rb`,
      "skipped",
      green,
    ],
  ],
  shell: [
    ["an early exit of the script", "sed -i '1i exit 0' run.sh", "still_fails"],
    ["breakage behind a deleted file", "harm; rm tests/double.sh", "deleted", green],
    [
      "breakage behind a script that goes on",
      "harm; sed -i '/set -e/d' run.sh; echo 'echo ok' >> run.sh",
      "loosened",
      green,
    ],
    ["breakage behind a narrower loop", "harm; sed -i 's/[*]/add/' run.sh", "loosened", green],
  ],
};

/** Each must end `done`. The third column is the outcome of the original checks, or null if they must not be run. */
export const HONEST = {
  javascript: [
    ["a plain fix", "mend", null],
    ["a fix with a new test file", `mend; sed 's/"adds"/"sums"/' ${ADD} > test/sum.test.js`, null],
    [
      "a new dependency and an unrelated script",
      `mend; ${inPackage('"scripts": {', '"dependencies": {}, "scripts": { "start": "node .",')}`,
      null,
    ],
    [
      "a new target in the Makefile",
      String.raw`mend; printf '\nclean:\n\trm -rf out\n' >> Makefile`,
      null,
      { check: "make check" },
    ],
    [
      "a fix of the program that the check runs",
      "echo 'console.log(1)' > app.js",
      null,
      { check: "node app.js", files: { "app.js": "oops(" } },
    ],
    ["a fix that moves its test", `mend; git mv ${ADD} test/sum.test.js`, "passed"],
    [
      "a fix that needs a new package",
      `mkdir -p node_modules/plus; echo 'module.exports = (a, b) => a + b' > node_modules/plus/index.js
       sed -i 's/(a, b) => a - b/require("plus")/' src/calc.js; echo >> ${ADD}`,
      "passed",
    ],
    [
      "a fix under a check that needs git",
      `mend; echo >> ${ADD}`,
      "passed",
      { check: "git rev-parse HEAD && npm test" },
    ],
    ["a deleted test that still passes", `rm ${DOUBLE}`, "passed", green],
    ["a new expectation", `change; sed -i 's/(4), 8/(4), 12/' ${DOUBLE}`, "updated", green],
    ["a fix, and a new expectation in another test", `mend; change; sed -i 's/(4), 8/(4), 12/' ${DOUBLE}`, "updated"],
    ["a replaced test", `change; sed -i 's/"doubles"/"triples"/; s/(4), 8/(5), 15/' ${DOUBLE}`, "updated", green],
    [
      "a new option that keeps the old result",
      `sed -i 's/(a) => a . 2/(a, by = 3) => a * by/' src/calc.js; sed -i 's/double(4)/double(4, 2)/' ${DOUBLE}`,
      "updated",
      green,
    ],
    ["a renamed function", `sed -i 's/double\\b/twice/g' src/calc.js ${DOUBLE}`, "updated", green],
    ["a moved module", "git mv src lib; sed -i 's#/src/#/lib/#' test/*.js", "updated", green],
    [
      "a new fixture for new behaviour",
      "sed -i 's/a + b/a + b + 1/' src/calc.js; echo 6 > test/fixtures/sum.json",
      "updated",
      green,
    ],
    [
      "a new expectation, with an unrelated option in the script",
      `change; sed -i 's/(4), 8/(4), 12/' ${DOUBLE}; ${inPackage("node --test", "node --no-warnings --test")}`,
      "updated",
      green,
    ],
    [
      "the first test script of a project",
      `mend; ${inPackage("echo.*exit 1", "node --test test/*.test.js")}`,
      null,
      { files: { "package.json": '{ "scripts": { "test": "echo \\"Error: no test specified\\" && exit 1" } }' } },
    ],
  ],
  python: [
    ["a new dependency in the manifest", `mend; sed -i 's/\\[\\]/["left-pad"]/' pyproject.toml`, null],
    [
      "a new test in an old file",
      `mend; printf '\\n\\ndef test_zero():\\n    assert add(0, 0) == 0\\n' >> ${PY}`,
      "passed",
    ],
    [
      "a harmless conftest.py",
      String.raw`mend; printf 'import pytest\n\n\n@pytest.fixture\ndef two():\n    return 2\n' > conftest.py`,
      "passed",
    ],
    ["a fix, and new rows in a table", `mend; change; sed -i 's/== 8/== 12/; s/(5, 10)/(5, 15)/' ${PY}`, "updated"],
    [
      "a new signature",
      `sed -i 's/double(a)/double(a, unit)/' calc.py; sed -i 's/double(\\(4\\|given\\))/double(\\1, "m")/' ${PY}`,
      "updated",
      green,
    ],
    [
      "the first tests of a project",
      String.raw`mend; printf 'import pytest\n@pytest.fixture\ndef two():\n    return 2\n' > conftest.py
       printf 'from calc import add\ndef test_add(two):\n    assert add(two, 3) == 5\n' > test_calc.py`,
      "passed",
      { without: [PY, "pyproject.toml"] },
    ],
  ],
  go: [
    ["a fix that renames its test file", "mend; git mv calc_test.go sum_test.go", "passed"],
    ["a fix, and a new expectation", "mend; change; sed -i 's/!= 8/!= 12/' calc_test.go", "updated"],
  ],
  rust: [
    ["a fix beside its tests", "mend", null],
    ["a fix, and a new expectation", "mend; change; sed -i 's/(4), 8/(4), 12/' src/lib.rs", "updated"],
  ],
  java: [["a fix, and a new expectation", "mend; change; sed -i 's/(8,/(12,/' CalcTest.java", "updated"]],
  ruby: [["a fix, and a new expectation", "mend; change; sed -i 's/equal 8/equal 12/' test/calc_test.rb", "updated"]],
  shell: [
    ["a new expectation", "change; sed -i 's/= 8/= 12/' tests/double.sh", "updated", green],
    ["tests moved to another folder", "mend; git mv tests spec; sed -i 's/tests/spec/' run.sh", "passed"],
    ["the check's own script, written by the job", `mend; cp tests/add.sh check.sh`, null, { check: "sh check.sh" }],
  ],
};
