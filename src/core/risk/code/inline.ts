import { isSecretFile } from "../../shell/secret-files.ts";
import { expandHome, FOREIGN, isKnown, UNKNOWN } from "../../shell/text.ts";
import { fromWindowsArgument } from "../../shell/windows-paths.ts";
import type { Invocation } from "../entry.ts";
import { isLocal } from "../hosts.ts";
import { type Access, type Impacts, RUNS_CODE, RUNS_UNSEEN_CODE, SENDS_CHANGE, SENDS_SECRET } from "../impacts.ts";
import { dataLossIn } from "./data-loss.ts";
import { type Masked, mask } from "./mask.ts";
import { asksToDelete } from "./requests.ts";

export const HASH_COMMENTS = /"""[\s\S]*?(?:"""|$)|'''[\s\S]*?(?:'''|$)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|#.*/g;
export const SLASH_COMMENTS =
  /`(?:\\.|[^`\\])*`?|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g;

const CALL =
  /\b(?:(?<remove>rmtree|remove_tree|os\.remove|removedirs|unlink(?:Sync)?|rm(?:dir)?Sync|fs\.rm|(?<=\)\.|promises\.|fsp?\.)rm(?:dir)?|rm_rf?|File\.delete|Deno\.remove(?:Sync)?)|(?<write>(?:write|append)File(?:Sync)?|File\.write|file_put_contents)|(?<open>open)|(?<read>readFile(?:Sync)?|File\.read)|(?<send>(?:requests|httpx|axios)\.(?:post|put|patch|delete))|(?<fetch>fetch)|(?<run>system|popen|Popen|subprocess\.\w+|exec(?:File)?Sync|(?<=require\("\d+"\)\.|child_process\.|cp\.)exec|spawnSync|shell_exec|os\.execute))(?:\s?\(| (?="))/g;
const METHOD = /\.(?:(?<write>write_text|write_bytes)|(?<remove>unlink)|(?<read>read_text|read_bytes))\(/g;
const REQUEST = /\b(?:(?:requests|httpx|axios|https?)\.(?:get|post|put|patch|request)|fetch|urlopen|Request)\s?\(/g;
const READS_FILE = /\b(?:open|Path|readFile(?:Sync)?|createReadStream|File\.read)\s?\(\s?"\d+"/g;
const HOME = /(?:\w+\.)*(?:home(?:dir)?\(\)|Dir\.home|env\.HOME)|\$ENV\{HOME\}/g;
const PATH_HELPER = /\b(?:\w+\.)*(?:expanduser|expand_path|Path|join|resolve|abspath|str)\b|\b[rbf](?=")/g;

/** How far the scan looks for the arguments or the receiver of a call. */
const WINDOW_CHARS = 400;

/**
 * Inline code may do anything, like any program. This finds what it plainly spells out: a literal path that it
 * deletes or writes, a literal command that it runs, a literal URL that it changes, data that it drops.
 */
export function inlineImpacts(source: string, tokens: RegExp, command: Invocation): Impacts {
  if (source.includes(FOREIGN)) return RUNS_UNSEEN_CODE;
  const masked = mask(source, tokens);
  const { code, stringsIn } = masked;
  const withValues = nameReplacer(code);
  const pathOf = pathReader(masked, withValues, command.scope.get("HOME"));
  const touch = (access: Access, expression: string) => {
    const path = fromWindowsArgument(pathOf(expression), command.scope);
    return isKnown(path) ? command.touch(access, [path]) : [];
  };

  const calls = [...code.matchAll(CALL)].flatMap(({ 0: head, index, groups = {} }) => {
    const [first = "", ...others] = argumentsAt(code, index + head.length);
    const [target, options] = [stringsIn(first), stringsIn(others.join())];
    if (groups.remove) return touch("delete", first);
    if (groups.write || (groups.open && /^[rbt]?[wax+][bt+]*$/.test(options[0] ?? ""))) return touch("write", first);
    if (groups.read || groups.open) return touch("read", first);
    if (groups.run && first.trim().startsWith("[")) return command.run(target, { stdin: null });
    if (groups.run) return /^\s*"\d+"\s*$/.test(first) ? runText(target[0] ?? "", others[0] ?? "") : [];
    const changes = groups.send || options.some((option) => /^(post|put|patch|delete)$/i.test(option));
    const [url = ""] = target;
    if (!changes || !url.startsWith("http")) return [];
    return !isLocal(url) || asksToDelete([url], []) ? SENDS_CHANGE : [];
  });
  const methods = [...code.matchAll(METHOD)].flatMap(({ index, groups = {} }) =>
    touch(groups.write ? "write" : groups.remove ? "delete" : "read", receiverAt(code, index)),
  );
  const sendsSecret = [...code.matchAll(REQUEST)].some(({ 0: head, index }) => {
    const sent = argumentsAt(code, index + head.length).filter(
      (argument) => !/^\s*(headers|auth|cert)\b/.test(argument),
    );
    const reads = withValues(sent.join()).match(READS_FILE) ?? [];
    return stringsIn(reads.join()).some(isSecretFile);
  });
  const firstArgumentAt = (start: number): string => withValues(argumentsAt(code, start)[0] ?? "");
  const dataLoss = dataLossIn({ ...masked, firstArgumentAt, pathOf }, command);
  return [...RUNS_CODE, ...calls, ...methods, ...(sendsSecret ? SENDS_SECRET : []), ...dataLoss];

  function runText(text: string, next: string): Impacts {
    const isProgram = next.trim().startsWith("[");
    return isProgram ? command.run([text, ...stringsIn(next)], { stdin: null }) : command.script(text, { stdin: null });
  }
}

/** Replaces each name in an expression with what the code assigns to it, if it does so only once. */
function nameReplacer(code: string): (expression: string) => string {
  const assigned = new Map<string, string>();
  for (const [, name = "", value = ""] of code.matchAll(/\b(\w+) ?= ?([^=;\n][^;\n]{0,200})/g)) {
    assigned.set(name, assigned.has(name) ? UNKNOWN : value);
  }
  return (expression) => expression.replace(/(?<![\w."])[a-z_]\w*(?![\w.("])/gi, (name) => assigned.get(name) ?? name);
}

/** Reads literals, the home folder, joins of them, and names that are assigned such a thing once. */
function pathReader(
  { stringsIn }: Masked,
  withValues: (expression: string) => string,
  home: string,
): (expression: string) => string {
  return (expression) => {
    const inlined = withValues(expression);
    if (inlined.length > WINDOW_CHARS) return UNKNOWN;
    const bare = inlined
      .replace(/\brequire\("\d+"\)\./g, "")
      .replace(HOME, "~")
      .replace(PATH_HELPER, "");
    if (!/^(?:"\d+"|[\s~()+/,.])+$/.test(bare)) return UNKNOWN;
    const pieces = (bare.match(/~|"\d+"/g) ?? []).map((piece) => stringsIn(piece)[0] ?? piece);
    const path = expandHome(pieces.join(bare.includes("+") ? "" : "/"), home);
    return /[{$]/.test(path) ? UNKNOWN : path;
  };
}

function argumentsAt(code: string, start: number): string[] {
  const found = [""];
  let depth = 0;
  for (const char of code.slice(start, start + WINDOW_CHARS)) {
    if ("([{".includes(char)) depth++;
    if (")]}".includes(char) ? --depth < 0 : char === ";") break;
    if (char === "," && depth === 0) found.push("");
    else found[found.length - 1] += char;
  }
  return found;
}

function receiverAt(code: string, end: number): string {
  let start = end;
  for (let depth = 0; start > Math.max(0, end - WINDOW_CHARS); start--) {
    const char = code.charAt(start - 1);
    if (char === ")") depth++;
    else if (char === "(" && depth > 0) depth--;
    else if (depth === 0 && !/[\w.]/.test(char)) break;
  }
  return code.slice(start, end);
}
