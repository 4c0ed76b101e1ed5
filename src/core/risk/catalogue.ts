import type { Entry } from "./entry.ts";
import { ARCHIVES } from "./families/archives.ts";
import { BELAY } from "./families/belay.ts";
import { BUILDERS } from "./families/builders.ts";
import { CLOUD } from "./families/cloud.ts";
import { CLUSTERS } from "./families/clusters.ts";
import { CONTAINERS } from "./families/containers.ts";
import { DATABASES } from "./families/databases.ts";
import { DEPLOY } from "./families/deploy.ts";
import { FILES } from "./families/files.ts";
import { FILTERS } from "./families/filters.ts";
import { FRAMEWORKS } from "./families/frameworks.ts";
import { GIT } from "./families/git.ts";
import { GIT_HISTORY } from "./families/git-history.ts";
import { GIT_TREE } from "./families/git-tree.ts";
import { HOSTING } from "./families/hosting.ts";
import { HTTP } from "./families/http.ts";
import { INTERPRETERS } from "./families/interpreters.ts";
import { MAIL } from "./families/mail.ts";
import { PACKAGES } from "./families/packages.ts";
import { PROCESSES } from "./families/processes.ts";
import { PUBLISHING } from "./families/publishing.ts";
import { READERS } from "./families/readers.ts";
import { REMOTE } from "./families/remote.ts";
import { RUNNERS } from "./families/runners.ts";
import { SEARCH } from "./families/search.ts";
import { SYSTEM } from "./families/system.ts";
import { WRAPPERS } from "./families/wrappers.ts";

export const ENTRIES: readonly Entry[] = [
  ARCHIVES,
  BELAY,
  BUILDERS,
  CLOUD,
  CLUSTERS,
  CONTAINERS,
  DATABASES,
  DEPLOY,
  FILES,
  FILTERS,
  FRAMEWORKS,
  GIT,
  GIT_HISTORY,
  GIT_TREE,
  HOSTING,
  HTTP,
  INTERPRETERS,
  MAIL,
  PACKAGES,
  PROCESSES,
  PUBLISHING,
  READERS,
  REMOTE,
  RUNNERS,
  SEARCH,
  SYSTEM,
  WRAPPERS,
].flat();

const BY_PROGRAM = new Map(ENTRIES.flatMap((entry) => entry.programs.split("|").map((name) => [name, entry] as const)));

/** `python3.12` falls back to `python`, `mkfs.ext4` to `mkfs`, and `prisma@latest` to `prisma`. */
export function entryFor(program: string): Entry | undefined {
  return BY_PROGRAM.get(program) ?? BY_PROGRAM.get(VARIANT.exec(program)?.[1] ?? "");
}

const VARIANT = /^((?:python|pip|pypy|ruby|perl|php)(?=[\d.]+$)|mkfs(?=\.)|[\w-]+(?=@))/;
