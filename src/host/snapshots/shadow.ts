import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { sha256 } from "../../core/digest.ts";
import { TOP } from "../../core/edits.ts";
import { makePrivateFolder } from "../files.ts";
import { readText, realPathOf, syncToDisk, writeAtomically } from "./disk.ts";

export interface SnapshotOptions {
  /** A private folder that holds one shadow for each workspace. */
  root: string;
  workspace: string;
  /** All the workspaces of one project share their contents, and their ceiling. */
  project: string;
  /** Absolute paths that are never captured or restored, besides every `.belay` and `.git`. */
  exclude: readonly string[];
  /** The ceiling on the contents that the project stores. */
  maxBytes: number;
}

/** Ignored even where no rule says so. A project's `.gitignore` overrides this with `!name`. */
export const DEPENDENCY_FOLDERS = [
  "node_modules",
  "bower_components",
  ".pnpm-store",
  ".venv",
  "venv",
  "__pycache__",
  ".tox",
  ".gradle",
  ".terraform",
];

/** Git's folders, Belay's own, and the files that a restore is still writing. */
export function isReserved(name: string): boolean {
  return name.toLowerCase() === ".git" || /^\.belay(-[0-9a-f]{16})?$/.test(name);
}

/** What Belay keeps for one workspace: a git directory outside it, with a few files of our own. */
export class Shadow {
  readonly workspace: string;
  readonly dir: string;
  /** Relative to the workspace. */
  readonly excluded: ReadonlySet<string>;
  readonly maxBytes: number;
  readonly #project: string;

  constructor({ root, workspace, project, exclude, maxBytes }: SnapshotOptions) {
    const realRoot = realPathOf(resolve(root));
    this.maxBytes = maxBytes;
    this.#project = project;
    this.workspace = realPathOf(resolve(workspace));
    this.dir = join(realRoot, sha256(this.workspace).slice(0, 24));
    const paths = [realRoot, ...exclude.flatMap((path) => [resolve(path), realPathOf(resolve(path))])];
    this.excluded = new Set(paths.flatMap((path) => this.relative(path) ?? []).sort());
  }

  file(name: "lock" | "cache" | "empty" | "scratch" | "journal" | "info/exclude"): string {
    return join(this.dir, name);
  }

  absolute(path: string): string {
    return path === TOP ? this.workspace : `${this.workspace}/${path}`;
  }

  /** Gives undefined for a path outside the workspace. */
  relative(absolute: string): string | undefined {
    if (absolute === this.workspace) return TOP;
    return absolute.startsWith(`${this.workspace}/`) ? absolute.slice(this.workspace.length + 1) : undefined;
  }

  /**
   * The folder of the contents. The first call, which needs the lock, records it, so that a workspace keeps its
   * snapshots when its project gets another name.
   */
  async contentsFolder(): Promise<string> {
    const record = join(this.dir, "contents");
    const recorded = readText(record);
    const name = recorded || sha256(this.#project).slice(0, 24);
    const folder = join(dirname(this.dir), "contents", name);
    if (!existsSync(join(folder, "taken"))) makePrivateFolder(join(folder, "taken"));
    if (recorded) return folder;
    writeAtomically(record, name);
    await Promise.all([record, this.dir, folder, dirname(folder), dirname(this.dir)].map(syncToDisk));
    return folder;
  }

  /** Call under the lock. `HEAD` comes last, so that a killed attempt is repeated. */
  initialise(): void {
    if (existsSync(join(this.dir, "HEAD"))) return;
    for (const folder of ["objects", "refs", "info"]) makePrivateFolder(join(this.dir, folder));
    writeAtomically(join(this.dir, "info/attributes"), "* -text -filter -ident -working-tree-encoding !diff\n");
    writeAtomically(this.file("info/exclude"), DEPENDENCY_FOLDERS.map((name) => `${name}/\n`).join(""));
    writeAtomically(join(this.dir, "HEAD"), "ref: refs/heads/unused\n");
  }
}
