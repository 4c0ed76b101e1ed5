import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { analysisCommands } from "./define/analysis.ts";
import { approvalCommands } from "./define/approvals.ts";
import { auditCommands } from "./define/audit.ts";
import { breakerCommands } from "./define/breakers.ts";
import { effectCommands } from "./define/effects.ts";
import { internalCommands } from "./define/internal.ts";
import { jobCommands } from "./define/jobs.ts";
import { landingCommands } from "./define/landing.ts";
import { notifyCommands, workerCommands } from "./define/serve.ts";
import { setupCommands, upkeepCommands } from "./define/setup.ts";
import { snapshotCommands } from "./define/snapshots.ts";
import { withExamples } from "./options.ts";

const SETUP_GROUP = "Get started:";

/**
 * Defines every command, in the order of `belay --help`. A command's own code is loaded only when it runs, which keeps
 * its dependencies out of the start of the others.
 */
export function buildProgram(afterDashes: readonly string[] | null): Command {
  const belay = new Command("belay")
    .description("Supervises autonomous coding agents: stops the runaway and lets the healthy run finish.")
    .version(manifest.version, "-V, --version", "print Belay's version")
    .helpOption("-h, --help", "show this help")
    .exitOverride()
    .configureOutput({ outputError: () => {} });
  withExamples(belay, ["belay demo", 'belay run --agent claude "fix the failing test"']);

  belay.commandsGroup("Run and follow jobs:");
  jobCommands(belay, afterDashes);

  belay.commandsGroup("Take finished work:");
  landingCommands(belay);

  belay.commandsGroup("See and undo changes:");
  snapshotCommands(belay);

  belay.commandsGroup("Approve risky calls:");
  approvalCommands(belay);

  belay.commandsGroup("Work through the queue:");
  workerCommands(belay);
  notifyCommands(belay);

  belay.commandsGroup(SETUP_GROUP);
  setupCommands(belay);

  belay.commandsGroup("Learn from past jobs:");
  analysisCommands(belay);
  auditCommands(belay);

  belay.commandsGroup("Protect your own scripts:");
  breakerCommands(belay);
  effectCommands(belay, afterDashes);

  belay.commandsGroup("Look after Belay's data:");
  upkeepCommands(belay);

  belay.commandsGroup("Called by programs, not by people:");
  internalCommands(belay);

  // This comes last, since a command that is added later would inherit this heading for its own `help`.
  belay.commandsGroup(SETUP_GROUP).helpCommand("help [command]", "show a command's options and examples");
  return belay;
}
