import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  type JSONPath,
  modify,
  type Node,
  type ParseError,
  parse,
  parseTree,
} from "jsonc-parser";
import { withoutByteOrderMark } from "../../../core/decode.ts";
import { BelayError } from "../../../core/errors.ts";
import { isObject, type JsonObject, objectOf, objectsOf, stringOf } from "../../../core/json.ts";

const OURS = /belay\.cjs' hook \w+/;

/** Edits the text of an agent's settings in place, so that comments, order and layout are kept. */
export class HookSettings {
  readonly #file: string;
  readonly #allowsComments: boolean;
  text: string;

  constructor(file: string, text: string | null, allowsComments: boolean) {
    this.#allowsComments = allowsComments;
    this.#file = file;
    this.text = text?.trim() ? text : "{}\n";
  }

  /** Belay's handlers, by event, each with the matcher of its group if somebody has added one. */
  installed(): Map<string, JsonObject> {
    const found = Object.entries(this.#hooks()).flatMap(([event, groups]) =>
      objectsOf(groups).flatMap(({ hooks, matcher }) =>
        objectsOf(hooks)
          .filter(isOurs)
          .map((handler): [string, JsonObject] => [event, { ...handler, matcher }]),
      ),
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

  /** Removes Belay's handlers. A group, an event or `hooks` itself is removed only if nothing else is left in it. */
  uninstall(): void {
    for (let [event] = this.installed().keys(); event !== undefined; [event] = this.installed().keys()) {
      const groups = (this.#hooks()[event] as unknown[]).map((group) => [objectOf(group).hooks].flat().map(objectOf));
      const at = groups.findIndex((handlers) => handlers.some(isOurs));
      const handlers = groups[at] ?? [];
      this.#remove(
        handlers.length > 1 ? ["hooks", event, at, "hooks", handlers.findIndex(isOurs)] : ["hooks", event, at],
      );
      for (const path of [["hooks", event], ["hooks"]])
        if (/^(\[\s*\]|\{\s*\})$/.test(this.#sourceOf(path))) this.#set(path, undefined);
    }
  }

  /** Cuts out a list's item and one comma. jsonc-parser's own removal would also take the comments beside it. */
  #remove(path: JSONPath): void {
    const node = this.#nodeAt(path) as Node;
    const items = node.parent?.children ?? [];
    const before = items[items.indexOf(node) - 1] ?? (items.length > 1 ? node : undefined);
    const comma = before ? this.#tokenAfter(before) : -1;
    // The line break before it goes too, unless the list would then close inside a comment.
    const endsLine = /^,?[ \t]*\r?\n/.test(this.text.slice(node.offset + node.length));
    const start = endsLine ? this.text.slice(0, node.offset).trimEnd().length : node.offset;
    const cuts = [{ offset: start, length: node.offset + node.length - start, content: "" }];
    this.text = applyEdits(this.text, comma < 0 ? cuts : [...cuts, { offset: comma, length: 1, content: "" }]);
  }

  #tokenAfter({ offset, length }: Node): number {
    const scanner = createScanner(this.text, true);
    scanner.setPosition(offset + length);
    scanner.scan();
    return scanner.getTokenOffset();
  }

  #nodeAt(path: JSONPath): Node | undefined {
    const root = parseTree(this.text);
    return root && findNodeAtLocation(root, path);
  }

  #sourceOf(path: JSONPath): string {
    const node = this.#nodeAt(path);
    return node ? this.text.slice(node.offset, node.offset + node.length) : "";
  }

  #hooks(): JsonObject {
    const errors: ParseError[] = [];
    const text = withoutByteOrderMark(this.text);
    const settings: unknown = parse(text, errors, { disallowComments: !this.#allowsComments });
    if (errors[0])
      throw this.#unusable(
        `line ${text.slice(0, errors[0].offset).split("\n").length} is not valid JSON, so the CLI ignores the file`,
      );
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
