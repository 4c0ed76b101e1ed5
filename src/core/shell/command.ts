import type { Assignment, Command, Redirection, Word } from "unbash";
import { expandFields, expandHeredoc, expandValue, type Shell } from "./expand.ts";
import type { Scope } from "./scope.ts";
import { isSecretFile } from "./secret-files.ts";
import { BREAK, isKnown, SECRET, UNKNOWN } from "./text.ts";

/** One simple command, expanded. Assignments or redirections that stand alone make a command with no words. */
export interface ShellCommand extends Streams {
  words: readonly string[];
  /** With the command's own `NAME=value` prefixes. */
  scope: Scope;
  /** The command's name is that of a function that the same text has defined. */
  callsFunction?: boolean;
  /** Where it is written. */
  node?: Command;
}

interface Streams {
  /** What a pipe, heredoc or file feeds the command; null if nothing does. */
  stdin: string | null;
  inputs: readonly string[];
  outputs: readonly string[];
  hasHeredoc: boolean;
}

/** Also gives the scope that the shell keeps: a prefix lasts for one command, any other assignment stays. */
export function expandCommand(node: Command, stdin: string | null, shell: Shell): [ShellCommand, kept: Scope] {
  const words = node.name ? expandProgram(node.name, shell) : [];
  const inScope = (scope: Scope): Shell => ({ scope, meter: shell.meter, substitute: (at) => shell.substitute(at) });
  let kept = shell.scope;
  for (const arg of node.args) {
    if (arg.type === "Assignment") kept = assign(arg, inScope(kept));
    for (const field of arg.type === "Word" ? expandFields(arg, shell) : [arg.name]) {
      // The parser sees no assignment in `export "A=1"` or `\export A=1`, but the builtin does.
      const [, name, value = ""] = (words[0] === "export" && /^(\w+)=(.*)$/s.exec(field)) || [];
      if (name !== undefined) {
        shell.meter.spend(kept.size);
        kept = kept.set(name, value);
      }
      words.push(name ?? field);
    }
  }
  let scope = kept;
  for (const prefix of node.prefix) {
    if (prefix.type === "Assignment") scope = assign(prefix, inScope(scope), node.name ? true : undefined);
  }
  shell.meter.spend((stdin?.length ?? 0) + scope.size);
  return [{ words, scope, node, ...expandRedirections(node.redirects, stdin, shell) }, node.name ? kept : scope];
}

/** `${GIT:-git} push` is most likely `git push`. The unresolved word stays in front, as it does in `$SUDO git push`. */
function expandProgram(name: Word, shell: Shell): string[] {
  const words = expandFields(name, shell);
  const fallback = /^"?\$\{\w+:?[-=]([\w./ -]+)\}"?$/.exec(name.text)?.[1];
  return fallback === undefined || words.every(isKnown) ? words : [...words, ...fallback.trim().split(/ +/)];
}

export function expandRedirections(redirections: readonly Redirection[], piped: string | null, shell: Shell): Streams {
  const inputs: string[] = [];
  const outputs: string[] = [];
  let stdin = piped;
  for (const redirection of redirections) {
    if (redirection.type === "HereDoc") {
      stdin = expandHeredoc(redirection, shell);
      continue;
    }
    const { operator, target } = redirection;
    if (!target) continue;
    if (operator === "<" && target.parts?.[0]?.type === "ProcessSubstitution") {
      stdin = shell.substitute(target);
      continue;
    }
    const value = expandValue(target, shell);
    if (operator === "<<<") stdin = value;
    else if (operator === "<") {
      const content = isSecretFile(value) ? SECRET : UNKNOWN;
      stdin = value === "/dev/null" ? null : content;
      inputs.push(value);
    } else if (!(operator.endsWith("&") && /^\d*-?$/.test(value))) outputs.push(value);
  }
  return { stdin, inputs, outputs, hasHeredoc: redirections.some(({ type }) => type === "HereDoc") };
}

function assign(node: Assignment, shell: Shell, exported?: boolean): Scope {
  const { name, value, append, index } = node;
  const { scope, meter } = shell;
  const isArray = value.type === "ArrayValue";
  const text = isArray
    ? value.elements.flatMap((word) => expandFields(word, shell)).join(BREAK)
    : expandValue(value, shell);
  const whole = append ? scope.get(name) + (isArray ? BREAK : "") + text : text;
  if (index) shell.substitute(index);
  meter.spend(whole.length + scope.size);
  return scope.set(name, index ? UNKNOWN : whole, exported);
}
