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

/** Korean, Chinese and Japanese. Most emoji are as wide, but have a length of two already. */
const WIDE = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe4f\uff01-\uff60\uffe0-\uffe6]/g;

/** In a terminal's columns. */
function width(cell = ""): number {
  return stripVTControlCharacters(cell).normalize().replace(WIDE, "  ").length;
}

/** The last column is left ragged, so it can hold text of any script or length. */
export function table(rows: readonly (readonly string[])[]): string {
  const widths = (rows[0] ?? []).map((_, column) => rows.reduce((most, row) => Math.max(most, width(row[column])), 0));
  const pad = (cell: string, column: number): string => cell + " ".repeat((widths[column] ?? 0) - width(cell));
  return rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}
