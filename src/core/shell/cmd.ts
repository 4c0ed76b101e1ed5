import type { Meter } from "./limits.ts";
import type { Scope } from "./scope.ts";
import { UNKNOWN } from "./text.ts";
import { fromWindowsPath, type WindowsCommand, windowsVariable } from "./windows-paths.ts";

/** An operator, a redirection, or a word. Quotes and `^` keep an operator inside a word. */
const TOKEN = /(?<operator>&&?|\|\|?|[()\n])|(?<redirection>\d?>>?(?:&\d)?|<)|(?:"[^"\n]*"?|\^.|[^\s"&|()<>])+/g;
/** `%NAME%`, and the variable of a `for` loop. */
const VARIABLE = /%(\w{1,100})%|%%?~?[a-z](?![a-z])/gi;

/** Every command that a line of cmd.exe could run, in order, taking every branch. Throws `LimitExceeded`. */
export function readCmd(text: string, start: Scope, meter: Meter): WindowsCommand[] {
  meter.admit(text);
  const commands: WindowsCommand[] = [];
  let scope = start;
  let words: string[] = [];
  let outputs: string[] = [];
  let redirection: string | null = null;

  const endCommand = (): void => {
    const command = withoutKeywords(words);
    if (command.length > 0 || outputs.length > 0) commands.push({ words: command, scope, piped: null, outputs });
    const folder = command.slice(1).filter((word) => !/^\/d$/i.test(word));
    if (/^(cd|chdir|pushd)$/i.test(command[0] ?? "") && folder.length > 0) {
      scope = scope.cd(fromWindowsPath(folder.join(" "), scope));
    }
    if (/^[a-z]:$/i.test(command[0] ?? "")) scope = scope.cd(fromWindowsPath(command[0] ?? "", scope));
    words = [];
    outputs = [];
  };

  for (const { 0: token, groups = {} } of text.matchAll(TOKEN)) {
    meter.spend(token.length + scope.size);
    if (groups.operator) {
      endCommand();
    } else if (groups.redirection) {
      redirection = token.includes("&") ? null : token;
    } else {
      const word = expand(token, scope);
      if (redirection === null) words.push(word);
      else if (redirection !== "<" && !/^nul$/i.test(word)) outputs.push(word);
      redirection = null;
    }
  }
  endCommand();
  return commands;
}

function expand(token: string, scope: Scope): string {
  const unquoted = token.replace(
    /"([^"]*)"?|\^(.)/g,
    (_, quoted?: string, escaped?: string) => quoted ?? escaped ?? "",
  );
  return unquoted.replace(VARIABLE, (_, name?: string) => (name ? windowsVariable(name, scope) : UNKNOWN));
}

/** Leaves the command that `if`, `else`, `do`, `call` or `start` leads up to. */
function withoutKeywords(words: readonly string[]): string[] {
  let at = 0;
  const isNext = (pattern: RegExp): boolean => pattern.test(words[at] ?? "");
  while (at < words.length) {
    if (isNext(/^@?(else|do|call)$/i)) {
      at++;
    } else if (isNext(/^@?start$/i)) {
      // Skips the options of `start`, and the empty title that usually follows `start`.
      do at++;
      while (at < words.length && isNext(/^(\/\w+|)$/));
    } else if (isNext(/^@?if$/i)) {
      do at++;
      while (isNext(/^(not|\/i)$/i));
      if (isNext(/^(exist|defined|errorlevel)$/i)) at += 2;
      else at += isNext(/.==./) ? 1 : 3;
    } else {
      break;
    }
  }
  const [program, ...args] = words.slice(at);
  if (program === undefined) return [];
  // A switch needs no space before it, as in `rd/s/q`.
  const [name = "", ...switches] = /^@?[a-z]+(\/[a-z])+$/i.test(program) ? program.split(/(?=\/)/) : [program];
  return [name.replace(/^@/, ""), ...switches, ...args];
}
