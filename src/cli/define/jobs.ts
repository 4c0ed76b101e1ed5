import { type Command, InvalidArgumentError, Option } from "commander";
import { countFrom, DURATION } from "../../config/quantities.ts";
import { messageOf } from "../../core/errors.ts";
import { ON_ASK } from "../../core/policy.ts";
import { SANDBOX_MODES } from "../../core/sandbox/settings.ts";
import { JOB, notEmpty, parser, repeated, subcommand, withAmounts } from "../options.ts";

export const NO_WAIT = [
  "--no-wait",
  "exit 5 and leave the job queued, instead of waiting for an open breaker or a daily cap",
] as const;
const SUMMARY = ["--summary <file>", "add a Markdown summary of the job to this file"] as const;

export function jobCommands(belay: Command, program: readonly string[] | null): void {
  const loadQueue = (): Promise<typeof import("../commands/queue.ts")> => import("../commands/queue.ts");
  const run = subcommand(
    belay,
    "run",
    "run a job now, and show its steps",
    'belay run --agent claude --tokens 200k "fix the failing test"',
    'belay run --check "npm test" --prompt-file task.md',
    "belay run --time 10m -- ./nightly.sh --full",
  );
  withJobRequest(run).action(async (words, options) =>
    (await import("../commands/run.ts")).run(words, program, options),
  );

  const submit = subcommand(
    belay,
    "submit",
    "queue a job for a worker, and print its id",
    "belay submit --from TODO.md",
    'belay submit --worktree --check "npm test" --prompt "fix the date parser"',
    'belay submit --agent-session tmux:planner --role planner --prompt "plan the migration"',
  );
  submit.option(
    "--from <file>",
    "queue a job, with --worktree, for each open item of this Markdown checklist",
    notEmpty,
  );
  withJobRequest(submit).action(async (words, options) => {
    if (options.from === undefined) return (await loadQueue()).submit(words, program, options);
    return (await import("../commands/submit-list.ts")).submitList(
      options.from,
      words.length > 0 || program !== null,
      options,
    );
  });

  subcommand(
    belay,
    "status",
    "list the latest jobs, or show one job",
    "belay status --since 12h",
    "belay status last --json",
  )
    .argument("[job]", JOB)
    .option("--all", "cover every project in the store")
    .option("--limit <count>", "how many jobs to list (default: 50)", parser(countFrom(1)))
    .option("--since <duration>", "say what each job did in this period, and what to type next", parser(DURATION))
    .action(async (job, options) => (await import("../commands/status.ts")).status(job, options));

  subcommand(belay, "logs", "show a job's steps", "belay logs last --follow")
    .argument("[job]", JOB, "last")
    .option("-f, --follow", "keep printing until the job ends")
    .action(async (job, options) => (await import("../commands/logs.ts")).logs(job, options));

  subcommand(
    belay,
    "wait",
    "wait for jobs, print their results, and exit with their code",
    "belay wait last",
    "belay wait --children",
  )
    .argument("[job...]", `${JOB} (default: last)`)
    .option("--children", "wait for the children of these jobs; inside a job, for its own")
    .option(...SUMMARY)
    .action(async (job, options) => (await loadQueue()).wait(job, options));

  subcommand(belay, "cancel", "stop a job, its child jobs and all their processes", "belay cancel last")
    .argument("<job>", JOB)
    .action(async (job, options) => (await import("../commands/cancel.ts")).cancel(job, options));

  const tell = subcommand(
    belay,
    "tell",
    "send a job a message, or give a done job a follow-up",
    'belay tell last "keep the old flag working too"',
    'belay tell last "now add a test for it" --wait',
  )
    .argument("<job>", JOB)
    .argument("[text...]", "the message")
    .option("--from-pr", "tell the job the open review comments and failed checks of its pull request")
    .option("--wait", "wait for the job, and run a follow-up in this terminal");
  withAmounts(tell, "for a follow-up, raise the budget by").action(async (job, words, options) =>
    (await import("../commands/tell.ts")).tell(job, words, options),
  );

  const resume = subcommand(
    belay,
    "resume",
    "continue a job that is not running or done",
    "belay resume last --option A",
    'belay resume last --message "the fixture is in test/data" --tokens 50k',
  )
    .argument("<job>", JOB)
    .option(
      "--option <letter>",
      "choose an option of the job's handoff; repeat it to answer several problems",
      repeated,
    )
    .option("--keep <path>", "with an option that rolls back, leave this path as it is; may be repeated", repeated)
    .option("--message <text>", "give the agent this message")
    .option(...NO_WAIT)
    .option("--queue", "queue the job for a worker, instead of running it now")
    .option(...SUMMARY)
    .option("--model <name>", "continue with this model");
  withAmounts(resume, "raise the budget by").action(async (job, options) =>
    (await import("../commands/resume.ts")).resume(job, options),
  );
}

