// Takes a repository's settings back one at a time.
import { type GitState, lastRuns, movesBetween, valueIn } from "../../../core/git-state.ts";
import { git } from "../git.ts";
import { splitRecords } from "../names.ts";
import type { Objects } from "../objects.ts";
import type { Shadow } from "../shadow.ts";
import type { RepositoryGit } from "./repository-git.ts";

/** The values of each key. */
export type Settings = Map<string, string[]>;

export async function planSettings(
  shadow: Shadow,
  objects: Objects,
  changes: readonly { before: GitState; after: GitState }[],
  now: GitState,
): Promise<{ writes: Settings; conflicts: number }> {
  const read = (state: GitState): Promise<Record<string, string>> => settingsOf(shadow, objects, state);
  const moves = [];
  for (const { before, after } of changes) {
    if (before.files.config !== after.files.config) moves.push(...movesBetween(await read(before), await read(after)));
  }
  const current = await read(now);
  const runs = lastRuns(moves).filter(({ name, before }) => valueIn(current, name) !== before);
  const untouched = runs.filter(({ name, after }) => valueIn(current, name) === after);
  const writes = new Map(untouched.map(({ name, before }) => [name, before.split("\0").slice(0, -1)]));
  return { writes, conflicts: runs.length - untouched.length };
}

export async function writeSettings(repository: RepositoryGit, settings: Settings): Promise<void> {
  for (const [key, [first, ...more]] of settings) {
    const change = first === undefined ? ["--unset-all", "--", key] : ["--replace-all", "--", key, first];
    await repository.run(["config", "--local", ...change]);
    for (const value of more) await repository.run(["config", "--local", "--add", "--", key, value]);
  }
}

/** Each value ends with a zero byte. */
async function settingsOf(shadow: Shadow, objects: Objects, state: GitState): Promise<Record<string, string>> {
  const [, hash] = valueIn(state.files, "config").split(" ");
  const input = hash ? await objects.get(hash) : "";
  const settings: Record<string, string> = {};
  for (const record of splitRecords(await git(shadow, ["config", "--file", "-", "--list", "-z"], { input }))) {
    const [key = "", ...lines] = record.split("\n");
    settings[key] = `${valueIn(settings, key)}${lines.length > 0 ? lines.join("\n") : "true"}\0`;
  }
  return settings;
}
