// An audit event in a sentence. The dashboard shows these, and the server searches them.
import type { Waiver } from "../approval.ts";
import { describeOriginals, linesInQuestion } from "../originals/findings.ts";
import { attemptName } from "../run-mode.ts";
import { describeSandbox } from "../sandbox/wording.ts";
import { formatCount, formatDuration, plural } from "../text.ts";
import type { AuditEntry } from "./chain.ts";
import type { Fact } from "./entries.ts";

export type Tone = "quiet" | "info" | "good" | "warn" | "bad";

interface Wording {
  text: string;
  tone: Tone;
  /** More than fits a line. */
  output?: string;
  /** Bookkeeping, which the audit shows and a timeline leaves out. */
  minor?: boolean;
}

const say = (text: string, tone: Tone = "quiet", output?: string): Wording => ({ text, tone, output });
const minor = (text: string): Wording => ({ text, tone: "quiet", minor: true });
const also = (text: string | null | undefined): string => (text ? `: ${text}` : ".");

export const VERDICT_TONES = { allow: "quiet", ask: "warn", deny: "bad" } as const;
export const VERDICTS = { allow: "Allowed", ask: "Asked", deny: "Denied" };
const RESUMED = {
  continue: "to continue",
  reroute: "on another lane",
  review: "for a review",
  rollback: "to roll back",
  accept: "to accept the work",
  cancel: "to cancel",
};

