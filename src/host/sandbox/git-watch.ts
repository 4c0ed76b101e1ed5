// Keeps a job that works in a person's checkout from leaving git a program to run later. Git replaces its settings file
// to change it, so the file cannot be mounted read-only without breaking `git remote add`. It is put right instead.

import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { shortDigest } from "../../core/digest.ts";
import type { Env } from "../../core/machine.ts";
import { below } from "../../core/paths.ts";
import { mayRunProgram } from "../../core/sandbox/git-settings.ts";
import { SerialQueue } from "../../core/serial-queue.ts";
import { entriesOf, makePrivateFolder, PRIVATE_FILE, readIfPresent, replaceFile } from "../files.ts";
import { gitIn } from "../git.ts";
import { realPath } from "../real-path.ts";
import { checkoutAround } from "../worktrees/clone.ts";
import { parseSettings, type Setting } from "../worktrees/settings.ts";
import { allGitFolders, gitFoldersAt } from "./git-folders.ts";

const MAX_FILE_BYTES = 4 * 2 ** 20;
const LOOK_EVERY_MS = 50;

/** `text` has one character for each byte. Of a very large file, only its size and time are kept. */
type Entry = { text: string; mode: number } | { link: string } | { stamp: string };

/** It is kept on disk, so that another process can put things right after a crash. */
interface Baseline {
  workspace: string;
  /** Where what the job left is moved to. */
  asideFolder: string;
  /** Folders of hooks that the job sees only a copy of. */
  unwatched: readonly string[];
  gitFolders: readonly string[];
  files: Record<string, Entry>;
  /** The hidden files that git was told to leave alone. */
  skipped: readonly string[];
}

export class GitWatch {
  readonly #journal: string;
  readonly #env: Env;
  readonly #queue = new SerialQueue();
  /** What was undone since the last `check`. */
  readonly #notices: string[] = [];
  #baseline: Baseline;
  #stamp: string;
  #timer: NodeJS.Timeout | undefined;

  private constructor(journal: string, baseline: Baseline, env: Env) {
    this.#journal = journal;
    this.#baseline = baseline;
    this.#env = env;
    this.#stamp = stampOf(baseline.workspace);
  }

  /** `journal` is a file among those of the other attempts that run now. */
  static async start(journal: string, given: Omit<Baseline, "gitFolders" | "files">, env: Env): Promise<GitWatch> {
    // What another job in this workspace has just written is not the person's.
    const other = readBaselines(dirname(journal)).find(({ workspace }) => workspace === given.workspace);
    const gitFolders = other?.gitFolders ?? (await allGitFolders(given.workspace, env));
    const paths = watchedPaths(gitFolders, given);
    const files =
      other?.files ?? Object.fromEntries(paths.flatMap((path) => entryAt(path).map((entry) => [path, entry])));
    const baseline = { ...given, gitFolders, files };
    makePrivateFolder(dirname(journal));
    replaceFile(journal, JSON.stringify(baseline), PRIVATE_FILE);
    const watch = new GitWatch(journal, baseline, env);
    // The person may run git at any moment, so a setting cannot wait for the end of a long call. A failure here
    // comes again at the next `check`.
    watch.#timer = setInterval(() => watch.#look().catch(() => {}), LOOK_EVERY_MS).unref();
    return watch;
  }

  /** For an attempt whose supervisor has died. Null if it had no watch. */
  static resume(journal: string, env: Env): GitWatch | null {
    const text = readIfPresent(journal);
    return text === null ? null : new GitWatch(journal, JSON.parse(text), env);
  }

  get skipped(): readonly string[] {
    return this.#baseline.skipped;
  }

  get workspace(): string {
    return this.#baseline.workspace;
  }

