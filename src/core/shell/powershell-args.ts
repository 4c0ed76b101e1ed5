import { linesOf } from "./text.ts";

const ALIASES: Readonly<Record<string, string>> = {
  "remove-item": "ri rm rmdir rd del erase",
  "copy-item": "cpi cp copy",
  "move-item": "mi mv move",
  "rename-item": "rni ren",
  "new-item": "ni md mkdir",
  "get-item": "gi",
  "get-childitem": "gci ls dir",
  "get-content": "gc cat type",
  "add-content": "ac",
  "clear-content": "clc",
  "select-string": "sls",
  "tee-object": "tee",
  "write-output": "echo write",
  "get-location": "gl pwd",
  "set-location": "sl cd chdir",
  "push-location": "pushd",
  "pop-location": "popd",
  "where-object": "where ?",
  "foreach-object": "%",
  "select-object": "select",
  "sort-object": "sort",
  "measure-object": "measure",
  "format-table": "ft",
  "format-list": "fl",
  "get-process": "gps",
  "get-command": "gcm",
  "start-process": "saps start",
  "stop-process": "spps",
  "invoke-expression": "iex",
  "invoke-command": "icm",
  "invoke-webrequest": "iwr",
  "invoke-restmethod": "irm",
  "clear-host": "cls",
};

const CMDLET_BY_ALIAS: ReadonlyMap<string, string> = new Map(
  Object.entries(ALIASES).flatMap(([cmdlet, aliases]) => aliases.split(" ").map((alias) => [alias, cmdlet] as const)),
);

/** The full name in lower case, without its module. Any other word comes back in lower case too. */
export function cmdletNamed(word: string): string {
  const name = word.toLowerCase().replace(/^microsoft\.powershell\.\w+\\/, "");
  return CMDLET_BY_ALIAS.get(name) ?? name;
}

/** Parameters that take no value. They come first, so that `-r` is `-Recurse` and `-fo` is `-Force`. */
const SWITCHES = `recurse force whatif confirm verbose raw append passthru wait file directory hidden nonewline
  usebasicparsing nonewwindow`.split(/\s+/);

/** Parameters that take a value. A parameter in neither list is taken for a switch, so its value is not lost. */
const VALUED = `path literalpath destination destinationpath filepath filter include exclude value itemtype name newname
  encoding erroraction warningaction childpath pattern uri method body infile outfile headers contenttype id
  argumentlist workingdirectory verb query serverinstance database computername command depth`.split(/\s+/);

const SHORT_NAMES: ReadonlyMap<string, string> = new Map([
  ["ea", "erroraction"],
  ["lp", "literalpath"],
  ["pspath", "literalpath"],
  ["args", "argumentlist"],
  ["type", "itemtype"],
  ["wi", "whatif"],
]);

/** The arguments of one cmdlet. A parameter may be cut short, is in any letter case, and may be written `-Name:value`. */
export class CmdletArgs {
  readonly positional: string[] = [];
  readonly #named: { name: string; value: string }[] = [];
  readonly #piped: string | null;

  constructor(words: readonly string[], piped: string | null) {
    this.#piped = piped;
    for (let at = 0; at < words.length; at++) {
      const word = words[at] ?? "";
      const [, given, attached] = /^--?([a-z]+)(?::(.*))?$/is.exec(word) ?? [];
      if (given === undefined) {
        this.positional.push(word);
        continue;
      }
      // One letter is too little to tell a parameter from the option of a Unix program, as in `mkdir -p a`.
      const name = given.length === 1 && given !== "r" ? given : fullName(given.toLowerCase());
      const takesNext = !attached && VALUED.includes(name);
      this.#named.push({ name, value: (takesNext ? words[++at] : attached) ?? "" });
    }
  }

  has(name: string): boolean {
    return this.values(name).some((value) => value !== "false");
  }

  values(...names: string[]): string[] {
    return this.#named.filter(({ name }) => names.includes(name)).map(({ value }) => value);
  }

  /** The paths that the cmdlet is given by name, by position or through the pipe. */
  get paths(): string[] {
    const given = [...this.values("path", "literalpath", "filepath"), ...this.positional];
    return given.length > 0 ? given : linesOf(this.#piped ?? "");
  }
}

function fullName(given: string): string {
  const names = [...SWITCHES, ...VALUED];
  if (names.includes(given)) return given;
  return SHORT_NAMES.get(given) ?? names.find((name) => name.startsWith(given)) ?? given;
}
