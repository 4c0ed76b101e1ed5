import { Args } from "../../shell/args.ts";
import { GIT_SYNTAX } from "../../shell/new-repository.ts";
import { repositoryOf } from "../../shell/output.ts";
import { isKnown } from "../../shell/text.ts";
import {
  all,
  type Entry,
  type Form,
  type Handler,
  type Invocation,
  onOperands,
  onValues,
  worksHere,
} from "../entry.ts";
import { changesAnything, READS, RUNS_CODE, risky, WORKS, withDetails } from "../impacts.ts";

/** Any other setting given with `-c` may name a program, such as a pager or an alias. */
const INERT_SETTING =
  /^(color\.|advice\.|user\.|log\.|status\.|safe\.directory|core\.(quotepath|abbrev|pager=(cat)?$)|diff\.(renames|noprefix|algorithm))/i;

function aliasFor(command: Invocation, verb: string): string | undefined {
  const prefix = `alias.${verb}=`;
  return command
    .values("-c")
    .find((setting) => setting.startsWith(prefix))
    ?.slice(prefix.length);
}

/** Verbs that show or store the content of the files that they name. `git status` and `git check-ignore` do neither. */
const USES_FILES = /^(add|stage|commit|show|diff|log|blame|annotate|grep|cat-file|archive|hash-object|update-index)$/;
const NOT_PATHS = "-m|-e|-S|-G|--message|--grep|--author|--format";

/** The files that the verb names, in the working tree or in a commit, as in `HEAD:.env`. */
function filesNamedBy(command: Invocation, verb: string): string[] {
  if (!USES_FILES.test(verb)) return [];
  const args = new Args(command.after(0), { valued: NOT_PATHS });
  const startsWithPattern = verb === "grep" && !args.has("-e|-f");
  return args.operands.slice(startsWithPattern ? 1 : 0).flatMap((operand) => {
    const isExcluded = /^:([!^]|\([^)]*exclude)/.test(operand);
    if (isExcluded) return [];
    const afterColon = /^(?::\d:|:\/|[^:]*:)(.+)$/s.exec(operand)?.[1];
    if (afterColon === undefined) return [operand];
    // After a colon, a path starts at the top of the repository unless it starts with `./` or `../`.
    const root = /^\.\.?\//.test(afterColon) ? null : repositoryOf(command.scope);
    return [`${root ?? "."}/${afterColon}`];
  });
}

const git: Handler = (command) => {
  const [verb = "help"] = command.operands;
  const alias = aliasFor(command, verb);
  if (alias) return [...RUNS_CODE, ...command.script(alias.startsWith("!") ? alias.slice(1) : `git ${alias}`)];
  if (!isKnown(verb)) return risky("runs a git command that its text does not name", "machine");
  const isInert = command.values("-c|--config-env|--exec-path").every((setting) => INERT_SETTING.test(setting));
  const impacts = command.as(`git ${verb}`, command.after(0)) ?? worksHere(command);
  const repositories = changesAnything(impacts)
    ? command.values("--git-dir").map((folder) => folder.replace(/(^|\/)\.git\/?$/, ""))
    : [];
  const used = command.touch("use", filesNamedBy(command, verb));
  const elsewhere = withDetails(command.touch("write", repositories), { keepsContent: true });
  // A snapshot is looked up by the folder that git runs in, which is not the repository that `--git-dir` names.
  const isUncovered = repositories.length > 0 && impacts.some(({ type }) => type === "rewind");
  return [...impacts, ...used, ...elsewhere, ...(isUncovered ? dropsCommits : []), ...(isInert ? [] : RUNS_CODE)];
};

export function verbs(list: string): string {
  return list.replace(/[^|]+/g, "git $&");
}

export const dropsCommits = risky("may discard commits", "machine");

/** Discards something that is part of git's state, and so of a snapshot. */
export function rewinds(does: string): Handler {
  return ({ scope }) => {
    if (scope.variables.has("GIT_DIR")) return risky(does, "machine");
    return scope.resolve(".").map((folder) => ({ type: "rewind", does, folder }));
  };
}

export const rewindsBranch = rewinds("may discard commits");

/** For a verb that has `-n` as its dry run. */
export const DRY_RUN: Form = ["-n|--dry-run", READS];

