import * as acorn from "acorn";
import { base, full, type RecursiveVisitors, recursive, simple, type WalkerCallback } from "acorn-walk";
import { isObject, stringOf } from "../../core/json.ts";

/** One use of `tools.NAME(…)` in a script. What the script only works out as it runs is undefined. */
export interface ScriptCall {
  name: string | undefined;
  argument: unknown;
}

/** The constants that are known at some point of a script. */
type Scope = Map<string, unknown>;
type Walk = WalkerCallback<Scope>;
type AnyNode = acorn.AnyNode;
type Keyed = acorn.MemberExpression | acorn.Property | acorn.AssignmentProperty;

const SYNTAX: acorn.Options = {
  ecmaVersion: "latest",
  allowAwaitOutsideFunction: true,
  allowReturnOutsideFunction: true,
};
/** Loops inside loops multiply. Once this many rounds have been read, a loop's body is read only once. */
const MAX_ROUNDS = 500;
/** Constants that are built from one another could otherwise double in size with every line. */
const MAX_TEXT_CHARS = 4 * 1024 * 1024;
const LIST_LOOPS = ["map", "forEach"];
const LIST_CHANGES = ["push", "unshift", "pop", "shift", "splice", "sort", "reverse"];

/**
 * Acorn catches a stack overflow where it happens and tests it with a regular expression. Compiling one with no stack
 * left aborts Node, so this parser lets the overflow reach `callsIn`.
 */
class ScriptParser extends acorn.Parser {
  catchStackOverflow<T>(parse: () => T): T {
    return parse();
  }
}

/** The tool calls that a script spells out, in order. The script is never run. Null if it cannot be read. */
export function callsIn(script: string): ScriptCall[] | null {
  try {
    return findCalls(ScriptParser.parse(script, SYNTAX));
  } catch (error) {
    // A RangeError means that the script is nested too deeply to parse or to walk.
    if (error instanceof SyntaxError || error instanceof RangeError) return null;
    throw error;
  }
}

function findCalls(program: AnyNode): ScriptCall[] {
  const calls: ScriptCall[] = [];
  const changed = changedNames(program);
  let roundsLeft = MAX_ROUNDS;

  /** Gives values to the names in a pattern such as `cmd`, `[label, cmd]` or `{ cmd }`. */
  function bind(pattern: AnyNode | null | undefined, value: unknown, scope: Scope): void {
    if (pattern?.type === "Identifier" && !changed.has(pattern.name)) scope.set(pattern.name, value);
    if (pattern?.type === "VariableDeclaration") bind(pattern.declarations[0]?.id, value, scope);
    if (pattern?.type === "AssignmentPattern") bind(pattern.left, value, scope);
    if (pattern?.type === "ArrayPattern")
      for (const [index, element] of pattern.elements.entries()) bind(element, fieldOf(value, index), scope);
    if (pattern?.type === "ObjectPattern")
      for (const field of pattern.properties)
        if (field.type === "Property") bind(field.value, fieldOf(value, keyOf(field, scope)), scope);
  }

  /** Reads a loop's body once for each item, or just once if the list is unknown. */
  function readLoop(list: AnyNode, variables: readonly AnyNode[], body: AnyNode, outer: Scope, walk: Walk): void {
    walk(list, outer);
    const items = literalOf(list, outer);
    const isKnown = Array.isArray(items) && items.length <= roundsLeft;
    if (isKnown) roundsLeft -= items.length;
    const rounds = isKnown ? items.entries() : [[undefined, undefined]];
    for (const [index, item] of rounds) {
      const scope = new Map(outer);
      for (const variable of variables) readPattern(variable, scope, walk);
      bind(variables[0], item, scope);
      bind(variables[1], index, scope);
      walk(body, scope);
    }
  }

  function readCall(call: acorn.CallExpression, scope: Scope, walk: Walk): void {
    const { callee } = call;
    const [first] = call.arguments;
    const method = callee.type === "MemberExpression" ? stringOf(keyOf(callee, scope)) : undefined;
    const isCallback = first?.type === "ArrowFunctionExpression" || first?.type === "FunctionExpression";
    if (callee.type === "MemberExpression" && isName(callee.object, "tools")) {
      // Calls inside the arguments run first.
      for (const inner of [callee.property, ...call.arguments]) walk(inner, scope);
      calls.push({ name: method, argument: first ? literalOf(first, scope) : {} });
    } else if (callee.type === "MemberExpression" && isCallback && LIST_LOOPS.includes(method ?? "")) {
      readLoop(callee.object, first.params, first.body, scope, walk);
    } else {
      base.CallExpression?.(call, scope, walk);
    }
  }

  const visitors: RecursiveVisitors<Scope> = {
    BlockStatement: (node, scope, walk) => base.BlockStatement?.(node, new Map(scope), walk),
    CatchClause: (node, scope, walk) => base.CatchClause?.(node, new Map(scope), walk),
    Function: (node, scope, walk) => base.Function?.(node, new Map(scope), walk),
    Pattern: readPattern,
    CallExpression: readCall,
    ForOfStatement: (node, scope, walk) => readLoop(node.right, [node.left], node.body, scope, walk),
    VariableDeclarator(node, scope, walk) {
      base.VariableDeclarator?.(node, scope, walk);
      bind(node.id, literalOf(node.init, scope), scope);
    },
    Identifier(node) {
      // The script passes a tool around, or names something else `tools`. What it then calls cannot be told.
      if (node.name === "tools") calls.push({ name: undefined, argument: undefined });
    },
  };
  recursive(program, new Map(), visitors);
  return calls;
}

