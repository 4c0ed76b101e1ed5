// Works out the mounts of one launch, from what is on the disk now.
import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { delimiter, dirname, join, relative } from "node:path";
import type { Env } from "../../core/machine.ts";
import { below } from "../../core/paths.ts";
import type { PathPolicy } from "../../core/risk/path-policy.ts";
import { arrange, isWritable, type Mount, mountAt } from "../../core/sandbox/mounts.ts";
import type { SandboxSettings } from "../../core/sandbox/settings.ts";
import { realPath } from "../real-path.ts";
import { belayFolder } from "../self.ts";
import {
  coverOf,
  filteredCoverOf,
  filteredPaths,
  inHome,
  linkedFiles,
  makePlace,
  secretPaths,
  socketPaths,
} from "./covers.ts";

export interface SandboxSpec {
  pathPolicy: PathPolicy;
  files: SandboxSettings["files"];
  /** The role only reads, so the workspace and `own` are read-only. */
  isReadOnly: boolean;
  /** Writable in any case. Their folders must exist. */
  artifacts: readonly string[];
  /** What belongs to the workspace although it lies outside, such as its repository. */
  own: readonly string[];
  /** Other people's work, which is read-only even inside a temp folder. */
  others: readonly string[];
  /** The agents' own files, which are hidden like other secrets. */
  agentPaths: readonly string[];
  /** The files of the agent that is launched, which are not hidden. */
  shown: readonly string[];
  /** Settings files of that agent for which it is shown a copy, so that they need not be frozen. */
  copies?: readonly string[];
  /** What a person's rules and settings hide. */
  denied: readonly string[];
  /** Holds the person's own settings for Belay. Null for a program that the person wrote. */
  settingsFolder: string | null;
  /** Where the copies that stand for hidden files are made. */
  coverFolder: string;
  /** Caches, private folders and the like, with their paths as they are. */
  more: readonly Mount[];
  /** A folder to show in place of the workspace. */
  workspaceCopy?: string | undefined;
}

/** Each is a mount, and the kernel takes longer for each that it already has. */
const MAX_MOUNTS = 300;

export function planMounts(spec: SandboxSpec, env: Env): Mount[] {
  const { pathPolicy, files, isReadOnly, workspaceCopy } = spec;
  const workspace = realPath(pathPolicy.workspace);
  const temp = existing([env.TMPDIR || "/tmp", "/tmp", "/var/tmp"]);
  const isOpen = files === null && !isReadOnly;
  const work = isOpen
    ? as("write", ["/"])
    : [...as("read", ["/"]), ...as("write", temp), ...workMounts(spec, workspace)];
  const base = [
    ...work,
    ...(workspaceCopy ? [{ path: workspace, kind: "write", source: workspaceCopy } as const] : []),
    ...spec.more,
  ];
  // Only what exists can be made read-only.
  if (spec.settingsFolder && isWritable(arrange(base), realPath(spec.settingsFolder)))
    makePlace(spec.settingsFolder, true);
  const gitSettings = files ? inHome([".gitconfig", ".config/git"], pathPolicy.home, env) : [];
  // As a file, `.git` names the folder that a later job may write.
  const gitPointer =
    files && statSync(join(workspace, ".git"), { throwIfNoEntry: false })?.isFile() ? [join(workspace, ".git")] : [];
  const frozen = existing([...pathPolicy.protectedPaths, ...frozenPaths(pathPolicy), ...gitSettings, ...gitPointer]);
  const wanted = [
    ...base,
    ...roomFor(spec.artifacts, arrange(base), workspace),
    ...as(
      "freeze",
      frozen.filter((path) => !spec.copies?.includes(path)),
    ),
    ...as("private", existing(socketFolders(env, !isOpen))),
    ...secretMounts(spec, env),
    ...as("hide", existing(pathPolicy.hiddenPaths)),
  ];
  const busy = isOpen ? existing([workspace, pathPolicy.home, ...temp]) : [];
  const mounts = arrange([...wanted, ...programMounts(arrange(wanted), env)], busy);
  makePlacesInCovers(mounts);
  return mounts;
}

function existing(paths: readonly string[]): string[] {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realPath(path)))];
}

function as(kind: Mount["kind"], paths: readonly string[]): Mount[] {
  return paths.map((path) => ({ path, kind }));
}

function workMounts(
  { pathPolicy, files, isReadOnly, own, others, workspaceCopy }: SandboxSpec,
  workspace: string,
): Mount[] {
  const belays = existing(pathPolicy.hiddenPaths);
  const isAllowed = (path: string): boolean => belays.every((folder) => below(folder, realPath(path)) === null);
  const write = isReadOnly ? [] : (files?.write ?? []).filter(isAllowed);
  for (const path of write) if (!existsSync(path)) mkdirSync(path, { recursive: true });
  // A copy has its own version of what lies inside the workspace.
  const inWorkspace = existing([...own, workspace]).filter((path) => !workspaceCopy || !below(workspace, path));
  return [
    ...as("read", existing(files ? [pathPolicy.home, ...others, ...files.read.filter(isAllowed)] : [])),
    ...as(isReadOnly ? "read" : "write", inWorkspace),
    ...as("write", existing(write)),
  ];
}

