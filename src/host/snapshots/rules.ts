import { join } from "node:path";
import { TOP } from "../../core/edits.ts";
import { statOf } from "./disk.ts";
import { Matcher } from "./matcher.ts";
import { pace } from "./pace.ts";
import { type Repository, repositoryAround, repositoryAt, trackedDespiteRules } from "./repository.ts";
import type { Shadow } from "./shadow.ts";
import { stampOf } from "./stamps.ts";

/** What one folder adds to the ignore rules. */
interface Source {
  rulesStamp: string;
  indexStamp: string;
  tracked: string;
}

export type RulesState = [folder: string, Source][];

interface Reading {
  source: Source | undefined;
  repository: Repository | undefined;
  changed: boolean;
}

/** Knows where ignore rules come from, and where they changed since the last capture. */
export class Rules {
  readonly #shadow: Shadow;
  readonly #previous: ReadonlyMap<string, Source>;
  readonly #readings = new Map<string, Reading>();
  #foreign: Repository | undefined;

  constructor(shadow: Shadow, state: RulesState | undefined) {
    this.#shadow = shadow;
    this.#previous = new Map(state);
  }

  /** The folders that had rules, and now have others. New sources are found as their folders are entered. */
  async changed(): Promise<string[]> {
    const folders: string[] = [];
    for (const folder of this.#previous.keys()) {
      if ((await this.#read(folder)).changed) folders.push(folder);
      await pace();
    }
    return folders;
  }

  /** Gives a matcher, which the caller closes, at the top of the workspace and of each nested repository. */
  async enter(folder: string): Promise<{ changed: boolean; matcher?: Matcher }> {
    const { repository, changed } = await this.#read(folder);
    const matcher = repository && new Matcher(this.#shadow, repository);
    if (folder !== TOP) return { changed, matcher };
    const { workspace } = this.#shadow;
    // A repository that ignores the whole workspace, as one for dotfiles may, is not the workspace's own.
    if (matcher && (repository.top === workspace || (await matcher.standingOf(workspace)) === "ordinary")) {
      return { changed, matcher };
    }
    this.#foreign = repository;
    await matcher?.close();
    return { changed, matcher: new Matcher(this.#shadow) };
  }

  /** The workspace's own repository, and those nested in it. Call after the scan. */
  repositories(): Repository[] {
    const all = [...this.#readings.values()].flatMap(({ repository }) => repository ?? []);
    return all.filter((repository) => repository !== this.#foreign);
  }

  finish(): RulesState {
    return [...this.#readings].flatMap(([folder, { source }]): RulesState => (source ? [[folder, source]] : []));
  }

  async #read(folder: string): Promise<Reading> {
    const known = this.#readings.get(folder);
    if (known) return known;
    const absolute = this.#shadow.absolute(folder);
    const { repository, ignoreFiles } =
      folder === TOP
        ? repositoryAround(absolute)
        : { repository: repositoryAt(absolute), ignoreFiles: [join(absolute, ".gitignore")] };
    const previous = this.#previous.get(folder);
    const source = await this.#sourceOf(ignoreFiles, repository, previous);
    // The index changes with every `git add`, but what it tracks against the rules hardly ever does.
    const changed = source?.rulesStamp !== previous?.rulesStamp || source?.tracked !== previous?.tracked;
    const reading = { source, repository, changed };
    this.#readings.set(folder, reading);
    return reading;
  }

  async #sourceOf(ignoreFiles: string[], repository?: Repository, previous?: Source): Promise<Source | undefined> {
    const nowMs = Date.now();
    const stamp = (file: string): string => stampOf(statOf(file), nowMs);
    if (!repository) {
      const rulesStamp = ignoreFiles.map(stamp).join();
      return rulesStamp === "absent" ? undefined : { rulesStamp, indexStamp: "absent", tracked: "" };
    }
    const rulesStamp = [...ignoreFiles, repository.excludeFile].map(stamp).join();
    const indexStamp = stamp(join(repository.gitDir, "index"));
    if (previous?.rulesStamp === rulesStamp && previous.indexStamp === indexStamp) return previous;
    return { rulesStamp, indexStamp, tracked: (await trackedDespiteRules(this.#shadow, repository)).join("\0") };
  }
}
