import { randomBytes } from "node:crypto";
import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { hasCode } from "../core/errors.ts";

export function readIfPresent(file: string): string | null {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return null;
    throw error;
  }
}

/** Readers see the old content or the new. A link in the file's place is replaced, not followed. */
export function replaceFile(file: string, content: string, mode = 0o666): void {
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
  content: string,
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

/** Makes a folder that git ignores, unless the user made it. All of `.belay/` shares one ignore file. */
export function makeIgnoredFolder(folder: string, mode = 0o777): void {
  const ignored = basename(dirname(folder)) === ".belay" ? dirname(folder) : folder;
  const isNew = mkdirSync(folder, { recursive: true, mode }) !== undefined;
  if (isNew && !existsSync(join(ignored, ".gitignore"))) writeFileSync(join(ignored, ".gitignore"), "*\n");
}