/** A parameter or a variable hides the outer constant of the same name. */
function readPattern(pattern: AnyNode, scope: Scope, walk: Walk): void {
  if (pattern.type === "Identifier") scope.delete(pattern.name);
  else walk(pattern, scope);
}

/** The names that are assigned to or added to after their declaration, and so have no one value. */
function changedNames(program: AnyNode): Set<string> {
  const names = new Set<string>();
  function note(target: AnyNode): void {
    if (target.type === "Identifier") names.add(target.name);
    if (target.type === "MemberExpression") note(target.object);
    if (target.type === "ArrayPattern" || target.type === "ObjectPattern")
      full(target, (inner) => inner.type === "Identifier" && note(inner));
  }
  simple(program, {
    AssignmentExpression: (node) => note(node.left),
    UpdateExpression: (node) => note(node.argument),
    MemberExpression: (node) => LIST_CHANGES.some((method) => isName(node.property, method)) && note(node.object),
  });
  return names;
}

/** The value that an expression spells out. Undefined stands for any other value. */
function literalOf(node: AnyNode | null | undefined, scope: Scope): unknown {
  switch (node?.type) {
    case "Literal":
      return node.regex || node.bigint ? undefined : node.value;
    case "Identifier":
      return scope.get(node.name);
    case "ArrayExpression":
      return node.elements.map((element) => literalOf(element, scope));
    case "ObjectExpression":
      return objectFrom(node, scope);
    case "MemberExpression":
      return fieldOf(literalOf(node.object, scope), keyOf(node, scope));
    case "TemplateLiteral":
      return templateOf(node, "cooked", scope);
    case "TaggedTemplateExpression": {
      const isRaw = isMember(node.tag, "raw") && isName(node.tag.object, "String");
      return isRaw ? templateOf(node.quasi, "raw", scope) : undefined;
    }
    case "BinaryExpression": {
      const left = literalOf(node.left, scope);
      const addsToText = node.operator === "+" && typeof left === "string";
      return addsToText ? joined([left, literalOf(node.right, scope)], "") : undefined;
    }
    case "CallExpression": {
      if (!isMember(node.callee, "join")) return undefined;
      const list = literalOf(node.callee.object, scope);
      const separator = node.arguments.length === 0 ? "," : literalOf(node.arguments[0], scope);
      return Array.isArray(list) && typeof separator === "string" ? joined(list, separator) : undefined;
    }
    default:
      return undefined;
  }
}

/** A spread or a computed key that is not known could replace any field, so it makes the whole object unknown. */
function objectFrom(node: acorn.ObjectExpression, scope: Scope): unknown {
  const fields = new Map<string | number, unknown>();
  for (const field of node.properties) {
    if (field.type === "SpreadElement") {
      const spread = literalOf(field.argument, scope);
      if (!isObject(spread)) return undefined;
      for (const [key, value] of Object.entries(spread)) fields.set(key, value);
    } else {
      const key = keyOf(field, scope);
      if (key === undefined) return undefined;
      fields.set(key, literalOf(field.value, scope));
    }
  }
  return Object.fromEntries(fields);
}

function templateOf(node: acorn.TemplateLiteral, form: "cooked" | "raw", scope: Scope): string | undefined {
  const parts = node.quasis.flatMap((text, index) =>
    text.tail ? [text.value[form]] : [text.value[form], literalOf(node.expressions[index], scope)],
  );
  return joined(parts, "");
}

function joined(values: readonly unknown[], separator: string): string | undefined {
  if (!values.every((value) => typeof value === "string" || typeof value === "number")) return undefined;
  const length = values.reduce<number>((sum, value) => sum + String(value).length + separator.length, 0);
  return length <= MAX_TEXT_CHARS ? values.join(separator) : undefined;
}

function keyOf(node: Keyed, scope: Scope): string | number | undefined {
  const key = node.type === "MemberExpression" ? node.property : node.key;
  if (key.type === "Identifier" && !node.computed) return key.name;
  const value = literalOf(key, scope);
  return typeof value === "number" ? value : stringOf(value);
}

function fieldOf(value: unknown, key: string | number | undefined): unknown {
  if (typeof value !== "object" || value === null || key === undefined) return undefined;
  return Object.getOwnPropertyDescriptor(value, key)?.value;
}

function isName(node: AnyNode, name: string): boolean {
  return node.type === "Identifier" && node.name === name;
}

function isMember(node: AnyNode, name: string): node is acorn.MemberExpression {
  return node.type === "MemberExpression" && !node.computed && isName(node.property, name);
}
