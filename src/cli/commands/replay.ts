import { AGENTS } from "../../agents/index.ts";
import { loadPriceTable } from "../../agents/price-table.ts";
import type { RecordedRun } from "../../analysis/replay/recording.ts";
import { armed, type Replayed, replay, type Trial } from "../../analysis/replay/replay.ts";
import { suggest } from "../../analysis/replay/suggest.ts";
import { SIGNAL_GROUPS, type SignalGroup } from "../../analysis/replay/untried.ts";
import type { Config } from "../../config/load.ts";
import { budgetOf } from "../../config/policy.ts";
import { BUDGET_FILE, locateProject } from "../../config/project.ts";
import { roleNamed } from "../../config/roles.ts";
import { type Redactor, redactRecord, Secrets } from "../../core/audit/redact.ts";
import { secretsInEnvironment } from "../../core/audit/variables.ts";
import type { Amounts } from "../../core/budget.ts";
import { BelayError } from "../../core/errors.ts";
import { withoutUnset } from "../../core/json.ts";
import { below } from "../../core/paths.ts";
import type { PathPolicy } from "../../core/risk/path-policy.ts";
import { knownTokens } from "../../core/spend.ts";
import { EnvFiles } from "../../host/env-files.ts";
import { configOf } from "../../supervisor/config.ts";
import { pathPolicyOf } from "../../supervisor/workspace/path-policy.ts";
import { amountsOf, type JsonOption } from "../options.ts";
import { type JobChoice, readRuns } from "../replay-sources.ts";
import { replayReport } from "../view/replay.ts";
import { skippedNotes } from "../view/replay-gaps.ts";
import { replayJson } from "../view/replay-json.ts";
import { print, printJson, say } from "../view/terminal.ts";

type Options = JsonOption & Amounts & JobChoice & { signals: string; suggest?: boolean };

export async function replayRuns(files: readonly string[], options: Options): Promise<void> {
  const signals = options.signals.split(",").map(signalGroup);
  const { root } = await locateProject(process.cwd());
  const config = configOf(root, process.env);
  const budget = armed(budgetOf(config.budget, amountsOf(options)), signals);
  const prices = { own: config.prices, table: await loadPriceTable() };
  const contextOf = contexts(config, root);
  const redact = await projectRedactor(root);
  const runs: Replayed[] = [];
  const reading = await readRuns(files, options, root, (run) => {
    const replayed = replay(run, { budget, prices, context: contextOf(run) });
    // A fork may begin with the remains of a compacted conversation.
    if (run.source in AGENTS && replayed.steps === 0 && knownTokens(replayed.spend) === 0) return;
    // This makes a copy, which also lets go of the long texts that a title or a command was cut from.
    runs.push(redactRecord(replayed, redact));
  });
  if (files.length === 0) runs.sort((a, b) => (a.startedAtMs ?? 0) - (b.startedAtMs ?? 0));
  for (const note of skippedNotes(reading.skipped)) say(note);
  for (const note of new Set(runs.flatMap((run) => run.guessedPrices))) say(note);
  if (options.suggest && runs.length === 0)
    throw new BelayError("bad_input", `There is nothing to fit a budget to. ${reading.whyNone}`);
  const suggestion = options.suggest ? suggest(runs, budget.explorationLimit) : null;
  if (options.json) printJson(replayJson(runs, budget, reading.skipped, suggestion));
  else if (suggestion) printSuggestion(suggestion.file, config);
  else print(runs.length > 0 ? replayReport(runs, budget) : `There are no runs to replay. ${reading.whyNone}`);
}

/** A replay of transcripts opens no store, so it has no runtime that knows the project's secrets. */
async function projectRedactor(root: string): Promise<Redactor> {
  const secrets = new Secrets(secretsInEnvironment(process.env));
  await new EnvFiles([root], secrets).search(process.env);
  return secrets.redact;
}

function signalGroup(name: string): SignalGroup {
  const group = SIGNAL_GROUPS.find((each) => each === name.trim());
  if (group) return group;
  throw new BelayError("bad_usage", `\`${name}\` is not a signal. Give --signals some of: ${SIGNAL_GROUPS.join(",")}.`);
}

/** A run is judged where it ran, which for a transcript from elsewhere is not this project. */
function contexts(config: Config, root: string): (run: RecordedRun) => Trial["context"] {
  const pathPolicies = new Map<string, PathPolicy>();
  return ({ source, workspace, role = roleNamed(config.roles).role }) => {
    // An agent that is started in a folder of the project has all of the project to work in.
    const folder = workspace === null || (source !== "job" && below(root, workspace) !== null) ? root : workspace;
    const pathPolicy = pathPolicies.get(folder) ?? pathPolicyOf(folder, config, process.env);
    pathPolicies.set(folder, pathPolicy);
    return { role, rules: config.rules, pathPolicy };
  };
}

function printSuggestion(file: string, config: Config): void {
  print(file.trimEnd());
  const others = Object.keys(withoutUnset(config.budget)).filter((key) => !file.includes(`\n${key}:`));
  if (others.length > 0) say(`${BUDGET_FILE} also sets ${others.join(", ")}. Keep those lines if you replace it.`);
}
