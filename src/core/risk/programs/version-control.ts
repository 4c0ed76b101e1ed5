import { all, type Entry, type Handler, HELP, onOperands, worksHere } from "../entry.ts";
import { irreversible, READS, RUNS_CODE, risky } from "../impacts.ts";
import { byConventionAndVerb } from "../unknown.ts";
import { dropsCommits } from "./git.ts";

const publishesCommits = risky("publishes commits", "release");
const deletesUntracked = risky("deletes files that version control has no copy of", "machine");
const removesOperands = all(worksHere, onOperands("delete", 1));

/** Given an address as its target, svn commits straight to the server. */
const copiesInSubversion: Handler = (command) =>
  /^\^\/|:\/\//.test(command.operands.at(-1) ?? "") ? publishesCommits : worksHere(command);

/** Version control other than git. */
export const VERSION_CONTROL: readonly Entry[] = [
  {
    programs: "hg|sl|bzr|brz|fossil",
    valued: "-R|-m|--repository|--cwd|--config|--message",
    chdir: "--cwd",
    forms: [
      HELP,
      ["push|sync|dpush|phabsend|land !--dry-run", publishesCommits],
      ["pr submit", publishesCommits],
      ["strip|rollback|uncommit !--dry-run|--keep", dropsCommits],
      ["rm|remove|delete|del *://*", irreversible("deletes from a remote repository", "data")],
      ["rm|remove|delete|del|forget", removesOperands],
      ["purge|clean|clean-tree -p|-n|--print|--dry-run", READS],
      ["purge|clean|clean-tree", all(deletesUntracked, (command) => command.touch("scrub", ["."]))],
    ],
    examples: {
      read: ["hg purge --print"],
      write: ["hg status", "hg commit -m push"],
      discard: ["hg rm a.txt"],
      ask: ["hg purge", "hg -R web push", "sl pr submit", "hg strip -r 3"],
    },
  },
  {
    // These have no local history, so a commit goes to the server.
    programs: "svn|cvs",
    valued: "-m|-F|-d|--message|--file|--username|--password|--config-dir",
    forms: [
      HELP,
      ["commit|ci|import", publishesCommits],
      ["copy|cp|move|mv|rename|mkdir", copiesInSubversion],
      ["rm|remove|delete|del *://*|^/*", irreversible("deletes from a remote repository", "data")],
      ["rm|remove|delete|del", removesOperands],
      ["cleanup --remove-unversioned|--remove-ignored", deletesUntracked],
    ],
    examples: {
      write: ["svn update", "svn cp a.c b.c"],
      discard: ["svn rm a.txt"],
      ask: ["svn commit -m x", "svn cp ^/trunk ^/tags/1 -m x", "svn rm https://example.com/a"],
    },
  },
  {
    // jj can undo whatever it does locally.
    programs: "jj",
    valued: "-R|-m|-r|--repository|--config|--message",
    forms: [
      HELP,
      ["git|gerrit push|upload !--dry-run", publishesCommits],
      ["op|operation abandon", dropsCommits],
      ["util exec", (command) => [...RUNS_CODE, ...command.run(command.from(2))]],
    ],
    examples: { write: ["jj git fetch", "jj git push --dry-run", "jj bookmark delete a"], ask: ["jj git push"] },
  },
  {
    programs: "git svn|git p4",
    forms: [
      ["dcommit|set-tree|branch|tag|submit !-n|--dry-run", publishesCommits],
      ["", worksHere],
    ],
    examples: { write: ["git svn fetch"], ask: ["git svn dcommit", "git p4 submit"] },
  },
  {
    programs: "dvc",
    forms: [HELP, ["gc !--dry", irreversible("deletes stored versions of data", "data")], ["", byConventionAndVerb]],
    examples: { write: ["dvc pull", "dvc gc -w --dry"], ask: ["dvc gc -w -c -f", "dvc push", "dvc destroy"] },
  },
];
