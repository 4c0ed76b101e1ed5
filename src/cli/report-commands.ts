import { type Command, Option } from "commander";
import { DURATION, type Quantity } from "../config/quantities.ts";
import { withHistoryOptions } from "./history-options.ts";
import { notEmpty, parser, subcommand } from "./options.ts";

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
  withHistoryOptions(report).action(async (options) => (await import("./commands/report.ts")).report(options));
}
