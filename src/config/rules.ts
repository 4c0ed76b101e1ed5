import { withoutUnset } from "../core/json.ts";
import type { Rule } from "../core/risk/judge.ts";
import { ruleProblem } from "../core/risk/rules.ts";
import type { ProjectSettings } from "./schema.ts";
import type { YamlFile } from "./yaml-file.ts";

export function rulesOf(file: YamlFile<ProjectSettings>): Rule[] {
  return (file.settings.rules ?? []).map(({ verdict, reason, ...targets }, index) => {
    const target = withoutUnset(targets);
    const rule = { ...target, verdict, ...withoutUnset({ reason }) } as Rule;
    const problem =
      Object.keys(target).length === 1 ? ruleProblem(rule) : "needs exactly one of `command`, `tool` and `path`";
    if (problem) throw file.errorAt(["rules", index], `a rule ${problem}.`);
    return rule;
  });
}
