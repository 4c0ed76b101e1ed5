import { all, type Entry, onOperands, onValues, worksHere } from "../entry.ts";
import { READS, RUNS_CODE } from "../impacts.ts";

/** Development tools that are ordinary work, unless they are pointed outside the workspace. */
export const BUILDERS: readonly Entry[] = [
  {
    programs: "make|gmake|ninja",
    valued: "-C|-f|-j|--directory",
    chdir: "-C|--directory",
    forms: [["", worksHere]],
    examples: {
      read: ["make --version"],
      write: ["make -n deploy", "make -C docs html"],
      ask: ["make -C ../other clean"],
    },
  },
  {
    programs: "black|isort|rustfmt|gofmt|goimports|clang-format|autopep8|venv|virtualenv",
    valued: "-p|--python|--config",
    forms: [["!--check|--diff", all(RUNS_CODE, onOperands("write"))]],
    examples: { write: ["black .", "black --check ../other"], ask: ["gofmt -w ../other", "python -m venv ~/envs/a"] },
  },
  {
    programs: "openssl",
    valued: "-in|-out|-keyout",
    forms: [
      ["x509|dgst|rand|version|verify|s_client !-out|-CAcreateserial", onValues("read", "-in")],
      ["", all(RUNS_CODE, onValues("read", "-in"), onValues("write", "-out|-keyout"))],
    ],
    examples: {
      read: ["openssl rand -hex 16"],
      write: ["openssl genrsa -out key.pem"],
      ask: ["openssl genrsa -out ~/.ssh/a"],
    },
  },
  // Their verbs, such as `remove` and `clean`, work on the project, and their operands are often names of tests.
  {
    programs: `jest vitest mocha ava playwright cypress karma tox nox rspec phpunit pest ctest behave unittest coverage
      bazel bazelisk buck2 meson scons xmake just task turbo rush moon ng vite next nuxt nuxi astro expo gatsby jekyll
      ember swift xcodebuild stack cabal dune opam lein clojure zig nimble shards rebar3 gleam elm conan vcpkg luarocks
      pio platformio pre-commit husky lefthook ccache sccache jupyter nbdev mypy pylint biome semgrep ast-grep ctags
      rustup ffmpeg convert magick mogrify sqlfluff sqlformat
      storybook shadcn capacitor ionic cordova tauri tldr apropos whatis info help say cowsay figlet logger notify-send`
      .split(/\s+/)
      .join("|"),
    forms: [],
    examples: { write: ["vitest run delete", "ng remove a", "bazel clean --expunge", "tldr git push"] },
  },
  {
    programs: "java|javac|gcc|g++|cc|clang|rustc|cmake|tsc|eslint|pytest|ruff|prettier",
    forms: [["-version|-V $", READS]],
    examples: {
      read: ["java -version", "gcc --version"],
      write: ["tsc --noEmit", "pytest -o addopts= tests"],
      ask: ["gcc a.c -o /usr/local/bin/a", "eslint --fix ../other"],
    },
  },
];
