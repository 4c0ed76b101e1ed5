import type { PluginFormat } from "../../../agents/installed-hooks.ts";
import { BelayError } from "../../../core/errors.ts";
import type { JsonObject } from "../../../core/json.ts";

/** Does for a plugin what `HookSettings` does for a settings file. The file is written and removed as a whole. */
export class HookPlugin {
  readonly #file: string;
  readonly #format: PluginFormat;
  /** Null if there is no such file. */
  text: string | null;

  constructor(file: string, text: string | null, format: PluginFormat) {
    this.#file = file;
    this.#format = format;
    this.text = text;
  }

  /** Belay's handlers, by event. */
  installed(): Map<string, JsonObject> {
    return new Map(Object.entries(this.#handlers() ?? {}));
  }

  install(handlers: Readonly<Record<string, JsonObject>>): void {
    if (this.text !== null && !this.#handlers())
      throw new BelayError(
        "bad_config",
        `${this.#file} was left as it is, because Belay did not write it. Rename it, and try again.`,
      );
    this.text = this.#format.textOf(handlers);
  }

  uninstall(): void {
    if (this.#handlers()) this.text = null;
  }

  #handlers(): Record<string, JsonObject> | null {
    return this.text === null ? null : this.#format.handlersIn(this.text);
  }
}
