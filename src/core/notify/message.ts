import type { Approval } from "../approval.ts";
import type { Redactor } from "../audit/redact.ts";
import type { Breaker } from "../breaker.ts";
import type { Effect } from "../effect.ts";
import { describeAction, letteredOptions } from "../handoff/handoff.ts";
import { type Job, reasonOf } from "../job.ts";
import type { LaneBreaker } from "../lanes/breakers.ts";
import { clip, formatDuration, oneLine, plural } from "../text.ts";
import type { NotifyKind } from "./receivers.ts";

const MAX_TITLE_CHARS = 150;
const MAX_LINE_CHARS = 400;
/** At three bytes each, this stays under the 4,096 past which ntfy makes a message an attachment. */
const MAX_TEXT_CHARS = 1200;

/** A change of state that somebody may want to hear of. */
export type Occurrence =
  | { type: "requested"; approval: Approval; job: Job | null }
  | { type: "settled"; job: Job; byHand: boolean }
  | { type: "ready"; jobs: readonly Job[] }
  | { type: "effect_unknown"; effect: Effect; why: string }
  | { type: "escalated"; context: string; error: string | null }
  | { type: "script_tripped"; context: string; breaker: Breaker; error: string | null }
  | { type: "lane_tripped"; tripped: LaneBreaker; job: string };

/** What a notification says, whatever its receiver. */
export interface Message {
  kind: NotifyKind | "test";
  /** Finer than the kind, such as `job.failed`. */
  type: string;
  project: string;
  title: string;
  text: string;
  /** The page of the dashboard to link to, relative to its address. */
  path: string;
  /** What to type instead of following the link. It holds nothing that an agent chose. */
  command: string;
  job: string | null;
  request: string | null;
  atMs: number;
}

type Draft = Pick<Message, "kind" | "type" | "title" | "path" | "command"> &
  Partial<Pick<Message, "job" | "request">> & { lines: readonly (string | null)[] };

/** Null if the occurrence calls for no notification. */
export function compose(project: string, occurrence: Occurrence, redact: Redactor, nowMs: number): Message | null {
  const draft = draftOf(occurrence, nowMs);
  return draft && finish(project, draft, redact, nowMs);
}

export function testMessage(project: string, nowMs: number): Message {
  const lines = ["This receiver works. Nothing needs you."];
  const draft = {
    kind: "test",
    type: "test",
    title: "A test from Belay",
    path: "/#/",
    command: "belay status",
  } as const;
  return finish(project, { ...draft, lines }, (text) => text, nowMs);
}

