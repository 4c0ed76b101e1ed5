import { type Command, Option } from "commander";
import { PRESETS } from "../../core/budget.ts";
import { commandGroup, repeated, subcommand } from "../options.ts";

export function upkeepCommands(belay: Command): void {
  const example = "BELAY_DATABASE_URL=postgres://db.example.com/belay belay store copy";
  const store = commandGroup(belay, "store", "move to PostgreSQL", "belay store copy");
  subcommand(
    store,
    "copy",
    "copy the SQLite store into the database at BELAY_DATABASE_URL",
    "belay store copy --from old.db",
    example,
  ).action(async (options) => (await import("../commands/store.ts")).copy(options));
  subcommand(belay, "init", "write commented configuration; never overwrites", "belay init --preset monorepo")
    .addOption(
      new Option("--preset <name>", "the budget to start from").choices(Object.keys(PRESETS)).default("coding"),
    )
    .action(async (options) => (await import("../commands/init.ts")).init(options));
}

export function setupCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/setup.ts")> => import("../commands/setup.ts");
  subcommand(belay, "doctor", "check the agents, tools and hooks, and say how to mend them", "belay doctor").action(
    async (options) => (await load()).doctor(options),
  );
  const hooks = commandGroup(belay, "hooks", "guard agents that you start yourself", "belay hooks install --user");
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
