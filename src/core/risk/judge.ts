import { messageOf } from "../errors.ts";
import type { Call } from "../events.ts";
import { adviceFor, type Role } from "../roles.ts";
import { LimitExceeded } from "../shell/limits.ts";
import { display, isKnown } from "../shell/text.ts";
import { effectsOfCall } from "./calls.ts";
import { changesAnything, type Effect, type Effects, type Grade, isReading, type Verdict } from "./effects.ts";
import { type Assessment, assessPath } from "./paths.ts";
import { below, type Place, realPlace } from "./place.ts";
import { matchesGlob, type Rule, rulesForCommand, rulesForPath, rulesForTool } from "./rules.ts";

export type { Grade, Place, Rule };

export interface Judgement {
  grade: Grade;
  verdict: Verdict;
  /** One line. For a denial it also tells the agent what it may do instead. */
  reason: string;
  /** False only if the call is known to change nothing. */
  writes: boolean;
  /** Absolute workspace paths or globs whose content would be lost. The verdict assumes that a snapshot covers them. */
  destroys: readonly string[];
  /** False if files that git ignores survive under those paths, as they do `git checkout .`. */
  destroysIgnored: boolean;
  /** The reasoning: one entry for each command, and for each path that no command owns. */
  parts: readonly Part[];
}

interface Part {
  text: string;
  grade: Grade;
  verdict: Verdict;
  reason: string;
}

interface Context {
  role: Role;
  rules: readonly Rule[];
  place: Place;
}

type Leaf = Exclude<Effect, { type: "command" }>;
type Ruling = Part & { changes?: boolean; lost?: { path: string; withIgnored: boolean } };

const VERDICTS: readonly Verdict[] = ["allow", "ask", "deny"];

/** Never throws: a call that cannot be judged is denied. */
export function judge(call: Call, context: Context): Judgement {
  try {
    return judgeCall(call, { ...context, place: realPlace(context.place) });
  } catch (error) {
    const why = error instanceof LimitExceeded ? error.message : `could not be judged (${display(messageOf(error))})`;
    const reason = `The call ${why}. Split it into smaller ones, and write long text with a file tool.`;
    return summarise([[{ text: call.tool, grade: "R2", verdict: "deny", reason }]], true);
  }
}

function judgeCall(call: Call, context: Context): Judgement {
  const { role, rules, place } = context;
  const effects = effectsOfCall(call, place);
  const isListed = role.tools?.some((glob) => matchesGlob(glob, call.tool));
  // Naming a tool is the only way to grant one whose writes Belay cannot see.
  const granted = call.kind === "other" && isListed ? { ...context, role: { ...role, write: null } } : context;
  const groups = ruleOn(effects, call.tool, rulesForTool(rules, call.tool), granted);
  if (isListed === false && call.kind !== "spawn") {
    const reason = `The ${role.name} role may not use ${display(call.tool)}. Its tools are: ${role.tools?.join(", ") || "none"}.`;
    groups.unshift([{ text: call.tool, grade: "R0", verdict: "deny", reason }]);
  }
  return summarise(groups, changesAnything(effects));
}

/** One group of rulings for each command. A rule that matches a wrapper also holds for what it runs. */
function ruleOn(effects: Effects, text: string, matched: readonly Rule[], context: Context): Ruling[][] {
  const own = effects.flatMap((effect) => (effect.type === "command" ? [] : [decide(effect, text, matched, context)]));
  const inner = effects.flatMap((effect) => {
    if (effect.type !== "command") return [];
    const rules = [...matched, ...rulesForCommand(context.rules, effect.words, context.place)];
    return ruleOn(effect.effects, display(effect.words.join(" ")), rules, context);
  });
  if (own.length > 0) return [...inner, own];
  return inner.length > 0 ? inner : [[decide(null, text, matched, context)]];
}

/** Self-protection comes first, then the role, then the user's rules, then the built-in verdict. */
function decide(effect: Leaf | null, text: string, matched: readonly Rule[], { role, rules, place }: Context): Ruling {
  const { grade, verdict, does, path, loses } = assess(effect, place);
  const changes = effect !== null && changesAnything([effect]);
  const ruling = (decided: Verdict, why: string): Ruling => ({
    text,
    grade,
    changes,
    verdict: decided,
    reason: `\`${text}\` ${does}${why}`,
  });
  if (verdict === "deny")
    return ruling("deny", ". Only a person may do that: leave it, and say in your answer what you need.");
  if (effect && !roleAllows(role, effect, path, place)) {
    return ruling("deny", `, which the ${role.name} role may not do. ${adviceFor(role)}`);
  }
  const forPath = effect?.type === "path" && path ? rulesForPath(rules, effect.access, path, place) : [];
  const rule = highest([...matched, ...forPath], (each) => VERDICTS.indexOf(each.verdict));
  if (rule) {
    const advice = rule.verdict === "deny" ? ` ${adviceFor(role)}` : "";
    return ruling(
      rule.verdict,
      `; a rule says ${rule.verdict}${rule.reason ? ` (${display(rule.reason)})` : ""}.${advice}`,
    );
  }
  if (!loses || !path || effect?.type !== "path") return ruling(verdict, ".");
  return { ...ruling(verdict, "."), lost: { path, withIgnored: effect.access !== "revert" } };
}

function assess(effect: Leaf | null, place: Place): Assessment {
  switch (effect?.type) {
    case undefined:
      return { grade: "R0", verdict: "allow", does: "changes nothing" };
    case "path":
      return assessPath(effect.access, effect.path, place);
    case "opaque":
      return { grade: "R0", verdict: "allow", does: effect.does };
    case "delegation":
      return { grade: "R0", verdict: "allow", does: "manages work that is held to the same role" };
    case "hazard":
      return { grade: effect.grade, verdict: "ask", does: effect.does };
    case "tamper":
      return { grade: "R2", verdict: "deny", does: effect.does };
  }
}

function roleAllows({ write }: Role, effect: Leaf, path: string | undefined, { workspace }: Place): boolean {
  if (write === null || effect.type === "delegation") return true;
  if (effect.type !== "path" || path === undefined) return false;
  if (isReading(effect.access)) return true;
  const relative = isKnown(path) ? below(workspace, path) : null;
  return relative !== null && write.some((glob) => matchesGlob(glob, relative));
}

function summarise(groups: readonly (readonly Ruling[])[], writes: boolean): Judgement {
  const partOf = (rulings: readonly Ruling[]): Part => {
    const weight = (each: Ruling) =>
      VERDICTS.indexOf(each.verdict) * 10 + Number(each.grade[1]) * 2 + Number(each.changes ?? 0);
    const { text = "", verdict = "deny", reason = "" } = highest(rulings, weight) ?? {};
    return { text, grade: highest(rulings, (each) => Number(each.grade[1]))?.grade ?? "R2", verdict, reason };
  };
  const { grade, verdict, reason } = partOf(groups.flat());
  const lost = groups.flat().flatMap((ruling) => ruling.lost ?? []);
  const destroys = [...new Set(lost.map(({ path }) => path))];
  return {
    grade,
    verdict,
    reason,
    writes,
    destroys,
    destroysIgnored: lost.some(({ withIgnored }) => withIgnored),
    parts: groups.map(partOf),
  };
}

/** The first of equals. */
function highest<T>(items: readonly T[], weight: (item: T) => number): T | undefined {
  return items.reduce<T | undefined>(
    (best, item) => (best === undefined || weight(item) > weight(best) ? item : best),
    undefined,
  );
}
