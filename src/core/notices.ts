import { type Budget, exceeded, formatReading } from "./budget.ts";
import type { AgentEvent } from "./events.ts";
import type { JobGuard } from "./guard-state.ts";

/** What the user should be told and has not been, by a key that says it once. */
export function dueNotices(
  budget: Budget,
  { spend, noticed }: JobGuard,
  event: AgentEvent | { type: "call" | "end" | "tick" },
): Map<string, string> {
  const due = new Map<string, string>();
  for (const reading of exceeded(budget.notices, spend)) {
    due.set(
      reading.meter,
      `Past the standard budget (${formatReading(reading)}). No limit was set there, so the job goes on.`,
    );
  }
  if (event.type === "usage_unreadable") {
    due.set("unreadable", `Token usage is unknown: ${event.reason}. Time and loop limits still hold.`);
  }
  if (event.type === "usage" && spend.unpriced && budget.limits.cost !== undefined) {
    const model = event.reply.model ?? "the model";
    due.set(
      "unpriced",
      `No price is known for ${model}, so the cost limit rests on the agent's own estimate, if it has one.`,
    );
  }
  return new Map([...due].filter(([key]) => !noticed.includes(key)));
}
