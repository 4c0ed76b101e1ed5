import { type Replayed, replay, SIGNAL_GROUPS, type SignalGroup } from "../../analysis/replay.ts";
import { readTrace } from "../../analysis/trace.ts";
import { budgetOf } from "../../config/policy.ts";
import { locateProject } from "../../config/project.ts";
import type { Amounts } from "../../core/budget.ts";
import { BelayError } from "../../core/errors.ts";
import { formatCount, oneLine, plural } from "../../core/text.ts";
import { configOf } from "../../supervisor/config.ts";
import { amountsOf, type JsonOption } from "../options.ts";
import { out, print, printJson, safe, table } from "../view/terminal.ts";

export async function replayFiles(
  files: readonly string[],
  options: JsonOption & Amounts & { signals: string },
): Promise<void> {
  const signals = options.signals.split(",").map(signalGroup);
  const { root } = await locateProject(process.cwd());
  const budget = budgetOf(configOf(root).budget, amountsOf(options));
  const runs: Replayed[] = [];
  for (const file of files) for await (const run of readTrace(file)) runs.push(replay(run, budget, signals));
  if (options.json) printJson({ runs });
  else print(report(runs));
}

function signalGroup(name: string): SignalGroup {
  const group = SIGNAL_GROUPS.find((each) => each === name.trim());
  if (group) return group;
  throw new BelayError("bad_usage", `\`${name}\` is not a signal. Give --signals some of: ${SIGNAL_GROUPS.join(",")}.`);
}

function report(runs: readonly Replayed[]): string {
  const stopped = runs.filter((run) => run.signal);
  const outcome = ({ resolved }: Replayed): string => (resolved === null ? "-" : resolved ? "succeeded" : "failed");
  const rows = stopped.map((run) => [
    safe(oneLine(run.id, 60)),
    outcome(run),
    `${run.stopped_at} of ${run.steps}`,
    run.signal ?? "",
    safe(oneLine(run.reason ?? "", 100)),
  ]);
  const tallies = ["succeeded", "failed"].flatMap((label) => {
    const count = (some: readonly Replayed[]): number => some.filter((run) => outcome(run) === label).length;
    return count(runs) > 0 ? [`${formatCount(count(stopped))} of ${formatCount(count(runs))} that ${label}`] : [];
  });
  const total = `Belay would have stopped ${formatCount(stopped.length)} of ${plural(runs.length, "run")}${tallies.length > 0 ? `: ${tallies.join(", ")}` : ""}.`;
  return rows.length > 0
    ? `${table([["RUN", "OUTCOME", "STEP", "SIGNAL", "WHY"].map(out.dim), ...rows])}\n\n${total}`
    : total;
}
