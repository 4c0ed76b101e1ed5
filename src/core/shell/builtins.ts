import { Args } from "./args.ts";
import type { Scope } from "./scope.ts";
import { UNKNOWN } from "./text.ts";

/** The scope after a command that may be one of the builtins that change it. */
export function afterBuiltin([name, ...words]: readonly string[], stdin: string | null, scope: Scope): Scope {
  switch (name) {
    case "builtin":
    case "command":
      return words[0] === name ? scope : afterBuiltin(words.slice(0, 64), stdin, scope);
    case "cd":
    case "pushd": {
      const folder = new Args(words).operands[0] ?? (name === "cd" ? scope.get("HOME") : UNKNOWN);
      const moved = scope.cd(folder === "-" ? scope.get("OLDPWD") : folder).set("OLDPWD", scope.cwd);
      return name === "pushd" ? moved.set("DIRSTACK", scope.cwd) : moved;
    }
    case "popd":
      return scope.cd(scope.get("DIRSTACK")).set("DIRSTACK", UNKNOWN);
    case "export":
      return new Args(words).operands.reduce((next, variable) => next.set(variable, next.get(variable), true), scope);
    case "read": {
      const { operands } = new Args(words, { valued: "-d|-n|-N|-p|-t|-u" });
      const line = operands.length === 1 && stdin !== null && !stdin.trimEnd().includes("\n") ? stdin.trim() : UNKNOWN;
      return operands.reduce((next, variable) => next.set(variable, line), scope);
    }
    case "unset":
    case "mapfile":
    case "readarray":
    case "getopts":
      return forget(new Args(words).operands, scope);
    case "printf":
      return words[0] === "-v" ? forget(words.slice(1, 2), scope) : scope;
    case "set":
    case "shift":
      return scope.withArguments([], UNKNOWN);
    default:
      return scope;
  }
}

function forget(variables: readonly string[], scope: Scope): Scope {
  return variables.reduce((next, variable) => next.set(variable, UNKNOWN), scope);
}
