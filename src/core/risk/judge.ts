import { messageOf } from "../errors.ts";
import type { Call } from "../events.ts";
import { matchesGlob } from "../glob.ts";
import { LimitExceeded } from "../shell/limits.ts";
import { display } from "../shell/text.ts";
import { impactsOfCall } from "./calls.ts";
import { type Footprint, unnamedChangesOf } from "./footprint.ts";
import { changesAnything, type Grade, type Impact, type Impacts, type Verdict } from "./impacts.ts";
import { type PathPolicy, withRealPaths } from "./path-policy.ts";
import { type Rule, rulesForCommand, rulesForTool } from "./rules.ts";
import { type Context, decide, type ImpactRuling, type Part, strictest } from "./ruling.ts";

export type { Grade, PathPolicy, Rule };

export interface Judgement {
  grade: Grade;
  verdict: Verdict;
  /** A single line. For a denial, the line also tells the agent what to do instead. */
  reason: string;
  /** False only if the call is known to change nothing. */
  writes: boolean;
  /** It asks about something that it only reads, which is so for a file that may hold secrets. */
  readsSecrets: boolean;
  /** The workspace paths or globs that it deletes or discards, other than those named like build output. */
  destroys: readonly string[];
  /** The verdict assumes that what would be lost at these targets is saved first. */
  footprint: Footprint;
  /** The reasoning: an entry for each command, and another for the redirections or paths of the call itself. */
  parts: readonly Part[];
}

/** Never throws: a call that cannot be judged is denied. */
export function judge(call: Call, context: Context): Judgement {
  try {
    return judgeCall(call, { ...context, pathPolicy: withRealPaths(context.pathPolicy) });
  } catch (error) {
    const why = error instanceof LimitExceeded ? error.message : `could not be judged (${display(messageOf(error))})`;
    const reason = `The call ${why}. Split it into smaller ones, and write long text with a file tool.`;
    return summarise([[{ text: call.tool, grade: "R2", verdict: "deny", reason }]], true, "anything");
  }
}

function judgeCall(call: Call, context: Context): Judgement {
  const { role, rules, pathPolicy } = context;
  const impacts = impactsOfCall(call, pathPolicy);
  const isListed = role.tools?.some((glob) => matchesGlob(glob, call.tool));
  const granted = { ...context, isGranted: call.kind === "other" && isListed === true };
  const groups = ruleOn(impacts, call.tool, rulesForTool(rules, call.tool), granted);
  if (isListed === false && call.kind !== "spawn") {
    const reason = `The ${role.name} role may not use ${display(call.tool)}. Its tools are: ${role.tools?.join(", ") || "none"}.`;
    groups.unshift([{ text: call.tool, grade: "R0", verdict: "deny", reason }]);
  }
  return summarise(groups, changesAnything(impacts), unnamedChangesOf(impacts));
}

/** The verdict on some of a call's commands, without the rules for its tool that only ask. */
export function verdictOn(impacts: Impacts, context: Context & { tool: string }): Verdict {
  const allowing = rulesForTool(context.rules, context.tool).filter(({ verdict }) => verdict === "allow");
  return partOf(ruleOn(impacts, "", allowing, context).flat()).verdict;
}

/** One group of rulings for each command. A rule that matches a wrapper also holds for the wrapped command. */
function ruleOn(impacts: Impacts, text: string, matched: readonly Rule[], context: Context): ImpactRuling[][] {
  const own = impacts.flatMap((impact) => ("impacts" in impact ? [] : [decide(impact, text, matched, context)]));
  const inner = impacts.flatMap((impact) => {
    if (impact.type === "script") return ruleOnScript(impact, text, matched, context);
    if (impact.type !== "command") return [];
    const rules = [...matched, ...rulesForCommand(context.rules, impact, context.pathPolicy)];
    return ruleOn(impact.impacts, display(impact.words.join(" ")), rules, context);
  });
  if (own.length > 0) return [...inner, own];
  return inner.length > 0 ? inner : [[decide(null, text, matched, context)]];
}

/**
 * Reports only the commands of a saved script that matter. The role, and a rule against the command that runs the
 * script, are applied to that command, so they are not repeated for each line.
 * A rule that allows that command also holds inside the script.
 */
function ruleOnScript(
  script: Extract<Impact, { type: "script" }>,
  runner: string,
  matched: readonly Rule[],
  context: Context,
): ImpactRuling[][] {
  const allowing = matched.filter(({ verdict }) => verdict === "allow");
  const anyRole = { ...context, role: { ...context.role, write: null } };
  const matters = ({ verdict, grade }: ImpactRuling): boolean => verdict !== "allow" || grade !== "R0";
  const located = (ruling: ImpactRuling): ImpactRuling => ({
    ...ruling,
    reason: `\`${runner}\` runs ${display(script.name)}, where ${ruling.reason}`,
  });
  return ruleOn(script.impacts, runner, allowing, anyRole)
    .filter((group) => group.some(matters))
    .map((group) => group.map(located));
}

function summarise(
  groups: readonly (readonly ImpactRuling[])[],
  writes: boolean,
  unnamed: Footprint["unnamed"],
): Judgement {
  const rulings = groups.flat();
  const { grade, verdict, reason } = partOf(rulings);
  const footprint = { targets: rulings.flatMap((ruling) => ruling.target ?? []), unnamed };
  const discarded = rulings.flatMap((ruling) =>
    ruling.grade === "R1" && ruling.target?.mustBeSaved ? ruling.target : [],
  );
  const destroys = [...new Set(discarded.filter(({ access }) => access !== "rewind").map(({ path }) => path))];
  const readsSecrets = rulings.some((ruling) => ruling.verdict === "ask" && !ruling.changes);
  return { grade, verdict, reason, writes, readsSecrets, destroys, footprint, parts: groups.map(partOf) };
}

/** The reason is that of the strictest ruling; among equals, of the highest grade, then of the first change. */
function partOf(rulings: readonly ImpactRuling[]): Part {
  const outranks = (ruling: ImpactRuling, other: ImpactRuling) =>
    ruling.grade === other.grade ? ruling.changes && !other.changes : ruling.grade > other.grade;
  const { text, verdict, reason } = strictest(rulings).reduce((best, each) => (outranks(each, best) ? each : best));
  const grade = (["R2", "R1"] as const).find((high) => rulings.some((each) => each.grade === high)) ?? "R0";
  return { text, grade, verdict, reason };
}
