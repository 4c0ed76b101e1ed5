import { matchesGlob } from "../glob.ts";
import { below } from "../paths.ts";
import { adviceFor, type Role } from "../roles.ts";
import { display, isKnown } from "../shell/text.ts";
import { type Target, targetOf } from "./footprint.ts";
import { changesAnything, type Grade, isReading, type Leaf, type Verdict } from "./impacts.ts";
import { isPlanFile, type PathPolicy } from "./path-policy.ts";
import { type Assessment, assessPath, assessRewind } from "./paths.ts";
import { type Rule, rulesForPath } from "./rules.ts";

const ONLY_A_PERSON = "Only a person may do that: leave it, and say in your answer what you need.";

export interface Context {
  role: Role;
  rules: readonly Rule[];
  pathPolicy: PathPolicy;
  /** The role lists the tool by name. Only then may a restricted role do things that Belay cannot see. */
  isGranted?: boolean;
}

export interface Part {
  text: string;
  grade: Grade;
  verdict: Verdict;
  reason: string;
}

/** The decision on a single impact. */
export interface ImpactRuling extends Part {
  changes?: boolean;
  target?: Target | undefined;
}

/**
 * Self-protection comes first, then the role, then the user's rules, then the built-in verdict.
 * `impact` is null for a command that changes nothing.
 */
export function decide(impact: Leaf | null, text: string, matched: readonly Rule[], context: Context): ImpactRuling {
  const { role, rules, pathPolicy } = context;
  const assessed = assess(impact, pathPolicy);
  const exception = assessed.verdict === "deny" ? null : exceptionFor(impact, assessed.path, text, context);
  const { grade, verdict, does, path } = { ...assessed, ...exception };
  const changes = impact !== null && changesAnything([impact]);
  const target = impact ? targetOf(impact, path, pathPolicy) : undefined;
  const ruling = (decided: Verdict, ending: string): ImpactRuling => {
    return { text, grade, changes, target, verdict: decided, reason: `\`${text}\` ${does}${ending}` };
  };
  if (verdict === "deny") return ruling("deny", `. ${impact?.type === "refusal" ? impact.advice : ONLY_A_PERSON}`);
  const isUnseen = impact?.type !== "path" || impact.isGuess === true;
  const isWithinRole = exception !== null || (context.isGranted && isUnseen);
  if (impact && !isWithinRole && !roleAllows(role, impact, path, pathPolicy)) {
    return ruling("deny", `, which the ${role.name} role may not do. ${adviceFor(role)}`);
  }
  const use = impact?.type === "path" && path ? { access: impact.access, given: impact.path, real: path } : null;
  const forPath = use ? rulesForPath(rules, use, pathPolicy) : [];
  const all = [...matched, ...forPath];
  const waived = all.some((each) => each.waives);
  const [rule] = strictest(all.filter((each) => !(waived && each.verdict === "ask")));
  if (rule) {
    const why = rule.reason ? ` (${display(rule.reason)})` : "";
    const advice = rule.verdict === "deny" ? ` ${adviceFor(role)}` : "";
    return ruling(rule.verdict, `; a rule says ${rule.verdict}${why}.${advice}`);
  }
  return { ...ruling(verdict, "."), target: target && { ...target, mustBeSaved: true } };
}

/** The items that have the strictest verdict. */
export function strictest<T extends { verdict: Verdict }>(items: readonly T[]): T[] {
  const verdict = ["deny", "ask", "allow"].find((each) => items.some((item) => item.verdict === each));
  return items.filter((item) => item.verdict === verdict);
}

function assess(impact: Leaf | null, pathPolicy: PathPolicy): Assessment {
  switch (impact?.type) {
    case undefined:
      return { grade: "R0", verdict: "allow", does: "changes nothing" };
    case "path":
      return assessPath(impact.access, impact.path, pathPolicy);
    case "rewind":
      return assessRewind(impact.does, impact.folder, pathPolicy);
    case "opaque":
      return { grade: "R0", verdict: "allow", does: impact.does };
    case "delegation":
      return { grade: "R0", verdict: "allow", does: "manages work that is held to the same role" };
    case "hazard":
      return { grade: impact.grade, verdict: "ask", does: impact.does };
    case "refusal":
      return { grade: "R1", verdict: "deny", does: impact.does };
    case "tamper":
      return { grade: "R2", verdict: "deny", does: impact.does };
  }
}

/** Any role may write the artifacts that its job owes, and the agent's own plan, wherever they are. */
function exceptionFor(
  impact: Leaf | null,
  path: string | undefined,
  text: string,
  { role, pathPolicy }: Context,
): Pick<Assessment, "grade" | "verdict" | "does"> | null {
  if (impact?.type !== "path" || impact.access !== "write" || path === undefined || !isKnown(path)) return null;
  if (isArtifact(role, path, text))
    return { grade: "R0", verdict: "allow", does: "writes an artifact that the job owes" };
  return isPlanFile(path, pathPolicy) ? { grade: "R0", verdict: "allow", does: "writes the agent's own plan" } : null;
}

/** Making the folder of an artifact counts too. Belay has made the folder already, but an agent cannot know that. */
function isArtifact({ artifacts = [] }: Role, path: string, text: string): boolean {
  return artifacts.some(
    (each) => below(each, path) !== null || (text.startsWith("mkdir ") && below(path, each) !== null),
  );
}

function roleAllows({ write }: Role, impact: Leaf, path: string | undefined, { workspace }: PathPolicy): boolean {
  if (write === null || impact.type === "delegation") return true;
  if (impact.type !== "path" || path === undefined) return false;
  if (isReading(impact.access)) return true;
  const relative = isKnown(path) ? below(workspace, path) : null;
  return relative !== null && write.some((glob) => matchesGlob(glob, relative));
}
