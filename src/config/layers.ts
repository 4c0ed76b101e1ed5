// Lays a project's settings over the person's own.
import { withoutUnset } from "../core/json.ts";
import type { SandboxGiven } from "./sandbox.ts";
import type { LaneSettings, ProjectSettings, UserSettings } from "./schema.ts";
import type { YamlFile } from "./yaml-file.ts";

const SANDBOX_LISTS = ["write", "read", "hide", "env", "hosts", "ports"] as const;

/** Rules and receivers are left out, since those of both files hold. An error points at the file that has the key. */
export function layered(user: YamlFile<UserSettings>, project: YamlFile<ProjectSettings>): YamlFile<ProjectSettings> {
  const [below, above] = [user.settings, project.settings];
  const names = Object.keys({ ...below.lanes, ...above.lanes });
  const lanes = names.map((name) => [name, laneOver(name, below.lanes?.[name] ?? {}, above.lanes?.[name] ?? {})]);
  function isUsers([section, name, key]: readonly PropertyKey[]): boolean {
    if (section !== "lanes" || !Object.hasOwn(below.lanes ?? {}, name ?? "")) return false;
    const own = above.lanes?.[String(name)];
    return (
      own === undefined ||
      (!Object.hasOwn(own ?? {}, key ?? "") && Object.hasOwn(below.lanes?.[String(name)] ?? {}, key ?? ""))
    );
  }
  return {
    file: project.file,
    settings: {
      ...above,
      lanes: Object.fromEntries(lanes),
      // Of two patterns that are equally exact, the first decides.
      prices: { ...above.prices, ...below.prices, ...above.prices },
      sandbox: sandboxOver(below.sandbox, above.sandbox),
    },
    errorAt: (path, problem) => (isUsers(path) ? user : project).errorAt(path, problem),
  };
}

/** A lane of another agent has nothing but its name in common with the person's. */
function laneOver(name: string, below: LaneSettings, above: LaneSettings): LaneSettings {
  if (above.agent && above.agent !== (below.agent ?? name)) return above;
  return {
    ...below,
    ...withoutUnset(above),
    env: { ...below.env, ...above.env },
    unset_env: [...(below.unset_env ?? []), ...(above.unset_env ?? [])],
    budget: { ...below.budget, ...withoutUnset(above.budget ?? {}) },
    sandbox: sandboxOver(below.sandbox, above.sandbox),
  };
}

function sandboxOver(below: SandboxGiven, above: SandboxGiven): SandboxGiven {
  if (!below || !above) return above ?? below;
  const lists = SANDBOX_LISTS.filter((key) => below[key] && above[key]).map((key) => [
    key,
    [...(below[key] ?? []), ...(above[key] ?? [])],
  ]);
  return { ...below, ...withoutUnset(above), ...Object.fromEntries(lists) };
}

export interface SettingSource {
  /** Such as `checks`, `lanes.fast.model` or `rules.0`. */
  setting: string;
  file: string;
  /** The project's file has the same key, and decides. */
  overridden: boolean;
}

/** Every setting that a file gives. */
export function sourcesOf(
  files: readonly { file: string; settings: object }[],
  user: { file: string; settings: UserSettings },
): SettingSource[] {
  const own = files.flatMap(({ file, settings }) =>
    keysOf(settings).map((setting) => ({ setting, file, overridden: false })),
  );
  const isAdded = new RegExp(String.raw`^(rules|notify)\.|(^|\.)sandbox\.(${SANDBOX_LISTS.join("|")})$|\.unset_env$`);
  const users = keysOf(user.settings).map((setting) => ({
    setting,
    file: user.file,
    overridden: !isAdded.test(setting) && own.some((each) => each.setting === setting),
  }));
  return [...own, ...users];
}

/** The paths of the keys whose values a project takes whole from one file or the other. */
function keysOf(settings: object, parent = ""): string[] {
  return Object.entries(withoutUnset(settings)).flatMap(([key, value]) => {
    const path = parent + key;
    const isMerged =
      /^(rules|notify|prices|lanes|sandbox)$/.test(path) ||
      parent === "lanes." ||
      (parent.startsWith("lanes.") && /^(sandbox|budget|env)$/.test(key) && !parent.endsWith(".sandbox."));
    const inner = isMerged ? keysOf(value as object, `${path}.`) : [];
    return inner.length > 0 ? inner : [path];
  });
}
