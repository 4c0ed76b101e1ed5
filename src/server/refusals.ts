import { BelayError } from "../core/errors.ts";
import type { JobRecord } from "../supervisor/jobs/record.ts";

export function stillWaiting({ id, approvals }: JobRecord): BelayError {
  const pending = approvals.filter(({ state }) => state === "pending").map((each) => `request ${each.id}`);
  const what = pending.join(" and ") || "its request";
  return new BelayError("refused", `Job ${id} waits for approval. Decide ${what} first, or resume it with a message.`);
}

/** Resuming words its refusals for the command, whose flags neither the API nor the dashboard has. */
export function withoutFlags(error: unknown): unknown {
  if (!(error instanceof BelayError)) return error;
  const message = error.message
    .replace(/Give it more with (--.*)\.$/, (_, flags: string) => {
      return `Resume it with more ${flags.replace("--cost", "dollars").replaceAll("--", "")}.`;
    })
    .replace("without --option", "without an option");
  return new BelayError(error.code, message, { cause: error });
}