  /** Call before the files are marked, so that the marks are taken off after a crash too. */
  noteSkipped(paths: readonly string[]): void {
    this.#baseline = { ...this.#baseline, skipped: [...this.#baseline.skipped, ...paths] };
    replaceFile(this.#journal, JSON.stringify(this.#baseline), PRIVATE_FILE);
  }

  /** Returns a sentence for each thing that it has undone since the last call. */
  async check(): Promise<string[]> {
    await this.#look();
    return this.#notices.splice(0);
  }

  async finish(): Promise<string[]> {
    clearInterval(this.#timer);
    const notices = await this.#queue.run(() => this.#putRight());
    rmSync(this.#journal, { force: true });
    return [...this.#notices.splice(0), ...notices];
  }

  /** It looks further only if the main repository's settings have changed. */
  #look(): Promise<void> {
    return this.#queue.run(async () => {
      if (stampOf(this.#baseline.workspace) !== this.#stamp) this.#notices.push(...(await this.#putRight()));
    });
  }

  async #putRight(): Promise<string[]> {
    const { workspace, gitFolders, files } = this.#baseline;
    // Taken first, so that a change that is made meanwhile is looked at next time.
    const stamp = stampOf(workspace);
    // Known folders first, since the search for new ones runs git in them.
    const notices = await this.#putRightIn(gitFolders, Object.keys(files));
    const inWorkspace = (folder: string): boolean =>
      [workspace, ...gitFolders].some((each) => below(each, folder) !== null);
    const added = (await allGitFolders(workspace, this.#env)).filter(
      (each) => !gitFolders.includes(each) && inWorkspace(each),
    );
    notices.push(...(await this.#putRightIn(added, [])));
    this.#stamp = stamp;
    return notices;
  }

  async #putRightIn(gitFolders: readonly string[], known: readonly string[]): Promise<string[]> {
    const notices: string[] = [];
    for (const path of new Set([...watchedPaths(gitFolders, this.#baseline), ...known])) {
      const [before, [now]] = [this.#baseline.files[path], entryAt(path)];
      if (!now || JSON.stringify(now) === JSON.stringify(before) || this.#isHarmless(path, now)) continue;
      const isSettings = /\/config(\.worktree)?$/.test(path) && "text" in now && (!before || "text" in before);
      const undone = isSettings ? await this.#putSettingsRight(path, before) : null;
      if (undone?.length === 0) continue;
      if (!undone) restore(path, before);
      const what = undone ? `${undone.join(", ")} in ` : "";
      const shown = relative(this.#baseline.workspace, path);
      notices.push(
        `Belay undid a change to ${what}${shown}, which could make git run a program. It is kept in ${this.#keep(path, now)}.`,
      );
    }
    return notices;
  }

  /** `git worktree add` writes a `commondir` that leads to the repository around it. */
  #isHarmless(path: string, now: Entry): boolean {
    return /\/worktrees\/[^/]+\/commondir$/.test(path) && "text" in now && now.text.trim() === "../..";
  }

  /** Returns the keys that it changed back, or null if git cannot read the file. */
  async #putSettingsRight(path: string, before: Entry | undefined): Promise<string[] | null> {
    const git = gitIn("/", this.#env);
    const read = (text: string): Promise<Setting[]> =>
      git.feed(text, "config", "--file", "-", "--no-includes", "--list", "-z").then(parseSettings);
    const old =
      before && "text" in before ? await read(Buffer.from(before.text, "latin1").toString()).catch(() => []) : [];
    const bytes = readFileSync(path);
    const current = await read(bytes.toString()).catch(() => null);
    if (!current) return null;
    const isRisky = ([key, value]: Setting): boolean =>
      key === "core.worktree"
        ? below(this.#baseline.workspace, realPath(resolve(dirname(path), value))) === null
        : mayRunProgram(key, value);
    const isNew = ([key, value]: Setting): boolean => !old.some((each) => each[0] === key && each[1] === value);
    const keys = [...new Set(current.filter((each) => isRisky(each) && isNew(each)).map(([key]) => key))];
    if (keys.length === 0) return [];
    // A new file, since the job may hold a lock on this one, or have linked it to another.
    const draft = join(dirname(this.#journal), `${basename(this.#journal)}.settings`);
    writeFileSync(draft, bytes);
    for (const key of keys) {
      await git.run("config", "--file", draft, "--unset-all", "--", key);
      for (const [, value] of old.filter((each) => each[0] === key))
        await git.run("config", "--file", draft, "--add", "--", key, value);
    }
    const text = readFileSync(draft, "latin1");
    rmSync(draft);
    // What was set meanwhile must not be lost.
    if (!readFileSync(path).equals(bytes)) return this.#putSettingsRight(path, before);
    restore(path, { text, mode: lstatSync(path).mode });
    return keys;
  }

  #keep(path: string, entry: Entry): string {
    const text = "text" in entry ? entry.text : JSON.stringify(entry);
    const file = join(this.#baseline.asideFolder, `${basename(path)}-${shortDigest(path + text).slice(0, 6)}`);
    makePrivateFolder(dirname(file));
    writeFileSync(file, text, { encoding: "latin1", mode: PRIVATE_FILE });
    return file;
  }
}

function readBaselines(folder: string): Baseline[] {
  const files = entriesOf(folder).filter(({ name }) => name.endsWith(".json"));
  return files.flatMap(({ name }) => JSON.parse(readIfPresent(join(folder, name)) ?? "[]"));
}

function watchedPaths(
  gitFolders: readonly string[],
  { workspace, unwatched }: Pick<Baseline, "workspace" | "unwatched">,
): string[] {
  const hooksIn = (folder: string): string[] => {
    if (unwatched.includes(realPath(folder))) return [];
    if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [folder];
    return entriesOf(folder).flatMap(({ name }) => (name.endsWith(".sample") ? [] : join(folder, name)));
  };
  const inFolder = (folder: string): string[] => [
    ...["config", "config.worktree", "commondir"].map((name) => join(folder, name)),
    ...hooksIn(join(folder, "hooks")),
  ];
  // As a file, `.git` names the git folder, which the next job could then write.
  return [join(workspace, ".git"), ...gitFolders.flatMap(inFolder)];
}

/** Empty for a folder, and where there is nothing. */
function entryAt(path: string): Entry[] {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory()) return [];
  if (stats.isSymbolicLink()) return [{ link: readlinkSync(path) }];
  if (!stats.isFile() || stats.size > MAX_FILE_BYTES) return [{ stamp: `${stats.size} ${stats.ctimeMs}` }];
  return [{ text: readFileSync(path, "latin1"), mode: stats.mode }];
}

function restore(path: string, entry: Entry | undefined): void {
  // The job may have replaced the folder with a link, which leads somewhere that it could not write itself.
  if (realPath(dirname(path)) !== dirname(path)) return;
  if (entry && "text" in entry) {
    mkdirSync(dirname(path), { recursive: true });
    replaceFile(path, Buffer.from(entry.text, "latin1"));
    chmodSync(path, entry.mode);
    return;
  }
  rmSync(path, { force: true });
  if (entry && "link" in entry) symlinkSync(entry.link, path);
}

function stampOf(workspace: string): string {
  const top = checkoutAround(workspace);
  const folders = top ? Object.values(gitFoldersAt(top)) : [];
  const files = folders.flatMap((folder) =>
    ["config", "config.worktree", "commondir"].map((name) => join(folder, name)),
  );
  return files.map((file) => lstatSync(file, { bigint: true, throwIfNoEntry: false })?.ctimeNs).join();
}
