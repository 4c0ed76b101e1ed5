import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { backtestCommands, replayCommands, reportCommands } from "./define/analysis.ts";
import { approvalCommands } from "./define/approvals.ts";
import { auditCommands } from "./define/audit.ts";
import { effectCommands } from "./define/effects.ts";
import { jobCommands } from "./define/jobs.ts";
import { breakerCommands, snapshotCommands } from "./define/recovery.ts";
import { notifyCommands, serveCommands } from "./define/serve.ts";
import { setupCommands, upkeepCommands } from "./define/setup.ts";
import { exampleText } from "./options.ts";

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
