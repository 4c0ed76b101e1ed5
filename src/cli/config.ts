import { AGENTS } from "../agents/index.ts";
import { type Config, loadConfig } from "../config/load.ts";

export function configOf(root: string): Config {
  return loadConfig(root, AGENTS);
}
