import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Env } from "../core/machine.ts";
import { below } from "../core/paths.ts";
import type { PathPolicy } from "../core/risk/path-policy.ts";
import { runBriefly } from "./processes/run.ts";
import { realPath } from "./real-path.ts";

export interface SandboxSpec {
  pathPolicy: PathPolicy;
  /** Null: all of the machine is writable. A list: only these and the temp folders are, and never the workspace. */
  writable: readonly string[] | null;
  /** Writable in any case. Their folders must exist. */
  artifacts?: readonly string[];
  /** A folder to show in place of the workspace. */
  workspaceCopy?: string | undefined;
}

export const NOT_INSTALLED = "bubblewrap is not installed";

/** Root keeps what builds and installs need. Left out is whatever could unmount, or read around, a hidden folder. */
const ROOT_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "NET_BIND_SERVICE"];
const WORK_DEVICES = /^(dri|kvm|fuse|kfd|nvidia.*)$/;

/** With the first two, every process inside ends when the agent or Belay does. */
const ISOLATION = [
  "--unshare-pid",
  "--die-with-parent",
  "--new-session",
  "--dev",
  "/dev",
  "--proc",
  "/proc",
  "--cap-drop",
  "ALL",
];

/** What the installed bubblewrap can do. */
export interface SandboxSupport {
  /** Why there can be no sandbox here, or null if there can. */
  problem: string | null;
  /** It has `--perms`, which came with bubblewrap 0.5. */
  setsModes: boolean;
}

/** Starts a sandbox with every kind of option that `sandboxPrefix` gives, so that what passes here works for a job. */
export async function probeSandbox(env: Env): Promise<SandboxSupport> {
  if (process.platform !== "linux") return { problem: "there is none for this system", setsModes: false };
  const help = await runBriefly(["bwrap", "--help"], { env });
  if (!help) return { problem: NOT_INSTALLED, setsModes: false };
  const setsModes = help.stdout.includes("--perms");
  const options = [
    ...["--ro-bind", "/", "/"],
    ...["--bind", "/", "/"],
    ...ISOLATION,
    ...["--dev-bind", "/dev/null", "/dev/null"],
    ...workerCapabilities(),
    // bubblewrap makes this folder itself, so it exists on every machine.
    ...privateFolder("/dev/shm", setsModes),
    ...hiddenFolder("/dev/shm"),
  ];
  const ran = await runBriefly(["bwrap", ...options, "--", "/bin/sh", "-c", ":"], { env });
  return { problem: ran?.ok ? null : `bubblewrap cannot run here: ${ran?.stderr}`, setsModes };
}

/** The words that go before a command. Order matters: a later mount of a folder uncovers what was hidden below it. */
export function sandboxPrefix(
  { pathPolicy, writable, artifacts = [], workspaceCopy }: SandboxSpec,
  env: Env,
  { setsModes }: SandboxSupport,
): string[] {
  const existing = (paths: readonly string[]): string[] =>
    [...new Set(paths.map((path) => realPath(path)))].filter((path) => existsSync(path));
  const bind = (flag: string, paths: readonly string[]): string[] => paths.flatMap((path) => [flag, path, path]);
  const frozen = existing([...pathPolicy.protectedPaths, ...frozenPaths(pathPolicy)]);
  const hidden = existing(pathPolicy.hiddenPaths);
  for (const folder of writable ?? []) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const open = existing(writable ? [...pathPolicy.tempDirs, ...writable] : ["/"]);
  const pinned = renamableParents([...frozen, ...hidden], pathPolicy).filter((folder) =>
    open.some((each) => below(each, folder) !== null),
  );
  const room = roomFor(writable ? artifacts : [], open, realPath(pathPolicy.workspace));
  return [
    "bwrap",
    ...(writable ? bind("--ro-bind", ["/"]) : []),
    ...bind("--bind", [...open, ...pinned]),
    ...bind("--ro-bind", writable ? existing([pathPolicy.workspace]) : []),
    ...bind("--bind", room.folders),
    ...(workspaceCopy ? ["--bind", workspaceCopy, realPath(pathPolicy.workspace)] : []),
    ...bind("--ro-bind", [...room.neighbours, ...frozen]),
    ...ISOLATION,
    ...(writable
      ? []
      : bind(
          "--dev-bind",
          readdirSync("/dev")
            .filter((name) => WORK_DEVICES.test(name))
            .map((name) => `/dev/${name}`),
        )),
    ...(writable ? [] : workerCapabilities()),
    ...existing(socketFolders(env, writable !== null)).flatMap((folder) => privateFolder(folder, setsModes)),
    ...(writable ? existing(["/run/docker.sock"]).flatMap((socket) => ["--ro-bind", "/dev/null", socket]) : []),
    ...hidden.flatMap(hiddenFolder),
    "--",
  ];
}

