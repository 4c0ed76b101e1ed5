import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export const UPDATE_COMMAND = "npx vitest run test/config -u";

/** Joins blocks into a page, laid out as `biome ci` wants it. Empty blocks are left out. */
export function page(title: string, source: string, blocks: readonly string[]): string {
  const notice = `<!-- Generated from ${source}. Edit the text there, then run: ${UPDATE_COMMAND} -->`;
  const input = [`# ${title}`, notice, ...blocks].filter(Boolean).join("\n\n");
  const format = ["format", "--stdin-file-path=page.md"];
  return execFileSync(`${ROOT}node_modules/.bin/biome`, format, { cwd: ROOT, input, encoding: "utf8" });
}

/** Empty if there are no rows. */
export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return "";
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [header, header.map(() => "---"), ...rows].map(line).join("\n");
}

export function code(text: string): string {
  return `\`${text}\``;
}

export function codeBlock(language: string, lines: readonly string[]): string {
  return [`\`\`\`${language}`, ...lines, "```"].join("\n");
}

/** A link to a heading of the same page, by the anchor that GitHub gives it. */
export function linkTo(heading: string, text: string): string {
  const anchor = heading
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");
  return `[${text}](#${anchor})`;
}
