import type { Report } from "../../../analysis/report/report.ts";
import { oneLine, plural } from "../../../core/text.ts";
import { type Paint, safe, table } from "../terminal.ts";
import type { Sheet } from "./sheet.ts";
import { sheetsOf } from "./sheets.ts";
import { byHandText, noBaselineText, spanText, summaryText } from "./words.ts";

const MAX_ROWS = 30;
const MAX_CHARS = { name: 40, number: 40, bar: 40, prose: 100 } as const;

export function reportText(report: Report, paint: Paint): string {
  const line = (text: string): string => safe(text).replaceAll("\n", " ");
  const byHand = byHandText(report);
  const noBaseline = noBaselineText(report);
  return [
    `${paint.bold(line(report.project))}, ${spanText(report)}\n${summaryText(report)}`,
    ...(noBaseline ? [noBaseline] : []),
    ...report.warnings.map(({ text }) => `${paint.yellow("Warning:")} ${line(text)}`),
    ...sheetsOf(report).map((sheet) => sheetText(sheet, paint)),
    ...(byHand ? [byHand] : []),
  ].join("\n\n");
}

function sheetText({ title, columns, rows, note }: Sheet, paint: Paint): string {
  const shown = rows.filter(({ isTotal }, index) => index < MAX_ROWS || isTotal);
  const grid = [
    columns.map(({ name }) => name.toUpperCase()),
    ...shown.map(({ cells }) => columns.map(({ kind }, index) => oneLine(safe(cells[index] ?? ""), MAX_CHARS[kind]))),
  ];
  const widths = columns.map(({ kind }, index) =>
    kind === "number" || kind === "bar" ? Math.max(...grid.map((cells) => cells[index]?.length ?? 0)) : 0,
  );
  const [header = "", ...lines] = table(
    grid.map((cells) => cells.map((cell, index) => cell.padStart(widths[index] ?? 0))),
  ).split("\n");
  const rest = rows.length - shown.length;
  const notes = [rest > 0 ? `${plural(rest, "more row")} in --json and --html.` : "", note].filter(Boolean);
  return [paint.bold(title), paint.dim(header), ...lines, ...notes.map(paint.dim)].join("\n");
}
