import { closeSync, constants, fstatSync, openSync, readSync, statSync } from "node:fs";

/** The text of a regular file of at most `maxBytes`. Null for anything else, and for a file that cannot be read. */
export function readSmallFile(path: string, maxBytes: number): string | null {
  try {
    // Opening a device can have effects of its own, so the kind of file is checked first.
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return null;
    // It may have been replaced by a named pipe since, and opening that would otherwise wait for a writer.
    const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      return readOpenFile(descriptor, maxBytes);
    } finally {
      closeSync(descriptor);
    }
  } catch {
    return null;
  }
}

function readOpenFile(descriptor: number, maxBytes: number): string | null {
  const stats = fstatSync(descriptor);
  if (!stats.isFile() || stats.size > maxBytes) return null;
  const buffer = Buffer.alloc(stats.size);
  const length = readSync(descriptor, buffer, 0, buffer.length, 0);
  return buffer.toString("utf8", 0, length);
}
