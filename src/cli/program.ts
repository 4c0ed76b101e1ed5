import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { approvalCommands } from "./approval-commands.ts";
import { auditCommands } from "./audit-commands.ts";
import { backtestCommands } from "./backtest-commands.ts";
import { effectCommands } from "./effect-commands.ts";
import { jobCommands } from "./job-commands.ts";
import { notifyCommands } from "./notify-commands.ts";
import { exampleText } from "./options.ts";
import { breakerCommands, snapshotCommands } from "./recovery-commands.ts";
import { replayCommands } from "./replay-commands.ts";
import { reportCommands } from "./report-commands.ts";
import { serveCommands } from "./serve-commands.ts";
import { setupCommands, upkeepCommands } from "./setup-commands.ts";

/** Each command is loaded only when it runs, which keeps the others' dependencies out of its start-up. */
export function buildProgram(afterDashes: readonly string[] | null): Command {
  const belay = new Command("belay")
    .description("Supervises autonomous coding agents: stops the runaway and lets the healthy run finish.")
    .version(manifest.version)
    .exitOverride()
    .configureOutput({ outputError: () => {} })
    .addHelpText("after", exampleText(["belay demo", 'belay run --agent claude "fix the failing test"']));
  jobCommands(belay, afterDashes);
  snapshotCommands(belay);
  approvalCommands(belay);
  effectCommands(belay, afterDashes);
  breakerCommands(belay);
  backtestCommands(belay);
  replayCommands(belay);
  serveCommands(belay);
  notifyCommands(belay);
  upkeepCommands(belay);
  reportCommands(belay);
  setupCommands(belay);
  auditCommands(belay);
  return belay;
}
