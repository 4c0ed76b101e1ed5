import type { Config } from "../config/load.ts";
import { settingsMark } from "../config/load.ts";
import { BelayError, messageOf } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import { configOf } from "../supervisor/config.ts";
import type { KnownProject } from "../supervisor/projects.ts";

interface Settings {
  config: Config | null;
  problem: string | null;
}

/** By root. Lists are read again at every change, and must not parse every project's settings each time. */
const known = new Map<string, Settings & { mark: string }>();

/** Jobs and lanes can be watched and steered while the settings are broken, or the project's folder is not here. */
export function settingsOf({ root, isHere }: KnownProject, env: Env): Settings {
  if (!isHere) return { config: null, problem: null };
  const mark = settingsMark(root, env);
  const last = known.get(root);
  const settings = last?.mark === mark ? last : read(root, env);
  known.set(root, { ...settings, mark });
  return settings;
}

function read(root: string, env: Env): Settings {
  try {
    return { config: configOf(root, env), problem: null };
  } catch (error) {
    return { config: null, problem: messageOf(error) };
  }
}

/** For what runs in the project's folder. */
export function rootOf({ name, root, isHere }: KnownProject): string {
  if (isHere) return root;
  throw new BelayError(
    "refused",
    `The folder of project ${name} is not on this machine. Start \`belay serve\` in a checkout of it.`,
  );
}
