import { posix } from "node:path";
import { type Entry, ofSystem, withShortHelp } from "./entry.ts";
import { ARCHIVES } from "./programs/archives.ts";
import { BELAY } from "./programs/belay.ts";
import { BUILDERS } from "./programs/builders.ts";
import { CLOUD } from "./programs/cloud.ts";
import { CLUSTERS } from "./programs/clusters.ts";
import { CONTAINERS } from "./programs/containers.ts";
import { DATABASES } from "./programs/databases.ts";
import { DEPLOY } from "./programs/deploy.ts";
import { DISKS } from "./programs/disks.ts";
import { FILES } from "./programs/files.ts";
import { FILTERS } from "./programs/filters.ts";
import { FRAMEWORKS } from "./programs/frameworks.ts";
import { GIT } from "./programs/git.ts";
import { GIT_HISTORY } from "./programs/git-history.ts";
import { GIT_TREE } from "./programs/git-tree.ts";
import { HOSTING } from "./programs/hosting.ts";
import { HTTP } from "./programs/http.ts";
import { INTERPRETERS } from "./programs/interpreters.ts";
import { MACOS } from "./programs/macos.ts";
import { MAIL } from "./programs/mail.ts";
import { NODE_PACKAGES } from "./programs/node-packages.ts";
import { PACKAGES } from "./programs/packages.ts";
import { PROCESSES } from "./programs/processes.ts";
import { PUBLISHING } from "./programs/publishing.ts";
import { READERS } from "./programs/readers.ts";
import { REMOTE } from "./programs/remote.ts";
import { RUNNERS } from "./programs/runners.ts";
import { SEARCH } from "./programs/search.ts";
import { SECRETS } from "./programs/secrets.ts";
import { SYSTEM } from "./programs/system.ts";
import { VERSION_CONTROL } from "./programs/version-control.ts";
import { WINDOWS } from "./programs/windows.ts";
import { WRAPPERS } from "./programs/wrappers.ts";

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
  VERSION_CONTROL,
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