/** `run` and `submit` take the same options. */
function withJobRequest(command: Command): Command {
  const onAsk = new Option(
    "--on-ask <action>",
    "what to do when a call needs approval; the default is wait, or deny if the variable CI is set",
  ).choices(ON_ASK);
  const sandbox = new Option(
    "--sandbox <mode>",
    "whether the agent runs in a sandbox; the default is `sandbox` in belay.yaml, or auto",
  ).choices(SANDBOX_MODES);
  command
    .usage("[options] [prompt] | [options] -- <program> [args...]")
    .argument("[prompt...]", "the task; leave it out to read it from stdin, or end it with `-` to append stdin")
    .option(
      "--agent <lane>",
      "the lane that runs the job (default: claude, or else the first whose CLI is installed)",
      notEmpty,
    )
    .option(
      "--agent-session <tmux:name>",
      "send the job to the agent in this tmux session, or start an agent there",
      sessionName,
    )
    .option(
      "--role <role>",
      "what the job may do: worker (default), planner, reviewer, or a role in belay.yaml",
      notEmpty,
    )
    .option("--prompt <text>", "the task, in place of the argument")
    .option("--prompt-file <file>", "read the task from this file")
    .option("--issue <number>", "take the task from this GitHub issue, through gh", issueNumber)
    .option("--title <text>", "a short name for the job")
    .option("--check <command>", "a check that must pass before the job is done; may be repeated", repeated)
    .option("--allow-check-changes", "let the job change its tests and checks, as when the task is to fix a wrong test")
    .option("--protect <glob>", "paths that the job may read and run, but not change; may be repeated", repeated)
    .option("--review <lane>", "a lane that must approve the work before the job is done", notEmpty)
    .option("--artifact <path>", "a file that the job must write, even in a read-only role; may be repeated", repeated)
    .option("--verify <command>", "a command that must succeed, as evidence that the job is done", notEmpty)
    .option(
      "--expect <regex>",
      "a pattern that the output of --verify must match; without --verify, the agent's answer must match it",
      regularExpression,
    )
    .option("--needs <capability>", "run only on a lane that has this capability; may be repeated", repeated)
    .option("--no-fallback", "never move the job to a fallback lane")
    .option(...NO_WAIT)
    .option(
      "--worktree",
      "give the job its own checkout and repository, and commit its work to the branch `belay/<id>`",
    )
    .option(
      "--after <job>",
      "start once this other job is done, with its result and from its branch; may be repeated",
      repeated,
    )
    .option("--base <ref>", "give the job a worktree that starts from this branch or commit", notEmpty)
    .option(
      "--key <text>",
      "prevent duplicates: if a job already has this key, use that job and queue nothing",
      notEmpty,
    )
    .addOption(onAsk)
    .addOption(sandbox)
    .option("--config-ref <ref>", "read belay.yaml and the budget file from this git commit")
    .option(...SUMMARY)
    .option("--model <name>", "use this model instead of the lane's", notEmpty)
    .option(
      "--idle <duration>",
      "end an attempt whose agent is silent for this long (default: 120s)",
      parser(DURATION),
    );
  return withAmounts(command, "stop the job after");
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

function issueNumber(text: string): string {
  if (/^(#?\d+|https:\/\/\S+\/issues\/\d+)$/.test(text)) return text.replace(/^#/, "");
  throw new InvalidArgumentError("It must be an issue's number or address, such as 42.");
}

function sessionName(text: string): string {
  if (/^tmux:./.test(text)) return text.slice("tmux:".length);
  throw new InvalidArgumentError("It must be tmux:NAME, such as tmux:planner.");
}
