// Has a job's git pass over the files of a person's checkout that the job may not change. Otherwise `git stash` or
// `git pull` would stop halfway at the first of them. The settings for that are in a file that only the job includes.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Env } from "../../core/machine.ts";
import { below } from "../../core/paths.ts";
import type { Mount } from "../../core/sandbox/mounts.ts";
import { expandHome } from "../../core/shell/text.ts";
import { makePrivateFolder, replaceFile } from "../files.ts";
import { readSmallFile } from "../read-small-file.ts";
import { realPath } from "../real-path.ts";
import { type Setting, settingsFileOf } from "../worktrees/settings.ts";
import { gitFoldersAt } from "./git-folders.ts";

const MAX_BYTES = 1024 * 1024;
const MARK = "# Written by Belay, for the length of one call. It has no effect on your own git.";

/** In a sparse checkout, git updates the index entry of a file that is left out, and never touches the file. */
const SPARSE: readonly Setting[] = [
  ["core.sparsecheckout", "true"],
  ["core.sparsecheckoutcone", "false"],
  ["sparse.expectfilesoutsideofpatterns", "true"],
];

export class Overlooked {
  readonly mount: Mount;
  readonly include: Setting;
  readonly #patterns: readonly string[];
  readonly #patternsFile: string;
  readonly #always: Setting[];
  readonly #isPersonsSparse: boolean;

  /** `folder` is Belay's, and is not there yet. */
  constructor(top: string, paths: readonly string[], settings: readonly Setting[], folder: string, env: Env) {
    const { own } = gitFoldersAt(top);
    const inCheckout = paths.flatMap((path) => below(top, path) || []).filter((path) => !path.includes("\n"));
    this.#patterns = inCheckout.map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}`);
    this.#patternsFile = join(own, "info/sparse-checkout");
    this.#isPersonsSparse = settings.some(([key]) => key === "core.sparsecheckout");
    this.mount = { path: folder, kind: "read", source: folder };
    this.include = [`includeIf.gitdir:${own.replace(/[\\*?[]/g, "\\$&")}.path`, join(folder, "config")];

    // Those that git does not track are ignored, so that `git add -A` and `git stash -u` leave them alone.
    const excludes = join(folder, "excludes");
    makePrivateFolder(folder);
    writeFileSync(excludes, [personsExcludes(settings, env), ...this.#patterns, ""].join("\n"));
    this.#always = [["core.excludesfile", excludes]];
    this.#write(this.#always);
  }

  /** The tracked ones must be marked skip-worktree. Returns the function that ends it. */
  makeSparse(): () => void {
    const isPersons = this.#isPersonsSparse || readSmallFile(this.#patternsFile, MAX_BYTES)?.startsWith(MARK) === false;
    // The job could have made the folder a link to one that it cannot write.
    if (isPersons || realPath(this.#patternsFile) !== this.#patternsFile) return () => {};
    mkdirSync(dirname(this.#patternsFile), { recursive: true });
    const lines = [MARK, "/*", ...this.#patterns.map((pattern) => `!${pattern}`), ""];
    replaceFile(this.#patternsFile, lines.join("\n"));
    this.#write([...this.#always, ...SPARSE]);
    return () => {
      this.#write(this.#always);
      rmSync(this.#patternsFile, { force: true });
    };
  }

  #write(settings: readonly Setting[]): void {
    writeFileSync(this.include[1], settingsFileOf(settings));
  }
}

function personsExcludes(settings: readonly Setting[], { HOME = "", XDG_CONFIG_HOME }: Env): string {
  const usual = join(XDG_CONFIG_HOME || join(HOME, ".config"), "git/ignore");
  const file = settings.findLast(([key]) => key === "core.excludesfile")?.[1] ?? usual;
  return readSmallFile(expandHome(file, HOME), MAX_BYTES) ?? "";
}
