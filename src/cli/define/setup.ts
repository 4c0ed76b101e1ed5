import { type Command, Option } from "commander";
import { DURATION_OR_ZERO } from "../../config/quantities.ts";
import { PRESETS } from "../../core/budget.ts";
import { parentCommand, parser, repeated, subcommand } from "../options.ts";
import { portOption } from "./serve.ts";

export function setupCommands(belay: Command): void {
  subcommand(
    belay,
    "demo",
    "watch Belay stop a looping agent and land a night's work, with no API key",
    "belay demo",
    "belay demo --serve",
  )
    .option("--serve", "run a night's worth of scripted jobs, and show them in the dashboard")
    .addOption(portOption().implies({ serve: true }))
    .action(async (options) => (await import("../commands/demo.ts")).demo(options));

  subcommand(belay, "init", "write belay.yaml and the budget file, if they are missing", "belay init --preset monorepo")
    .addOption(
      new Option("--preset <name>", "the budget to start from").choices(Object.keys(PRESETS)).default("coding"),
    )
    .action(async (options) => (await import("../commands/init.ts")).init(options));

  const load = (): Promise<typeof import("../commands/setup.ts")> => import("../commands/setup.ts");
  subcommand(belay, "doctor", "check the agents, tools and hooks, and suggest fixes", "belay doctor").action(
    async (options) => (await load()).doctor(options),
  );

  const hooks = parentCommand(belay, "hooks", "guard agents that you start yourself", "belay hooks install --user");
  for (const [verb, description] of [
    ["install", "add Belay's hooks to each agent's settings"],
    ["uninstall", "remove Belay's hooks from each agent's settings"],
  ] as const) {
    subcommand(hooks, verb, description, `belay hooks ${verb} --agent claude`)
      .option("--agent <name>", "only this agent; may be repeated (default: every agent CLI that is found)", repeated)
      .option("--user", "change your user settings, which apply to all projects, instead of this project's settings")
      .action(async (options) => (await load()).hooks(verb, options));
  }
}

export function upkeepCommands(belay: Command): void {
  subcommand(belay, "gc", "remove the old snapshots and merged worktrees of ended jobs", "belay gc --older-than 7d")
    .option(
      "--older-than <duration>",
      "remove snapshots older than this (default: `snapshots.keep` in belay.yaml, or 14d)",
      parser(DURATION_OR_ZERO),
    )
    .option("--dry-run", "list what would be removed, and remove nothing")
    .action(async (options) => (await import("../commands/snapshots.ts")).gc(options));

  const store = parentCommand(belay, "store", "move Belay's data from SQLite to PostgreSQL", "belay store copy");
  subcommand(
    store,
    "copy",
    "copy the SQLite store into the PostgreSQL database at BELAY_DATABASE_URL",
    "belay store copy",
    "BELAY_DATABASE_URL=postgres://db.example.com/belay belay store copy",
  ).action(async (options) => (await import("../commands/store.ts")).copy(options));
}
