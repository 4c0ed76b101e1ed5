import { isObject, type JsonObject } from "../json.ts";
import { wordsOf } from "./mcp-names.ts";

/** Deep enough for `{ files: [{ path }] }` inside a wrapper such as `params`. */
const MAX_DEPTH = 4;

/** One value among a tool's arguments, with the words of its key. Each item of a list is one. */
export interface Argument {
  key: readonly string[];
  value: unknown;
}

/** Servers wrap and nest their arguments in many ways, so all of them are read as one flat list. */
export function flatten(args: JsonObject, depth = 1): Argument[] {
  return Object.entries(args).flatMap(([name, given]) => {
    const key = wordsOf(name);
    return [given].flat().flatMap((value) => {
      if (!isObject(value)) return [{ key, value }];
      return depth < MAX_DEPTH ? flatten(value, depth + 1) : [];
    });
  });
}

/** The text values whose keys match. A key is matched as its words with spaces between, such as `cli command`. */
export function textsAt(args: readonly Argument[], key: RegExp): string[] {
  const matching = args.filter((each) => key.test(each.key.join(" ")));
  return matching.map(({ value }) => value).filter((value) => typeof value === "string");
}

export function isSwitchedOn(args: readonly Argument[], key: RegExp): boolean {
  return args.some((each) => each.value === true && key.test(each.key.join(" ")));
}
