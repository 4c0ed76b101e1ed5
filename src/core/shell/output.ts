import { posix } from "node:path";
import { Args, type Syntax } from "./args.ts";
import { parseFind } from "./find.ts";
import type { Scope } from "./scope.ts";
import { isSecretFile } from "./secret-files.ts";
import { FOREIGN, isKnown, NUMBER, OWN_PROCESS, pathFrom, SECRET, UNKNOWN } from "./text.ts";

/** Holds the root of the git repository, under a name that no shell can assign. */
export const REPOSITORY = "repository root";

export const SEARCH_SYNTAX: Syntax = {
  valued:
    "-e|-f|-m|-A|-B|-C|-g|-t|--regexp|--file|--include|--exclude|--exclude-dir|--glob|--type|--max-count|--context|--pre",
};

/** The files and folders that `grep` or `rg` is given: its operands, less the pattern. */
export function searchedBy(args: Args): string[] {
  return args.operands.slice(args.has("-e|-f|--regexp|--file|--files") ? 0 : 1);
}

type Printer = (words: readonly string[], stdin: string, scope: Scope) => string | null;

const someLines: Printer = (words, stdin) =>
  new Args(words, { valued: "-n|-k|-t" }).operands.length === 0 && !words.includes("-c") ? stdin : null;

const search: Printer = (words, stdin) => {
  const args = new Args(words, SEARCH_SYNTAX);
  const roots = searchedBy(args);
  if (args.has("-l|-L|--files|--files-with-matches")) return anyFileIn(roots);
  return roots.length === 0 && !args.has("-o|-c|-n|-r|-R") ? stdin : null;
};

const decoder: Printer = (words) => (new Args(words).has("-d|-D|-r|--decode") ? FOREIGN : null);

const PRINTERS: ReadonlyMap<string, Printer> = new Map<string, Printer>([
  ["echo", (words) => `${withNewlines(words.slice(/^-[neE]+$/.test(words[0] ?? "") ? 1 : 0).join(" "))}\n`],
  ["printf", printf],
  ["cat", (words, stdin) => (words.length === 0 ? stdin : words.every(isOwnPidFile) ? OWN_PROCESS : null)],
  ["tee", (_, stdin) => stdin],
  ["pwd", (_, __, scope) => scope.cwd],
  ["mktemp", (words, _, scope) => tempPathOf(words, scope)],
  ["dirname", ([path = UNKNOWN]) => (isKnown(path) ? posix.dirname(path) : null)],
  ["realpath", ([path = "-"], _, scope) => (path.startsWith("-") ? null : pathFrom(scope.cwd, path))],
  ["which", ([name = "-"]) => (name.startsWith("-") ? null : `/usr/bin/${name}`)],
  ["date", (words) => (words.some((word) => /[/]|%D/.test(word)) ? null : NUMBER)],
  ["seq", () => NUMBER],
  ["jobs", () => OWN_PROCESS],
  [
    "find",
    (words) => (words.some((word) => /^-(exec|printf)/.test(word)) ? null : parseFind(words).matches.join("\n")),
  ],
  ["ls", (words) => (words.some((word) => word.includes("*")) ? new Args(words).operands.join("\n") : null)],
  ["git", git],
  ...["sort", "uniq", "head", "tail", "tac"].map((name) => [name, someLines] as const),
  ...["grep", "egrep", "rg"].map((name) => [name, search] as const),
  ...["base64", "xxd"].map((name) => [name, decoder] as const),
  ...["curl", "wget"].map((name) => [name, () => FOREIGN] as const),
]);

/** What a command prints, as far as its words tell. A list of files is given as globs that cover it. */
export function outputOf([name = "", ...words]: readonly string[], stdin: string | null, scope: Scope): string {
  const program = posix.basename(name);
  const printed = PRINTERS.get(program)?.(words, stdin ?? UNKNOWN, scope);
  if (printed !== null && printed !== undefined && printed !== FOREIGN) return printed;
  const isForeign = printed === FOREIGN || stdin?.includes(FOREIGN) === true;
  const secret = printsSecret(program, words, stdin) ? SECRET : "";
  return isForeign ? FOREIGN + secret : secret || UNKNOWN;
}

