// What a path's name says about its part in a project's checks.
import { posix } from "node:path";

/**
 * `support` is code that tests rely on, such as a helper. `setup` is code that a test runner loads by itself, so that
 * even a new file of that kind changes what the old tests do. A `suppression` is a comment in the code that silences a
 * linter or a type checker.
 */
export type FileKind = "test" | "support" | "setup" | "fixture" | "script" | "settings" | "suppression";

const CODE =
  /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|groovy|scala|cs|swift|php|exs?|erl|hs|ml|clj|dart|lua|pl|t|r|jl|c|cc|cpp|sh|bash|bats|feature)$/i;
const TEST_FOLDER = /(^|\/)(tests?|specs?|__tests__|e2e|(unit|integration)[_-]?tests?)\//i;
const TEST_NAME =
  /^(test|spec)s?[._-]|[._-](test|spec|cy)s?(-d)?\.|[a-z](Test|Spec|IT)s?\.|^Test[A-Z]|\.(bats|feature|t)$/;

const SUPPORT_FOLDER = /(^|\/)test[_-]?(utils?|helpers?|support|lib|kit)\//i;
const SUPPORT_NAME = /^((test|spec)[._-]?)?(helpers?|utils?|support|common|asserts?|assertions?|matchers?)\./i;

const SETUP_NAME =
  /^(conftest\.py|(site|user)customize\.py|.*\.pth|(spec|test|rails)_helper\.rb|setup_suite\.bash|((jest|vitest|mocha|tests?|global)[._-]?setup|setup[._-]?(tests?|jest|vitest))\.\w+)$/i;
/** `python -m pytest` would run the project's own module of that name. */
const SETUP_PATH = /(^|\/)(__mocks__|spec\/support)\/|^(src\/)?(pytest|unittest)(\.py$|\/)/;

const FIXTURE_FOLDER =
  /(^|\/)(_*(fixtures?|snapshots?|image_snapshots)_*|test[_-]?data|goldens?|expected|cassettes)\//i;
const FIXTURE_NAME = /(^|[._-])(snap|snapshots?|ambr|golden|expected|approved|want|fixtures?)([._-]|$)/i;

const SETTINGS_NAMES = [
  // JavaScript and TypeScript
  /^(jest|vitest|vite|babel|ava|playwright|cypress|karma|wdio|eslint|prettier|stylelint|xo|nyc)[.\w-]*\.(config|conf|workspace)[.\w-]*$/,
  /^\.(mocha|nyc|c8|tap|eslint|prettier|stylelint|oxlint|jshint|babel|npm|yarn)rc(\.\w+)?$/,
  /^\.(eslint|prettier|stylelint)?ignore$|^eslint-suppressions\.json$|^(jasmine\.json|mocha\.opts|bunfig\.toml)$/,
  /^([jt]sconfig[.\w-]*|biome|deno|turbo)\.jsonc?$/,
  // Python
  /^\.?(pytest|tox|mypy)\.(ini|toml)$|^\.?ruff\.toml$|^\.?pylintrc$|^\.(flake8|coveragerc|isort\.cfg)$/,
  /^(pyrightconfig\.json|noxfile\.py|\.pre-commit-config\.yaml)$/,
  // Go, Rust, Java, Ruby and shell
  /^\.golangci\.\w+$|^staticcheck\.conf$|^\.?(clippy|rustfmt|nextest)\.toml$/,
  /^(junit-platform\.properties|testng\.xml|checkstyle[\w-]*\.xml|maven\.config|gradlew|mvnw)$/,
  /^\.(rspec|simplecov|shellcheckrc|shellspec|standard\.yml|rubocop\w*\.yml)$/,
];
const SETTINGS_PATH = /(^|\/)\.cargo\/config(\.toml)?$/;

const INSTALLED = /(^|\/)(node_modules|site-packages)(\/|$)|(^|\/)\.?venv\/bin\//;
const CACHE = /(^|\/)(__pycache__|\.pytest_cache)\/|\.(pyc|class|md|log)$/;

/** Places where people put a test so that it does not run. Go skips `testdata` and names that begin with `_`. */
const SET_ASIDE =
  /(^|[/._-])(disabled|skip(ped)?|ignored|broken|quarantined?|archived?|wip|bak)([/._-]|$)|(^|\/)(testdata\/|_[^/]*\.go$)/i;

export function isTestFile(path: string): boolean {
  return CODE.test(path) && (TEST_FOLDER.test(path) || TEST_NAME.test(posix.basename(path)));
}

export function isSetAside(path: string): boolean {
  return SET_ASIDE.test(path);
}

/** A file of an installed package. An edit there may blunt a test runner, and no commit will hold it. */
export function isInstalled(path: string): boolean {
  return INSTALLED.test(path);
}

/** Null for the project's own code, and for scripts, which only a check's command can tell. */
export function kindByName(path: string): FileKind | null {
  const name = posix.basename(path);
  const isCode = CODE.test(name);
  if (FIXTURE_FOLDER.test(path)) return "fixture";
  if (CACHE.test(path) && !FIXTURE_NAME.test(name)) return null;
  if (SETUP_NAME.test(name) || SETUP_PATH.test(path)) return "setup";
  if (SETTINGS_NAMES.some((pattern) => pattern.test(name)) || SETTINGS_PATH.test(path)) return "settings";
  if (SUPPORT_FOLDER.test(path) || (isTestFile(path) && SUPPORT_NAME.test(name))) return "support";
  if (isTestFile(path)) return "test";
  return TEST_FOLDER.test(path) || (!isCode && FIXTURE_NAME.test(name)) ? "fixture" : null;
}
