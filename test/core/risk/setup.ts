import { posix } from "node:path";
import type { Call } from "../../../src/core/events.ts";
import { type Judgement, judge, type PathPolicy, type Rule } from "../../../src/core/risk/judge.ts";
import { BUILT_IN_ROLES, type Role } from "../../../src/core/roles.ts";

export const WORKSPACE = "/home/user/project";

export const PATH_POLICY: PathPolicy = {
  workspace: WORKSPACE,
  home: "/home/user",
  tempDirs: ["/tmp", "/var/tmp"],
  protectedPaths: [
    `${WORKSPACE}/belay.yaml`,
    `${WORKSPACE}/.belay`,
    `${WORKSPACE}/.claude/settings.json`,
    "/home/user/.claude/settings.json",
  ],
  protect: { globs: [], existing: () => [] },
  hiddenPaths: ["/home/user/.local/state/belay"],
  planFiles: [{ folder: "/home/user/.claude/plans", glob: "*.md" }],
  realPath: (path) => path,
  readFile: () => null,
  ownsProcess: () => false,
};

export interface Options {
  role?: Role;
  rules?: readonly Rule[];
  pathPolicy?: PathPolicy;
}

export function judgeCall(
  call: Call,
  { role = BUILT_IN_ROLES.worker, rules = [], pathPolicy = PATH_POLICY }: Options = {},
): Judgement {
  return judge(call, { role, rules, pathPolicy });
}

export function judgeShell(command: string, options?: Options): Judgement {
  return judgeCall({ tool: "shell", kind: "shell", command, paths: [] }, options);
}

/** A machine with these files, by paths that are relative to the workspace unless they are absolute. */
export function pathPolicyWith(files: Readonly<Record<string, string>>): PathPolicy {
  const texts = new Map(Object.entries(files).map(([name, text]) => [posix.resolve(WORKSPACE, name), text]));
  return { ...PATH_POLICY, readFile: (path) => texts.get(path) ?? null };
}
