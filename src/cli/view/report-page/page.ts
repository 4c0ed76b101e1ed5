import { hash } from "node:crypto";
import { describeSkipped } from "../../../analysis/history/read.ts";
import type { Baseline, Report, Warning } from "../../../analysis/report/report.ts";
import { percent } from "../../../analysis/report/words.ts";
import { formatCount, plural } from "../../../core/text.ts";
import type { Column, Sheet } from "../report/sheet.ts";
import { sheetsOf } from "../report/sheets.ts";
import { byHandText, costText, NO_JOBS, noBaselineText, spanText, tokensText } from "../report/words.ts";
import { jobsChart, LEGEND, PATTERNS, rateChart, shareBar, stepText } from "./charts.ts";
import { html, type Markup } from "./markup.ts";
import { STYLE } from "./style.ts";

/** Past this, a cell needs two places in the grid that a table becomes on a phone. */
const NARROW_CHARS = 12;

const HEADINGS: Record<Warning["kind"], string> = {
  completion_fell: "Completion fell",
  unclear_task: "A task may be unclear",
};

export function reportPage(report: Report): string {
  const { project, total, warnings } = report;
  const name = project.split("/").at(-1) || project;
  const styleHash = hash("sha256", String(STYLE), "base64");
  const byHand = byHandText(report);
  const skipped = report.comparison?.skipped ? describeSkipped(report.comparison.skipped) : null;
  const noBaseline = noBaselineText(report);
  return String(html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Belay report: ${name}</title>
<style>${STYLE}</style>
</head>
<body>
${PATTERNS}
<main>
<header><h1>${name}</h1><p class="soft">Belay report, ${withTimes(spanText(report))}</p></header>
${total.jobs > 0 ? tiles(report) : html`<p class="empty">${NO_JOBS.replaceAll("`", "")}</p>`}
${noBaseline && html`<p class="note">${withTimes(noBaseline)}</p>`}
${skipped && html`<p class="warning"><strong>The export was read in part</strong> ${skipped}</p>`}
${warnings.map(({ kind, text }) => html`<p class="warning"><strong>${HEADINGS[kind]}</strong> ${withTimes(text)}</p>\n`)}
${total.jobs > 0 ? charts(report) : null}
${sheetsOf(report).map(section)}
${byHand && html`<section><p class="soft">${byHand}</p></section>`}
</main>
</body>
</html>
`);
}

/** Keeps each time on one line, where a browser would break it at a hyphen. */
function withTimes(text: string): (string | Markup)[] {
  return text
    .split(/(\d{4}-\d\d-\d\d \d\d:\d\d)/)
    .map((part, index) => (index % 2 ? html`<time>${part}</time>` : part));
}

function tiles({ total, comparison }: Report): Markup {
  const before = comparison && comparison.total.jobs > 0 ? comparison.total : null;
  const tile = (
    name: string,
    detail: string,
    show: (figures: Baseline) => string | undefined,
    past = before,
  ): Markup => {
    const earlier = past && show(past);
    return html`<div><dt>${name}</dt><dd class="figure">${show(total) ?? null}</dd><dd>${detail}</dd>${earlier ? html`<dd>before: ${earlier}</dd>` : null}</div>\n`;
  };
  const { done, failed, jobs, open } = total;
  // An export may span any time, so its count says nothing beside this one.
  const asLong = comparison?.against === "previous" ? before : null;
  return html`<dl class="tiles">${[
    tile("Jobs", `${formatCount(open)} still open`, (each) => formatCount(each.jobs), asLong),
    tile("Completion", `${formatCount(done)} of ${formatCount(jobs - open)} ended`, (each) => percent(each.completion)),
    tile("Failure rate", `${formatCount(failed)} of ${formatCount(done + failed)} run`, (each) =>
      percent(each.failure_rate),
    ),
    tile("Estimated cost", `tokens: ${tokensText(total.spend)}`, ({ spend }) => spend && costText(spend)),
  ]}</dl>`;
}

function charts({ from, to, total, lanes, comparison }: Report): Markup {
  const changes = comparison?.policy_changes.filter(({ at }) => at >= from && at <= to) ?? [];
  const note = `The line breaks where no job ran.${changes.length > 0 ? " A dashed rule marks a policy change." : ""}`;
  const step = stepText(total.timeline);
  const figures = lanes
    .filter(({ failure_rate }) => failure_rate !== null)
    .map(({ lane, failure_rate, done, failed, timeline }) => {
      const caption = html`<strong>${lane}</strong><span class="soft">${percent(failure_rate)} of ${plural(done + failed, "job")}</span>`;
      const own = changes.filter((change) => change.lane === lane);
      return html`<figure><figcaption>${caption}</figcaption>${rateChart(lane, timeline, own)}</figure>\n`;
    });
  return html`<section><h2>Jobs per ${step}</h2>${LEGEND}${jobsChart(total.timeline)}</section>
${figures.length > 0 ? html`<section><h2>Failure rate per ${step}</h2><div class="lanes">${figures}</div><p class="note">${note}</p></section>` : null}`;
}

function section({ title, columns, rows, note }: Sheet): Markup {
  const head = columns.map(({ name, kind }) => html`<th scope="col" class="${kind}">${name}</th>`);
  const widths = columns.map(({ name }, index) =>
    [name, ...rows.map(({ cells }) => cells[index] ?? "")].some((text) => text.length > NARROW_CHARS) ? " wide" : "",
  );
  const body = rows.map(({ cells, share, isTotal }) => {
    const cell = ({ name, kind }: Column, index: number): Markup => {
      const text = cells[index] ?? "";
      if (index === 0) return html`<th scope="row">${text}</th>`;
      const content = kind === "bar" && share !== null ? html`${shareBar(share)}<span>${text}</span>` : text;
      return html`<td class="${kind}${kind === "prose" ? "" : (widths[index] ?? "")}" data-label="${name}">${content}</td>`;
    };
    return html`<tr class="${isTotal ? "total" : "row"}">${columns.map(cell)}</tr>\n`;
  });
  return html`<section><h2>${title}</h2>
<table><thead><tr>${head}</tr></thead><tbody>
${body}</tbody></table>${note && html`<p class="note">${withTimes(note)}</p>`}</section>
`;
}
