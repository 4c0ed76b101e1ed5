import { posix } from "node:path";
import { wasInitialised } from "../../shell/new-repository.ts";
import { all, type Entry, type Handler, runsScriptIn, worksHere } from "../entry.ts";
import { irreversible, READS, risky } from "../impacts.ts";
import { DRY_RUN, dropsCommits, rewinds, rewindsBranch, verbs } from "./git.ts";
import { takesIn, takesInOperands } from "./git-overwrites.ts";

const LISTING = "-l|--list|--contains|--no-contains|--merged|--no-merged|--points-at";
const rewritesRemote = irreversible("overwrites or deletes history on a remote", "release");

const dropsRecovery = irreversible("destroys the means of recovering lost commits", "machine");

/** `-M` discards only a branch that already has the new name. A repository made by the same command has none. */
const renamesByForce: Handler = (command) => {
  const { scope, pathPolicy } = command;
  const existedBefore = [".git", ".git/HEAD"].some((name) => pathPolicy.readFile(posix.join(scope.cwd, name)) !== null);
  return wasInitialised(scope) && !existedBefore ? worksHere(command) : rewindsBranch(command);
};

export const GIT_HISTORY: readonly Entry[] = [
  {
    programs: "git push",
    valued: "-o|--push-option",
    abbreviates: true,
    forms: [
      DRY_RUN,
      ["-f|-d|--force|--force-with-lease|--delete|--mirror|--prune", rewritesRemote],
      ["** +*|:*", rewritesRemote],
      ["", risky("publishes commits", "release")],
    ],
    examples: {
      read: ["git push -nf"],
      ask: ["git push", "git push -uf origin x", "git push origin +main", "git push origin :old"],
    },
  },
  {
    programs: "git branch",
    valued: "--sort|--format",
    abbreviates: true,
    forms: [
      ["-M", renamesByForce],
      ["-D|-C|-f|--force", rewindsBranch],
      ["-d|-m|-c|-u|--delete|--move|--copy|--set-upstream-to|--unset-upstream|--edit-description", worksHere],
      [LISTING, READS],
      ["$", READS],
      ["", worksHere],
    ],
    examples: {
      read: ["git branch -avv --sort -committerdate", "git branch --contains abc"],
      write: ["git branch -d merged", "git init demo && git -C demo branch -M main"],
      discard: ["git branch -D spike", "git branch --merged | xargs git branch -df"],
      ask: ["git -C ../other branch -D spike", "git --git-dir=vendor/.git branch -D spike"],
    },
  },
  {
    programs: "git tag",
    valued: "-m|-F|--sort|--format",
    forms: [
      ["-d|--delete|-f|--force", rewinds("removes or moves a tag")],
      [`${LISTING}|-n|-v`, READS],
      ["$", READS],
      ["", worksHere],
    ],
    examples: { read: ["git tag --sort=-v:refname"], write: ["git tag -a v1 -m 'First'"], discard: ["git tag -d v1"] },
  },
  {
    programs: "git reflog",
    forms: [
      ["expire|delete|drop !--dry-run", dropsRecovery],
      ["", READS],
    ],
    examples: { read: ["git reflog -n 5"], ask: ["git reflog expire --all"] },
  },
  {
    programs: "git gc",
    abbreviates: true,
    forms: [
      ["--prune", dropsRecovery],
      ["", worksHere],
    ],
    examples: { write: ["git gc"], ask: ["git gc --prune=now"] },
  },
  { programs: "git prune", forms: [DRY_RUN, ["", dropsRecovery]], examples: { ask: ["git prune"] } },
  {
    programs: "git subtree",
    valued: "-P|--prefix",
    forms: [
      ["push", risky("publishes commits", "release")],
      ["", worksHere],
    ],
    examples: { write: ["git subtree split -P dist"], ask: ["git subtree push --prefix dist origin gh-pages"] },
  },
  { programs: "git update-ref", forms: [["", dropsCommits]], examples: { ask: ["git update-ref -d refs/heads/x"] } },
  {
    programs: `${verbs("filter-branch|filter-repo")}|git-filter-repo|bfg`,
    forms: [["", irreversible("rewrites the whole history")]],
    examples: { ask: ["git filter-repo --path a --invert-paths"] },
  },
  {
    programs: "git rebase",
    valued: "-x|--exec",
    forms: [
      ["--skip", risky("discards a commit")],
      ["", all(takesInOperands, runsScriptIn("-x|--exec"))],
    ],
    examples: { write: ["git rebase main"], ask: ["git rebase --skip", "git rebase -x 'git push -f' main"] },
  },
  {
    programs: verbs("merge|cherry-pick"),
    valued: "-m|-F|-s|-X|--message",
    forms: [["", takesInOperands]],
    examples: { write: ["git merge -m 'Take it' fix", "git cherry-pick main..fix"] },
  },
  {
    programs: "git revert",
    valued: "-m|-X",
    forms: [["", takesIn((commits) => commits.map((commit) => `${commit}^`))]],
    examples: { write: ["git revert HEAD"] },
  },
  {
    programs: "git pull",
    valued: "-s|-X",
    forms: [
      [
        "",
        takesIn(([remote, ...branches]) => [
          "@{upstream}",
          "FETCH_HEAD",
          ...branches.map((name) => `${remote}/${name}`),
        ]),
      ],
    ],
    examples: { write: ["git pull --rebase origin main"] },
  },
  {
    programs: "git send-email",
    forms: [
      ["--dry-run", READS],
      ["", irreversible("sends mail")],
    ],
    examples: { ask: ["git send-email a.patch"] },
  },
];
