import { isDeepStrictEqual } from "node:util";
import { laneOf } from "../../config/lanes.ts";
import type { Config } from "../../config/load.ts";
import { policyOfClass } from "../../core/recovery.ts";
import type { Backtest } from "./backtest.ts";

/** Why the columns are the same, where that says nothing of the proposal. Otherwise null. */
export function samenessNote(
  result: Backtest,
  { current, proposed }: { current: Config; proposed: Config },
): string | null {
  const names = [...new Set([...current.lanes.keys(), ...proposed.lanes.keys()])];
  const isSame =
    result.jobs > 0 &&
    isDeepStrictEqual(result.lanes, result.current.lanes) &&
    isDeepStrictEqual(simulated(current, names), simulated(proposed, names));
  return isSame
    ? "The policies differ in nothing that a backtest simulates, so their figures are the same. Budgets, checks and retries are not simulated. For budgets, use `belay replay`."
    : null;
}

function simulated(config: Config, names: readonly string[]): unknown {
  const { lanes, source, laneDefaults, daily, titleRules, classes } = config;
  const usual = laneOf("", {}, source.root, laneDefaults);
  const ofLanes = [...names, ""].map((name) => {
    const { breakers, daily, whenOpen, account, roles, capabilities } = lanes.get(name)?.lane ?? usual;
    return [breakers, daily, whenOpen, account, roles, capabilities, lanes.get(name)?.settings.fallback ?? []];
  });
  return [ofLanes, daily, titleRules, policyOfClass("quota_exhausted", classes).backoffMs];
}
