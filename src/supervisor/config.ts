import { readFileSync, realpathSync } from "node:fs";
import { AGENTS } from "../agents/index.ts";
import { type Config, loadConfig, settingsMark, sourceOf } from "../config/load.ts";
import { BUDGET_FILE, isTooWide, locateProject, PROJECT_FILE } from "../config/project.ts";
import type { SourceText } from "../config/yaml-file.ts";
import { BelayError, hasCode, messageOf } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import { filesAtRef } from "../host/git-files.ts";

export function configOf(root: string, env: Env): Config {
  return loadConfig(root, AGENTS, env);
}

/** The project's settings as they would be if `file` were its belay.yaml. */
export function configWith(root: string, file: string, env: Env): Config {
  const read = (name: string): SourceText =>
    name === PROJECT_FILE ? { file, text: readFileSync(file, "utf8") } : sourceOf(root, name);
  try {
    return loadConfig(root, AGENTS, env, { ref: null, read });
  } catch (cause) {
    if (!hasCode(cause, "ENOENT", "ENOTDIR", "EISDIR")) throw cause;
    throw new BelayError("bad_usage", `There is no file ${file}. Give the path of a belay.yaml to try.`, { cause });
  }
}

/** The settings as they are in a git commit. The files in the working tree are ignored. */
export async function configAtRef(cwd: string, ref: string, env: Env): Promise<Config> {
  const { folder, commit, files } = await filesAtRef(cwd, ref, [PROJECT_FILE, BUDGET_FILE], env);
  // The commit may be one of a repository of dotfiles, whose top is the home folder.
  const root = isTooWide(folder, realpathSync(cwd)) ? (await locateProject(cwd)).root : folder;
  return loadConfig(root, AGENTS, env, {
    ref: commit,
    read: (name) => ({ file: `${ref}:${name}`, text: files.get(name) ?? "" }),
  });
}

/**
 * A project's settings for a long-running process, read again whenever their files change. If an edit breaks them, that
 * is reported once and the last good settings stay in use.
 */
export class CurrentConfig {
  readonly #root: string;
  readonly #env: Env;
  readonly #trouble: (text: string) => void;
  #stamp = "";
  #config: Config | null = null;

  constructor(root: string, env: Env, trouble: (text: string) => void) {
    this.#root = root;
    this.#env = env;
    this.#trouble = trouble;
  }

  get(): Config | null {
    const stamp = settingsMark(this.#root, this.#env);
    if (stamp === this.#stamp) return this.#config;
    this.#stamp = stamp;
    try {
      this.#config = configOf(this.#root, this.#env);
    } catch (error) {
      this.#trouble(messageOf(error));
    }
    return this.#config;
  }
}
