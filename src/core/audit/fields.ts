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

const NAMED = String.raw`(?<![\w.-])([\w.-]{1,100})["']?[ \t]*[=:][ \t]*`;
const LIST = new RegExp(String.raw`${NAMED}\[([^[\]]*)\]`, "g");
const MAP = new RegExp(String.raw`${NAMED}\{([^{}]*)\}`, "g");
/** A heredoc that is never closed runs to the end of the file. */
const HEREDOC = new RegExp(String.raw`${NAMED}<<-?(\w{1,100})\r?\n([^]*?)(?:\n[ \t]*\2\b|$)`, "g");
const QUOTED = /"((?:\\.|[^"\\\n])*)"|'([^'\n]*)'/g;

/** The items of each list, the values of each map and the lines of each heredoc, under the name of the whole. */
export function parseGroups(text: string): Variable[] {
  const groups = [
    ...[...text.matchAll(LIST)].map(([, name = "", body = ""]) => ({ name, values: quotedIn(body) })),
    ...[...text.matchAll(MAP)].map(([, name = "", body = ""]) => ({
      name,
      values: parseFields(body).map(({ value }) => value),
    })),
    ...[...text.matchAll(HEREDOC)].map(([, name = "", , body = ""]) => ({ name, values: body.split("\n") })),
  ];
  return groups.flatMap(({ name, values }) => values.map((value) => ({ name, value: value.trim() })));
}

function quotedIn(text: string): string[] {
  return [...text.matchAll(QUOTED)].map(([, double, single = ""]) =>
    double === undefined ? single : unescaped(double),
  );
}

export function withoutComment(value: string): string {
  return value.replace(/(^|\s)#.*/, "").trim();
}

export function unescaped(value: string): string {
  return value.replace(/\\(["\\$n])/g, (_, char: string) => (char === "n" ? "\n" : char));
}
