import { armed, replay } from "../../src/analysis/replay/replay.ts";
import { budgetOf } from "../../src/config/policy.ts";

/** A run under the default budget. Its calls are not judged, which would need a project. */
const NO_PRICES = { own: [], table: { costOf: () => null } };

export function replayed(run) {
  const events = [...run.events].map((event) => ({ ...event, cut: true }));
  return replay({ ...run, events }, { budget: armed(budgetOf({}, {}), ["loops"]), prices: NO_PRICES });
}
