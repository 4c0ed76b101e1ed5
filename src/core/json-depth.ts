// Most code that walks a JSON value recurses, so a value nested some thousand levels deep would overflow the stack.
import { BelayError } from "./errors.ts";

export const MAX_DEPTH = 100;

/**
 * What lies deeper than this is dropped. It is well past the limit, so that a shortened value is still known to be too
 * deep after it was passed on inside another.
 */
const KEPT_DEPTH = 2 * MAX_DEPTH;

export function tooDeepMessage(what: string): string {
  return `${what} is nested more than ${MAX_DEPTH} levels deep. Flatten it, or pass it as text or in a file.`;
}

/** It never looks past the limit, so it is safe on any value, even a circular one. */
export function isTooDeep(value: unknown, levelsLeft: number = MAX_DEPTH): boolean {
  if (!isNested(value)) return false;
  return levelsLeft === 0 || Object.values(value).some((item) => isTooDeep(item, levelsLeft - 1));
}

export function refuseTooDeep(value: unknown, what: string): void {
  if (isTooDeep(value)) throw new BelayError("bad_input", tooDeepMessage(what));
}

function isNested(value: unknown): value is object {
  return typeof value === "object" && value !== null && !ArrayBuffer.isView(value);
}

/**
 * JSON text with `null` in place of whatever lies very deep. The rest can still be read, such as the usage in a line
 * that also quotes a tool's result. It works on the text, because parsing millions of levels takes gigabytes.
 */
export function withoutDeepParts(json: string): string {
  if (countUpTo(json, "[", KEPT_DEPTH) + countUpTo(json, "{", KEPT_DEPTH) <= KEPT_DEPTH) return json;
  let kept = "";
  let keptUntil = 0;
  let depth = 0;
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '"') {
      at = endOfString(json, at);
    } else if (char === "[" || char === "{") {
      depth++;
      if (depth === KEPT_DEPTH + 1) kept += `${json.slice(keptUntil, at)}null`;
    } else if (char === "]" || char === "}") {
      if (depth === KEPT_DEPTH + 1) keptUntil = at + 1;
      depth--;
    }
  }
  // Text that ends inside a dropped part is left unfinished, and so fails to parse.
  return depth > KEPT_DEPTH ? kept : kept + json.slice(keptUntil);
}

/** Stops counting once there are more than `max`. */
function countUpTo(text: string, char: string, max: number): number {
  let count = 0;
  for (let at = text.indexOf(char); at >= 0 && count <= max; at = text.indexOf(char, at + 1)) count++;
  return count;
}

/** The position of the quote that closes the string which opens at `start`. */
function endOfString(json: string, start: number): number {
  for (let at = json.indexOf('"', start + 1); at >= 0; at = json.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (json[at - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return json.length;
}
