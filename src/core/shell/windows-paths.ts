import type { Scope } from "./scope.ts";
import { expandHome } from "./text.ts";

/** One command of PowerShell or cmd.exe, with its variables expanded. Paths are still as they were written. */
export interface WindowsCommand {
  words: readonly string[];
  scope: Scope;
  /** What the previous command in the pipeline gives this command. */
  piped: string | null;
  /** Files that its output is redirected to. */
  outputs: readonly string[];
}

const WSL_SHARE = /^\/\/wsl(\$|\.localhost)\/[^/]+/i;
/** PowerShell's drives for the registry and for certificates. */
const OTHER_DRIVE = /^(hk[a-z]{1,2}|cert|registry|wsman):/i;
const PLAINLY_A_PATH = /^([a-z]:[\\/]|(\.\.?|~|\\)\\|\/[^\s\\]*\\)/i;

/** Where Windows keeps these, relative to the user's profile. */
const PROFILE_FOLDERS: ReadonlyMap<string, string> = new Map([
  ["USERPROFILE", ""],
  ["HOMEPATH", ""],
  ["APPDATA", "/AppData/Roaming"],
  ["LOCALAPPDATA", "/AppData/Local"],
  ["ONEDRIVE", "/OneDrive"],
]);

const SYSTEM_FOLDERS: ReadonlyMap<string, string> = new Map([
  ["SYSTEMDRIVE", "C:"],
  ["SYSTEMROOT", "C:\\Windows"],
  ["WINDIR", "C:\\Windows"],
  ["PROGRAMFILES", "C:\\Program Files"],
  ["PROGRAMDATA", "C:\\ProgramData"],
]);

/** A Windows path as WSL sees it: `D:\notes` is `/mnt/d/notes`. A network share or the registry becomes a path outside. */
export function fromWindowsPath(path: string, scope: Scope): string {
  const slashed = path.replaceAll("\\", "/").replace(/^\/\/[?.]\//, "");
  if (OTHER_DRIVE.test(slashed)) return `/${slashed}`;
  const onDrive = slashed.replace(/^([a-z]):\/?/i, (_, drive: string) => `/mnt/${drive.toLowerCase()}/`);
  return expandHome(onDrive.replace(WSL_SHARE, ""), scope.get("HOME"));
}

/** An argument of a Windows program, which is changed only if it plainly is a path. */
export function fromWindowsArgument(word: string, scope: Scope): string {
  return PLAINLY_A_PATH.test(word) ? fromWindowsPath(word, scope) : word;
}

/** An environment variable of Windows. The user's profile stands for the home folder, since both hold the same things. */
export function windowsVariable(given: string, scope: Scope): string {
  const name = given.toUpperCase();
  if (scope.variables.has(name)) return scope.get(name);
  if (name === "TEMP" || name === "TMP") return scope.get("TMPDIR");
  if (name === "CD") return scope.cwd;
  const inProfile = PROFILE_FOLDERS.get(name);
  return inProfile === undefined ? (SYSTEM_FOLDERS.get(name) ?? scope.get(name)) : scope.get("HOME") + inProfile;
}
