/**
 * Words, paths and output are plain strings in which a marker stands for each piece that only the running shell
 * could tell. What is known around it survives, also through a second parse: `bash -c "rm -rf /srv/$APP"`.
 * Markers are Unicode noncharacters, which ordinary text never holds.
 */
export const UNKNOWN = "\uFFFF";

/** Unknown text that was downloaded or decoded, so that nobody has seen the text. */
export const FOREIGN = `${UNKNOWN}\uFFFE`;

/** Unknown text that comes from a file of secrets. */
export const SECRET = `${UNKNOWN}\uFDD4`;

/** Ends a field: the blanks of an unquoted expansion, and the gap between the elements of an array. */
export const BREAK = "\uFDD0";

const MARKERS = /[\uFFFF\uFFFE\uFDD4]+/g;

/** Some number, as a glob: a path that holds a number is still known to stay in its folder. */
export const NUMBER = "[0-9]*";

/** A process that the command itself started, as the job spec that names the latest process. */
export const OWN_PROCESS = "%%";

export function isKnown(text: string): boolean {
  return !text.includes(UNKNOWN);
}

/** No part of the text is known. */
export function isWhollyUnknown(text: string): boolean {
  return text !== "" && text.replace(MARKERS, "") === "";
}

/** Known to the letter: the text is resolved, and is not a glob or a marker for a number or a process. */
export function isLiteral(text: string): boolean {
  return isKnown(text) && !/[*?[]/.test(text) && text !== OWN_PROCESS;
}

/** With a `*` for each piece that is not known. */
export function withWildcards(text: string): string {
  return text.replace(MARKERS, "*");
}

/** `..` is left in, because where it leads depends on symbolic links. */
export function pathFrom(folder: string, path: string): string {
  return path.startsWith("/") || path.startsWith(UNKNOWN) ? path : `${folder}/${path}`;
}

export function expandHome(path: string, home: string): string {
  return path.replace(/^~(?=\/|$)/, () => home);
}

export function linesOf(text: string): string[] {
  return text.split("\n").filter((line) => line !== "");
}

export function fieldsOf(text: string): string[] {
  return text.split(/\s+/).filter((field) => field !== "");
}

/** One short line for people. */
export function display(text: string): string {
  const line = text.slice(0, 400).replace(MARKERS, "…").replace(/\s+/g, " ");
  return line.length > 160 ? `${line.slice(0, 159)}…` : line;
}
