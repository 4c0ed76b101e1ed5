// What git must be told, or shown, so that it works in a sandbox.
import { cpSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Env } from "../../core/machine.ts";
import { below } from "../../core/paths.ts";
import type { Mount } from "../../core/sandbox/mounts.ts";
import { PROXY_PORT } from "../../core/sandbox/proxies.ts";
import { asRecords, type Git, recordsOf } from "../git.ts";
import { realPath } from "../real-path.ts";
import type { Setting } from "../worktrees/settings.ts";
import { gitFoldersAt } from "./git-folders.ts";

/**
 * Gives the job a copy of each folder of hooks, so that an installer succeeds and the person's hooks stay as they are.
 * A folder that git tracks is the project's own code, and a change to it shows in the job's diff.
 */
export async function privateHooks(
  git: Git,
  top: string,
  settings: readonly Setting[],
  folder: string,
): Promise<Mount[]> {
  const { common } = gitFoldersAt(top);
  const configured = settings.findLast(([key]) => key === "core.hookspath")?.[1];
  const inCheckout = configured && !configured.startsWith("~") ? realPath(resolve(top, configured)) : null;
  const isUntracked = inCheckout && below(top, inCheckout) && (await git.maybe("ls-files", "--", inCheckout)) === "";
  const paths = new Set([realPath(join(common, "hooks")), ...(isUntracked ? [inCheckout] : [])]);
  const own = [...paths].filter((path) => path === inCheckout || below(common, path) !== null);
  return own.map((path, index) => {
    const source = join(folder, `hooks-${index}`);
    mkdirSync(path, { recursive: true });
    cpSync(path, source, { recursive: true, verbatimSymlinks: true });
    return { path, kind: "write", source };
  });
}

/** The tracked files among these paths that git still looks at. */
export async function trackedAmong(git: Git, top: string, paths: readonly string[]): Promise<string[]> {
  const inside = paths.filter((path) => below(top, path));
  if (inside.length === 0) return [];
  const listed = recordsOf((await git.maybe("ls-files", "-z", "-t", "--", ...inside)) ?? "");
  return listed.filter((record) => record.startsWith("H ")).map((record) => record.slice(2));
}

/** To git a hidden file looks emptied or deleted, and `git commit -a` would record that. */
export async function setSkipped(git: Git, paths: readonly string[], isSkipped: boolean): Promise<void> {
  if (paths.length === 0) return;
  const tracked = new Set(recordsOf(await git.raw("ls-files", "-z")));
  const flag = isSkipped ? "--skip-worktree" : "--no-skip-worktree";
  await git.feed(asRecords(paths.filter((path) => tracked.has(path))), "update-index", flag, "-z", "--stdin");
}

/** Signing keys are hidden, so a job's commits are unsigned until they land. Git's own proxy outranks the variables. */
export function gitVariables(settings: readonly Setting[], hasProxy: boolean, more: readonly Setting[], env: Env): Env {
  const has = (key: string): boolean => settings.some((each) => each[0] === key);
  const unsigned = ["commit.gpgsign", "tag.gpgsign"].filter(has).map((key): Setting => [key, "false"]);
  const proxy: Setting[] = hasProxy && has("http.proxy") ? [["http.proxy", `http://127.0.0.1:${PROXY_PORT}`]] : [];
  const first = Number(env.GIT_CONFIG_COUNT ?? 0);
  const added = [...unsigned, ...proxy, ...more].flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
    ["GIT_CONFIG_COUNT", String(first + index + 1)],
  ]);
  return Object.fromEntries(added);
}
