import { applyEdits, type JSONPath, modify, type ParseError, parse } from "jsonc-parser";
import { BelayError } from "../../core/errors.ts";
import { isObject, type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";

const OURS = /belay\.cjs' hook \w+/;

/** Edits the text of an agent's settings in place, so that comments, order and layout are kept. */
export class HookSettings {
  readonly #file: string;
  text: string;

  constructor(file: string, text: string | null) {
    this.#file = file;
    this.text = text?.trim() ? text : "{}\n";
  }

  /** Belay's handlers, by event. */
  installed(): Map<string, JsonObject> {
    const found = Object.entries(this.#hooks()).flatMap(([event, groups]) =>
      objectsOf(groups)
        .flatMap(({ hooks }) => objectsOf(hooks).filter(isOurs))
        .map((handler): [string, JsonObject] => [event, handler]),
    );
    return new Map(found);
  }

  install(handlers: Readonly<Record<string, JsonObject>>): void {
    const installed = this.installed();
    const isCurrent = ([event, handler]: [string, JsonObject]): boolean =>
      JSON.stringify(installed.get(event)) === JSON.stringify(handler);
    if (installed.size === Object.keys(handlers).length && Object.entries(handlers).every(isCurrent)) return;
    this.uninstall();
    for (const [event, handler] of Object.entries(handlers)) {
      if (!Array.isArray(this.#hooks()[event] ?? [])) throw this.#unusable(`\`hooks.${event}\` is not a list`);
      this.#set(["hooks", event, -1], { hooks: [handler] });
    }
  }

  /** A group, an event or `hooks` itself goes only if Belay's handler was all that it held. */
  uninstall(): void {
    for (const event of this.installed().keys()) {
      const groups = this.#hooks()[event] as unknown[];
      const kept = groups.flatMap((group) => {
        const handlers = objectsOf(objectOf(group).hooks);
        if (!handlers.some(isOurs)) return [group];
        return handlers.every(isOurs)
          ? []
          : [{ ...objectOf(group), hooks: handlers.filter((handler) => !isOurs(handler)) }];
      });
      this.#set(["hooks", event], kept.length > 0 ? kept : undefined);
      if (Object.keys(this.#hooks()).length === 0) this.#set(["hooks"], undefined);
    }
  }

  #hooks(): JsonObject {
    const errors: ParseError[] = [];
    const settings: unknown = parse(this.text.replace(/^\uFEFF/, " "), errors);
    if (errors[0])
      throw this.#unusable(`line ${this.text.slice(0, errors[0].offset).split("\n").length} is not valid JSON`);
    if (!isObject(settings) || !isObject(settings.hooks ?? {}))
      throw this.#unusable("it, or its `hooks`, is not a JSON object");
    return objectOf(settings.hooks);
  }

  #set(path: JSONPath, value: unknown): void {
    const indent = /^[ \t]+/m.exec(this.text)?.[0] ?? "  ";
    const formattingOptions = { insertSpaces: indent[0] === " ", tabSize: indent[0] === " " ? indent.length : 4 };
    this.text = applyEdits(this.text, modify(this.text, path, value, { formattingOptions }));
  }

  #unusable(why: string): BelayError {
    return new BelayError("bad_config", `${this.#file} was left as it is, because ${why}. Mend it, and try again.`);
  }
}

function isOurs(handler: JsonObject): boolean {
  return OURS.test(stringOf(handler.command) ?? "");
}
