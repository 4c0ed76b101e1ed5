// The person's own settings, which lie beneath those of each project.
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import type { Env } from "../core/machine.ts";
import { PROJECT_FILE } from "./project.ts";

export function userSettingsFolder({ XDG_CONFIG_HOME, HOME }: Env): string {
  // The XDG standard says to ignore a relative path.
  const base = XDG_CONFIG_HOME && isAbsolute(XDG_CONFIG_HOME) ? XDG_CONFIG_HOME : join(HOME || homedir(), ".config");
  return join(base, "belay");
}

export function userSettingsFile(env: Env): string {
  return join(userSettingsFolder(env), PROJECT_FILE);
}
