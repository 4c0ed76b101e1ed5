import { posix } from "node:path";
import picomatch from "picomatch";
import { matchesGlob } from "../glob.ts";
import { memoize } from "../memoize.ts";
import { parseShell } from "../shell/parse.ts";
import { expandHome, isKnown } from "../shell/text.ts";
import { type Access, isRemoving, type Verdict } from "./effects.ts";
import { programName } from "./inspect.ts";
import { below, locate, type Place, reach } from "./place.ts";
import { matchesWildcard } from "./wildcard.ts";

export type Rule = ({ command: string } | { tool: string } | { path: string }) & {
  verdict: Verdict;
  reason?: string;
  /** An approver added it, so it also answers the questions that other rules would ask. */
  waives?: true;
};

const wordsOf = memoize((command: string) => parseShell(command)?.[0]?.[0]?.argv ?? []);
const partsOf = memoize((glob: string) => picomatch.scan(glob));

export function rulesForTool(rules: readonly Rule[], tool: string): Rule[] {
  return rules.filter((rule) => "tool" in rule && matchesGlob(rule.tool, tool));
}

/** Doubt counts against the command: an unresolved argument never matches `allow`, and always matches the others. */
export function rulesForCommand(rules: readonly Rule[], words: readonly string[], { home }: Place): Rule[] {
  return rules.filter((rule) => {
    if (!("command" in rule)) return false;
    const allows = rule.verdict === "allow";
    const patterns = wordsOf(rule.command);
    const matches = (word: string, at: number) => {
      const written = patterns[at];
      if (typeof written !== "string") return false;
      const pattern = expandHome(written, home);
      if (!isKnown(word)) return !allows && at > 0;
      // Or `rm -rf /srv/cache/*` would allow `/srv/cache/../..`.
      if (allows && word !== pattern && word.split("/").includes("..")) return false;
      const forms = at > 0 ? [word] : [word, allows ? programName(word) : posix.basename(word)];
      return forms.some((form) => matchesWildcard(pattern, form));
    };
    return patterns.length === words.length && words.every(matches);
  });
}

/** A rule against a path also holds against a glob that could match it, and against removing a folder above it. */
export function rulesForPath(rules: readonly Rule[], access: Access, path: string, place: Place): Rule[] {
  return rules.filter((rule) => {
    if (!("path" in rule) || (rule.verdict === "allow" && !isKnown(path))) return false;
    const { base, glob } = partsOf(rule.path);
    const root = locate(posix.resolve(place.workspace, expandHome(base, place.home)), true, place);
    const relative = below(root, path);
    if (relative !== null) return glob === "" || glob === "**" || matchesGlob(glob, relative);
    if (rule.verdict === "allow" || !path.startsWith("/") || (glob !== "" && glob !== "**")) return false;
    const lies = reach(path, root);
    return lies === "inside" || (lies === "above" && isRemoving(access));
  });
}

/** Why a rule could never match. Completes "a rule …". */
export function ruleProblem(rule: Rule): string | null {
  if (!("command" in rule)) return ("tool" in rule ? rule.tool : rule.path).trim() === "" ? "must not be empty" : null;
  const [command, another] = parseShell(rule.command)?.flat() ?? [];
  const isPlain = command && !another && command.outputs.length === 0 && !command.argv.includes(null);
  return isPlain
    ? null
    : "takes one plain command, such as `git push origin feature/*`, with no pipe, list, redirection or variable";
}
