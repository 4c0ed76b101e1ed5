// The marks that `git update-index` and a sparse checkout put on entries of the index.
import { type GitState, valueIn } from "../../../core/git-state.ts";
import { joinRecords } from "../names.ts";
import type { Objects } from "../objects.ts";
import type { RepositoryGit } from "./repository-git.ts";

/** The letter that `git ls-files -v` shows for each marked path. */
export type Marks = Record<string, string>;

const UNMARKED = "H";
const LETTERS = { "skip-worktree": ["S", "s"], "assume-unchanged": ["h", "s"] };

export async function readMarks(git: RepositoryGit): Promise<Marks> {
  return Object.fromEntries((await readLetters(git)).filter(([, letter]) => letter !== UNMARKED));
}

export async function marksIn(objects: Objects, { marks }: GitState): Promise<Marks> {
  return marks ? objects.getJson<Marks>(marks) : {};
}

/** Gives every entry of the index exactly these marks. */
export async function writeMarks(git: RepositoryGit, marks: Marks): Promise<void> {
  const entries = await readLetters(git);
  for (const [mark, letters] of Object.entries(LETTERS)) {
    const isWanted = (path: string): boolean => letters.includes(valueIn(marks, path));
    const wrong = entries.filter(([path, letter]) => letters.includes(letter) !== isWanted(path)).map(([path]) => path);
    const changes = {
      [`--${mark}`]: wrong.filter(isWanted),
      [`--no-${mark}`]: wrong.filter((path) => !isWanted(path)),
    };
    for (const [option, paths] of Object.entries(changes)) {
      if (paths.length > 0) await git.run(["update-index", option, "-z", "--stdin"], joinRecords(paths));
    }
  }
}

/** Leaves out unmerged entries, which cannot be marked. */
async function readLetters(git: RepositoryGit): Promise<[path: string, letter: string][]> {
  const records = await git.records(["ls-files", "-v", "-z"]);
  return records.filter((record) => /^[HS]/i.test(record)).map((record) => [record.slice(2), record.charAt(0)]);
}
