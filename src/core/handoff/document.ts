import { oneLine } from "../text.ts";
import { describeAction, type Handoff, type LetteredOption, letteredOptions } from "./handoff.ts";

/** An item as `HANDOFF.md` and `--json` give it. */
export interface BlockedEntry {
  problem: string;
  lines?: readonly string[];
  attempts: readonly string[];
  recommendations: string[];
  agent_recommendation: string;
  why_human_needed: string;
}

export function blockedEntries(handoff: Handoff): BlockedEntry[] {
  const lettered = letteredOptions(handoff);
  return handoff.items.map((item, index) => {
    const options = lettered[index] ?? [];
    const chosen = options[item.recommended?.index ?? 0];
    return {
      problem: item.problem,
      ...(item.lines && { lines: item.lines }),
      attempts: item.attempts,
      recommendations: options.map(recommendation),
      agent_recommendation: `option_${chosen?.letter}: ${item.recommended?.why ?? chosen?.rationale}`,
      why_human_needed: item.whyHumanNeeded,
    };
  });
}

function recommendation({ letter, action, risk, rationale }: LetteredOption): string {
  return `option_${letter}: ${field(describeAction(action))} | risk: ${risk} | rationale: ${field(rationale)}`;
}

/** Scripts split a recommendation at its bars, so a quoted pipeline must not add one. */
function field(text: string): string {
  return oneLine(text, 2000).replaceAll("|", "¦");
}
