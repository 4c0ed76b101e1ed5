import { sum } from "../../../analysis/report/lists.ts";
import { rateOf } from "../../../analysis/report/outcomes.ts";
import type { Baseline, PolicyChange, Report } from "../../../analysis/report/report.ts";
import { percent, timeText } from "../../../analysis/report/words.ts";
import { formatCount } from "../../../core/text.ts";
import { type Layout, type Sheet, sheetOf } from "./sheet.ts";
import { baselineText, costText, spanText } from "./words.ts";

export const ALL_LANES = "All lanes";

interface Pair {
  lane: string;
  before: Baseline | undefined;
  now: Baseline | undefined;
}

type PairColumn = Layout<Pair>["columns"][number];

function paired(name: string, show: (side: Baseline) => string | undefined): PairColumn {
  const cell = ({ before, now }: Pair): string => {
    const sides = [before, now].flatMap((side) => (side ? [show(side) ?? "-"] : []));
    return sides.every((text) => text === sides[0] && !/\d/.test(text)) ? (sides[0] ?? "-") : sides.join(" → ");
  };
  return [name, "number", cell];
}

const RATES: PairColumn[] = [
  paired("Failure rate", ({ failure_rate }) => percent(failure_rate)),
  paired("Completion", ({ completion }) => percent(completion)),
];

const OWN_RECORDS: PairColumn[] = [
  paired("Trips", ({ trips }) => formatCount(trips ?? 0)),
  paired("Refusals", ({ refusals }) => refusals && formatCount(sum(Object.values(refusals)))),
  paired("Cost", ({ spend }) => spend && costText(spend)),
  paired("Delivered", ({ scheduled }) => scheduled && percent(rateOf(scheduled.delivered, scheduled.due))),
];

const CHANGES: Layout<Omit<PolicyChange, "settings"> & PolicyChange["settings"][number]> = {
  title: "Policy changes",
  columns: [
    ["Lane", "name", ({ lane }) => lane],
    ["First seen", "name", ({ at }) => timeText(at)],
    ["Setting", "name", ({ name }) => name],
    ["Change", "prose", ({ from, to }) => `${from} → ${to}`],
  ],
};

export function comparisonSheets({ comparison, total, lanes }: Report): Sheet[] {
  if (!comparison) return [];
  const [now, before] = [lanes, comparison.lanes].map((side) => new Map(side.map((each) => [each.lane, each])));
  const names = new Set([...lanes, ...comparison.lanes].map(({ lane }) => lane));
  const isExport = comparison.against === "export";
  const caveat = isExport ? " Its jobs with no outcome count as not completed." : "";
  const layout: Layout<Pair> = {
    title: `Against ${baselineText(comparison)}`,
    columns: [
      ["Lane", "name", ({ lane, before, now }) => (before && now ? lane : `${lane} (${now ? "now" : "before"} only)`)],
      paired("Jobs", ({ jobs }) => formatCount(jobs)),
      ...RATES,
      ...(isExport ? [] : OWN_RECORDS),
    ],
    note: `Before → now. Before is ${spanText(comparison)}.${caveat}`,
  };
  const pairs = [...names].map((lane) => ({ lane, before: before?.get(lane), now: now?.get(lane) }));
  return [
    sheetOf(layout, comparison.total.jobs > 0 ? pairs : [], { lane: ALL_LANES, before: comparison.total, now: total }),
    sheetOf(
      CHANGES,
      comparison.policy_changes.flatMap(({ settings, ...change }) => settings.map((each) => ({ ...change, ...each }))),
    ),
  ];
}
