import { type Command, Option } from "commander";
import { countFrom, DURATION } from "../../config/quantities.ts";
import { commandGroup, notEmpty, parser, subcommand } from "../options.ts";

const TIMEOUT_MS = 600_000;

export function effectCommands(belay: Command, program: readonly string[] | null): void {
  const load = (): Promise<typeof import("../commands/effects.ts")> => import("../commands/effects.ts");
  const example = "belay effects run --id invoice-1042 -- ./send-invoice.sh 1042";
  const effects = commandGroup(belay, "effects", "run something at most once, from any language", example);
  subcommand(effects, "run", "run a program once for its id; after that, replay its output and exit code", example)
    .usage("[options] -- <program> [args...]")
    .requiredOption("--id <id>", "names the action; the program gets it as BELAY_ACTION_ID", notEmpty)
    .addOption(new Option("--grade <grade>", "any but R0 needs approval").choices(["R0", "R1", "R2"]).default("R2"))
    .option("--stdin", "read stdin first, and store it as part of the action; without this the program gets none")
    .option("--wait", "wait for approval, instead of exiting 4")
    .addOption(
      new Option("--timeout <duration>", "after this it is stopped, and its outcome is unknown")
        .argParser(parser(DURATION))
        .default(TIMEOUT_MS, "10m"),
    )
    .action(async (options) => (await load()).run(program, options));
  subcommand(effects, "list", "show effects, those of unknown outcome first", "belay effects list --state unknown")
    .addOption(new Option("--state <state>", "only these").choices(["unknown", "running", "open", "done"]))
    .option("--limit <count>", "how many", parser(countFrom(1)), 50)
    .action(async (options) => (await load()).list(options));
  subcommand(
    effects,
    "resolve",
    "say whether an effect of unknown outcome happened",
    "belay effects resolve invoice-1042 --done",
  )
    .argument("<id>")
    .addOption(new Option("--done", "it happened, and never runs again").conflicts("notDone"))
    .addOption(new Option("--not-done", "it did not, and runs when it is next asked for").conflicts("result"))
    .option("--result <json>", "with --done: what later callers get; for a program, its output")
    .action(async (id, options) => (await load()).resolveOne(id, options));
}
