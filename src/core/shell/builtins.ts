import { Args } from "./args.ts";
import type { Meter } from "./limits.ts";
import { afterGit } from "./new-repository.ts";
import type { Scope } from "./scope.ts";
import { UNKNOWN } from "./text.ts";

/** The scope after a command that may be one of the builtins that change the scope, or `git init`. */
export function afterBuiltin(command: readonly string[], stdin: string | null, scope: Scope, meter: Meter): Scope {
  const [name, ...words] = command.slice(command.findIndex((word) => word !== "builtin" && word !== "command"));
  const setAll = (variables: readonly string[], value?: string, exported?: boolean) =>
    variables.reduce((next, variable) => {
      meter.spend(next.size);
      return next.set(variable, value ?? next.get(variable), exported);
    }, scope);
  switch (name) {
    case "cd":
    case "pushd": {
      const folder = new Args(words).operands[0] ?? (name === "cd" ? scope.get("HOME") : UNKNOWN);
      const moved = (folder === "-" ? scope.returnTo(scope.get("OLDPWD")) : scope.cd(folder)).set("OLDPWD", scope.cwd);
      return name === "pushd" ? moved.set("DIRSTACK", scope.cwd) : moved;
    }
    case "popd":
      return scope.returnTo(scope.get("DIRSTACK")).set("DIRSTACK", UNKNOWN);
    case "export":
      return setAll(new Args(words).operands, undefined, true);
    case "read": {
      const { operands } = new Args(words, { valued: "-d|-n|-N|-p|-t|-u" });
      const line = operands.length === 1 && stdin !== null && !stdin.trimEnd().includes("\n") ? stdin.trim() : UNKNOWN;
      return setAll(operands, line);
    }
    case "unset":
    case "mapfile":
    case "readarray":
    case "getopts":
      return setAll(new Args(words).operands, UNKNOWN);
    case "printf":
      return words[0] === "-v" ? setAll(words.slice(1, 2), UNKNOWN) : scope;
    case "set":
      return onlySetsOptions(words) ? scope : scope.withArguments(null);
    case "shift": {
      const [count = "1"] = words;
      const rest = /^\d+$/.test(count) ? scope.arguments?.slice(Number(count)) : undefined;
      return scope.withArguments(rest ?? null);
    }
    case "git":
      return afterGit(words, scope);
    default:
      return scope;
  }
}

/** As in `set -euo pipefail`. */
function onlySetsOptions(words: readonly string[]): boolean {
  return words.every((word, at) => /^[-+][a-zA-Z]+$/.test(word) || /^[-+][a-zA-Z]*o$/.test(words[at - 1] ?? ""));
}