/** Which of the paths that a job may only read are mounted read-only. A link cannot be, so it can still be replaced. */
export function frozenPaths({ protect }: PathPolicy): string[] {
  return protect
    .existing()
    .slice(0, MAX_MOUNTS)
    .filter((path) => realPath(path) === path);
}

function secretMounts(spec: SandboxSpec, env: Env): Mount[] {
  const { pathPolicy, files, isReadOnly, coverFolder } = spec;
  if (!files) return existing(isReadOnly ? ["/run/docker.sock"] : []).map((path) => coverOf(path, coverFolder));
  const [home, workspace] = [realPath(pathPolicy.home), realPath(pathPolicy.workspace)];
  // To list the whole home folder is not to ask for each secret in it.
  const read = existing(files.read).filter((path) => below(path, home) === null);
  const write = existing(files.write);
  const shown = existing(spec.shown);
  const isShown = (path: string): boolean => shown.some((each) => below(each, path) !== null);
  const isOpened = (path: string): boolean => read.some((each) => below(each, path) !== null) || write.includes(path);
  // The project's own files are not Belay's to hide, unless the project is the whole home folder.
  const isProjects = (path: string): boolean =>
    below(path, workspace) !== null || (below(workspace, path) !== null && below(workspace, home) === null);
  const isKept = (path: string): boolean => isOpened(path) || isProjects(path) || isShown(path);

  const secrets = existing(secretPaths(home, env)).filter((path) => !isKept(path));
  const others = existing([...secrets.flatMap(linkedFiles), ...socketPaths(env), ...spec.agentPaths]);
  const known = [...secrets, ...others.filter((path) => !isKept(path))];
  const named = existing(spec.denied).filter((path) => !read.includes(path) && !write.includes(path) && !isShown(path));
  const filtered = filteredPaths(home, env).filter((path) => existsSync(path) && !isKept(realPath(path)));
  return [
    ...filtered.flatMap((path) => filteredCoverOf(path, coverFolder)),
    ...[...known, ...named].map((path) => coverOf(path, coverFolder)),
  ];
}

/** A server outside would act for whoever reaches its socket. A plain program keeps those that its tools need. */
function socketFolders(env: Env, isConfined: boolean): string[] {
  const user = process.getuid?.();
  const tmux = ["/tmp", env.TMUX_TMPDIR].flatMap((folder) => (folder ? [join(folder, `tmux-${user}`)] : []));
  return isConfined ? [...tmux, `/run/user/${user}`, ...(env.XDG_RUNTIME_DIR ? [env.XDG_RUNTIME_DIR] : [])] : tmux;
}

/** Programs may be installed in a folder that the sandbox replaces, as fnm's links and the packages of npx are. */
function programMounts(mounts: readonly Mount[], { PATH = "" }: Env): Mount[] {
  const folders = [...PATH.split(delimiter), belayFolder().replace(/(\/node_modules)\/.*/, "$1")];
  return folders.flatMap((folder): Mount[] => {
    const outer = folder.startsWith("/") ? mountAt(mounts, folder) : undefined;
    const isReplaced = outer?.kind === "private" || outer?.kind === "cover" || outer?.source?.endsWith("/merged");
    return isReplaced && outer?.path !== folder && existsSync(folder)
      ? [{ path: folder, kind: "read", source: realPath(folder) }]
      : [];
  });
}

/** Agents write a file by renaming another onto it, so its whole folder must be open. What is already there is frozen. */
function roomFor(artifacts: readonly string[], mounts: readonly Mount[], workspace: string): Mount[] {
  const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
  const folders = [...new Set(artifacts.map((path) => (isFolder(path) ? path : dirname(path))))].filter(
    (folder) => !isWritable(mounts, folder),
  );
  const isNeeded = (path: string): boolean =>
    artifacts.some((each) => below(path, each) !== null) || mounts.some((each) => each.path === path);
  const neighbours = folders
    .filter((folder) => !artifacts.some((each) => below(each, folder) !== null))
    .flatMap((folder) => readdirSync(folder, { withFileTypes: true }))
    .flatMap((entry) => (entry.isSymbolicLink() ? [] : join(entry.parentPath, entry.name)))
    .filter((path) => !isNeeded(path));
  // An artifact that is a folder above the workspace does not open the workspace.
  const kept = folders.includes(workspace) ? [] : mounts.filter(({ path }) => path === workspace);
  return [...as("write", folders), ...kept, ...as("freeze", neighbours.slice(0, MAX_MOUNTS))];
}

function makePlacesInCovers(mounts: readonly Mount[]): void {
  for (const [index, { path, source = path }] of mounts.entries()) {
    const outer = mountAt(mounts.slice(0, index), path);
    if (outer?.kind === "cover" && outer.source)
      makePlace(join(outer.source, relative(outer.path, path)), statSync(source).isDirectory());
  }
}
