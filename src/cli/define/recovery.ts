import { type Command, Option } from "commander";
import { countFrom, DURATION, DURATION_OR_ZERO } from "../../config/quantities.ts";
import { OPEN_ACTIONS, STRATEGY_NAMES } from "../../core/recovery.ts";
import { SCOPES } from "../../core/timeline.ts";
import { commandGroup, parser, subcommand } from "../options.ts";

const SUBJECT = "a job or a saved snapshot: an id, the start of one, or `last`";

export function snapshotCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/snapshots.ts")> => import("../commands/snapshots.ts");
  subcommand(belay, "diff", "show what a job changed", "belay diff last")
    .argument("<job>", SUBJECT)
    .option("--show-secrets", "give the exact patch, with .env files, keys and the values of secrets")
    .action(async (job, options) => (await load()).diff(job, options));

  subcommand(
    belay,
    "rollback",
    "undo a job's changes, keeping your own",
    "belay rollback last --scope task_start --dry-run",
    "belay rollback last --undo --yes",
  )
    .argument("<job>", SUBJECT)
    .addOption(new Option("--scope <scope>", "how far back").choices(SCOPES).default("last_operation"))
    .addOption(new Option("--undo", "reverse the last rollback").conflicts("scope"))
    .option("--dry-run", "only show what would change")
    .option("-y, --yes", "do not ask")
    .action(async (job, options) => (await import("../commands/rollback.ts")).rollback(job, options));

  subcommand(
    belay,
    "snapshot",
    "save the project's files, to diff or roll back later",
    'belay snapshot --message "before the upgrade"',
  )
    .option("--message <text>", "a note for the audit trail")
    .action(async (options) => (await load()).snapshot(options));

  subcommand(belay, "gc", "remove old snapshots and merged worktrees of ended jobs", "belay gc --older-than 7d")
    .option("--older-than <duration>", "default: snapshots.keep in belay.yaml, or 14d", parser(DURATION_OR_ZERO))
    .option("--dry-run", "only list them")
    .action(async (options) => (await load()).gc(options));
}

export function breakerCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/breaker.ts")> => import("../commands/breaker.ts");
  const breaker = commandGroup(
    belay,
    "breaker",
    "the lanes' circuit breakers, and ones for any script",
    "belay breaker check --context sync && { ./sync.sh && belay breaker record-success --context sync || belay breaker record-error --context sync; }",
  );
  const verbs = [
    ["record-error", "count a failure, and say what to do next", ' --message "HTTP 429" --threshold 5'],
    ["record-success", "count a success", ""],
    ["check", "exit 0 if the work may run, else 5; takes the probe", " && ./sync.sh"],
  ] as const;
  for (const [verb, description, more] of verbs) {
    subcommand(breaker, verb, description, `belay breaker ${verb} --context sync${more}`)
      .requiredOption("--context <name>", "any text that names the breaker")
      .option("--message <text>", "what went wrong")
      .option("--source <label>", "who reports it; `tool` and `provider` guide its class")
      .option("--details <text>", "more text, or JSON with status, code or retry_after_s")
      .addOption(new Option("--strategy <name>", "default: autofix").choices(STRATEGY_NAMES))
      .addOption(
        new Option("--on-open <action>", "the action at the threshold; default: escalate").choices(OPEN_ACTIONS),
      )
      .option("--threshold <count>", "the failures that open it; default: 3", parser(countFrom(1, 10_000)))
      .option("--window <duration>", "also count failures this close together, despite successes", parser(DURATION))
      .option("--cooldown <duration>", "the wait before one probe; default: 5m", parser(DURATION))
      .option(
        "--max-cooldown <duration>",
        "a failed probe doubles the cooldown up to this; default: 2h",
        parser(DURATION),
      )
      .action(async (options) => (await load()).use(verb, options));
  }
  subcommand(breaker, "reset", "close a breaker and clear its escalation", "belay breaker reset --context sync")
    .requiredOption("--context <name>", "the breaker, or a lane for all of its own")
    .action(async (options) => (await load()).reset(options));
  subcommand(breaker, "list", "show the breakers, without taking a probe", "belay breaker list")
    .option("--context <name>", "only this one, or this lane's")
    .action(async (options) => (await load()).list(options));
}
