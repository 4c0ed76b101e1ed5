import { isUtf8 } from "node:buffer";

// A file name is any bytes. In a name that is not UTF-8, each high byte becomes a lone surrogate, which no valid
// name contains and which survives JSON.
const ESCAPE_BASE = 0xdc00;
const ESCAPED = /([\udc80-\udcff])/u;

export function decodePath(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString("latin1").replace(/[^/\0]+/g, (name) => {
    const raw = Buffer.from(name, "latin1");
    if (isUtf8(raw)) return raw.toString();
    return name.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(ESCAPE_BASE + byte.charCodeAt(0)));
  });
}

/** The path as `node:fs` needs it. It stays a string whenever it can, which is faster. */
export function encodePath(path: string): string | Buffer {
  if (!ESCAPED.test(path)) return path;
  const parts = path.split(ESCAPED);
  return Buffer.concat(
    parts.map((part, i) => (i % 2 ? Buffer.of(part.charCodeAt(0) - ESCAPE_BASE) : Buffer.from(part))),
  );
}

export function joinRecords(records: readonly string[]): string | Buffer {
  return encodePath(records.map((record) => `${record}\0`).join(""));
}

export function splitRecords(bytes: Buffer): string[] {
  return decodePath(bytes).split("\0").slice(0, -1);
}
