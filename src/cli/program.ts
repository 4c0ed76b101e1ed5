import { Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { PRESETS } from "../core/budget.ts";
import { approvalCommands } from "./approval-commands.ts";
import { backtestCommands } from "./backtest-commands.ts";
import { effectCommands } from "./effect-commands.ts";
import { jobCommands } from "./job-commands.ts";
import { notifyCommands } from "./notify-commands.ts";
import { exampleText, JOB, repeated, subcommand } from "./options.ts";
import { breakerCommands, snapshotCommands } from "./recovery-commands.ts";
import { replayCommands } from "./replay-commands.ts";
import { reportCommands } from "./report-commands.ts";
import { serveCommands } from "./serve-commands.ts";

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

function upkeepCommands(belay: Command): void {
  const example = "BELAY_DATABASE_URL=postgres://db.example.com/belay belay store copy";
  const store = belay
    .command("store")
    .description("move to PostgreSQL")
    .addHelpText("after", exampleText([example]));
  subcommand(store, "copy", "copy the SQLite store into the database at BELAY_DATABASE_URL", example)
    .option("--from <file>", "by default, belay.db in Belay's home")
    .action(async (options) => (await import("./commands/store.ts")).copy(options));
  subcommand(belay, "init", "write commented configuration; never overwrites", "belay init --preset monorepo")
    .addOption(
      new Option("--preset <name>", "the budget to start from").choices(Object.keys(PRESETS)).default("coding"),
    )
    .action(async (options) => (await import("./commands/init.ts")).init(options));
}

function setupCommands(belay: Command): void {
  const load = (): Promise<typeof import("./commands/setup.ts")> => import("./commands/setup.ts");
  subcommand(belay, "doctor", "check the agents, tools and hooks, and say how to mend them", "belay doctor").action(
    async (options) => (await load()).doctor(options),
  );
  const hooks = belay
    .command("hooks")
    .description("guard agents that you start yourself")
    .addHelpText("after", exampleText(["belay hooks install --user"]));
  for (const [verb, description] of [
    ["install", "merge Belay into agents' settings"],
    ["uninstall", "take Belay out of agents' settings"],
  ] as const) {
    subcommand(hooks, verb, description, `belay hooks ${verb} --agent claude`)
      .option("--agent <name>", "by default, every agent CLI that is found; may be repeated", repeated)
      .option("--user", "your own settings, for all projects, instead of this project's")
      .action(async (options) => (await load()).hooks(verb, options));
  }
  // Only its help is here. The launcher hands the command itself to a smaller bundle.
  subcommand(belay, "hook", "answer one hook on stdin; installed hooks call this", "belay hook claude < payload.json")
    .argument("<agent>")
    .option("--report", "the event is no call, so a failure denies nothing");
}

function auditCommands(belay: Command): void {
  const load = (): Promise<typeof import("./commands/audit.ts")> => import("./commands/audit.ts");
  const audit = belay
    .command("audit")
    .description("read, export and verify the audit trail")
    .addHelpText("after", exampleText(["belay audit verify"]));
  subcommand(audit, "show", "print the entries of a job, or of the project", "belay audit show last")
    .argument("[job]", JOB)
    .action(async (job, options) => (await load()).show(job, options));
  subcommand(audit, "export", "print the project's trail as JSON Lines", "belay audit export > audit.jsonl").action(
    async (options) => (await load()).exportAll(options),
  );
  subcommand(audit, "verify", "check the store, or an export", "belay audit verify audit.jsonl --key belay.pub")
    .argument("[file]", "an export")
    .option("--key <file>", "trust only this public key; may be repeated", repeated)
    .action(async (file, options) => (await load()).verify(file, options));
  subcommand(
    audit,
    "trust",
    "list the keys of a fleet's hosts, or trust those named",
    "belay audit trust ed25519-3f9a1c2e5b7d9f01",
  )
    .argument("[key...]")
    .action(async (names, options) => (await load()).trust(names, options));
  subcommand(
    audit,
    "key",
    "print the public key that verifies this machine's seals",
    "belay audit key > belay.pub",
  ).action(async (options) => (await load()).key(options));
}
