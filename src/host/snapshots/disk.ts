import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { hasCode } from "../../core/errors.ts";
import { PRIVATE_FILE } from "../files.ts";
import { decodePath, encodePath } from "./names.ts";

export function isMissing(error: unknown): boolean {
  return hasCode(error, "ENOENT", "ENOTDIR");
}

export function isUnreadable(error: unknown): boolean {
  return hasCode(error, "EACCES", "EPERM", "ELOOP", "ENAMETOOLONG");
}

/** Gives undefined if the path that `read` needs is missing or out of reach. */
export function ifReachable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isMissing(error) || isUnreadable(error)) return undefined;
    throw error;
  }
}

export function statOf(path: string): Stats | undefined {
  return ifReachable(() => lstatSync(encodePath(path), { throwIfNoEntry: false }));
}

export function modeOf(stats: Stats): number {
  return stats.mode & 0o7777;
}

export function namesIn(folder: string): string[] {
  return readdirSync(encodePath(folder), "buffer").map(decodePath);
}

export function targetOf(link: string): string {
  return decodePath(readlinkSync(encodePath(link), "buffer"));
}

/** Neither follows a link nor waits on a pipe. */
export function openUnfollowed(path: string): number {
  return openSync(encodePath(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
}

/** Gives undefined for anything but a regular file. */
export function readRegularFile(path: string): Buffer | undefined {
  const fd = openUnfollowed(path);
  try {
    return fstatSync(fd).isFile() ? readFileSync(fd) : undefined;
  } finally {
    closeSync(fd);
  }
}

export function readText(path: string): string | undefined {
  return ifReachable(() => readRegularFile(path))?.toString();
}

export function writeAtomically(path: string, data: string | Buffer): void {
  writeFileSync(`${path}.tmp`, data, { mode: PRIVATE_FILE });
  renameSync(`${path}.tmp`, path);
}

/** Returns once a file's content, or a folder's list of names, would survive a power cut. */
export async function syncToDisk(path: string): Promise<void> {
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}

/** Resolves the links in as much of an absolute path as exists. */
export function realPathOf(path: string): string {
  const real = ifReachable(() => realpathSync.native(encodePath(path), "buffer"));
  return real ? decodePath(real) : join(realPathOf(dirname(path)), basename(path));
}
