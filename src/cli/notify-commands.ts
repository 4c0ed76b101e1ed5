import { type Command, Option } from "commander";
import { commandGroup, subcommand } from "./options.ts";

export function notifyCommands(belay: Command): void {
  const load = (): Promise<typeof import("./commands/notify.ts")> => import("./commands/notify.ts");
  const notify = commandGroup(
    belay,
    "notify",
    "test the receivers of notifications, and see what has not reached them",
    "belay notify test",
  );
  subcommand(notify, "test", "send a test to every receiver now", "belay notify test").action(async (options) =>
    (await load()).test(options),
  );
  subcommand(notify, "list", "show notifications that wait or were given up", "belay notify list").action(
    async (options) => (await load()).list(options),
  );
  subcommand(notify, "send", "deliver the notifications that are due", "belay notify send --all")
    .option("--all", "also those that wait for a retry, and those that were given up")
    .addOption(new Option("--linger <project>", "be this project's detached courier").hideHelp())
    .action(async (options) => (await load()).send(options));
}
