import { statSync } from "node:fs";
import type { Config } from "../config/load.ts";
import { BUDGET_FILE, PROJECT_FILE, settingsFile } from "../config/project.ts";
import { messageOf } from "../core/errors.ts";
import { configOf } from "./config.ts";

/** A project's settings, for a process that outlives edits of them. Broken ones are reported once, and the last good ones stay. */
export class CurrentConfig {
  readonly #root: string;
  readonly #trouble: (text: string) => void;
  #stamp = "";
  #config: Config | null = null;

  constructor(root: string, trouble: (text: string) => void) {
    this.#root = root;
    this.#trouble = trouble;
  }

  get(): Config | null {
    const stamp = [PROJECT_FILE, BUDGET_FILE]
      .map((name) => statSync(settingsFile(this.#root, name), { throwIfNoEntry: false })?.ctimeMs)
      .join();
    if (stamp === this.#stamp) return this.#config;
    this.#stamp = stamp;
    try {
      this.#config = configOf(this.#root);
    } catch (error) {
      this.#trouble(messageOf(error));
    }
    return this.#config;
  }
}
