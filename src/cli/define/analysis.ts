import { type Command, Option } from "commander";
import { DOLLARS, DURATION, type Quantity, TOKENS } from "../../config/quantities.ts";
import { withHistoryOptions } from "../history-options.ts";
import { JOB, notEmpty, parser, repeated, subcommand } from "../options.ts";

export function analysisCommands(belay: Command): void {
  reportCommand(belay);
  replayCommand(belay);
  backtestCommand(belay);
}

function replayCommand(belay: Command): void {
  subcommand(
    belay,
    "replay",
    "show which past runs the budget would have stopped",
    "belay replay",
    "belay replay --suggest",
    "belay replay --job last --tokens 200k",
    "belay replay runs.jsonl.gz --signals loops",
  )
    .argument("[file...]", "traces, or agents' transcripts (default: this project's transcripts)")
    .option("--job <job>", `replay one of Belay's own jobs, given as ${JOB}; may be repeated`, repeated)
    .addOption(new Option("--jobs", "replay all of the project's jobs").conflicts("job"))
    .option("--signals <list>", "the signals that may stop a run, separated by commas", "loops,tokens,time,cost")
    .option("--tokens <count>", "try this token limit", parser(TOKENS))
    .option("--time <duration>", "try this time limit", parser(DURATION))
    .option("--cost <usd>", "try this limit on estimated cost, in US dollars", parser(DOLLARS))
    .addOption(
      new Option("--suggest", "print a budget file with limits that suit these runs").conflicts([
        "signals",
        "tokens",
        "time",
        "cost",
      ]),
    )
    .action(async (files, options) => (await import("../commands/replay.ts")).replayRuns(files, options));
}

function backtestCommand(belay: Command): void {
  const command = subcommand(
    belay,
    "backtest",
    "try new breakers, fallbacks and daily caps on past jobs",
    "belay backtest --policy proposed.yaml",
    "belay backtest --policy proposed.yaml --history jobs.csv --lane-column worker",
  )
    .requiredOption("--policy <file>", "the proposed belay.yaml, to compare with the current settings", notEmpty)
    .option(
      "--history <file>",
      "read the past jobs from another orchestrator's CSV, JSON Lines or SQLite file",
      notEmpty,
    );
  withHistoryOptions(command).action(async (options) => (await import("../commands/backtest.ts")).runBacktest(options));
}

const WEEK_MS = 7 * 86_400_000;

/** Elsewhere a bare number is seconds, which nobody means by `--since 30`. */
const PERIOD: Quantity = {
  parse: (text) => (/[a-z]/i.test(text) ? DURATION.parse(text) : null),
  expected: "a duration with its unit, such as 24h, 7d or 4w",
};

function reportCommand(belay: Command): void {
  const report = subcommand(
    belay,
    "report",
    "show each lane's failures, breakers, spend and waits",
    "belay report --since 30d --compare",
    "belay report --compare jobs.csv --html report.html",
  )
    .addOption(
      new Option("--since <duration>", "how far back to look").argParser(parser(PERIOD)).default(WEEK_MS, "7d"),
    )
    .option(
      "--compare [file]",
      "compare with the period before, or with another orchestrator's history in this file",
      notEmpty,
    )
    .option("--all", "cover every project in the store")
    .option("--html <file>", "also write the report to this file, as a web page with charts", notEmpty);
  withHistoryOptions(report).action(async (options) => (await import("../commands/report.ts")).report(options));
}
