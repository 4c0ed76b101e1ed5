import { type Amounts, formatAmounts } from "../budget.ts";

/** What may change when a job goes on. */
export interface Amendment {
  message?: string;
  extra?: Amounts;
  model?: string;
}

export type Action =
  | ({ type: "continue" } & Amendment)
  | ({ type: "reroute"; lane: string } & Amendment)
  /** Has the work reviewed as it stands. */
  | ({ type: "review"; acceptsChecks?: true } & Amendment)
  | { type: "rollback" }
  /** Calls the job done as it stands. */
  | { type: "accept" }
  | { type: "cancel" };

/** An action after which the job runs again. */
export type GoingOn = Extract<Action, { type: "continue" | "reroute" | "review" }>;

export function goesOn(action: Action): action is GoingOn {
  return action.type === "continue" || action.type === "reroute" || action.type === "review";
}

export interface Option {
  action: Action;
  risk: "R0" | "R1" | "R2";
  rationale: string;
}

export interface BlockedItem {
  problem: string;
  /** What the person must read in order to decide, such as changed lines or a reviewer's findings. */
  lines?: readonly string[];
  attempts: readonly string[];
  /** The first is the one recommended, unless `recommended` says otherwise. */
  options: readonly Option[];
  recommended?: { index: number; why: string };
  whyHumanNeeded: string;
}

export interface Handoff {
  items: readonly BlockedItem[];
}

export interface LetteredOption extends Option {
  letter: string;
}

/** Letters run on from one item to the next, so that a letter names one option in the whole handoff. */
export function letteredOptions({ items }: Handoff): LetteredOption[][] {
  let next = 0;
  return items.map(({ options }) => options.map((option) => ({ ...option, letter: letterAt(next++) })));
}

function letterAt(index: number): string {
  return (index < 26 ? "" : letterAt(Math.floor(index / 26) - 1)) + String.fromCharCode(65 + (index % 26));
}

/** An option's text comes from its action, so that what a person reads is what will run. */
export function describeAction(action: Action): string {
  if (action.type === "cancel") return "Cancel the job and leave the workspace as it is";
  if (action.type === "rollback") return "Roll back all of the job's changes (rollback to task_start), and cancel it";
  if (action.type === "accept") return "Accept the work as it stands, and call the job done";
  const extra = formatAmounts(action.extra ?? {}).join(" and ");
  return [
    verbOf(action),
    extra && ` with ${extra} more`,
    action.model && ` on model ${action.model}`,
    action.message && `, telling the ${action.type === "review" ? "reviewer" : "agent"}: ${action.message}`,
  ]
    .filter(Boolean)
    .join("");
}

function verbOf(action: GoingOn): string {
  if (action.type === "reroute") return `Start the task again on lane ${action.lane}`;
  if (action.type === "continue") return "Continue";
  return action.acceptsChecks ? "Accept the changes to the checks, and go on to the review" : "Run the review again";
}

/** How the message of an option begins that the agent itself proposed. */
export const PROPOSED = "A person chose this: ";

/** What the agent proposed, if the option is the agent's. */
export function proposalOf(action: Action): string | null {
  return action.type === "continue" && action.message?.startsWith(PROPOSED)
    ? action.message.slice(PROPOSED.length)
    : null;
}
