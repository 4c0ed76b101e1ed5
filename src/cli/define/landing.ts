import { type Command, Option } from "commander";
import { notEmpty, subcommand } from "../options.ts";

const JOBS = "jobs' ids, the first characters of those ids, or `last`";

export function landingCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/land.ts")> => import("../commands/land.ts");
  subcommand(
    belay,
    "land",
    "list finished jobs' branches, or put them on your branch once they pass together",
    "belay land",
    "belay land --all",
    "belay land 3f9a1c2e --resolve",
  )
    .argument("[job...]", JOBS)
    .option("--all", "land every finished job")
    .option(
      "--into <branch>",
      "the target (default: the branch that was checked out when the job was submitted)",
      notEmpty,
    )
    .option("--squash", "make one commit of each job")
    .option("--resolve", "send a job that conflicts or fails back to its agent, and land it if it then passes")
    .addOption(
      new Option("--pr", "push each branch and open or update its pull request, with gh").conflicts([
        "squash",
        "resolve",
      ]),
    )
    .action(async (jobs, options) => (await load()).land(jobs, options));

  subcommand(belay, "discard", "remove a job's folder and branch", "belay discard last")
    .argument("<job...>", JOBS)
    .option("-y, --yes", "do not ask for confirmation")
    .action(async (jobs, options) => (await load()).discard(jobs, options));
}
