import { type Command, Option } from "commander";
import { DOLLARS, DURATION, TOKENS } from "../config/quantities.ts";
import { JOB, parser, repeated, subcommand } from "./options.ts";

export function replayCommands(belay: Command): void {
  subcommand(
    belay,
    "replay",
    "see which past runs the project's budget would have stopped",
    "belay replay",
    "belay replay --suggest",
    "belay replay --job last --tokens 200k",
    "belay replay runs.jsonl.gz --signals loops",
  )
    .argument(
      "[file...]",
      "transcripts of Claude Code, Codex or Gemini CLI, or traces; default: this project's transcripts",
    )
    .option("--job <job>", `one of Belay's own jobs: ${JOB}; may be repeated`, repeated)
    .addOption(new Option("--jobs", "all of the project's jobs").conflicts("job"))
    .option("--signals <list>", "what may stop a run", "loops,tokens,time,cost")
    .option("--tokens <count>", "try this token limit", parser(TOKENS))
    .option("--time <duration>", "try this time limit", parser(DURATION))
    .option("--cost <usd>", "try this limit in estimated US dollars", parser(DOLLARS))
    .addOption(
      new Option("--suggest", "print a budget file that is fitted to these runs").conflicts([
        "signals",
        "tokens",
        "time",
        "cost",
      ]),
    )
    .action(async (files, options) => (await import("./commands/replay.ts")).replayRuns(files, options));
}
