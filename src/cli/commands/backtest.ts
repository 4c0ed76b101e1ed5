import { readFileSync } from "node:fs";
import { backtest } from "../../analysis/backtest/backtest.ts";
import { pastOfExport } from "../../analysis/backtest/from-export.ts";
import { pastOfStore } from "../../analysis/backtest/from-store.ts";
import type { Past } from "../../analysis/backtest/past.ts";
import { samenessNote } from "../../analysis/backtest/sameness.ts";
import { describeSkipped, type History, readHistory, type Skipped } from "../../analysis/history/read.ts";
import type { Progress } from "../../analysis/history/table.ts";
import type { Config } from "../../config/load.ts";
import { locateProject } from "../../config/project.ts";
import { budgetSchema } from "../../config/schema.ts";
import { parseYamlFile } from "../../config/yaml-file.ts";
import { BelayError, hasCode } from "../../core/errors.ts";
import { localDay } from "../../host/clock.ts";
import { configOf, configWith } from "../../supervisor/config.ts";
import { inProject } from "../context.ts";
import { type HistoryFlags, hasHistoryOptions, historyOptionsOf } from "../history-options.ts";
import type { JsonOption } from "../options.ts";
import { backtestText } from "../view/backtest.ts";
import { withProgress } from "../view/progress.ts";
import { print, printJson } from "../view/terminal.ts";

type Options = JsonOption & HistoryFlags & { policy: string; history?: string };

export async function runBacktest(options: Options): Promise<void> {
  const { root } = await locateProject(process.cwd());
  const configs = { current: configOf(root, process.env), proposed: proposedConfig(root, options.policy) };
  const {
    past,
    skipped,
    notes: gaps,
  } = await withProgress("Reading", (update) => load(options, configs.proposed, update));
  const dayEnd = (ms: number): number => localDay(ms).endsAtMs;
  const result = await withProgress("Backtesting", async (update) => backtest(past, configs, dayEnd, update));
  const sameness = samenessNote(result, configs);
  const notes = sameness ? [sameness, ...gaps] : gaps;
  if (options.json) printJson({ ...result, skipped, notes });
  else print(backtestText(result, notes, options.history));
}

export function proposedConfig(root: string, file: string): Config {
  try {
    return configWith(root, file, process.env);
  } catch (cause) {
    if (!hasCode(cause, "bad_config") || !isBudgetFile(file)) throw cause;
    const fix = "Try budgets with `belay replay`, or give --policy a belay.yaml.";
    throw new BelayError("bad_usage", `${file} is a budget file, and a backtest does not simulate budgets. ${fix}`, {
      cause,
    });
  }
}

function isBudgetFile(file: string): boolean {
  try {
    return Object.keys(parseYamlFile({ file, text: readFileSync(file, "utf8") }, budgetSchema).settings).length > 0;
  } catch {
    return false;
  }
}

async function load(
  options: Options,
  proposed: Config,
  update: Progress,
): Promise<{ past: Past; skipped: Skipped | null; notes: string[] }> {
  if (options.history !== undefined) {
    const history = await readHistory(options.history, historyOptionsOf(options), update);
    return { past: pastOfExport(history.jobs), skipped: history.skipped, notes: gapsIn(history, proposed) };
  }
  if (hasHistoryOptions(options))
    throw new BelayError("bad_usage", "Tables, columns, dates and statuses are those of a file. Give --history too.");
  const past = await inProject((rt, { name }) => rt.store.read((tx) => pastOfStore(tx, name, update)));
  return { past, skipped: null, notes: [] };
}

/** What the figures cannot show, for want of it in the export. */
function gapsIn({ jobs, skipped, columns }: History, { daily, lanes }: Config): string[] {
  const caps = [daily, ...[...lanes.values()].map(({ lane }) => lane.daily)];
  const failures = jobs.filter(({ outcome }) => outcome === "failure");
  return [
    describeSkipped(skipped),
    jobs.length > 0 &&
      jobs.every(({ title }) => !title) &&
      `No job has a title, so all count as one task. ${columns.title ? "Check" : "Give"} --title-column.`,
    failures.length > 0 &&
      failures.every(({ error }) => !error) &&
      `No failure has an error, so none counts against its lane, only against its task. ${columns.error ? "Check" : "Give"} --error-column.`,
    caps.some((each) => Object.keys(each).length > 0) && "An export has no spend, so daily caps were not tried.",
  ].filter((note) => typeof note === "string");
}
