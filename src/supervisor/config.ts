import { AGENTS } from "../agents/index.ts";
import type { Config } from "../config/load.ts";
import { loadConfig } from "../config/load.ts";
import { BUDGET_FILE, PROJECT_FILE } from "../config/project.ts";
import type { Env } from "../core/machine.ts";
import { filesAtRef } from "../host/git-files.ts";

export function configOf(root: string): Config {
  return loadConfig(root, AGENTS);
}

/** Both files as a commit has them, from the folder that it has them in, whatever the working tree says. */
export async function configAtRef(cwd: string, ref: string, env: Env): Promise<Config> {
  const { folder, commit, files } = await filesAtRef(cwd, ref, [PROJECT_FILE, BUDGET_FILE], env);
  return loadConfig(folder, AGENTS, {
    ref: commit,
    read: (name) => ({ file: `${ref}:${name}`, text: files.get(name) ?? "" }),
  });
}
