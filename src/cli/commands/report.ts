import { existsSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { describeSkipped, readHistory } from "../../analysis/history/read.ts";
import type { Export } from "../../analysis/report/compare.ts";
import { readReport, readReportOfAll } from "../../analysis/report/read.ts";
import { BelayError, hasCode } from "../../core/errors.ts";
import { PRIVATE_FILE, restrictToOwner } from "../../host/files.ts";
import { projectNames } from "../../store/projects.ts";
import { inProject } from "../context.ts";
import { type HistoryFlags, hasHistoryOptions, historyOptionsOf } from "../history-options.ts";
import type { JsonOption } from "../options.ts";
import { withProgress } from "../view/progress.ts";
import { reportText } from "../view/report/text.ts";
import { reportPage } from "../view/report-page/page.ts";
import { out, print, printJson, say } from "../view/terminal.ts";

interface ReportOptions extends JsonOption, HistoryFlags {
  since: number;
  all?: boolean;
  compare?: string | true;
  html?: string;
}

export async function report(options: ReportOptions): Promise<void> {
  const { since, compare, html, json } = options;
  if (typeof compare !== "string" && hasHistoryOptions(options))
    throw new BelayError("bad_usage", "Those flags say how to read an export. Name one, as in --compare jobs.csv.");
  const value = await inProject(async (rt, project) => {
    const against = typeof compare === "string" ? await readExport(compare, options) : compare ? "previous" : null;
    const toMs = rt.clock.nowMs();
    const request = { period: { fromMs: Math.max(0, toMs - since), toMs }, against } as const;
    if (!options.all) return readReport(rt.store, { ...request, project: project.name });
    return readReportOfAll(rt.store, (await rt.store.read(projectNames)).sort(), request);
  });
  if (html !== undefined) writePage(html, reportPage(value));
  if (json) printJson(value);
  else print(reportText(value, out));
  if (html !== undefined) say(`Wrote ${html}.`);
}

async function readExport(file: string, options: ReportOptions): Promise<Export> {
  const { jobs, skipped } = await withProgress("Reading", (update) =>
    readHistory(file, historyOptionsOf(options), update),
  );
  if (jobs.length === 0) throw new BelayError("bad_input", `${file} holds no jobs. Export the history again.`);
  if (options.html !== undefined && isSameFile(file, options.html))
    throw new BelayError("bad_usage", `The page would overwrite the export, ${file}. Give --html another name.`);
  const trouble = describeSkipped(skipped);
  if (trouble) say(trouble);
  return { jobs, skipped };
}

function isSameFile(...paths: [string, string]): boolean {
  const [a, b] = paths.map((path) => (existsSync(path) ? statSync(path) : null));
  return Boolean(a && b && a.dev === b.dev && a.ino === b.ino);
}

function writePage(file: string, page: string): void {
  try {
    writeFileSync(file, page, { mode: PRIVATE_FILE });
    restrictToOwner(file);
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR"))
      throw new BelayError("bad_usage", `There is no folder ${dirname(file)}. Make it, or give --html another path.`);
    if (hasCode(error, "EISDIR"))
      throw new BelayError("bad_usage", `${file} is a folder. Give --html the name of a file, such as report.html.`);
    throw error;
  }
}
