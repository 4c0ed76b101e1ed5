// A cover is a mount, and the kernel drops it when somebody outside replaces the file, as git does with its credentials
// on each fetch. So a launch sees such a folder of the home as one of Belay's own, with each real entry mounted in it.
import {
  type Dirent,
  existsSync,
  lstatSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { shortDigest } from "../../core/digest.ts";
import { below } from "../../core/paths.ts";
import { type Mount, mountAt, outermostFirst } from "../../core/sandbox/mounts.ts";
import { SerialQueue } from "../../core/serial-queue.ts";
import { entriesOf, makePrivateFolder } from "../files.ts";
import { filteredText, makePlace } from "./covers.ts";
import type { Namespaces } from "./namespaces.ts";

/** Each entry is a mount, and the kernel takes longer for each that it already has. */
const MAX_ENTRIES = 500;

export class SteadyFolders {
  readonly #home: string;
  readonly #root: string;
  readonly #queue = new SerialQueue();
  /** By real folder: the entries that its stand-in has, each with its `versionOf`. */
  readonly #shown = new Map<string, Map<string, string>>();

  /** These are shown as copies without their tokens, since a person may add a token to one at any time. */
  readonly #copied: ReadonlySet<string>;

  constructor(home: string, root: string, copied: readonly string[]) {
    this.#home = home;
    this.#root = root;
    this.#copied = new Set(copied);
  }

  /** Where a file must be mounted for the launches to see it at this path. */
  placeOf(path: string): string {
    const isCopy = this.#copied.has(path) && this.#shown.has(dirname(path));
    return isCopy ? join(this.#standInOf(dirname(path)), basename(path)) : path;
  }

  /** The mounts to launch with. They show the same files as those that were planned. */
  apply(planned: readonly Mount[]): Mount[] {
    const coveredFiles = planned.filter(({ kind, source = "" }) => kind === "cover" && statSync(source).isFile());
    const candidates = new Set([this.#home, ...coveredFiles.map(({ path }) => dirname(path))]);
    const folders = [...candidates].filter((folder) => this.#canStandIn(folder, planned));
    const entries = folders
      .flatMap((folder) => this.#fill(folder))
      .filter((path) => !planned.some((mount) => mount.path === path))
      .map((path): Mount => ({ path, kind: "read" }));
    const standIns = folders.map((path): Mount => ({ path, kind: "read", source: this.#standInOf(path) }));
    const others = [...planned, ...entries].filter(({ path }) => !folders.includes(path));
    return outermostFirst([...others, ...standIns]);
  }

  /** Shows the running launches what has been added, replaced or removed since. A secret stays as they saw it. */
  update(plan: () => Promise<Mount[]>, namespaces: Namespaces): Promise<void> {
    return this.#queue.run(() => this.#update(plan, namespaces));
  }

  /** Resolves once no update is under way. */
  idle(): Promise<void> {
    return this.#queue.run(async () => {});
  }

  async #update(plan: () => Promise<Mount[]>, namespaces: Namespaces): Promise<void> {
    for (const [folder, shown] of this.#shown) {
      const entries = new Map(entriesOf(folder).map((entry) => [entry.name, entry]));
      const names = [...new Set([...shown.keys(), ...entries.keys()])];
      const changed = names.filter((name) => shown.get(name) !== this.#versionOf(folder, entries.get(name)));
      const secrets =
        changed.length > 0 ? (await plan()).filter(({ kind }) => kind === "cover" || kind === "hide") : [];
      for (const name of changed) {
        const [path, place, entry] = [join(folder, name), join(this.#standInOf(folder), name), entries.get(name)];
        const version = this.#versionOf(folder, entry);
        if (version === undefined) shown.delete(name);
        else shown.set(name, version);
        if (secrets.some((secret) => below(path, secret.path) !== null)) continue;
        // That also drops whatever is mounted there.
        rmSync(place, { recursive: true, force: true });
        if (entry && this.#makePlace(path, place, entry))
          await namespaces.bindReadOnly(path, place, this.#stagingFor(entry));
      }
    }
  }

  #canStandIn(folder: string, planned: readonly Mount[]): boolean {
    const outer = mountAt(planned, folder);
    const isPlain = outer?.kind === "read" && outer.source === undefined;
    const isInHome = folder !== "/" && below(this.#home, folder) !== null && existsSync(folder);
    return isPlain && isInHome && entriesOf(folder).length <= MAX_ENTRIES;
  }

  #standInOf(folder: string): string {
    return join(this.#root, shortDigest(folder));
  }

  #stagingFor(entry: Dirent): string {
    const staging = join(this.#root, entry.isDirectory() ? "staged-folder" : "staged-file");
    makePlace(staging, entry.isDirectory());
    return staging;
  }

  /** Returns the entries that need a mount. */
  #fill(folder: string): string[] {
    const standIn = this.#standInOf(folder);
    makePrivateFolder(standIn);
    const entries = entriesOf(folder);
    if (!this.#shown.has(folder))
      this.#shown.set(folder, new Map(entries.map((entry) => [entry.name, this.#versionOf(folder, entry) ?? ""])));
    return entries
      .filter((entry) => this.#makePlace(join(folder, entry.name), join(standIn, entry.name), entry))
      .map(({ name }) => join(folder, name));
  }

  /** A folder is not looked at, since it may be a share whose server does not answer. */
  #versionOf(folder: string, entry: Dirent | undefined): string | undefined {
    if (!entry || entry.isDirectory()) return entry && "folder";
    const path = join(folder, entry.name);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return `${stats?.ino} ${this.#copied.has(path) && stats?.mtimeMs}`;
  }

  /** False if there is nothing to mount: a link is simply made again, and a share that has gone is left empty. */
  #makePlace(path: string, place: string, entry: Dirent): boolean {
    const isThere = lstatSync(place, { throwIfNoEntry: false });
    if (entry.isSymbolicLink()) {
      if (!isThere) symlinkSync(readlinkSync(path), place);
      return false;
    }
    const copy = this.#copied.has(path) ? filteredText(path)?.filtered : undefined;
    if (!isThere && copy !== undefined) writeFileSync(place, copy);
    else if (!isThere) makePlace(place, entry.isDirectory());
    return copy === undefined && !isThere?.isSymbolicLink() && existsSync(path);
  }
}