/** Which of the paths that a job may only read are mounted read-only. A link cannot be, so it can still be replaced. */
export function frozenPaths({ protect }: PathPolicy): string[] {
  return protect
    .existing()
    .slice(0, MAX_MOUNTS)
    .filter((path) => realPath(path) === path);
}

function workerCapabilities(): string[] {
  const isRoot = process.getuid?.() === 0;
  return isRoot ? ROOT_CAPABILITIES.flatMap((name) => ["--cap-add", `CAP_${name}`]) : [];
}

/** Covers a folder with an empty, writable one. The mode hides nothing more, but tmux wants it for a new server. */
function privateFolder(folder: string, setsModes: boolean): string[] {
  return setsModes ? ["--perms", "0700", "--tmpfs", folder] : ["--tmpfs", folder];
}

/** Covers a folder with an empty, read-only one. */
function hiddenFolder(folder: string): string[] {
  return ["--tmpfs", folder, "--remount-ro", folder];
}

/** Each is a mount, and the kernel takes longer for each that it already has. */
const MAX_MOUNTS = 300;

/** Agents write a file by renaming another onto it, so its whole folder must be open. What is already there is frozen. */
function roomFor(
  artifacts: readonly string[],
  open: readonly string[],
  workspace: string,
): { folders: string[]; neighbours: string[] } {
  const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
  const isOpen = (folder: string): boolean =>
    below(workspace, folder) === null && open.some((each) => below(each, folder) !== null);
  const folders = [...new Set(artifacts.map((path) => (isFolder(path) ? path : dirname(path))))]
    .filter((each) => !isOpen(each))
    .sort();
  const needed = [...artifacts, ...open];
  const neighbours = folders
    .filter((folder) => !artifacts.some((each) => below(each, folder) !== null))
    .flatMap((folder) =>
      readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
        entry.isSymbolicLink() ? [] : join(folder, entry.name),
      ),
    )
    .filter((path) => !needed.some((each) => below(path, each) !== null));
  // An open folder above the workspace would open that too.
  const above =
    folders.some((folder) => below(folder, workspace)) && !artifacts.some((each) => below(workspace, each) !== null);
  return { folders, neighbours: [...neighbours.slice(0, MAX_MOUNTS), ...(above ? [workspace] : [])] };
}

/**
 * A protected path could be replaced by renaming a folder above it, but a mount point cannot be renamed. The workspace,
 * home and temp folders stay as they are, since a file cannot be renamed or linked from one mount to another.
 */
function renamableParents(paths: readonly string[], { workspace, home, tempDirs }: PathPolicy): string[] {
  const busy = [workspace, home, ...tempDirs].map((path) => realPath(path));
  const parentsOf = (path: string): string[] =>
    busy.some((each) => below(dirname(path), each) !== null) ? [] : [...parentsOf(dirname(path)), dirname(path)];
  return [...new Set(paths.flatMap(parentsOf))];
}

/** A server outside would act for whoever reaches its socket. A worker keeps those that its tools need, such as ssh's. */
function socketFolders(env: Env, readOnly: boolean): string[] {
  const tmux = ["/tmp", env.TMUX_TMPDIR].flatMap((folder) =>
    folder ? [join(folder, `tmux-${process.getuid?.()}`)] : [],
  );
  return readOnly && env.XDG_RUNTIME_DIR ? [...tmux, env.XDG_RUNTIME_DIR] : tmux;
}
