import { type Command, Option } from "commander";
import { SCOPES } from "../../core/timeline.ts";
import { repeated, subcommand } from "../options.ts";

const SNAPSHOT_OWNER = "the id of a job or of a saved snapshot, the first characters of that id, or `last`";

export function snapshotCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/snapshots.ts")> => import("../commands/snapshots.ts");
  subcommand(belay, "diff", "show what a job changed, or what landing it would change", "belay diff last")
    .argument("<job>", SNAPSHOT_OWNER)
    .option("--stat", "list the files with their counts of lines, in place of the patch")
    .option("--show-secrets", "print the exact patch, including .env files, keys and the values of secrets")
    .action(async (job, options) => (await load()).diff(job, options));

  subcommand(
    belay,
    "rollback",
    "undo a job's changes, and keep your own",
    "belay rollback last --scope task_start --dry-run",
    "belay rollback last --undo --yes",
  )
    .argument("<job>", SNAPSHOT_OWNER)
    .addOption(
      new Option("--scope <scope>", "undo only the job's last operation, or everything since the job started")
        .choices(SCOPES)
        .default("last_operation"),
    )
    .addOption(new Option("--undo", "reverse the last rollback").conflicts("scope"))
    .option("--keep <path>", "leave this path as it is, or all that is in this folder; may be repeated", repeated)
    .option("--dry-run", "show what would change, and change nothing")
    .option("-y, --yes", "do not ask for confirmation")
    .action(async (job, options) => (await import("../commands/rollback.ts")).rollback(job, options));

  subcommand(
    belay,
    "snapshot",
    "save the project's files, for a later diff or rollback",
    'belay snapshot --message "before the upgrade"',
  )
    .option("--message <text>", "a note for the audit trail")
    .action(async (options) => (await load()).snapshot(options));
}
