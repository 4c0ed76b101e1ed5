import { randomBytes } from "node:crypto";
import {
  chmodSync,
  closeSync,
  constants,
  type Dirent,
  existsSync,
  fstatSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { hasCode } from "../core/errors.ts";

/** Modes for what only Belay's user may read. They are given file by file, since agents must inherit the usual umask. */
export const PRIVATE_FILE = 0o600;
const PRIVATE_FOLDER = 0o700;

const OWNER_BITS = 0o700;
const OTHERS_BITS = 0o077;
const STICKY_BIT = 0o1000;

export function makePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: PRIVATE_FOLDER });
}

/** Takes away what the group and others may do with a file or folder, if it exists. */
export function restrictToOwner(path: string): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || (stats.mode & OTHERS_BITS) === 0) return;
  // A device such as /dev/stdout, or a folder such as /tmp, is there for everyone.
  if (!(stats.isFile() || stats.isDirectory()) || stats.mode & STICKY_BIT) return;
  try {
    chmodSync(path, stats.mode & OWNER_BITS);
  } catch (error) {
    // A mounted volume may belong to another user. What Belay creates in it is private all the same.
    if (!hasCode(error, "EPERM", "ENOENT", "EROFS")) throw error;
  }
}

/** Creates an empty private file unless there is one, for a library that would create it with wider modes. */
export function ensurePrivateFile(file: string): void {
  try {
    // An existing file is never opened: closing it would drop the locks that this process holds on it.
    closeSync(openSync(file, "wx", PRIVATE_FILE));
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
    restrictToOwner(file);
  }
}

export function readIfPresent(file: string): string | null {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return null;
    throw error;
  }
}

/** For a file that a job may have replaced. Null unless it is a regular file of at most this size, and no link. */
export function readPlainFile(file: string, maxBytes: number): string | null {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = fstatSync(descriptor);
    return stats.isFile() && stats.size <= maxBytes ? readFileSync(descriptor, "utf8") : null;
  } catch {
    return null;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Readers see the old content or the new. A link in the file's place is replaced, not followed. */
export function replaceFile(file: string, content: string | Buffer, mode = 0o666): void {
  throughTemp(file, content, mode, (temp) => renameSync(temp, file));
}

/** False if the file exists. It appears whole and synced, or not at all. */
export function createFile(file: string, content: string, mode = 0o666): boolean {
  try {
    throughTemp(file, content, mode, (temp, descriptor) => {
      fsyncSync(descriptor);
      linkSync(temp, file);
    });
    return true;
  } catch (error) {
    if (hasCode(error, "EEXIST")) return false;
    throw error;
  }
}

function throughTemp(
  file: string,
  content: string | Buffer,
  mode: number,
  publish: (temp: string, descriptor: number) => void,
): void {
  const temp = `${file}.${randomBytes(4).toString("hex")}.tmp`;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(temp, "wx", mode);
    writeFileSync(descriptor, content);
    publish(temp, descriptor);
  } catch (error) {
    // The temporary name would mean nothing to the user.
    throw Object.assign(error as Error, { path: file });
  } finally {
    if (descriptor !== undefined) {
      closeSync(descriptor);
      rmSync(temp, { force: true });
    }
  }
}

/** Makes a private folder that git ignores, unless the user made it. All of `.belay/` shares one ignore file. */
export function makeIgnoredFolder(folder: string): void {
  const isInBelay = basename(dirname(folder)) === ".belay";
  const top = isInBelay ? dirname(folder) : folder;
  // The folders above it, such as `docs` in `docs/jobs`, are the user's.
  mkdirSync(dirname(top), { recursive: true });
  const isNew = mkdirSync(folder, { recursive: true, mode: PRIVATE_FOLDER }) !== undefined;
  const ignoreFile = join(top, ".gitignore");
  if (isNew && !existsSync(ignoreFile)) writeFileSync(ignoreFile, "*\n", { mode: PRIVATE_FILE });
  if (isInBelay) for (const each of [top, folder]) restrictToOwner(each);
}

/** Empty for a folder that is missing or cannot be read. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
