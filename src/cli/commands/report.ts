import { writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { readReport } from "../../analysis/report/read.ts";
import { BelayError, hasCode } from "../../core/errors.ts";
import { inProject } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { reportText } from "../view/report/text.ts";
import { reportPage } from "../view/report-page/page.ts";
import { out, print, printJson, say } from "../view/terminal.ts";

interface ReportOptions extends JsonOption {
  since: number;
  compare?: string | true;
  html?: string;
}

export async function report(options: ReportOptions): Promise<void> {
  const { since, compare, html, json } = options;
  const value = await inProject(async ({ store, clock }, { name: project }) => {
    const against = compare ? "previous" : null;
    const toMs = clock.nowMs();
    return readReport(store, { project, period: { fromMs: Math.max(0, toMs - since), toMs }, against });
  });
  if (html !== undefined) writePage(html, reportPage(value));
  if (json) printJson(value);
  else print(reportText(value, out));
  if (html !== undefined) say(`Wrote ${html}.`);
}

function writePage(file: string, page: string): void {
  try {
    writeFileSync(file, page);
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR"))
      throw new BelayError("bad_usage", `There is no folder ${dirname(file)}. Make it, or give --html another path.`);
    if (hasCode(error, "EISDIR"))
      throw new BelayError("bad_usage", `${file} is a folder. Give --html the name of a file, such as report.html.`);
    throw error;
  }
}
