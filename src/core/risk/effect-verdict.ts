import type { EffectAction } from "../effect.ts";
import { type Rule, rulesForTool } from "./rules.ts";
import { strictest } from "./ruling.ts";

/** R0 runs, and any other grade asks, unless a `tool` rule or an approver's waiver says otherwise. */
export function verdictOnEffect(action: EffectAction, rules: readonly Rule[]): "allow" | "ask" | "deny" {
  const matched = rulesForTool(rules, `effect:${action.name}`);
  const waived = matched.some((rule) => rule.waives);
  const [rule] = strictest(matched.filter(({ verdict }) => !(waived && verdict === "ask")));
  return rule?.verdict ?? (action.grade === "R0" ? "allow" : "ask");
}