/** Text that Belay did not write, made fit for one line. It is redacted first: half a secret would not be recognised. */
export function tidy(text: string, redact: Redactor, maxChars: number): string {
  // A line break is shown, since in a shell command it separates two programs.
  const marked = redact(text).trim().replace(/\r?\n/g, " \u21b5 ");
  return oneLine(marked, maxChars).replace(/[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

function finish(project: string, { lines, title, ...rest }: Draft, redact: Redactor, atMs: number): Message {
  const text = lines.flatMap((line) => (line ? tidy(line, redact, MAX_LINE_CHARS) : [])).join("\n");
  return {
    job: null,
    request: null,
    ...rest,
    project,
    title: tidy(title, redact, MAX_TITLE_CHARS),
    text: clip(text, MAX_TEXT_CHARS),
    atMs,
  };
}

function draftOf(occurrence: Occurrence, nowMs: number): Draft | null {
  const breakers = { path: "/#/lanes", command: "belay breaker list" };
  switch (occurrence.type) {
    case "requested":
      return requested(occurrence.approval, occurrence.job);
    case "settled":
      return settled(occurrence.job, occurrence.byHand);
    case "ready": {
      const { length } = occurrence.jobs;
      return {
        kind: "ready",
        type: "branches.ready",
        title: length === 1 ? "A branch is ready to land" : `${length} branches are ready to land`,
        lines: occurrence.jobs.map(({ id, title }) => `${id}: ${title}`),
        path: "/#/review",
        command: "belay land",
      };
    }
    case "effect_unknown": {
      const { id, job } = occurrence.effect;
      return {
        kind: "handoff",
        type: "effect.unknown",
        title: `An effect's outcome is unknown: ${id}`,
        lines: [`Why: ${occurrence.why}`, "It does not run again until it is resolved."],
        path: job ? `/#/jobs/${job}` : "/#/",
        command: "belay effects list --state unknown",
        job,
      };
    }
    case "escalated": {
      const lines = [lastError(occurrence.error), "It stays escalated until a person resets it."];
      return {
        kind: "handoff",
        type: "script.escalated",
        title: `A script escalated: ${occurrence.context}`,
        lines,
        ...breakers,
      };
    }
    case "script_tripped": {
      const { context, breaker, error } = occurrence;
      const lines = [cooling(breaker, nowMs), lastError(error)];
      return {
        kind: "trip",
        type: "script.tripped",
        title: `A script's breaker opened: ${context}`,
        lines,
        ...breakers,
      };
    }
    case "lane_tripped": {
      const { lane, kind, context, breaker, lastError: error } = occurrence.tripped;
      const next = kind === "login" ? "Log in again, and then reset it." : cooling(breaker, nowMs);
      const lines = [`Breaker: ${context}`, next, lastError(error)];
      const title = `Lane ${lane} tripped its ${kind} breaker`;
      return { kind: "trip", type: "lane.tripped", title, lines, job: occurrence.job, ...breakers };
    }
  }
}

function requested({ id, call, grade, reason, effect }: Approval, job: Job | null): Draft {
  const input = call.input === undefined ? [] : [JSON.stringify(call.input)];
  return {
    kind: "approval",
    type: "approval.requested",
    title: `Approval needed (${grade}): ${job?.title ?? `effect ${effect?.id}`}`,
    lines: [
      `Action: ${call.command ?? [call.tool, ...call.paths, ...input].join(" ")}`,
      `Why: ${reason}`,
      job && `Job ${job.id}, on lane ${job.policy.lane.name}.`,
    ],
    path: `/#/requests/${id}`,
    command: `belay approve ${id}`,
    job: job?.id ?? null,
    request: id,
  };
}

function settled({ id, title, status, answer, ancestors }: Job, byHand: boolean): Draft | null {
  const common = { type: `job.${status.state}`, path: `/#/jobs/${id}`, command: `belay status ${id}`, job: id };
  const why = reasonOf(status) && `Why: ${reasonOf(status)}`;
  switch (status.state) {
    case "blocked": {
      const options = letteredOptions(status.handoff).flat();
      const lines = [why, ...options.map(({ letter, action }) => `${letter}: ${describeAction(action)}`)];
      return { ...common, kind: "handoff", title: `Job ${id} needs a decision: ${title}`, lines };
    }
    case "done":
    case "failed":
    case "dropped":
    case "cancelled": {
      // A child reports to its parent, and a person who typed a prompt by hand sees how it ends.
      if (ancestors.length > 0 || byHand) return null;
      const verb = { done: "is done", failed: "failed", dropped: "was dropped", cancelled: "was cancelled" }[
        status.state
      ];
      const lines = [why ?? (answer?.trim() ? `Answer: ${answer}` : "It gave no answer.")];
      return { ...common, kind: "finished", title: `Job ${id} ${verb}: ${title}`, lines };
    }
    default:
      return null;
  }
}

function cooling(breaker: Breaker, nowMs: number): string | null {
  if (breaker.state !== "open") return null;
  return `After ${plural(breaker.errors, "failure")} it is open, and offers a probe in ${formatDuration(breaker.untilMs - nowMs)}.`;
}

function lastError(error: string | null): string | null {
  return error && `Last error: ${error}`;
}
