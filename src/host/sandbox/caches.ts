// Gives a job the person's tool caches with a layer of its own on top, so that nothing it writes there outlives it.
import { existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { shortDigest } from "../../core/digest.ts";
import type { Env } from "../../core/machine.ts";
import { below } from "../../core/paths.ts";
import type { Mount } from "../../core/sandbox/mounts.ts";
import { makePrivateFolder } from "../files.ts";
import { findProgram } from "../processes/find.ts";
import { realPath } from "../real-path.ts";
import { removeCopy } from "../workspace-copy.ts";

interface KnownCache {
  /** In the home folder. */
  path?: string;
  /** The variable that moves it. */
  variable?: string;
  /** If this program is installed, a missing folder is made, since the job could not make it. */
  program?: string;
  /** Programs and settings in it. They stay read-only, so that an install there fails and does not just vanish. */
  fixed?: readonly string[];
  /** It holds what is installed, so an empty folder cannot stand in for it. */
  isInstalled?: true;
}

const CACHES: readonly KnownCache[] = [
  { path: ".cache", variable: "XDG_CACHE_HOME", program: "sh" },
  { path: ".npm", variable: "npm_config_cache", program: "npm" },
  { path: ".local/share/pnpm", variable: "PNPM_HOME", program: "pnpm", isInstalled: true },
  { path: ".local/state/pnpm" },
  { path: ".yarn", program: "yarn", fixed: ["bin"] },
  { path: ".bun/install", program: "bun" },
  { path: ".node-gyp" },
  { path: ".local/share/uv", program: "uv", isInstalled: true },
  { path: ".local/share/virtualenv", program: "virtualenv" },
  { path: ".local/share/virtualenvs", program: "pipenv", isInstalled: true },
  { path: ".conda", program: "conda", isInstalled: true },
  { path: ".cargo", variable: "CARGO_HOME", program: "cargo", fixed: ["bin", "env", "config", "config.toml"] },
  { path: ".rustup", variable: "RUSTUP_HOME", isInstalled: true },
  { path: "go/pkg", variable: "GOMODCACHE", program: "go" },
  { path: ".m2", program: "java", fixed: ["settings.xml"] },
  {
    path: ".gradle",
    variable: "GRADLE_USER_HOME",
    program: "java",
    fixed: ["gradle.properties", "init.gradle", "init.d"],
  },
  { path: ".ivy2", program: "sbt" },
  { path: ".sbt", program: "sbt" },
  { path: ".bundle", program: "bundle", fixed: ["config"] },
  { path: ".gem", isInstalled: true },
  { path: ".local/share/gem", isInstalled: true },
  { path: ".nuget", program: "dotnet", fixed: ["NuGet"] },
  { path: ".dotnet", program: "dotnet", isInstalled: true },
  { path: ".pub-cache", program: "dart" },
  { path: ".hex", program: "mix" },
  { path: ".composer/cache" },
  { path: ".ccache", variable: "CCACHE_DIR" },
  ...["NPM_CONFIG_CACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "YARN_CACHE_FOLDER", "GOCACHE", "CARGO_TARGET_DIR"].map(
    (variable) => ({ variable }),
  ),
];

export interface Cache extends Pick<KnownCache, "fixed" | "isInstalled"> {
  path: string;
  /** Holds the job's layer. See `Namespaces`. */
  folder: string;
}

/** Makes the folders of each cache's layer under `root`. Those that an earlier attempt filled are used again. */
export async function prepareCaches(root: string, home: string, env: Env): Promise<Cache[]> {
  const caches: Cache[] = [];
  for (const known of CACHES) {
    const path = pathOf(known, home, env);
    const isCovered = caches.some((each) => below(each.path, path ?? "") !== null);
    if (path === null || isCovered || below(path, realPath(home)) !== null || !isPresent(path, known, env)) continue;
    const folder = join(root, shortDigest(path));
    // The kernel refuses a layer whose last mount left its mark here.
    await removeCopy(join(folder, "work"));
    for (const name of ["upper", "work", "merged"]) makePrivateFolder(join(folder, name));
    // Through a link, because a mount option cannot hold every path.
    rmSync(join(folder, "lower"), { force: true });
    symlinkSync(path, join(folder, "lower"));
    caches.push({ ...known, path, folder });
  }
  return caches;
}

function pathOf({ path, variable }: KnownCache, home: string, env: Env): string | null {
  const goPath = variable === "GOMODCACHE" && env.GOPATH ? join(env.GOPATH.split(":")[0] ?? "", "pkg") : undefined;
  const given = (variable && env[variable]?.startsWith("/") ? env[variable] : goPath) ?? path;
  return given === undefined ? null : realPath(resolve(home, given));
}

function isPresent(path: string, { program, path: usual }: KnownCache, env: Env): boolean {
  if (existsSync(path)) return true;
  if (usual !== undefined && !(program && findProgram(program, env, "/"))) return false;
  try {
    mkdirSync(path, { recursive: true });
    return true;
  } catch {
    // The tool could not have made it either.
    return false;
  }
}

/** Where the kernel could not mount a layer, `merged` is a plain folder of the job's own, which begins empty. */
export function cacheMounts(caches: readonly Cache[], layered: readonly boolean[]): Mount[] {
  return caches.flatMap(({ path, folder, fixed = [], isInstalled }, index): Mount[] => {
    if (isInstalled && !layered[index]) return [];
    const kept = fixed.map((name) => join(path, name)).filter((each) => existsSync(each) && realPath(each) === each);
    return [
      { path, kind: "write", source: join(folder, "merged") },
      ...kept.map((each): Mount => ({ path: each, kind: "read" })),
    ];
  });
}