/** How a result begins that is a refusal by Belay or an approver, and one that is Belay's question to the person. */
const REFUSED = /^(PreToolUse:\S+ hook error: )?(Belay |[^\n`]{1,100} denied `)/;
const UNAPPROVED = /^(PreToolUse:\S+ hook error: )?Belay \(R\d\): /;

/** A call that Belay did not let run comes back as a failed result too. */
export function endOf({ ok, output }: Extract<Fact, { type: "result" }>): "ran" | "failed" | "refused" | "unapproved" {
  if (ok) return "ran";
  return UNAPPROVED.test(output) ? "unapproved" : REFUSED.test(output) ? "refused" : "failed";
}

const ENDS = { ran: "Ran", failed: "Failed", refused: "Did not run", unapproved: "Did not run" };

/** Whether the text is in the entry as it is shown, or in one of its values. With a quote in it, it may be a piece of JSON. */
export function mentions({ chain, event }: AuditEntry, title: string | undefined, text: string): boolean {
  const plain = (words: string): string => words.toLowerCase().replaceAll("`", "").replace(/\s+/g, " ");
  const searched = [
    wordingOf(event).text,
    chain,
    title ?? "",
    ...valuesOf(event),
    text.includes('"') ? JSON.stringify(event) : "",
  ];
  return searched.some((each) => plain(each).includes(plain(text)));
}

function valuesOf(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(valuesOf) : [];
}

function ruleOf({ rule, expiresAtMs, everyProject }: Waiver): string {
  const pattern = "command" in rule ? rule.command : "path" in rule ? rule.path : rule.tool;
  return `${expiresAtMs === null ? "lasting" : "temporary"} rule for \`${pattern}\`${everyProject ? " in every project" : ""}`;
}

export function wordingOf(event: Fact): Wording {
  switch (event.type) {
    case "call":
      return say(`${VERDICTS[event.verdict]}: \`${event.command ?? event.summary}\``, VERDICT_TONES[event.verdict]);
    case "result":
      return say(`${ENDS[endOf(event)]}: \`${event.summary}\``, "quiet", event.output);
    case "output":
      return say("The program wrote:", "quiet", event.text);
    case "warning":
      return say(`Warned the agent: ${event.text.replace(/^Belay: /, "")}`, "warn");
    case "notice":
      return say(event.text, "warn");
    case "job.submitted":
      return say(`Submitted by ${event.by} to ${event.lane} as ${event.role}.`);
    case "job.held":
      return say(`Waiting for ${event.waits_for}.`);
    case "job.refused":
      return say(`Lane ${event.lane} turned it away (${event.action})${also(event.breaker)}`, "warn");
    case "job.rerouted":
      return say(`Moved from lane ${event.from} to ${event.to}.`, "warn");
    case "job.moved":
      return say(`Taken by host ${event.to}, from ${event.from}.`);
    case "job.delegated":
      return say(`Delegated job ${event.child} to ${event.lane} as ${event.role}.`);
    case "job.delivered":
      return say(`Delivered to tmux session ${event.session}.`);
    case "job.resumed":
      return say(
        `Resumed by ${event.by} ${RESUMED[event.action.type]}.`,
        "info",
        event.comment ?? messageOf(event.action),
      );
    case "message.sent":
      return say(`${event.by} sent message ${event.number}.`, "info", event.text);
    case "message.delivered":
      return say(`The agent was told message ${event.number}.`);
    case "original_checks":
      return event.outcome === "bent"
        ? say("The original checks fail.", "bad", linesInQuestion(event.findings).join("\n"))
        : say(describeOriginals(event), event.outcome === "passed" ? "good" : "warn");
    case "review":
      return say(
        `The verdict of ${event.lane}: ${event.verdict ?? "none that is clear"}.`,
        event.verdict === "approve" ? "good" : "warn",
        event.findings,
      );
    case "job.requeued":
      return event.cause === "wait" && event.wait_ms > 0
        ? say(`Waiting ${formatDuration(event.wait_ms)} for the provider.`, "warn")
        : minor(`Queued again (${event.cause}).`);
    case "job.cancel_requested":
      return say(`${event.by} asked to cancel it.`);
    case "job.settled": {
      const tone = event.state === "done" ? "good" : event.state === "failed" ? "bad" : "warn";
      const tokens = event.tokens === null ? "" : ` and ${formatCount(event.tokens)} tokens`;
      return say(
        `The job is ${event.state}, after ${formatDuration(event.time_ms)}${tokens}.`,
        tone,
        event.reason ?? undefined,
      );
    }
    case "attempt.started":
      return minor(`Attempt ${event.attempt} started on ${event.lane} (${event.cause}).`);
    case "agent.launched": {
      if (event.cause === "consult") return say(`Consulting ${event.lane}, read-only.`, "info");
      if (event.cause === "review") return say(`Reviewing on ${event.lane}, read-only.`, "info");
      const sandbox = describeSandbox(event);
      return say(`Attempt ${event.attempt} on ${event.lane} as ${event.role}.`, "info", sandbox);
    }
    case "attempt.ended":
      return say(
        `${attemptName(event)} ended. ${event.reason}`,
        event.ending === "failed" ? "bad" : event.ending === "stopped" ? "warn" : "quiet",
      );
    case "job.landed":
      return say(`Landed on ${event.into} as ${event.after.slice(0, 8)}, by ${event.by}.`, "good");
    case "job.not_landed":
      return say(`${event.by} could not land it on ${event.into}. ${event.reason}`, "warn");
    case "job.pushed":
      return say(`Pushed ${event.commit.slice(0, 8)} to ${event.url}, by ${event.by}.`, "info");
    case "job.reverted":
      return say(`${event.undo ? "Brought back" : "Reverted"} on ${event.into}, by ${event.by}.`, "warn");
    case "worktree.discarded":
      return say(`Discarded by ${event.by}. Its work is in ${event.ref}.`, "warn");
    case "check.started":
      return say(`Checking with \`${event.command}\`.`);
    case "check.ended":
      return say(
        `The check \`${event.command}\` ${event.ok ? "passed" : "failed"}.`,
        event.ok ? "good" : "bad",
        event.output,
      );
    case "approval.requested":
      return event.asked
        ? say(`Asked for approval of \`${event.summary}\` (${event.grade}).`, "warn")
        : say(`Denied \`${event.summary}\`, as this job may not ask.`, "bad");
    case "approval.decided": {
      const rule = event.waiver ? `, with a ${ruleOf(event.waiver)}` : "";
      const decided = `${event.approved ? "Approved" : "Denied"} by ${event.by}: \`${event.summary}\`${rule}.`;
      return say(event.comment ? `${decided} They said: ${event.comment}` : decided, event.approved ? "good" : "bad");
    }
    case "rule.removed":
      return say(`${event.by} removed the ${ruleOf(event.waiver)}.`);
    case "approval.applied":
      return minor(`The agent was told of the ${event.approved ? "approval" : "denial"} by ${event.by}.`);
    case "approver.added":
      return say(`${event.by} enrolled ${event.name} as ${event.right}, up to ${event.max_grade}.`);
    case "approver.revoked":
      return say(`${event.by} revoked ${event.name}.`);
    case "effect.claimed":
      return say(
        `Effect ${event.id} was claimed by ${event.by} (${event.grade})${event.approved_by ? `, with the approval of ${event.approved_by}` : ""}.`,
        "quiet",
        event.payload,
      );
    case "effect.refused":
      return say(`Effect ${event.id} was refused: ${event.reason}`, "bad");
    case "effect.settled":
      return say(
        `Effect ${event.id} is ${event.state}${event.via === "person" ? `, says ${event.by}` : ""}${also(event.detail)}`,
        event.state === "unknown" ? "warn" : "quiet",
      );
    case "breaker":
      return say(
        `Breaker ${event.context} is ${event.state.replace("_", "-")} (${event.what}, by ${event.by})${also(event.message)}`,
        event.state === "open" ? "bad" : "quiet",
      );
    case "rollback":
      return say(
        `${event.scope === "undo" ? "Rollback undone" : "Rolled back"} by ${event.by}: ${event.restored} restored, ${event.removed} removed, ${event.conflicts} kept.`,
        "info",
      );
    case "schedule.tick":
      return say(
        `Schedule ${event.schedule} ${event.job ? `queued job ${event.job}.` : `was skipped${also(event.skipped)}`}`,
      );
    case "worktree.committed":
      return say(`Committed ${event.commit.slice(0, 8)} to ${event.branch}.`, "good");
    case "worktree.removed":
      return minor(`${event.by} removed the worktree.`);
    case "operation":
      return minor(`Snapshots were taken around operation ${event.seq}.`);
    case "snapshot.saved":
      return minor(`${event.by} saved snapshot ${event.id}${also(event.note)}`);
    case "snapshots.removed":
      return minor(`${event.by} removed the snapshots of ${plural(event.of.length, "job")}.`);
    case "chain.opened":
      return minor(`The chain of job ${event.job} was opened.`);
    case "chain.inherited":
      return minor(`This chain goes on from a head that was sealed elsewhere, with key ${event.key}.`);
    case "chain.unsealed":
      return say("The head of this chain had no valid seal.", "bad");
    default:
      // Entries are a format that grows, and a newer release may share the store.
      return minor((event as { type: string }).type);
  }
}

function messageOf(action: object): string | undefined {
  return "message" in action && typeof action.message === "string" ? action.message : undefined;
}
