import { READS, RUNS_CODE } from "../effects.ts";
import { all, type Entry, onOperands, onValues, worksHere } from "../entry.ts";

/** Development tools that are ordinary work, unless they are pointed outside the workspace. */
export const BUILDERS: readonly Entry[] = [
  {
    programs: "make|gmake|ninja",
    valued: "-C|--directory",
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
