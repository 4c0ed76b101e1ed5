import { repositoryOf } from "../../shell/output.ts";
import { all, detailed, type Entry, type Handler, type Invocation, onOperands, worksHere } from "../entry.ts";
import { type Access, type Impacts, READS, WORKS, withDetails } from "../impacts.ts";
import { DRY_RUN, rewindsBranch, verbs } from "./git.ts";

/** Git's `*` crosses folders, and git restores only tracked files, so a glob counts as its starting folder. */
function loses(command: Invocation, access: Access, pathspecs: readonly string[]): Impacts {
  const folderOf = (path: string) =>
    (path.startsWith(":") ? repositoryOf(command.scope) : path.replace(/(^|\/)[^/*?]*[*?].*/s, "$1")) || ".";
  return [...worksHere(command), ...command.touch(access, pathspecs.length > 0 ? pathspecs.map(folderOf) : ["."])];
}

const revertsAll: Handler = (command) => loses(command, "revert", [":/"]);
const revertsOperands: Handler = (command) => loses(command, "revert", command.operands);

/** Without `--`, only the repository knows whether a word is a branch or a path. */
const PATH_LIKE = /^\.|\/$|[*]|\.[a-z]\w*$|^(src|lib|app|tests?|docs|packages)(\/|$)|file$/i;

const checkout: Handler = (command) => {
  const named = command.afterDashes();
  if (named) return loses(command, "revert", named);
  const paths = command.operands.filter((operand, at) => at > 0 || PATH_LIKE.test(operand));
  return paths.length > 0 ? loses(command, "revert", paths) : worksHere(command);
};

/** Without `--force`, git removes only what a commit holds. */
const removesCommitted = all(WORKS, detailed(onOperands("write"), { keepsContent: true }));

function cleans(access: Access): Handler {
  return (command) => {
    const impacts = loses(command, access, command.operands);
    return command.values("-f|--force").length > 1 ? withDetails(impacts, { reachesRepositories: true }) : impacts;
  };
}

export const GIT_TREE: readonly Entry[] = [
  {
    programs: "git reset",
    abbreviates: true,
    forms: [
      ["--hard|--merge HEAD|@ $", revertsAll],
      ["--hard|--merge $", revertsAll],
      ["--hard", all(revertsAll, rewindsBranch)],
      ["", worksHere],
    ],
    examples: {
      write: ["git reset HEAD~1", "git reset -- a.ts"],
      discard: ["git reset --hard", "git reset --har HEAD", "git reset --hard origin/main"],
      ask: ["git -C ../other reset --hard HEAD~1"],
    },
  },
  {
    programs: "git checkout",
    valued: "-b|-B|--orphan",
    abbreviates: true,
    forms: [
      ["-B -f|--force", all(revertsAll, rewindsBranch)],
      ["-B *", all(worksHere, rewindsBranch)],
      ["-f|--force|-p|--patch", revertsAll],
      ["-b|-B|--orphan", worksHere],
      ["", checkout],
    ],
    examples: {
      write: ["git checkout main", "git checkout v1.2", "git checkout -b fix/a.b origin/main"],
      discard: [
        "git checkout .",
        "git checkout HEAD~1 bin",
        "git checkout -qf main",
        "git checkout -- '*.yaml'",
        "git checkout -B fix origin/main",
      ],
      deny: ["git checkout HEAD~1 -- belay.yaml"],
    },
  },
  {
    programs: verbs("switch|checkout-index|read-tree"),
    valued: "-c|-C",
    abbreviates: true,
    forms: [
      ["-C -f|--force|--discard-changes", all(revertsAll, rewindsBranch)],
      ["-C *", all(worksHere, rewindsBranch)],
      ["-f|--force|--discard-changes|--reset", revertsAll],
      ["", worksHere],
    ],
    examples: { write: ["git switch -c fix"], discard: ["git switch --discard-changes main"] },
  },
  {
    programs: "git restore",
    valued: "-s|--source",
    abbreviates: true,
    forms: [
      ["-S|--staged !-W|--worktree", worksHere],
      ["", revertsOperands],
    ],
    examples: { write: ["git restore --staged ."], discard: ["git restore -SW src", "git restore -s HEAD~2 a.ts"] },
  },
  {
    programs: "git clean",
    valued: "-e|--exclude",
    abbreviates: true,
    forms: [DRY_RUN, ["-x|-X", cleans("scrub")], ["", cleans("revert")]],
    examples: {
      read: ["git clean -xdn"],
      write: ["git clean -fdx dist"],
      discard: ["git clean -fd", "git clean -fe -n"],
      ask: ["git -C ~/other clean -f"],
    },
  },
  {
    programs: "git rm",
    abbreviates: true,
    forms: [DRY_RUN, ["--cached", worksHere], ["-f|--force", revertsOperands], ["", removesCommitted]],
    examples: {
      write: ["git rm --cached belay.yaml", "git rm -r old"],
      discard: ["git rm -rf ."],
      deny: ["git rm belay.yaml"],
    },
  },
  {
    programs: "git mv",
    forms: [DRY_RUN, ["", (command) => [...WORKS, ...(command.as("mv", command.operands) ?? [])]]],
    examples: { write: ["git mv src/a.ts ."], deny: ["git mv belay.yaml old.yaml"] },
  },
  {
    programs: "git worktree",
    valued: "-b|-B",
    forms: [
      ["list", READS],
      ["remove -f|--force", all(WORKS, onOperands("delete", 1))],
      ["add|remove|move", all(WORKS, (command) => command.touch("write", command.operands.slice(1, 2)))],
      ["", worksHere],
    ],
    examples: { write: ["git worktree add /tmp/old v1"], ask: ["git worktree remove --force ../other"] },
  },
  {
    programs: "git submodule",
    optionsEndAt: 1,
    forms: [
      ["$", READS],
      ["status|summary", READS],
      ["foreach", (command) => command.script(command.from(1).join(" "))],
      ["deinit|update -f|--force", revertsAll],
      ["", worksHere],
    ],
    examples: {
      write: ["git submodule update --init"],
      discard: ["git submodule foreach --recursive git reset --hard"],
    },
  },
];
