// Finds the files that a person's `path` deny rules match, so that the sandbox can hide them from scripts too.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type PathPolicy, withRealPaths } from "../../core/risk/path-policy.ts";
import { type Rule, rootsOfPathRule, rulesForPath } from "../../core/risk/rules.ts";
import { entriesOf } from "../files.ts";

/** The search goes level by level, so in a huge tree it is the deepest folders that are left out. */
const MAX_FOLDERS = 20_000;
const NOT_SEARCHED = /^(\.git|\.belay|node_modules|\.?venv|site-packages|\.cache|proc|sys)$/;

/** The outermost paths that exist now. */
export function findDenied(rules: readonly Rule[], given: PathPolicy): string[] {
  const pathPolicy = withRealPaths(given);
  const denying = rules.filter((rule) => rule.verdict === "deny" && "path" in rule);
  const isDenied = (path: string): boolean =>
    rulesForPath(denying, { access: "read", given: path, real: path }, pathPolicy).length > 0;
  const roots = [...new Set(denying.flatMap((rule) => rootsOfPathRule(rule, pathPolicy)))].filter(existsSync);
  const found = roots.filter(isDenied);
  const folders = roots.filter((root) => !found.includes(root));
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      if (isDenied(path)) found.push(path);
      else if (entry.isDirectory() && !NOT_SEARCHED.test(entry.name) && folders.length < MAX_FOLDERS)
        folders.push(path);
    }
  }
  return [...new Set(found)];
}
