import { AGENTS } from "../agents/index.ts";
import { type Config, loadConfig } from "../config/load.ts";
import { BUDGET_FILE, PROJECT_FILE } from "../config/project.ts";
import { filesAtRef } from "../host/git-files.ts";

export function configOf(root: string): Config {
  return loadConfig(root, AGENTS);
}

/** Both files as a commit has them, and the folder that it has them in, whatever the working tree says. */
export async function configAtRef(ref: string): Promise<{ root: string; config: Config }> {
  const { folder, files } = await filesAtRef(process.cwd(), ref, [PROJECT_FILE, BUDGET_FILE], process.env);
  return {
    root: folder,
    config: loadConfig(folder, AGENTS, (name) => ({ file: `${ref}:${name}`, text: files.get(name) ?? "" })),
  };
}
