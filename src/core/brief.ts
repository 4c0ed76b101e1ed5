import { formatAmounts } from "./budget.ts";
import type { AttemptReason, Job } from "./job.ts";
import { WAY_OUT } from "./messages.ts";
import { mustReport, type Policy } from "./policy.ts";
import { describeRole } from "./roles.ts";
import { runModeOf } from "./run-mode.ts";
import { clipStart } from "./text.ts";

const MAX_HANDOVER_CHARS = 100_000;

/** Opens the prompt of an attempt that carries on a conversation. */
export const CONTINUE = "Continue with the task.";

const DELEGATING = `To delegate a part, commit your work and run \`belay submit "TASK"\`. It prints the id of a child job, which has a branch of its own.
\`belay wait --children\` waits for your children, and \`belay land --all\` checks their work and puts it on your branch.`;

/** The task in a prompt that is a brief. Null for a prompt that Belay did not write. */
export function taskInBrief(prompt: string): string | null {
  return /^# Belay (?:job|consultation|review)\n.*?\n## (?:Task|The task)\n\n(.*)/s.exec(prompt)?.[1] ?? null;
}

/** What the agent is told. It explains the limits; it is not what enforces them. */
export function renderBrief(job: Job, why?: AttemptReason): string {
  const mode = runModeOf(job, why);
  if (mode.purpose === "consult")
    return `# Belay consultation\n\n- Job ID: ${job.id}\n\n## The task\n\n${job.prompt}\n`;
  const { role, recommendations } = job.policy;
  const { after } = job;
  const sections = [
    "# Belay job",
    facts(job).join("\n"),
    describeRole(role),
    role.write === null && mode.seesCalls && mode.kind !== "library" && DELEGATING,
    mode.kind === "tmux" && !mode.seesCalls && reporting(job),
    `You are running unattended, so nobody can answer a question. Stop your background commands before you answer.
If you cannot finish, end your answer with a YAML list
under the key \`blocked\`. Give each item a \`problem\`, your \`attempts\`, up to ${recommendations.max} \`recommendations\` (each
"option_A: what to do | risk: R0 | rationale: why", where R0 is harmless, R1 recoverable and R2 irreversible),
an \`agent_recommendation\` and \`why_human_needed\`. Leave the list out when you have finished.
${WAY_OUT}`,
    `## Evidence owed\n\n${evidenceOwed(job).join("\n")}`,
    ...after.map(
      ({ id, answer }) =>
        answer && `## The result of job ${id}, which this one follows\n\n${clipStart(answer, MAX_HANDOVER_CHARS)}`,
    ),
    `## Task\n\n${job.prompt}`,
  ];
  return `${sections.filter(Boolean).join("\n\n")}\n`;
}

function facts(job: Job): string[] {
  const { lane, role, budget, idleMs, protect } = job.policy;
  const { kind, seesCalls } = runModeOf(job);
  const idleWithoutHooks = kind === "tmux" ? " (to acknowledge the job)" : " (not applied to a plain program)";
  const { time = 0, ...others } = budget.limits;
  return [
    `Job ID: ${job.id}`,
    `Target Agent: ${lane.name}${job.session ? ` (session: tmux:${job.session.name})` : ""}`,
    `Role: ${role.name.charAt(0).toUpperCase()}${role.name.slice(1)}`,
    `Timeout: ${Math.floor(time / 1000)}s`,
    `Idle: ${idleMs / 1000}s${seesCalls ? "" : idleWithoutHooks}`,
    ...(seesCalls ? [`Budget: ${formatAmounts(others).join(", ")}`] : []),
    ...(protect.length > 0 ? [`Protected, which you may read and run but not change: ${protect.join(", ")}`] : []),
    ...job.after.flatMap(({ id, branch }) =>
      branch ? `Follows: job ${id}, whose work is on the branch ${branch}` : [],
    ),
    ...(job.worktree ? [`Worktree: ${job.workspace}. Belay commits your work to ${job.worktree.branch}.`] : []),
  ].map((fact) => `- ${fact}`);
}

function reporting({ id }: Job): string {
  return `Before anything else, run \`belay job ack ${id}\`. When you have finished, run
\`belay job done ${id} --result "your answer"\`, or give a long answer with \`--result-file FILE\`.
Belay cannot hold your calls for approval, so do nothing irreversible: say in your answer what you would do.`;
}

function evidenceOwed({ policy }: Job): string[] {
  return [
    "- Your final answer, which is kept as the job's result.",
    ...policy.checks.map(({ command }) => `- Check, run when you finish: ${command}`),
    ...[...describeEvidence(policy), ...describeScrutiny(policy)].map((line) => `- ${line}`),
  ];
}

function describeScrutiny({ checks, allowCheckChanges, review }: Policy): string[] {
  const originals = allowCheckChanges
    ? "For this task you may change the tests and the checks themselves."
    : "If you change existing tests or a check's settings or scripts, Belay also runs the originals. Update a test only where the task changes what it should expect.";
  return [...(checks.length > 0 ? [originals] : []), ...(review ? ["A reviewer must approve your diff."] : [])];
}

function describeEvidence(policy: Policy): string[] {
  const { artifacts, verify, expect } = policy.evidence;
  const source = verify || mustReport(policy) ? "The verification's output" : "Your answer";
  const lines = [
    ...artifacts.map((path) => `Artifact, which you must write and not leave empty (its folder exists): ${path}`),
    verify && `Verification, run when you finish: ${verify}`,
    expect && `${source} must match the regular expression: ${expect}`,
    mustReport(policy) &&
      "A report at the end of your answer, which Belay verifies: a line `artifact: PATH` for each file that you wrote as the result, a line `verification_command: COMMAND` that shows the result to be right, and a line `verification_value: TEXT` with a part of what that command prints.",
  ];
  return lines.filter((line) => typeof line === "string");
}

/** For an attempt that has no conversation to carry on, and so needs the whole brief again. */
export function withMessage(brief: string, message: string | null): string {
  return message === null ? brief : `${brief}\n## Since the last attempt\n\n${message}\n`;
}
