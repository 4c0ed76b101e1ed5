import { posix } from "node:path";
import { type Entry, ofSystem, withShortHelp } from "./entry.ts";
import { ARCHIVES } from "./families/archives.ts";
import { BELAY } from "./families/belay.ts";
import { BUILDERS } from "./families/builders.ts";
import { CLOUD } from "./families/cloud.ts";
import { CLUSTERS } from "./families/clusters.ts";
import { CONTAINERS } from "./families/containers.ts";
import { DATABASES } from "./families/databases.ts";
import { DEPLOY } from "./families/deploy.ts";
import { DISKS } from "./families/disks.ts";
import { FILES } from "./families/files.ts";
import { FILTERS } from "./families/filters.ts";
import { FRAMEWORKS } from "./families/frameworks.ts";
import { GIT } from "./families/git.ts";
import { GIT_HISTORY } from "./families/git-history.ts";
import { GIT_TREE } from "./families/git-tree.ts";
import { HOSTING } from "./families/hosting.ts";
import { HTTP } from "./families/http.ts";
import { INTERPRETERS } from "./families/interpreters.ts";
import { MACOS } from "./families/macos.ts";
import { MAIL } from "./families/mail.ts";
import { NODE_PACKAGES } from "./families/node-packages.ts";
import { PACKAGES } from "./families/packages.ts";
import { PROCESSES } from "./families/processes.ts";
import { PUBLISHING } from "./families/publishing.ts";
import { READERS } from "./families/readers.ts";
import { REMOTE } from "./families/remote.ts";
import { RUNNERS } from "./families/runners.ts";
import { SEARCH } from "./families/search.ts";
import { SECRETS } from "./families/secrets.ts";
import { SYSTEM } from "./families/system.ts";
import { WINDOWS } from "./families/windows.ts";
import { WRAPPERS } from "./families/wrappers.ts";

export const ENTRIES: readonly Entry[] = [
  ARCHIVES,
  BELAY,
  BUILDERS,
  withShortHelp(CLOUD),
  withShortHelp(CLUSTERS),
  CONTAINERS,
  DATABASES,
  withShortHelp(DEPLOY),
  DISKS,
  FILES,
  FILTERS,
  FRAMEWORKS,
  GIT,
  GIT_HISTORY,
  GIT_TREE,
  withShortHelp(HOSTING),
  HTTP,
  INTERPRETERS,
  MACOS,
  ofSystem(MAIL),
  NODE_PACKAGES,
  withShortHelp(PACKAGES),
  PROCESSES,
  PUBLISHING,
  READERS,
  REMOTE,
  RUNNERS,
  SEARCH,
  SECRETS,
  ofSystem(SYSTEM),
  WINDOWS,
  WRAPPERS,
].flat();

const BY_PROGRAM = new Map(ENTRIES.flatMap((entry) => entry.programs.split("|").map((name) => [name, entry] as const)));

const VARIANT =
  /^((?:python|pip|pypy|ruby|perl|php|lua)(?=[\d.]+$)|mkfs(?=\.)|newfs(?=_)|(?:docker|git)[- ]credential(?=-)|[\w-]+(?=@))/;
const WINDOWS_SUFFIX = /\.(exe|cmd|bat|com)$/i;
const SYSTEM_FOLDER = /^(\/usr(\/local)?|\/opt\/homebrew)?\/s?bin$/;

/** `python3.12` falls back to `python`, `mkfs.ext4` to `mkfs`, `prisma@latest` to `prisma`, and `Git.exe` to `git`. */
export function entryFor(program: string): Entry | undefined {
  const name = withoutWindowsSuffix(program);
  const exact = BY_PROGRAM.get(name === program ? program : program.toLowerCase());
  return exact ?? BY_PROGRAM.get(name) ?? BY_PROGRAM.get(VARIANT.exec(name)?.[1] ?? "");
}

/** Windows ignores letter case, so such a name is also put in lower case. */
export function withoutWindowsSuffix(program: string): string {
  return WINDOWS_SUFFIX.test(program) ? program.replace(WINDOWS_SUFFIX, "").toLowerCase() : program;
}

/** `/usr/bin/git` is `git`, but `./git` could be anything. */
export function programName(word: string): string {
  return SYSTEM_FOLDER.test(posix.dirname(word)) ? posix.basename(word) : word;
}
