import type { TestExpression, Word } from "unbash";
import { matchesName } from "../risk/wildcard.ts";
import { expandValue, type Shell } from "./expand.ts";
import type { Scope } from "./scope.ts";
import { isLiteral } from "./text.ts";

/** Whether a command succeeds or a condition holds. Null if only the running shell could tell. */
export type Truth = boolean | null;

const NUMBER_COMPARISONS: Readonly<Record<string, (left: number, right: number) => boolean>> = {
  "-eq": (left, right) => left === right,
  "-ne": (left, right) => left !== right,
  "-lt": (left, right) => left < right,
  "-le": (left, right) => left <= right,
  "-gt": (left, right) => left > right,
  "-ge": (left, right) => left >= right,
};

const ARITHMETIC_OPERATORS: Readonly<Record<string, string>> = {
  "==": "-eq",
  "!=": "-ne",
  "<": "-lt",
  "<=": "-le",
  ">": "-gt",
  ">=": "-ge",
};

export function not(truth: Truth): Truth {
  return truth === null ? null : !truth;
}

function allOf(truths: readonly Truth[]): Truth {
  if (truths.includes(false)) return false;
  return truths.includes(null) ? null : true;
}

export function anyOf(truths: readonly Truth[]): Truth {
  return not(allOf(truths.map(not)));
}

/** For a simple command, such as `[ "$1" = test ]`. */
export function truthOfCommand([name, ...words]: readonly string[], scope: Scope): Truth {
  switch (name) {
    case "true":
    case ":":
      return true;
    case "false":
      return false;
    case "test":
      return truthOfTest(words);
    case "[":
      return truthOfTest(words.slice(0, -1));
    case "getopts": {
      const first = scope.get("1");
      return isLiteral(first) && !first.startsWith("-") ? false : null;
    }
    default:
      return null;
  }
}

/** For what stands between `[[` and `]]`. */
export function truthOfExpression(expression: TestExpression, shell: Shell): Truth {
  const truthOf = (inner: TestExpression): Truth => shell.meter.nested(() => truthOfExpression(inner, shell));
  switch (expression.type) {
    case "TestUnary":
      return truthOfTest([expression.operator, expandValue(expression.operand, shell)]);
    case "TestBinary": {
      const { operator, right } = expression;
      const left = expandValue(expression.left, shell);
      if (operator === "=" || operator === "==") return matchesPattern(left, right, shell);
      if (operator === "!=") return not(matchesPattern(left, right, shell));
      return truthOfTest([left, operator, expandValue(right, shell)]);
    }
    case "TestLogical":
      return (expression.operator === "&&" ? allOf : anyOf)(expression.operands.map(truthOf));
    case "TestNot": {
      const truth = truthOf(expression.operand);
      return expression.negations.length % 2 === 1 ? not(truth) : truth;
    }
    case "TestGroup":
      return truthOf(expression.expression);
  }
}

/** For `(( name ))` and `(( name > 0 ))`. Any other arithmetic is left undecided. */
export function truthOfArithmetic(text: string, scope: Scope): Truth {
  const match = /^\$?(#|[a-z_]\w*)(?: ?([<>]=?|[=!]=) ?(\d+))?$/i.exec(text.trim());
  if (!match) return null;
  const [, name = "", operator = "!=", number = "0"] = match;
  return truthOfTest([scope.get(name), ARITHMETIC_OPERATORS[operator] ?? "", number]);
}

/** As `case` and `[[ … == … ]]` match. */
export function matchesPattern(value: string, pattern: Word, shell: Shell): Truth {
  const glob = expandValue(pattern, shell);
  if (glob === "*" && pattern.text === "*") return true;
  const isPlainGlob = !/[$`(]|\[:/.test(pattern.text);
  if (!isLiteral(value) || !(isPlainGlob || (isLiteral(glob) && !pattern.text.includes("(")))) return null;
  // Unlike in a file's name, a leading dot is nothing special here.
  return matchesName(`x${glob}`, `x${value}`);
}

function truthOfTest(words: readonly string[]): Truth {
  if (!words.every(isLiteral)) return null;
  const [first = "", second = "", third = ""] = words;
  if (first === "!" && (words.length === 3 || words.length === 4)) return not(truthOfTest(words.slice(1)));
  // An empty variable without quotes leaves `[ -z ]` or `[ -n ]`, and one word alone is true.
  if (words.length <= 1) return first !== "";
  if (words.length === 2 && first === "-z") return second === "";
  if (words.length === 2 && first === "-n") return second !== "";
  if (words.length !== 3) return null;
  if (second === "=" || second === "==") return first === third;
  if (second === "!=") return first !== third;
  const compare = Object.hasOwn(NUMBER_COMPARISONS, second) ? NUMBER_COMPARISONS[second] : undefined;
  const areNumbers = /^\d+$/.test(first) && /^\d+$/.test(third);
  return compare && areNumbers ? compare(Number(first), Number(third)) : null;
}
