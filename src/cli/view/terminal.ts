import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import picocolors from "picocolors";

export type Paint = ReturnType<typeof picocolors.createColors>;

function paintFor(stream: NodeJS.WriteStream): Paint {
  return picocolors.createColors(stream.isTTY === true && stream.hasColors());
}

export const plain = picocolors.createColors(false);
export const out = paintFor(process.stdout);
export const err = paintFor(process.stderr);

/** Text from an agent or a file stays text: it cannot move the cursor, retitle the window or reorder a line. */
export function safe(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?/g, "\n")
    .replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** For output of any length: waits for a slow reader instead of piling up in memory. */
export async function printPaced(text: string): Promise<void> {
  if (process.stdout.write(`${text}\n`) || !process.stdout.writable) return;
  await once(process.stdout, "drain").catch(() => {});
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, process.stdout.isTTY ? 2 : undefined));
}

/** Streams one JSON object whose only field is a list. */
export async function printJsonList(
  name: string,
  produce: (add: (json: string) => Promise<void>) => Promise<unknown>,
): Promise<void> {
  let separator = `{${JSON.stringify(name)}:[`;
  await produce(async (json) => {
    const line = separator + json;
    separator = ",";
    await printPaced(line);
  });
  print(separator === "," ? "]}" : `${separator}]}`);
}

/** One line on stderr. */
export function say(text: string): void {
  process.stderr.write(`${safe(text).replaceAll("\n", " ")}\n`);
}

/** How many of a terminal's columns the text takes. */
function width(cell = ""): number {
  const text = stripVTControlCharacters(cell);
  if (/^\p{ASCII}*$/u.test(text)) return text.length;
  // Loaded here, since its Unicode tables would slow the start of every command.
  const { default: stringWidth }: typeof import("string-width") = require("string-width");
  return stringWidth(text);
}

/** The last column is neither measured nor padded, so it can hold text of any script or length. */
export function table(rows: readonly (readonly string[])[]): string {
  const paddedColumns = (rows[0] ?? []).slice(0, -1);
  const widths = paddedColumns.map((_, column) => rows.reduce((most, row) => Math.max(most, width(row[column])), 0));
  function pad(cell: string, column: number): string {
    const columnWidth = widths[column];
    return columnWidth === undefined ? cell : cell + " ".repeat(columnWidth - width(cell));
  }
  return rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}
