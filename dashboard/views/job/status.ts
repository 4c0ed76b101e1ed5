import { oneLine } from "../../../src/core/text.ts";
import type { Job } from "../../data/types.ts";
import { clockText, dayText } from "../../parts/time.tsx";

/** Where a job stands, in a line. */
export function statusOf(job: Job): { text: string; needsYou: boolean } {
  const asks = job.approvals.some(({ state }) => state === "pending");
  return { text: oneLine(asks ? "A call waits for approval." : textOf(job), 600), needsYou: asks || job.needs_person };
}

function textOf({ state, orphaned, waits_for, retry_at, reason, answer, attempts }: Job): string {
  if (orphaned) return "Its supervisor is gone. A worker takes it back, or run `belay reconcile`.";
  const until = retry_at ? `, until ${dayText(retry_at)} ${clockText(retry_at)}` : "";
  if (waits_for) return `It waits for ${waits_for}${until}.`;
  const attempt = attempts.at(-1);
  if (state === "running" && attempt) return `Attempt ${attempt.number} started at ${clockText(attempt.started_at)}.`;
  return reason ?? (state === "done" ? (answer ?? "It gave no answer.") : "");
}
