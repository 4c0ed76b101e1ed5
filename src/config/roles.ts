import { BelayError } from "../core/errors.ts";
import { withoutUnset } from "../core/json.ts";
import { BUILT_IN_ROLES, isReadOnly, type Role } from "../core/roles.ts";
import type { BudgetSettings, ProjectSettings } from "./schema.ts";
import type { YamlFile } from "./yaml-file.ts";

export interface ConfiguredRole {
  role: Role;
  budget: BudgetSettings;
}

/** A role is an allowlist, so a new one that says nothing of writing may not write. */
export function rolesOf(file: YamlFile<ProjectSettings>): Map<string, ConfiguredRole> {
  const roles = new Map(
    Object.values(BUILT_IN_ROLES).map((role): [string, ConfiguredRole] => [role.name, { role, budget: {} }]),
  );
  for (const [key, settings] of Object.entries(file.settings.roles ?? {})) {
    const name = key.toLowerCase();
    const known = roles.get(name)?.role;
    const { write, tools, instructions, budget } = settings ?? {};
    if (known && isReadOnly(known) && write)
      throw file.errorAt(["roles", key, "write"], `the ${name} role only reads. Give a role that writes another name.`);
    const outside = Array.isArray(write) ? write.find((glob) => /^[/~!]|(^|\/)\.\.(\/|$)/.test(glob)) : undefined;
    if (outside)
      throw file.errorAt(
        ["roles", key, "write"],
        `\`${outside}\` must be a plain glob inside the workspace, such as reports/**.`,
      );
    const role = {
      ...(known ?? { name, tools: null, write: [], instructions: "" }),
      ...withoutUnset({ tools, instructions }),
    };
    roles.set(name, {
      role: write === undefined || write === null ? role : { ...role, write: globsOf(write) },
      budget: budget ?? {},
    });
  }
  return roles;
}

function globsOf(write: boolean | readonly string[]): string[] | null {
  if (typeof write === "boolean") return write ? null : [];
  return write.map((glob) => glob.replace(/^\.\//, "").replace(/\/$/, "/**"));
}

export function roleNamed(roles: ReadonlyMap<string, ConfiguredRole>, name = "worker"): ConfiguredRole {
  const found = roles.get(name.toLowerCase());
  if (found) return found;
  throw new BelayError(
    "bad_usage",
    `There is no role \`${name}\`. Use one of: ${[...roles.keys()].join(", ")}; or add it under \`roles\` in belay.yaml.`,
  );
}
