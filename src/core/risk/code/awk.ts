import { UNKNOWN } from "../../shell/text.ts";
import type { Invocation } from "../entry.ts";
import { type Impacts, opaque } from "../impacts.ts";
import { mask } from "./mask.ts";

const TOKENS = /"(?:\\.|[^"\\\n])*"?|#.*|\/(?<=(?:^|[(,~!{};&|\n])\s{0,20}\/)(?:\\.|[^/\\\n])*\/?/g;

/** What an awk program does besides print. In `print`, a `>` outside parentheses is a redirection. */
export function awkImpacts(program: string, command: Invocation): Impacts {
  const { code, stringsIn } = mask(program, TOKENS);
  const textOf = (expression: string) =>
    expression.trim().replace(/"\d+"\s*|[^"]+/g, (piece) => stringsIn(piece)[0] ?? UNKNOWN);
  const runs = (expression: string) => [
    ...opaque("runs a command"),
    ...command.script(textOf(expression), { stdin: null }),
  ];

  const printed = [...code.matchAll(/\bprintf?\b((?:,\s*|[^;}\n])*)/g)].flatMap(([, statement = ""]) => {
    const [operator, target] = redirectionIn(statement) ?? [];
    if (target === undefined) return [];
    return operator === "|" ? runs(target) : command.touch("write", [textOf(target)]);
  });
  const called = [...code.matchAll(/\bsystem\s*\(([^)]*)|("\d+"|\w|\))\s*\|&?\s*getline/g)];
  const loaded = /@(load|include)/.test(code) ? opaque("loads other code") : [];
  return [...printed, ...called.flatMap(([, argument, piped]) => runs(argument ?? piped ?? "")), ...loaded];
}

function redirectionIn(statement: string): [operator: string, target: string] | null {
  let depth = 0;
  for (const { 0: token, index } of statement.matchAll(/[()]|\|\||>>?|\|/g)) {
    if (token === "(") depth++;
    else if (token === ")") depth--;
    else if (depth === 0 && token !== "||") return [token, statement.slice(index + token.length)];
  }
  return null;
}