/** Programs that print what is in the files that they are given, in some form. */
const PRINTS_CONTENT = new Set(
  `cat tac nl head tail cut paste sort uniq rev fold tr sed gsed awk gawk grep egrep fgrep rg jq yq base64 base32 xxd od
  hexdump strings iconv gzip bzip2 xz zstd zcat tar zip openssl dd bat less more`.split(/\s+/),
);

/** Programs whose output does not give their input away. */
const PRINTS_NO_INPUT = /^(wc|cksum|md5(sum)?|sha\d*sum|curl|wget)$/;

function printsSecret(program: string, words: readonly string[], stdin: string | null): boolean {
  if (PRINTS_NO_INPUT.test(program)) return false;
  if (program === "sudo") return printsSecret(words[0] ?? "", words.slice(1), stdin);
  const isSearch = /^([ef]?grep|rg)$/.test(program);
  const args = new Args(words, isSearch ? SEARCH_SYNTAX : {});
  if (isSearch && args.has("-c|-q|--count|--quiet")) return false;
  if (stdin?.includes(SECRET)) return true;
  if (!PRINTS_CONTENT.has(program)) return false;
  // The first operand of these is a pattern or a program, as in `jq .env config.json`.
  const takesPattern = isSearch || /^([jy]q|g?sed|g?awk)$/.test(program);
  const files = isSearch ? searchedBy(args) : args.operands.slice(takesPattern ? 1 : 0);
  return files.some((file) => file.includes(SECRET) || isSecretFile(file.replace(/^if=/, "")));
}

export function tempPathOf(words: readonly string[], scope: Scope): string {
  const args = new Args(words, { valued: "-p|--suffix" });
  const [template] = args.operands;
  const given = args.values("-p|--tmpdir").find(isKnown) ?? (args.has("-p") ? UNKNOWN : undefined);
  const folder = given ?? (template === undefined || args.has("-t|--tmpdir") ? scope.get("TMPDIR") : scope.cwd);
  return pathFrom(folder, template ?? "tmp.XXXXXXXXXX");
}

function printf([format = "", ...values]: readonly string[]): string | null {
  const pieces = withNewlines(format).split(/%[sbd]/);
  const slots = pieces.length - 1;
  if (slots === 0) return pieces.join("");
  // The format repeats for further values, which could make the output far longer than the command.
  if (format.length * values.length > 100_000) return null;
  const round = (index: number) =>
    pieces.map((piece, slot) => piece + (slot < slots ? (values[index * slots + slot] ?? "") : "")).join("");
  return Array.from({ length: Math.ceil(values.length / slots) }, (_, index) => round(index)).join("");
}

function withNewlines(text: string): string {
  return text.replace(/\\[n0]/g, "\n");
}

function anyFileIn(roots: readonly string[]): string {
  return (roots.length > 0 ? roots : ["."])
    .map((root) => (/\w\.\w+$|\*\.\w+$/.test(root) ? root : `${root}/**/*`))
    .join("\n");
}

function git([verb, ...words]: readonly string[], _: string, scope: Scope): string | null {
  if (verb === "ls-files" || words.includes("--name-only") || (verb === "grep" && words.includes("-l")))
    return anyFileIn([]);
  return words.includes("--show-toplevel") ? repositoryOf(scope) : null;
}

/** The root of the repository. Null once the shell may have left the repository. */
export function repositoryOf(scope: Scope): string | null {
  const root = scope.get(REPOSITORY);
  return `${posix.normalize(scope.cwd)}/`.startsWith(`${root}/`) ? root : null;
}

function isOwnPidFile(path: string): boolean {
  return path.endsWith(".pid") && (!path.startsWith("/") || path.startsWith("/tmp/"));
}
