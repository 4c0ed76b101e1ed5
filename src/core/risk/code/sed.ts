import type { Invocation } from "../entry.ts";
import { type Impacts, opaque } from "../impacts.ts";

/** Separators, line numbers, braces, and addresses such as `/re/I` and `\%re%`. */
const BEFORE_COMMAND = /(?:[^a-zA-Z=:#/\\]|\/(?:\\.|\[[^\]\n]*\]|[^\\/[])*\/[IM]*|\\(.)(?:\\.|(?!\1)[^\\])*\1[IM]*)*/sy;
const COMMAND =
  /[sy](?<by>.)(?:\\.|\[[^\]\n]*\]|(?!\k<by>)[^\\[])*\k<by>(?:\\.|(?!\k<by>)[^\\])*\k<by>(?<flags>[gpiImMe\d]*)|[aic](?:\\.|[^\\\n])*|#[^\n]*|[:btT][^;\n]*|(?<verb>[wWrRe])(?<rest>[^\n]*)|[=dDgGhHlnNpPqQxzF]/sy;

/** What a sed script does besides print: `w` writes a file, `r` reads one and `e` runs a command. */
export function sedImpacts(script: string, command: Invocation): Impacts {
  const found: Impacts[] = [];
  for (let at = 0; ; ) {
    BEFORE_COMMAND.lastIndex = at;
    at += BEFORE_COMMAND.exec(script)?.[0].length ?? 0;
    if (at >= script.length) return found.flat();
    COMMAND.lastIndex = at;
    const match = COMMAND.exec(script);
    if (!match) return [...found.flat(), ...opaque("has a script that Belay cannot read")];
    const { flags = "", verb = "", rest = "" } = match.groups ?? {};
    if (verb === "e" || flags.includes("e")) found.push(opaque("runs a command"), command.script(rest));
    else if (verb !== "") found.push(command.touch(verb.toLowerCase() === "w" ? "write" : "read", [rest.trim()]));
    at += match[0].length;
  }
}