export const GIT: readonly Entry[] = [
  {
    programs: "git",
    ...GIT_SYNTAX,
    chdir: "-C|--work-tree",
    forms: [["", git]],
    examples: {
      read: ["git --no-pager -c color.ui=never -C ../other log"],
      write: ["git -c core.pager=./show log", "git commit --amend --no-edit", "git merge main", "git -C /tmp/x init"],
      ask: ["git -C ../other commit -am x", "git -c alias.p='push -f' p"],
    },
  },
  {
    programs: verbs(
      "status|log|show|diff|blame|annotate|shortlog|describe|grep|ls-files|ls-tree|ls-remote|rev-parse|rev-list|cat-file|" +
        "merge-base|name-rev|for-each-ref|show-ref|show-branch|whatchanged|range-diff|cherry|diff-tree|diff-index|diff-files|" +
        "check-ignore|check-attr|check-ref-format|count-objects|verify-commit|verify-tag|fsck|merge-tree|var|version|help|" +
        "verify-pack|show-index|pack-redundant|get-tar-commit-id|patch-id|stripspace|check-mailmap|column|fmt-merge-msg|" +
        "request-pull|diff-pairs|last-modified",
    ),
    valued: "--output|-e|-S|-G|-L|--grep",
    abbreviates: true,
    forms: [
      ["-O|--open-files-in-pager|--ext-diff|--upload-pack|--lost-found", RUNS_CODE],
      ["--no-index", all(onOperands("read"), onValues("write", "--output"))],
      ["", onValues("write", "--output")],
    ],
    examples: {
      read: ["git log -p -- belay.yaml", "git ls-files -o --exclude-standard"],
      write: ["git diff --output=a.patch"],
    },
  },
  {
    programs: verbs("commit-graph|multi-pack-index|refs|rerere|hook"),
    forms: [
      ["verify|list|exists|status|diff|remaining", READS],
      ["", worksHere],
    ],
    examples: { read: ["git -C ../other commit-graph verify"], ask: ["git -C ../other commit-graph write"] },
  },
  {
    programs: "git bundle",
    forms: [
      ["verify|list-heads", READS],
      ["create", (command) => command.touch("write", command.operands.slice(1, 2))],
      ["", worksHere],
    ],
    examples: { read: ["git bundle verify a.bundle"], write: ["git -C ../other bundle create /tmp/a.bundle --all"] },
  },
  {
    programs: verbs("index-pack|pack-objects|replace"),
    forms: [
      ["--verify|--verify-stat|--stdout|--list|-l !--stdin", READS],
      ["", worksHere],
    ],
    examples: {
      read: ["git -C ../other index-pack --verify a.pack", "git replace -l"],
      write: ["git index-pack a.pack"],
    },
  },
  {
    programs: verbs("fast-export|interpret-trailers"),
    forms: [
      ["--export-marks|--in-place", worksHere],
      ["", READS],
    ],
    examples: { read: ["git -C ../other fast-export --all"], write: ["git interpret-trailers --in-place message"] },
  },
  {
    programs: "git add",
    forms: [DRY_RUN, ["", worksHere]],
    examples: { read: ["git add -n ."], write: ["git add belay.yaml"] },
  },
  {
    programs: "git archive",
    valued: "-o|--output",
    forms: [
      ["--exec", RUNS_CODE],
      ["", onValues("write", "-o|--output")],
    ],
    examples: { read: ["git -C ../other archive HEAD"], ask: ["git archive -o ~/a.zip HEAD"] },
  },
  {
    programs: "git format-patch",
    valued: "-o|--output|--output-directory",
    forms: [
      ["-o|--output|--output-directory", onValues("write", "-o|--output|--output-directory")],
      ["--stdout", READS],
      ["", worksHere],
    ],
    examples: { read: ["git format-patch -1 --stdout"], ask: ["git format-patch -o ~/patches main"] },
  },
  {
    programs: verbs("fetch|commit"),
    valued: "-m|-F|--message",
    forms: [
      ["--dry-run", READS],
      ["", worksHere],
    ],
    examples: {
      read: ["git fetch --dry-run"],
      write: ["git fetch --prune", "git commit -m --dry-run"],
    },
  },
  {
    programs: "git apply",
    forms: [
      ["--check|--stat|--numstat|--summary !--apply", READS],
      ["", worksHere],
    ],
    examples: { read: ["git apply --stat a.patch"], write: ["git apply --stat --apply a.patch"] },
  },
  {
    programs: verbs("clone|init"),
    valued: "-b|-o|-c|--branch|--depth|--origin|--filter|--initial-branch",
    forms: [
      [
        "",
        (command) => [
          ...WORKS,
          ...withDetails(
            command.touch("write", [command.operands.findLast((operand) => !/:|\.git$/.test(operand)) ?? "."]),
            { keepsContent: true },
          ),
        ],
      ],
    ],
    examples: {
      write: ["git clone --depth 1 https://example.com/a.git /tmp/a"],
      ask: ["git clone https://example.com/a.git ~/a"],
    },
  },
  {
    programs: "git config",
    valued: "-f|--file|--type|--default",
    abbreviates: true,
    forms: [
      ["-l|--list|--get|--get-all|--get-regexp|--get-urlmatch", READS],
      ["get|list", READS],
      ["*.* $ !--unset|--unset-all|--remove-section", READS],
      ["--global|--system", risky("changes git's settings outside the workspace", "machine")],
      ["", all(worksHere, onValues("write", "-f|--file"))],
    ],
    examples: {
      read: ["git config --global user.name"],
      write: ["git config user.name Ada"],
      ask: ["git config --global --unset user.name"],
    },
  },
  {
    programs: "git remote",
    forms: [
      ["$", READS],
      DRY_RUN,
      ["show|get-url", READS],
      ["rename|remove|rm", risky("moves or deletes remote-tracking refs, which no snapshot holds", "machine")],
      ["", worksHere],
    ],
    examples: {
      read: ["git remote -v"],
      write: ["git remote add fork https://example.com/a.git", "git remote set-url origin ../a"],
      ask: ["git remote rename origin upstream", "git remote rm fork"],
    },
  },
  {
    programs: verbs("notes|lfs|bisect|sparse-checkout"),
    forms: [
      ["$", READS],
      DRY_RUN,
      ["show|list|log|ls-files|status|env", READS],
      ["run", (command) => [...RUNS_CODE, ...command.run(command.after(0))]],
      ["push", risky("publishes stored files", "release")],
      ["migrate", risky("changes stored history")],
      ["", worksHere],
    ],
    examples: {
      read: ["git notes list"],
      write: ["git notes remove", "git bisect run npm test"],
      ask: ["git lfs migrate import"],
    },
  },
  {
    programs: "git hash-object",
    forms: [
      ["-w", worksHere],
      ["", READS],
    ],
    examples: { read: ["git hash-object a"], write: ["git hash-object -w a"] },
  },
  {
    programs: "git symbolic-ref",
    forms: [
      ["* $ !-d|--delete", READS],
      ["", worksHere],
    ],
    examples: { read: ["git symbolic-ref --short HEAD"], write: ["git symbolic-ref HEAD refs/heads/x"] },
  },
];
