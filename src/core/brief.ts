import { formatAmounts } from "./budget.ts";
import type { Job, Turn } from "./job.ts";
import { describeRole } from "./roles.ts";

/** What the agent is told. It explains the limits; it is not what enforces them. */
export function renderBrief(job: Job, turn?: Turn): string {
  if (turn?.cause === "consult") return `# Belay consultation\n\n- Job ID: ${job.id}\n\n## The task\n\n${job.prompt}\n`;
  const { role } = job.policy;
  const checks = job.policy.checks.map(({ command }) => `\n- Check, run when you finish: ${command}`).join("");
  return `# Belay job

- Job ID: ${job.id}
- Target Agent: ${job.policy.lane.name}
- Role: ${role.name.charAt(0).toUpperCase()}${role.name.slice(1)}
- Budget: ${formatAmounts(job.policy.budget.limits).join(", ")}${checks}

${describeRole(role)}

You are running unattended, so nobody can answer a question. Stop your background commands before you answer.
If you cannot finish, end your answer with a YAML list
under the key \`blocked\`. Give each item a \`problem\`, your \`attempts\`, up to ${job.policy.recommendations.max} \`recommendations\` (each
"option_A: what to do | risk: R0 | rationale: why", where R0 is harmless, R1 recoverable and R2 irreversible),
an \`agent_recommendation\` and \`why_human_needed\`. Leave the list out when you have finished.

## Task

${job.prompt}
`;
}

/** For an attempt that has no conversation to carry on, and so needs the whole brief again. */
export function withMessage(brief: string, message: string | null): string {
  return message === null ? brief : `${brief}\n## Since the last attempt\n\n${message}\n`;
}
