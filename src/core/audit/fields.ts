// Reads names and values from JSON, YAML, TOML, INI and Terraform alike. It parses none of them, so a broken file works too.

export interface Variable {
  name: string;
  value: string;
}

/** A colon counts only before a space or a quote, since addresses and ports have colons too. */
const FIELD =
  /(?<![\w.-])([\w.-]{1,100})["']?[ \t]*(?:=|:(?=[ \t"']))[ \t]*(?:"((?:\\.|[^"\\\n])*)"|'([^'\n]*)'|([^\s"'{[][^\r\n"]*))/g;

/** Every name that is given a single value, at any depth. */
export function parseFields(text: string): Variable[] {
  return [...text.matchAll(FIELD)].map(([, name = "", double, single, bare = ""]) => ({
    name,
    value: double === undefined ? (single ?? withoutComment(bare)) : unescaped(double),
  }));
}

export function withoutComment(value: string): string {
  return value.replace(/(^|\s)#.*/, "").trim();
}

export function unescaped(value: string): string {
  return value.replace(/\\(["\\$n])/g, (_, char: string) => (char === "n" ? "\n" : char));
}
