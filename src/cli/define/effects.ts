import { type Command, Option } from "commander";
import { countFrom, DURATION } from "../../config/quantities.ts";
import { notEmpty, parentCommand, parser, subcommand } from "../options.ts";

const TIMEOUT_MS = 600_000;

export function effectCommands(belay: Command, program: readonly string[] | null): void {
  const load = (): Promise<typeof import("../commands/effects.ts")> => import("../commands/effects.ts");
  const example = "belay effects run --id invoice-1042 -- ./send-invoice.sh 1042";
  const effects = parentCommand(belay, "effects", "run an action at most once, from any language", example);
  subcommand(
    effects,
    "run",
    "run a program once; a later call with the same id gets the saved output and exit code",
    example,
  )
    .usage("[options] -- <program> [args...]")
    .requiredOption("--id <id>", "the action id, which the program gets as BELAY_ACTION_ID", notEmpty)
    .addOption(
      new Option("--grade <grade>", "how hard the action is to undo; R1 and R2 need approval")
        .choices(["R0", "R1", "R2"])
        .default("R2"),
    )
    .option(
      "--stdin",
      "pass stdin to the program, and store it as part of the action; otherwise the program gets no input",
    )
    .option("--wait", "wait for approval, instead of exiting 4")
    .addOption(
      new Option("--timeout <duration>", "stop the program after this long, and record its outcome as unknown")
        .argParser(parser(DURATION))
        .default(TIMEOUT_MS, "10m"),
    )
    .action(async (options) => (await load()).run(program, options));
  subcommand(
    effects,
    "list",
    "list effects, starting with those whose outcome is unknown",
    "belay effects list --state unknown",
  )
    .addOption(
      new Option("--state <state>", "list only the effects in this state").choices([
        "unknown",
        "running",
        "open",
        "done",
      ]),
    )
    .option("--limit <count>", "how many effects to list", parser(countFrom(1)), 50)
    .action(async (options) => (await load()).list(options));
  subcommand(
    effects,
    "resolve",
    "record whether an effect with an unknown outcome happened",
    "belay effects resolve invoice-1042 --done",
  )
    .argument("<id>", "the action id")
    .addOption(new Option("--done", "the effect happened, so it must never run again").conflicts("notDone"))
    .addOption(
      new Option("--not-done", "the effect did not happen, so it runs when it is next requested").conflicts("result"),
    )
    .option("--result <json>", "with --done, the result that later callers get; for a program, this is its output")
    .action(async (id, options) => (await load()).resolveOne(id, options));
}
