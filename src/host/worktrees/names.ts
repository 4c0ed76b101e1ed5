// File names between git and the disk. A name need not be UTF-8, and git's output is read as text, so names travel in
// git's quoted form. In a path here, a byte that is not part of a character is a lone surrogate.
import { isUtf8 } from "node:buffer";
import { lstatSync, readdirSync, type Stats } from "node:fs";
import { join } from "node:path";
import type { Git } from "../git.ts";

const STRAY_BYTES_START = 0xdc00;
const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** The lines that a command prints, with their names quoted for `unquote`. */
export async function listing(git: Git, args: readonly string[], input = ""): Promise<string[]> {
  const output = await git.feed(input, "-c", "core.quotePath=true", ...args);
  return output.split("\n").filter(Boolean);
}

export function unquote(name: string): string {
  if (!name.startsWith('"')) return name;
  const byteOf = (_: string, code: string): string =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code);
  return decode(name.slice(1, -1).replace(/\\([0-7]{3}|.)/g, byteOf));
}

/** The path of a line in which it follows the last tab. */
export function pathIn(line: string): string {
  return unquote(line.slice(line.lastIndexOf("\t") + 1));
}

export function quote(path: string): string {
  const octal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const bytes = bytesOf(path).toString("latin1");
  return `"${bytes.replace(/[^ -~]|["\\]/g, octal)}"`;
}

/** The input of a command that reads one thing a line. */
export function asLines(items: readonly string[]): string {
  return items.map((item) => `${item}\n`).join("");
}

/** What to give to `node:fs` for a path below `top`. */
export function fileAt(top: string, path: string): Buffer {
  return bytesOf(join(top, path));
}

export function statAt(top: string, path: string): Stats | null {
  try {
    return lstatSync(fileAt(top, path));
  } catch {
    // A folder above it may have become a file.
    return null;
  }
}

/** The paths of what a folder below `top` holds. */
export function childrenAt(top: string, folder: string): string[] {
  return readdirSync(fileAt(top, folder), "latin1").map((name) => join(folder, decode(name)));
}

/** `bytes` has one character for each byte. */
function decode(bytes: string): string {
  return bytes.replace(/[\x80-\xff]+/g, (run) => {
    const buffer = Buffer.from(run, "latin1");
    return isUtf8(buffer) ? buffer.toString() : String.fromCharCode(...[...buffer].map((b) => STRAY_BYTES_START + b));
  });
}

function bytesOf(path: string): Buffer {
  // Every second piece is a stray byte.
  const pieces = path.split(/([\udc80-\udcff])/u);
  return Buffer.concat(
    pieces.map((piece, at) => (at % 2 ? Buffer.of(piece.charCodeAt(0) - STRAY_BYTES_START) : Buffer.from(piece))),
  );
}
