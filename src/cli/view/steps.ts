import type { AuditEntry } from "../../core/audit/chain.ts";
import { endOf } from "../../core/audit/wording.ts";
import { type Amounts, formatAmounts } from "../../core/budget.ts";
import { describeAction } from "../../core/handoff/handoff.ts";
import { describeOriginals } from "../../core/originals/findings.ts";
import { attemptName } from "../../core/run-mode.ts";
import { describeSandbox } from "../../core/sandbox/wording.ts";
import { clip, clipStart, formatDuration, oneLine } from "../../core/text.ts";
import { type Paint, safe } from "./terminal.ts";

const CHECK_LINES = 8;
const REVIEW_LINES = 20;
const COMMAND_CHARS = 400;

/** An entry as a step of the job's story, the same live and in `belay logs`. Bookkeeping gives no line. */
export function stepLines({ chain, event }: AuditEntry, paint: Paint, isByHand = false): string[] {
  const indent = "subagent" in event && event.subagent ? "    " : "  ";
  const line = (text: string): string => safe(oneLine(text, 400));
  switch (event.type) {
    case "agent.launched": {
      if (event.cause === "consult") return [paint.bold(line(`Consulting ${event.lane}, read-only.`))];
      if (event.cause === "review") return [paint.bold(line(`Reviewing on ${event.lane}, read-only.`))];
      const attempt = event.attempt > 1 ? `, attempt ${event.attempt}` : "";
      const sandbox = describeSandbox(event);
      const billing = event.billing ? ` Using ${event.billing}.` : "";
      return [
        paint.bold(
          line(
            `Job ${chain} on ${event.lane} as ${event.role}${attempt}. Limits: ${limitsText(event.limits)}.${billing} ${sandbox}`,
          ),
        ),
      ];
    }
    case "call": {
      const call = `${indent}${paint.cyan(event.command === undefined ? ">" : "$")} ${safe(bothEnds(event.command ?? event.summary))}`;
      const reason = line(event.reason?.replace("Belay denied this. ", "") ?? "");
      if (event.verdict === "deny") return [call, paint.red(`${indent}  denied: ${reason}`)];
      // In a job, the entries of the approval follow. By hand the CLI asks, so this entry is all that there is.
      if (!isByHand) return [call];
      if (event.verdict === "ask") return [call, paint.yellow(`${indent}  needs a person (${event.grade}): ${reason}`)];
      return [`${call} ${paint.dim("(allowed)")}`];
    }
    case "result":
      if (endOf(event) === "unapproved") return [paint.red(`${indent}  not run: nobody approved it`)];
      if (endOf(event) !== "failed") return [];
      return [paint.dim(`${indent}  failed: ${safe(oneLine(event.output, 110)) || "no output"}`)];
    case "output":
      return safe(event.text)
        .split("\n")
        .map((text) => `${paint.dim("  |")} ${text}`);
    case "warning":
      return [paint.yellow(`  warned the agent: ${line(event.text.replace(/^Belay: /, ""))}`)];
    case "notice":
      return [paint.yellow(`  notice: ${line(event.text)}`)];
    case "job.resumed":
      return [
        line(
          `Resumed by ${event.by}: ${describeAction(event.action)}${event.comment ? `, saying: ${event.comment}` : ""}`,
        ),
      ];
    case "message.sent":
      return [line(`Message ${event.number} from ${event.by}: ${event.text}`)];
    case "message.delivered":
      return [`  told the agent message ${event.number}`];
    case "original_checks":
      if (event.outcome === "bent") return [paint.red("    the original checks fail")];
      return [`    ${line(describeOriginals(event))}`];
    case "review":
      return [
        ...safe(event.findings)
          .split("\n")
          .slice(-REVIEW_LINES)
          .filter(Boolean)
          .map((text) => `${paint.dim("  |")} ${text}`),
        line(`The verdict of ${event.lane}: ${event.verdict ?? "none that is clear"}.`),
      ];
    case "attempt.ended":
      if (event.cause === "review" && event.ending === "answered") return [];
      return [line(`${attemptName(event)} ended. ${event.reason}`)];
    case "job.requeued":
      return event.cause === "wait" && event.wait_ms > 0
        ? [
            paint.yellow(
              `Waiting ${formatDuration(event.wait_ms)} for the provider. This uses no retry and no time budget.`,
            ),
          ]
        : [];
    case "job.held":
      return [paint.dim(line(`Waiting for ${event.waits_for}.`))];
    case "job.rerouted":
      return [paint.yellow(line(`Moved from lane ${event.from} to ${event.to}.`))];
    case "job.moved":
      return [paint.dim(line(`Taken by host ${event.to}.`))];
    case "job.delivered":
      return [`  ${line(`delivered to tmux session ${event.session}`)}`];
    case "job.delegated":
      return [`    ${line(`delegated job ${event.child} to ${event.lane} as ${event.role}`)}`];
    case "worktree.committed":
      return [`  committed ${event.commit.slice(0, 8)} to ${event.branch}`];
    case "job.landed":
      return [paint.green(line(`Landed on ${event.into} as ${event.after.slice(0, 8)}, by ${event.by}.`))];
    case "job.not_landed":
      return [paint.yellow(line(`Not landed on ${event.into}. ${event.reason}`))];
    case "job.pushed":
      return [line(`Pushed ${event.commit.slice(0, 8)} to ${event.url}, by ${event.by}.`)];
    case "job.reverted":
      return [
        line(
          `${event.undo ? "Brought back" : "Reverted"} on ${event.into} as ${event.commit.slice(0, 8)}, by ${event.by}.`,
        ),
      ];
    case "worktree.discarded":
      return [line(`Discarded by ${event.by}. Its work is in ${event.ref}.`)];
    case "check.started":
      return [`  ${paint.cyan("check")} ${line(event.command)}`];
    case "check.ended":
      return event.ok
        ? [paint.green("    passed")]
        : [
            ...safe(event.output)
              .split("\n")
              .slice(-CHECK_LINES)
              .filter(Boolean)
              .map((text) => `${paint.dim("    |")} ${text}`),
            paint.red("    failed"),
          ];
    case "approval.requested": {
      const next = event.asked ? `needs approval, as request ${event.request}` : "denied, as this job may not ask";
      return [paint.yellow(`    ${next} (${event.grade}): ${line(event.reason)}`)];
    }
    case "approval.applied":
      return [
        (event.approved ? paint.green : paint.red)(
          `    ${event.approved ? "approved" : "denied"} by ${line(event.by)}`,
        ),
      ];
    case "rollback":
      return [
        line(
          `Rollback (${event.scope}) by ${event.by}: ${event.restored} restored, ${event.removed} removed, ${event.conflicts} kept.`,
        ),
      ];
    default:
      return [];
  }
}

function limitsText(limits: Amounts): string {
  if (limits.tokens === undefined)
    return `${formatAmounts(limits).join(", ")} (a plain program reports no tokens or cost)`;
  return `${formatAmounts(limits).join(", ")}${limits.cost === undefined ? ", no cost limit" : " (estimated)"}`;
}

/** What a long command does last matters as much as what it does first. */
function bothEnds(command: string): string {
  const whole = oneLine(command, Number.MAX_SAFE_INTEGER);
  return whole.length <= COMMAND_CHARS
    ? whole
    : `${clip(whole, COMMAND_CHARS / 2)} ${clipStart(whole, COMMAND_CHARS / 2)}`;
}
