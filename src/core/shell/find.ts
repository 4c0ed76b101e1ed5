interface Find {
  roots: readonly string[];
  /** Globs that cover every path that `find` can match. */
  matches: readonly string[];
  /** Its tests and actions, less the commands. */
  expression: readonly string[];
  /** What `-exec` and the like run, with `{}` still in place. */
  commands: readonly (readonly string[])[];
}

export function parseFind(words: readonly string[]): Find {
  const start = words.findIndex((word) => !/^-([HLPEXdsx]|O\d)$/.test(word));
  const rest = start < 0 ? [] : words.slice(start);
  const end = rest.findIndex((word) => /^[-(!]/.test(word));
  const given = end < 0 ? rest : rest.slice(0, end);
  const expression: string[] = [];
  const commands: string[][] = [];
  let command: string[] | null = null;
  for (const word of rest.slice(given.length)) {
    if (command && (word === ";" || (word === "+" && command.at(-1) === "{}"))) command = null;
    else (command ?? expression).push(word);
    if (!command && /^-(exec|ok)(dir)?$/.test(word)) {
      command = [];
      commands.push(command);
    }
  }
  const roots = given.length > 0 ? given : ["."];
  const below = globsBelow(expression);
  return { roots, matches: roots.flatMap((root) => below.map((glob) => `${root}/${glob}`)), expression, commands };
}

const MAX_NAMES = 16;

/** `**` alone means the whole tree; with a last `*`, part of the tree. */
function globsBelow(expression: readonly string[]): string[] {
  const alternatives: string[][] = [[]];
  for (const word of expression) {
    if (word === "-o" || word === "-or") alternatives.push([]);
    else alternatives.at(-1)?.push(word);
  }
  const acts = (tests: string[]) =>
    !tests.includes("-prune") || tests.some((test) => /^-(exec|delete|print)/.test(test));
  const names = alternatives.filter((tests) => alternatives.length === 1 || acts(tests)).map(nameIn);
  const depth = expression[expression.indexOf("-maxdepth") + 1] === "1" ? "" : "**/";
  if (names.length <= MAX_NAMES && names.every((name) => name !== null)) return names.map((name) => depth + name);
  return [expression.some((word) => /^-(empty|i?path|i?regex|prune)$/.test(word)) ? "**/*" : "**"];
}

function nameIn(tests: readonly string[]): string | null {
  const negated = (at: number) => tests[at - 1] === "!" || tests[at - 1] === "-not";
  if (tests.some((test, at) => test === "(" && negated(at))) return null;
  const at = tests.findIndex((test, index) => /^-i?name$/.test(test) && !negated(index));
  const name = at < 0 ? undefined : tests[at + 1];
  return name === undefined || name === "*" ? null : name;
}
