import { type Budget, exceeded, formatReading } from "./budget.ts";
import type { AgentEvent } from "./events.ts";
import type { JobGuard } from "./guard-state.ts";
import { describeGuess } from "./prices.ts";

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
  if (event.type === "usage" && event.reply.pricedAs !== undefined) {
    const { model, pricedAs } = event.reply;
    due.set(`price of ${model}`, describeGuess(model, pricedAs));
  }
  return new Map([...due].filter(([key]) => !noticed.includes(key)));
}
