import { type Command, Option } from "commander";
import { parentCommand, subcommand } from "../options.ts";

const SESSION_JOB = "the job's id (default: the job in this tmux session)";

/** The commands that agents and their hooks call. */
export function internalCommands(belay: Command): void {
  // Only its help is here. The launcher hands the command itself to a smaller bundle.
  subcommand(belay, "hook", "answer an agent's hook event, read from stdin", "belay hook claude < payload.json")
    .argument("<agent>", "the agent that sent the event")
    .option("--report", "the event is not a call, so deny nothing if Belay fails to handle it");

  const load = (): Promise<typeof import("../commands/job.ts")> => import("../commands/job.ts");
  const job = parentCommand(
    belay,
    "job",
    "report on a job, from a tmux agent that has no hooks",
    "belay job ack 3f9a1c2e",
  );
  subcommand(job, "ack", "report that the agent has received the job", "belay job ack 3f9a1c2e")
    .argument("[job]", SESSION_JOB)
    .action(async (id, options) => (await load()).report("ack", id, options));
  subcommand(
    job,
    "done",
    "report that the agent has finished the job",
    'belay job done 3f9a1c2e --result "The parser is fixed."',
  )
    .argument("[job]", SESSION_JOB)
    .addOption(new Option("--result <text>", "the agent's answer").conflicts(["resultFile", "error"]))
    .option("--result-file <file>", "read the answer from this file; `-` means stdin")
    .option("--error <text>", "report that the job failed, for this reason")
    .action(async (id, options) => (await load()).report("done", id, options));
}
