// Turns a sandbox's mounts into bubblewrap's command line.
import { readdirSync } from "node:fs";
import type { Env } from "../../core/machine.ts";
import type { Mount } from "../../core/sandbox/mounts.ts";
import { findProgram } from "../processes/find.ts";

/** What the installed bubblewrap can do. */
export interface SandboxSupport {
  /** Why there can be no sandbox here, or null if there can. */
  problem: string | null;
  /** It has `--perms`, which came with bubblewrap 0.5. */
  setsModes: boolean;
}

interface Launch {
  /** Outermost first, beginning with `/`. */
  mounts: readonly Mount[];
  /** It starts within a job's `Namespaces`, where every user is root. */
  isNested: boolean;
  isReadOnly: boolean;
  cutsNetwork: boolean;
  cwd?: string | undefined;
}

/** Root keeps what builds and installs need. Left out is whatever could unmount, or read around, a hidden folder. */
const ROOT_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "NET_BIND_SERVICE"];
const WORK_DEVICES = /^(dri|kvm|fuse|kfd|nvidia.*)$/;

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

/** By its whole path, since a job's own PATH may lead into its workspace. */
export function programPath(name: string, env: Env): string {
  return findProgram(name, env, "/") ?? name;
}

/** The words that go before a command. */
export function bubblewrapWords(launch: Launch, { setsModes }: SandboxSupport, env: Env): string[] {
  const { mounts, isNested, isReadOnly, cutsNetwork, cwd } = launch;
  const isDevice = ({ path }: Mount): boolean => path.startsWith("/dev/");
  const wordsOf = (mount: Mount): string[] => mountWords(mount, setsModes);
  const devices = isReadOnly ? [] : readdirSync("/dev").filter((name) => WORK_DEVICES.test(name));
  const capabilities = isRoot() && !isReadOnly ? ROOT_CAPABILITIES : [];
  const ownUser = ["--unshare-user", "--uid", String(process.getuid?.()), "--gid", String(process.getgid?.())];
  return [
    programPath("bwrap", env),
    ...(isNested && !isRoot() ? ownUser : []),
    ...(cutsNetwork ? ["--unshare-net"] : []),
    // With the first two, every process inside ends when the agent or Belay does.
    ...["--unshare-pid", "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
    ...capabilities.flatMap((name) => ["--cap-add", `CAP_${name}`]),
    ...mounts.filter((mount) => !isDevice(mount)).flatMap(wordsOf),
    ...["--dev", "/dev", "--proc", "/proc"],
    ...devices.flatMap((name) => ["--dev-bind", `/dev/${name}`, `/dev/${name}`]),
    ...mounts.filter(isDevice).flatMap(wordsOf),
    // Last, because deeper mounts need their mount points made in these.
    ...mounts.flatMap(({ kind, path }) => (kind === "hide" ? ["--remount-ro", path] : [])),
    ...(cwd === undefined ? [] : ["--chdir", cwd]),
    "--",
  ];
}

function mountWords({ kind, path, source = path }: Mount, setsModes: boolean): string[] {
  if (kind === "write") return ["--bind", source, path];
  if (kind === "hide") return ["--tmpfs", path];
  // The mode hides nothing more, but tmux wants it for a new server.
  if (kind === "private") return setsModes ? ["--perms", "0700", "--tmpfs", path] : ["--tmpfs", path];
  // What has gone since it was listed, such as another program's temporary file, needs no mount.
  return [path === "/" || kind === "cover" ? "--ro-bind" : "--ro-bind-try", source, path];
}
