import type { Point, PolicyChange } from "../../../analysis/report/report.ts";
import { percent, timeText } from "../../../analysis/report/words.ts";
import { DAY_MS } from "../../../core/clock.ts";
import { formatCount, formatDuration, plural } from "../../../core/text.ts";
import { html, type Markup } from "./markup.ts";

// Across, everything is placed in percentages, and nothing is scaled, so labels keep their size on a phone.

const TOP = 10;
const AXIS_HEIGHT = 24;
const MAX_TIME_LABELS = 4;

/** Each series has its own fill as well as its own colour: solid, hatched, or hollow. */
const SERIES: readonly { name: string; label: string; count: (point: Point) => number }[] = [
  { name: "failed", label: "Failed", count: ({ failed }) => failed },
  { name: "done", label: "Done", count: ({ done }) => done },
  { name: "other", label: "Dropped, cancelled or open", count: ({ jobs, done, failed }) => jobs - done - failed },
];

export const PATTERNS = html`<svg class="patterns" aria-hidden="true"><defs>
<pattern id="hatch" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
<rect class="hatch-ground" width="5" height="5"/><rect class="hatch-line" width="3" height="5"/>
</pattern></defs></svg>`;

export const LEGEND = html`<ul class="legend">${SERIES.map(
  ({ name, label }) =>
    html`<li><svg width="12" height="12" aria-hidden="true"><rect class="${name}" x="0.5" y="0.5" width="11" height="11"/></svg>${label}</li>`,
)}</ul>`;

/** The first step may be cut short by the start of the period, so it is the last two that tell. */
function stepMsOf(points: readonly Point[]): number {
  const [a, b] = points.slice(-2).map(({ from }) => Date.parse(from));
  return points.length > 2 && a !== undefined && b !== undefined ? b - a : 60_000;
}

export function stepText(points: readonly Point[]): string {
  const step = formatDuration(stepMsOf(points));
  return { "1m": "minute", "1h": "hour", "1d": "day", "7d": "week" }[step] ?? step;
}

export function jobsChart(points: readonly Point[]): Markup {
  const height = 170;
  const most = roundedUp(Math.max(...points.map(({ jobs }) => jobs)));
  const bars = points.map((point, index) => {
    let y = TOP + height;
    const parts = SERIES.filter(({ count }) => count(point) > 0).map(({ name, count }) => {
      const size = (count(point) / most) * height;
      y -= size;
      return html`<rect class="${name}" x="${across(index + 0.18, points)}" y="${y.toFixed(1)}" width="${across(0.64, points)}" height="${size.toFixed(1)}"/>`;
    });
    const counts = `${plural(point.jobs, "job")}, ${formatCount(point.done)} done, ${formatCount(point.failed)} failed`;
    return html`<g><title>${timeText(point.from)}: ${counts}</title>${parts}</g>`;
  });
  const label = `Jobs submitted in each ${stepText(points)}, by outcome`;
  return plot(label, height, ["0", formatCount(most / 2), formatCount(most)], points, bars);
}

/** A step in which no job ran has no rate, so the line breaks there. */
export function rateChart(lane: string, points: readonly Point[], changes: readonly PolicyChange[]): Markup {
  const height = 72;
  const yOf = (rate: number): string => (TOP + (1 - rate) * height).toFixed(1);
  const marks = points.map(({ from, failure_rate: rate, failed, done }, index) => {
    if (rate === null) return null;
    const [x, y] = [across(index + 0.5, points), yOf(rate)];
    const next = points[index + 1]?.failure_rate ?? null;
    const line =
      next === null
        ? null
        : html`<line class="trend" x1="${x}" y1="${y}" x2="${across(index + 1.5, points)}" y2="${yOf(next)}"/>`;
    const title = `${timeText(from)}: ${percent(rate)} of ${plural(failed + done, "job")}`;
    return html`${line}<circle class="dot" cx="${x}" cy="${y}" r="3"><title>${title}</title></circle>`;
  });
  // The first step may be cut short, so times are placed from the last.
  const lastMs = Date.parse(points.at(-1)?.from ?? "");
  const rules = changes.map(({ at }) => {
    const x = across(points.length - 1 + (Date.parse(at) - lastMs) / stepMsOf(points), points);
    return html`<line class="change" x1="${x}" x2="${x}" y1="${TOP - 6}" y2="${TOP + height}"><title>Policy changed, ${timeText(at)}</title></line>`;
  });
  const label = `Failure rate of lane ${lane} in each ${stepText(points)}`;
  return plot(label, height, ["0%", "50%", "100%"], points, [...rules, ...marks]);
}

export function shareBar(share: number): Markup {
  return html`<svg class="share" aria-hidden="true"><rect class="track" width="100%" height="100%"/><rect class="part" width="${(share * 100).toFixed(1)}%" height="100%"/></svg>`;
}

function plot(
  label: string,
  height: number,
  levels: readonly string[],
  points: readonly Point[],
  marks: readonly (Markup | null)[],
): Markup {
  const grid = levels.map((text, index) => {
    const y = TOP + height * (1 - index / (levels.length - 1));
    return html`<line class="grid" x1="0" x2="100%" y1="${y}" y2="${y}"/><text x="-8" y="${y + 4}" text-anchor="end">${text}</text>`;
  });
  const every = Math.ceil(points.length / MAX_TIME_LABELS);
  const times = points.map(({ from }, index) =>
    index % every === every >> 1
      ? html`<text x="${across(index + 0.5, points)}" y="${TOP + height + 18}" text-anchor="middle">${axisText(from, points)}</text>`
      : null,
  );
  return html`<div class="plot"><svg width="100%" height="${TOP + height + AXIS_HEIGHT}" role="img" aria-label="${label}">${grid}${times}${marks}</svg></div>`;
}

function axisText(time: string, points: readonly Point[]): string {
  const stepMs = stepMsOf(points);
  const date = new Date(time);
  const named = (parts: Intl.DateTimeFormatOptions): string =>
    date.toLocaleDateString("en-US", { ...parts, timeZone: "UTC" });
  if (stepMs >= 30 * DAY_MS) return named({ month: "short", year: "numeric" });
  if (stepMs >= DAY_MS) return named({ month: "short", day: "numeric" });
  const clock = timeText(time).slice(-5);
  return stepMs * (points.length - 1) > DAY_MS ? `${named({ weekday: "short" })} ${clock}` : clock;
}

function across(steps: number, points: readonly Point[]): string {
  return `${((steps / points.length) * 100).toFixed(2)}%`;
}

/** To a round number whose half is a whole one. */
function roundedUp(count: number): number {
  const unit = 2 * 10 ** Math.max(0, Math.floor(Math.log10(count / 2)));
  return Math.max(2, Math.ceil(count / unit) * unit);
}
