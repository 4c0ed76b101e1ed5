import { type Command, Option } from "commander";
import { countFrom, DURATION } from "../../config/quantities.ts";
import { OPEN_ACTIONS, STRATEGY_NAMES } from "../../core/recovery.ts";
import { parentCommand, parser, subcommand } from "../options.ts";

export function breakerCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/breaker.ts")> => import("../commands/breaker.ts");
  const breaker = parentCommand(
    belay,
    "breaker",
    "use a circuit breaker in a script, or see and reset the breakers of lanes",
    "belay breaker check --context sync && { ./sync.sh && belay breaker record-success --context sync || belay breaker record-error --context sync; }",
  );
  const verbs = [
    ["record-error", "count a failure, and say what to do next", ' --message "HTTP 429" --threshold 5'],
    ["record-success", "count a success", ""],
    [
      "check",
      "exit 0 if the work may run, or 5 if the breaker is open; after a cooldown, one caller passes as the probe",
      " && ./sync.sh",
    ],
  ] as const;
  for (const [verb, description, more] of verbs) {
    subcommand(breaker, verb, description, `belay breaker ${verb} --context sync${more}`)
      .requiredOption("--context <name>", "the breaker's name, which can be any text")
      .option("--message <text>", "the error message")
      .option("--source <label>", "where the error came from; `tool` and `provider` help Belay to classify it")
      .option("--details <text>", "more about the error: text, or JSON with `status`, `code` or `retry_after_s`")
      .addOption(
        new Option(
          "--strategy <name>",
          "autofix, the default, retries below the threshold; escalation acts on the first failure",
        ).choices(STRATEGY_NAMES),
      )
      .addOption(
        new Option("--on-open <action>", "what to do when the breaker opens; the default is escalate").choices(
          OPEN_ACTIONS,
        ),
      )
      .option(
        "--threshold <count>",
        "how many failures in a row open the breaker (default: 3)",
        parser(countFrom(1, 10_000)),
      )
      .option(
        "--window <duration>",
        "also open when that many failures fall within this period, even with successes between them",
        parser(DURATION),
      )
      .option(
        "--cooldown <duration>",
        "how long the breaker stays open before it allows one probe (default: 5m)",
        parser(DURATION),
      )
      .option(
        "--max-cooldown <duration>",
        "each failed probe doubles the cooldown, up to this limit (default: 2h)",
        parser(DURATION),
      )
      .action(async (options) => (await load()).use(verb, options));
  }
  subcommand(breaker, "reset", "close a breaker and clear its escalation", "belay breaker reset --context sync")
    .requiredOption("--context <name>", "the breaker's name, or a lane's name to reset all of that lane's breakers")
    .option("--lane", "reset the lane, although a script's breaker has the same name")
    .action(async (options) => (await load()).reset(options));
  subcommand(breaker, "list", "list the breakers and their states, without using up a probe", "belay breaker list")
    .option("--context <name>", "list only this breaker, or this lane's breakers")
    .action(async (options) => (await load()).list(options));
}
