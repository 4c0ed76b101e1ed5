import type { Command } from "commander";
import { withHistoryOptions } from "./history-options.ts";
import { notEmpty, subcommand } from "./options.ts";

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
  withHistoryOptions(command).action(async (options) => (await import("./commands/backtest.ts")).runBacktest(options));
}
