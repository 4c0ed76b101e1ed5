// The settings of a job's repository, which are a copy of the person's.
import { normalize, resolve } from "node:path";
import { below } from "../../core/paths.ts";
import { asRecords, type Git, recordsOf } from "../git.ts";
import { realPath } from "../real-path.ts";

export type Setting = readonly [key: string, value: string];

/** These say how the person's own repository lies on disk. */
const NOT_COPIED =
  /^(include\.|includeif\.|core\.(bare|worktree)$|extensions\.(worktreeconfig|refstorage|relativeworktrees)$)/;

/**
 * The repository's local settings, and the global ones that hold only for its path, such as an identity for work. `top`
 * is what the relative path of a remote, or of the hooks, starts from.
 */
export async function settingsToCopy(git: Git, top: string): Promise<Setting[]> {
  const records = recordsOf(await git.raw("config", "--list", "-z", "--show-scope", "--show-origin"));
  const settings: Setting[] = [];
  // The file that has the latest `includeIf`. What follows it from other files was included by that condition.
  let includer: string | undefined;
  let hooksPath = "";
  for (let at = 0; at < records.length; at += 3) {
    const [scope, origin, pair = ""] = records.slice(at, at + 3);
    const [key = "", ...lines] = pair.split("\n");
    const isConditional = includer !== undefined && origin !== includer && scope === "global";
    if (!isConditional) includer = key.startsWith("includeif.") && scope === "global" ? origin : undefined;
    if (key === "core.hookspath" && scope !== "command") hooksPath = lines.join("\n");
    if (NOT_COPIED.test(key) || !(isConditional || scope === "local" || scope === "worktree")) continue;
    const value = lines.length > 0 ? lines.join("\n") : "true";
    const isRelativeRemote = /^remote\..*\.(url|pushurl)$/.test(key) && /^\.\.?\//.test(value);
    settings.push([key, isRelativeRemote ? resolve(top, value) : value]);
  }
  if (leadsOutside(top, hooksPath)) settings.push(["core.hookspath", resolve(top, hooksPath)]);
  return settings;
}

/** Reads the output of `git config --list -z`. */
export function parseSettings(listing: string): Setting[] {
  return recordsOf(listing).map((record) => {
    const [key = "", ...lines] = record.split("\n");
    return [key, lines.length > 0 ? lines.join("\n") : "true"];
  });
}

/** Every setting that holds in this folder, without those that Belay gives its own git commands. */
export async function settingsIn(git: Git): Promise<Setting[]> {
  const records = recordsOf((await git.maybe("config", "--list", "-z", "--show-scope")) ?? "");
  const pairs = records.filter((_, at) => at % 2 === 1 && records[at - 1] !== "command");
  return parseSettings(asRecords(pairs));
}

/** From a job's folder, such a path would lead somewhere else. */
function leadsOutside(top: string, path: string): boolean {
  if (path === "" || /^[/~%]/.test(path)) return false;
  return below("..", normalize(path)) !== null || below(realPath(top), realPath(resolve(top, path))) === null;
}

/** Written by hand, because `git config` takes a process for each setting. */
export function settingsFileOf(settings: readonly Setting[]): string {
  const quoted = (text: string): string => `"${text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  let text = "";
  let lastHeading = "";
  for (const [key, value] of settings) {
    const [section = "", ...rest] = key.split(".");
    const name = rest.pop();
    const heading = rest.length > 0 ? `[${section} ${quoted(rest.join("."))}]\n` : `[${section}]\n`;
    text += `${heading === lastHeading ? "" : heading}\t${name} = ${quoted(value)}\n`;
    lastHeading = heading;
  }
  return text;
}
