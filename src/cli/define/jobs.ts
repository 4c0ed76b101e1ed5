import { type Command, InvalidArgumentError, Option } from "commander";
import { countFrom, DURATION } from "../../config/quantities.ts";
import { messageOf } from "../../core/errors.ts";
import { ON_ASK, SANDBOX_MODES } from "../../core/policy.ts";
import { commandGroup, JOB, notEmpty, parser, repeated, subcommand, withAmounts } from "../options.ts";

const NO_WAIT = ["--no-wait", "exit 5 instead of waiting for a breaker or the next day; the job stays queued"] as const;
const SUMMARY = ["--summary <file>", "write the outcome there, as Markdown"] as const;

export function jobCommands(belay: Command, program: readonly string[] | null): void {
  const queue = (): Promise<typeof import("../commands/queue.ts")> => import("../commands/queue.ts");
  withOrder(
    subcommand(
      belay,
      "run",
      "run a job in the foreground",
      'belay run --agent claude --tokens 200k "fix the failing test"',
      'belay run --check "npm test" --prompt-file task.md',
      "belay run --time 10m -- ./nightly.sh --full",
    ),
  ).action(async (words, options) => (await import("../commands/run.ts")).run(words, program, options));
  withOrder(
    subcommand(
      belay,
      "submit",
      "queue a job for a worker, and print its id",
      'belay submit --worktree --check "npm test" --prompt "fix the date parser"',
      'belay submit --agent-session tmux:planner --role planner --prompt "plan the migration"',
    ),
  ).action(async (words, options) => (await queue()).submit(words, program, options));
  subcommand(belay, "wait", "wait for a job, print its result, and exit with its code", "belay wait last")
    .argument("[job]", JOB, "last")
    .option(...SUMMARY)
    .action(async (job, options) => (await queue()).wait(job, options));
  subcommand(
    belay,
    "status",
    "show one job, or the project's latest",
    "belay status --since 12h",
    "belay status last --json",
  )
    .argument("[job]", JOB)
    .option("--limit <count>", "how many jobs to list (default: 50)", parser(countFrom(1)))
    .option("--since <duration>", "tell what each job did in this time, and what to type next", parser(DURATION))
    .action(async (job, options) => (await import("../commands/status.ts")).status(job, options));
  subcommand(belay, "logs", "show a job's steps", "belay logs last --follow")
    .argument("[job]", JOB, "last")
    .option("-f, --follow", "keep printing until the job ends")
    .action(async (job, options) => (await import("../commands/logs.ts")).logs(job, options));
  subcommand(belay, "cancel", "stop a job, its children and all that they started", "belay cancel last")
    .argument("<job>", JOB)
    .action(async (job, options) => (await import("../commands/cancel.ts")).cancel(job, options));
  const resume = subcommand(
    belay,
    "resume",
    "carry on a job that is blocked, waiting, queued, failed or cancelled",
    "belay resume last --option A",
    'belay resume last --message "the fixture is in test/data" --tokens 50k',
  )
    .argument("<job>", JOB)
    .option("--option <letter>", "take this option of the handoff")
    .option("--message <text>", "tell the agent this")
    .option(...NO_WAIT)
    .option("--queue", "leave it for a worker, and return at once")
    .option(...SUMMARY)
    .option("--model <name>", "go on with another model");
  withAmounts(resume, "add").action(async (job, options) =>
    (await import("../commands/resume.ts")).resume(job, options),
  );
  workerCommands(belay);
  sessionCommands(belay);
}

/** `run` and `submit` take the same options. */
function withOrder(command: Command): Command {
  command
    .usage("[options] [prompt] | [options] -- <program> [args...]")
    .argument("[prompt...]", "the task; none reads it from stdin, and a last `-` appends stdin to it")
    .option("--agent <lane>", "the lane to run on (default: claude)", notEmpty)
    .option(
      "--agent-session <tmux:name>",
      "deliver it to the agent in this tmux session, or start one there",
      sessionName,
    )
    .option("--role <role>", "worker (default), planner, reviewer, or one of your own", notEmpty)
    .option("--prompt <text>", "the task, as an option")
    .option("--prompt-file <file>", "read the task from a file")
    .option("--title <text>", "a short name for the job")
    .option("--check <command>", "must pass for the job to be done; may be repeated", repeated)
    .option("--artifact <path>", "a file that the job must write, whatever its role; may be repeated", repeated)
    .option("--verify <command>", "must succeed for the job to be done", notEmpty)
    .option("--expect <regex>", "must match the output of --verify, or else the answer", regularExpression)
    .option("--needs <capability>", "only a lane that has it may take the job; may be repeated", repeated)
    .option("--no-fallback", "stay on this lane while it is open")
    .option(...NO_WAIT)
    .option("--worktree", "work in a git worktree of its own, and commit to the branch belay/<id>")
    .option("--after <job>", "start when that job is done, with its result and from its branch", notEmpty)
    .option("--key <text>", "if a job already has this key, give that job and queue nothing", notEmpty)
    .addOption(
      new Option("--on-ask <action>", "when a call needs approval (default: wait, or deny if CI is set)").choices(
        ON_ASK,
      ),
    )
    .addOption(new Option("--sandbox <mode>", "overrides belay.yaml (default: auto)").choices(SANDBOX_MODES))
    .option("--config-ref <ref>", "read belay.yaml and the budget from this git commit")
    .option(...SUMMARY)
    .option("--model <name>", "overrides the lane's model", notEmpty)
    .option("--idle <duration>", "end an attempt that gives no sign for this long (default: 120s)", parser(DURATION));
  return withAmounts(command, "stop past");
}

function regularExpression(text: string): string {
  notEmpty(text);
  try {
    new RegExp(text);
    return text;
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error).replace(/\.$/, "")}. A backslash makes a character literal.`);
  }
}

function sessionName(text: string): string {
  if (/^tmux:./.test(text)) return text.slice("tmux:".length);
  throw new InvalidArgumentError("It must be tmux:NAME, such as tmux:planner.");
}

function workerCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/worker.ts")> => import("../commands/worker.ts");
  subcommand(belay, "worker", "run this project's queued jobs and schedules", "belay worker --once")
    .option("--once", "stop when no job is left that can go on without a person")
    .addOption(new Option(...NO_WAIT).implies({ once: true }))
    .action(async (options) => (await load()).worker(options));
  subcommand(belay, "reconcile", "take back the jobs of workers that have died", "belay reconcile").action(
    async (options) => (await load()).reconcileJobs(options),
  );
}

function sessionCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/job.ts")> => import("../commands/job.ts");
  const job = commandGroup(
    belay,
    "job",
    "for an agent without hooks, to report on a job in its tmux session",
    "belay job ack 3f9a1c2e",
  );
  subcommand(job, "ack", "say that the job has arrived", "belay job ack 3f9a1c2e")
    .argument("[job]", "its id; by default, the one in this session")
    .action(async (id, options) => (await load()).report("ack", id, options));
  subcommand(job, "done", "say that the job is finished", 'belay job done 3f9a1c2e --result "The parser is fixed."')
    .argument("[job]", "its id; by default, the one in this session")
    .addOption(new Option("--result <text>", "the answer").conflicts(["resultFile", "error"]))
    .option("--result-file <file>", "read the answer from a file, or from stdin if it is -")
    .option("--error <text>", "it failed, for this reason")
    .action(async (id, options) => (await load()).report("done", id, options));
}
