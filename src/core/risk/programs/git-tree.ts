import { repositoryOf } from "../../shell/output.ts";
import { isKnown } from "../../shell/text.ts";
import { all, detailed, type Entry, type Handler, type Invocation, onOperands, worksHere } from "../entry.ts";
import { type Access, type Impacts, READS, risky, type Uncommitted, WORKS, withDetails } from "../impacts.ts";
import { DRY_RUN, rewinds, rewindsBranch, verbs } from "./git.ts";
import { EDITS, overwrites } from "./git-overwrites.ts";

/** Git's `*` crosses folders, and git restores only tracked files, so a glob counts as its starting folder. */
function loses(command: Invocation, access: Access, pathspecs: readonly string[]): Impacts {
  const folderOf = (path: string) =>
    (path.startsWith(":") ? repositoryOf(command.scope) : path.replace(/(^|\/)[^/*?]*[*?].*/s, "$1")) || ".";
  return command.touch(access, pathspecs.length > 0 ? pathspecs.map(folderOf) : ["."]);
}

/** Without a source, git takes the files from the index, and so keeps what is staged. */
function reverts(command: Invocation, pathspecs: readonly string[], sources: readonly string[]): Impacts {
  const discards: readonly Uncommitted[] = sources.length > 0 ? EDITS : ["unstaged"];
  return [...overwrites(command, { pathspecs, sources, discards }), ...loses(command, "revert", pathspecs)];
}

/** The commit that a command goes to is its first operand. */
function sourceOf({ operands }: Invocation): string[] {
  return [operands[0] ?? "HEAD"];
}

const revertsAll: Handler = (command) => reverts(command, [":/"], sourceOf(command));
const switches: Handler = (command) => overwrites(command, { sources: command.operands.slice(0, 1) });

/** Without `--`, only the repository knows whether a word is a branch or a path. */
const PATH_LIKE = /^\.|\/$|[*]|\.[a-z]\w*$|^(src|lib|app|tests?|docs|packages)(\/|$)|file$/i;

const checkout: Handler = (command) => {
  const { operands } = command;
  const named = command.afterDashes();
  if (named) return reverts(command, named, operands.slice(0, operands.length - named.length));
  const paths = operands.filter((operand, at) => at > 0 || PATH_LIKE.test(operand));
  if (operands.length > 1) return reverts(command, paths, sourceOf(command));
  if (paths.length > 0) return [...switches(command), ...reverts(command, paths, [])];
  const ifPath = operands
    .filter(isKnown)
    .flatMap((word) => overwrites(command, { pathspecs: [word], discards: ["unstaged"] }));
  return [...switches(command), ...ifPath];
};

/** Like `revertsAll`, but paths may follow the commit. */
const checksOutByForce: Handler = (command) => {
  const pathspecs = command.afterDashes() ?? command.operands.slice(1);
  const overwritten = overwrites(command, { pathspecs, sources: sourceOf(command), discards: EDITS });
  return [...overwritten, ...loses(command, "revert", [":/"])];
};

const restores: Handler = (command) => {
  const sources = command.values("-s|--source");
  const isFromHead = sources.length === 0 && command.has("-S|--staged");
  return reverts(command, command.operands, isFromHead ? ["HEAD"] : sources);
};

/** Without `--force`, git removes only what a commit holds, unless that is a submodule. */
const removes: Handler = (command) => {
  const pathspecs = command.operands;
  const submodules = overwrites(command, { pathspecs, discards: ["submodules"] });
  if (command.has("-f|--force")) return [...submodules, ...reverts(command, pathspecs, ["HEAD"])];
  return [...submodules, ...detailed(onOperands("write"), { keepsContent: true })(command)];
};

function cleans(access: Access, discards: readonly Uncommitted[]): Handler {
  return (command) => {
    const pathspecs = command.operands.length > 0 ? command.operands : ["."];
    const impacts = [...overwrites(command, { pathspecs, discards }), ...loses(command, access, pathspecs)];
    return command.values("-f|--force").length > 1 ? withDetails(impacts, { reachesRepositories: true }) : impacts;
  };
}

/** A stash is easily dropped, so what it takes away counts as discarded. */
const stashes: Handler = (command) => {
  const [verb, ...rest] = command.operands;
  const pathspecs = verb === "save" ? [] : (command.afterDashes() ?? rest);
  if (command.has("-a|--all")) {
    const scrubbed = loses(command, "scrub", pathspecs.length > 0 ? pathspecs : [":/"]);
    return [...overwrites(command, { pathspecs, discards: [...EDITS, "untracked", "ignored"] }), ...scrubbed];
  }
  const takesUntracked = command.has("-u|--include-untracked");
  return overwrites(command, { pathspecs, discards: takesUntracked ? [...EDITS, "untracked"] : EDITS });
};

const appliesStash: Handler = (command) => {
  const named = command.operands.at(command.operands[0] === "branch" ? 2 : 1) ?? "0";
  return overwrites(command, { sources: [named.replace(/^\d+$/, "stash@{$&}")] });
};

/** Git also finds a worktree by the end of its path, so only a word that starts like a path says where it is. */
function takesWorktree(access: Access): Handler {
  return (command) => {
    const [, worktree = "", ...destination] = command.operands;
    const isPath = /^\.{0,2}\//.test(worktree);
    const hazard = isPath ? [] : risky("takes a worktree away, whose `.git` no snapshot holds", "machine");
    return [...WORKS, ...hazard, ...command.touch(access, [worktree]), ...command.touch("write", destination)];
  };
}

const emptiesSubmodules: Handler = (command) =>
  overwrites(command, { pathspecs: command.operands.slice(1), discards: ["submodules"] });

const revertsSubmodules: Handler = (command) => [...worksHere(command), ...loses(command, "revert", [":/"])];

export const GIT_TREE: readonly Entry[] = [
  {
    programs: "git reset",
    abbreviates: true,
    forms: [
      ["--hard|--merge HEAD|@ $", revertsAll],
      ["--hard|--merge $", revertsAll],
      ["--hard", all(revertsAll, rewindsBranch)],
      ["--merge|--keep", switches],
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
      ["-B *", all(switches, rewindsBranch)],
      ["-f|--force|-p|--patch", checksOutByForce],
      ["-b|-B|--orphan", switches],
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
      ["-C *", all(switches, rewindsBranch)],
      ["-f|--force|--discard-changes|--reset", revertsAll],
      ["", switches],
    ],
    examples: { write: ["git switch -c fix"], discard: ["git switch --discard-changes main"] },
  },
  {
    programs: "git restore",
    valued: "-s|--source",
    abbreviates: true,
    forms: [
      ["-S|--staged !-W|--worktree", worksHere],
      ["", restores],
    ],
    examples: { write: ["git restore --staged ."], discard: ["git restore -SW src", "git restore -s HEAD~2 a.ts"] },
  },
  {
    programs: "git clean",
    valued: "-e|--exclude",
    abbreviates: true,
    forms: [DRY_RUN, ["-x|-X", cleans("scrub", ["untracked", "ignored"])], ["", cleans("revert", ["untracked"])]],
    examples: {
      read: ["git clean -xdn"],
      write: ["git clean -fdx dist"],
      discard: ["git clean -fd", "git clean -fe -n"],
      ask: ["git -C ~/other clean -f"],
    },
  },
  {
    programs: "git stash",
    valued: "-m|--message",
    abbreviates: true,
    forms: [
      ["list|show", READS],
      ["drop|clear", rewinds("discards stashed work")],
      ["pop|apply|branch", appliesStash],
      ["create|store", worksHere],
      ["", stashes],
    ],
    examples: {
      read: ["git stash show -p"],
      write: ["git stash -u", "git stash pop", "git stash -m drop"],
      discard: ["git stash clear", "git stash -a"],
    },
  },
  {
    programs: "git rm",
    abbreviates: true,
    forms: [DRY_RUN, ["--cached", worksHere], ["", removes]],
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
      ["remove", takesWorktree("delete")],
      ["move", takesWorktree("move")],
      ["add", all(WORKS, (command) => command.touch("write", command.operands.slice(1, 2)))],
      ["", worksHere],
    ],
    examples: {
      write: ["git worktree add /tmp/old v1", "git worktree remove /tmp/old"],
      ask: ["git worktree remove --force ../other", "git worktree remove ../other", "git worktree move fix /tmp/fix"],
    },
  },
  {
    programs: "git submodule",
    optionsEndAt: 1,
    forms: [
      ["$", READS],
      ["status|summary", READS],
      ["foreach", (command) => command.script(command.from(1).join(" "))],
      ["deinit -f|--force", all(emptiesSubmodules, revertsSubmodules)],
      ["deinit", emptiesSubmodules],
      ["update -f|--force", revertsSubmodules],
      ["", worksHere],
    ],
    examples: {
      write: ["git submodule update --init"],
      discard: ["git submodule foreach --recursive git reset --hard"],
    },
  },
];
