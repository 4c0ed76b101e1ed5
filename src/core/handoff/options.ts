import { type Amounts, METERS, type Meter, spentOn } from "../budget.ts";
import type { Stop } from "../guard-state.ts";
import type { Routing } from "../lanes/routing.ts";
import type { Policy } from "../policy.ts";
import { isOwnCode, type RunMode } from "../run-mode.ts";
import type { Spend } from "../spend.ts";
import { oneLine, plural } from "../text.ts";
import type { Amendment, Option } from "./handoff.ts";

/** What is known of the job when its options are drawn up. */
export interface JobSituation {
  policy: Policy;
  spend: Spend;
  /** How the job's own work is run. */
  mode: RunMode;
  /** A `run` or `resume` command had the job, as opposed to a worker. */
  foreground: boolean;
  excluded: Routing["excluded"];
  strongerModel: string | null;
  /** Null without snapshots. */
  changedFiles: number | null;
  /** What became of a rollback that the settings asked for. */
  rolledBack: string | null;
}

const CANCEL: Option = {
  action: { type: "cancel" },
  risk: "R0",
  rationale: "Nothing more is spent, and the work so far is kept.",
};

/** The options that fit this stop, best first. */
export function optionsFor(stop: Stop, situation: JobSituation): Option[] {
  const { policy, strongerModel } = situation;
  const tell = (message: string, rationale: string): Option => proceed(situation, { message }, rationale);
  if (stop.signal === "fan_out") {
    return [
      tell("Start no more subagents. Finish with the results that you have.", "The subagents' finished work is kept."),
    ];
  }
  if (stop.signal === "exploration") {
    const message = `You were stopped. ${stop.reason} Act on what you have read, or say what is missing.`;
    return [tell(message, "The agent already has this content in its conversation.")];
  }
  if (stop.signal !== "loop") return budgetOptions(stop.signal, situation);

  const seen = stop.output ? ` The last result began: "${oneLine(stop.output, 160)}".` : "";
  const message = `You were stopped. ${stop.reason}${seen} Find the cause before you try again, and take another approach.`;
  const options = [tell(message, "The conversation is kept, and the agent learns what it was repeating.")];
  if (strongerModel) {
    options.push(proceed(situation, { message, model: strongerModel }, `${policy.lane.model} did not find a way out.`));
  }
  for (const { name } of policy.otherLanes.slice(0, 1)) {
    const rationale = "A fresh conversation drops the assumption that led into the loop.";
    const message = `Another agent was stopped on this task, and its changes are still there. ${stop.reason}`;
    options.push({ action: { type: "reroute", lane: name, message, extra: topUp(situation) }, risk: "R0", rationale });
  }
  return options;
}

function budgetOptions(meter: Meter, situation: JobSituation): Option[] {
  const more = (share: number): Amounts => shareOf(meter, situation, share);
  if (isOwnCode(situation.mode)) {
    return [
      proceed(situation, { extra: more(2) }, "The program starts again from the beginning, so its effects may repeat."),
    ];
  }
  const message =
    "Your budget is nearly gone. Start nothing new: leave the work in a sound state and say what remains.";
  return [
    proceed(situation, { extra: more(1) }, `No loop was found, so the task may simply need more ${meter}.`),
    proceed(situation, { extra: more(0.25), message }, "A small sum buys a tidy stop and a report."),
  ];
}

/**
 * Fits a handoff's options to the configured minimum and maximum. A rollback is offered if there is room for two
 * options, cancelling comes last, and options with larger budgets fill up to the minimum.
 */
export function fitOptions(
  own: readonly Option[],
  situation: JobSituation,
  offerRollback = Boolean(situation.changedFiles),
): Option[] {
  const { min, max } = situation.policy.recommendations;
  const rationale = `It undoes ${plural(situation.changedFiles ?? 0, "changed path")}, keeps your own edits, and can itself be undone.`;
  const rollback: Option = { action: { type: "rollback" }, risk: "R1", rationale };
  const options = offerRollback && max > 1 ? [...own.slice(0, max - 1), rollback] : own;
  const shortfall = Math.max(0, min - options.length - 1);
  const padding = Array.from({ length: shortfall }, (_, index) => {
    const extra = {
      ...shareOf("time", situation, index + 3),
      ...(!isOwnCode(situation.mode) && shareOf("tokens", situation, index + 3)),
    };
    return proceed(situation, { extra }, "For a task that is far larger than its budget.");
  });
  return [...options, ...padding, CANCEL].slice(0, max);
}

export function proceed(situation: JobSituation, change: Amendment, rationale: string): Option {
  const extra = { ...topUp(situation), ...change.extra };
  return { action: { type: "continue", ...change, extra }, risk: isOwnCode(situation.mode) ? "R1" : "R0", rationale };
}

/** An option must be able to run, so it adds to any limit that has less than a tenth left. */
export function topUp(situation: JobSituation): Amounts {
  const { limits } = situation.policy.budget;
  const low = METERS.filter((meter) => spentOn(meter, situation.spend) > (limits[meter] ?? Infinity) * 0.9);
  return Object.assign({}, ...low.map((meter) => shareOf(meter, situation, 0.5)));
}

function shareOf(meter: Meter, { policy }: JobSituation, share: number): Amounts {
  const limit = policy.budget.limits[meter];
  if (limit === undefined) return {};
  const amount = Number((limit * share).toPrecision(2));
  return { [meter]: meter === "cost" ? amount : Math.ceil(amount) };
}
