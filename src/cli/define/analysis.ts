import { type Command, Option } from "commander";
import { DOLLARS, DURATION, type Quantity, TOKENS } from "../../config/quantities.ts";
import { withHistoryOptions } from "../history-options.ts";
import { JOB, notEmpty, parser, repeated, subcommand } from "../options.ts";

export function replayCommands(belay: Command): void {
  subcommand(
    belay,
    "replay",
    "see which past runs the project's budget would have stopped",
    "belay replay",
    "belay replay --suggest",
    "belay replay --job last --tokens 200k",
    "belay replay runs.jsonl.gz --signals loops",
  )
    .argument(
      "[file...]",
      "transcripts of Claude Code, Codex or Gemini CLI, or traces; default: this project's transcripts",
    )
    .option("--job <job>", `one of Belay's own jobs: ${JOB}; may be repeated`, repeated)
    .addOption(new Option("--jobs", "all of the project's jobs").conflicts("job"))
    .option("--signals <list>", "what may stop a run", "loops,tokens,time,cost")
    .option("--tokens <count>", "try this token limit", parser(TOKENS))
    .option("--time <duration>", "try this time limit", parser(DURATION))
    .option("--cost <usd>", "try this limit in estimated US dollars", parser(DOLLARS))
    .addOption(
      new Option("--suggest", "print a budget file that is fitted to these runs").conflicts([
        "signals",
        "tokens",
        "time",
        "cost",
      ]),
    )
    .action(async (files, options) => (await import("../commands/replay.ts")).replayRuns(files, options));
}

export function backtestCommands(belay: Command): void {
  const command = subcommand(
    belay,
    "backtest",
    "try breakers, fallbacks and caps on past jobs, beside the current ones",
    "belay backtest --policy proposed.yaml",
    "belay backtest --policy proposed.yaml --history jobs.csv --lane-column worker",
  )
    .requiredOption("--policy <file>", "the belay.yaml to try", notEmpty)
    .option("--history <file>", "another orchestrator's CSV, JSON Lines or SQLite file, not Belay's jobs", notEmpty);
  withHistoryOptions(command).action(async (options) => (await import("../commands/backtest.ts")).runBacktest(options));
}

const WEEK_MS = 7 * 86_400_000;

/** Elsewhere a bare number is seconds, which nobody means by `--since 30`. */
const PERIOD: Quantity = {
  parse: (text) => (/[a-z]/i.test(text) ? DURATION.parse(text) : null),
  expected: "a duration with its unit, such as 24h, 7d or 4w",
};

export function reportCommands(belay: Command): void {
  const report = subcommand(
    belay,
    "report",
    "show how each lane has fared: failures, breakers, spend and waits",
    "belay report --since 30d --compare",
    "belay report --compare jobs.csv --html report.html",
  )
    .addOption(
      new Option("--since <duration>", "how far back to look").argParser(parser(PERIOD)).default(WEEK_MS, "7d"),
    )
    .option("--compare [file]", "set it against the period before, or another orchestrator's export", notEmpty)
    .option("--html <file>", "also write it as one page, with charts", notEmpty);
  withHistoryOptions(report).action(async (options) => (await import("../commands/report.ts")).report(options));
}
