import { AGENTS } from "../agents/index.ts";
import { type Config, loadConfig } from "../config/load.ts";
import { BUDGET_FILE, PROJECT_FILE } from "../config/project.ts";
import { filesAtRef } from "../host/git-files.ts";

export function configOf(root: string): Config {
  return loadConfig(root, AGENTS);
}

/** Both files as a commit has them, whatever the working tree says. */
export async function configAtRef(root: string, ref: string): Promise<Config> {
  const files = await filesAtRef(root, ref, [PROJECT_FILE, BUDGET_FILE], process.env);
  return loadConfig(root, AGENTS, (name) => ({ file: `${ref}:${name}`, text: files.get(name) ?? "" }));
}
