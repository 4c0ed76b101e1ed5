import type * as Bash from "unbash";
import type { ShellCommand } from "./command.ts";
import {
  anyOf,
  matchesPattern,
  not,
  type Truth,
  truthOfArithmetic,
  truthOfCommand,
  truthOfExpression,
} from "./conditions.ts";
import { expandFields, expandValue } from "./expand.ts";
import type { Meter } from "./limits.ts";
import type { Scope } from "./scope.ts";
import { type Script, ScriptReader } from "./script.ts";
import { UNKNOWN } from "./text.ts";

/**
 * Follows a saved script with the arguments in `scope`. One file often serves many purposes, as in `./run.sh test` and
 * `./run.sh release`. So unlike `readScript`, this leaves out what is known not to run: a branch whose condition is
 * false, a function that is never called, and whatever follows an `exit`. Throws `LimitExceeded`.
 */
export function readScriptFile(text: string, scope: Scope, meter: Meter): Script {
  const reader = new ScriptFileReader(scope, meter);
  reader.read(text, null);
  return reader;
}

const JUMPS = ["exit", "return", "break", "continue"] as const;
type Jump = (typeof JUMPS)[number];

class ScriptFileReader extends ScriptReader {
  /** Whether the last command succeeded. */
  #succeeded: Truth = null;
  /** While this is set, commands are skipped until the function, loop or subshell that it leaves has ended. */
  #jump: Jump | null = null;
  /** The variables that the running function has declared its own. */
  #locals: string[] = [];

  protected override visit(node: Bash.SyntaxNode, stdin: string | null, pipeline?: ShellCommand[]): string {
    if (this.#jump) return "";
    this.meter.spend(0);
    switch (node.type) {
      case "AndOr":
        return this.#andOr(node, stdin);
      case "If":
        return this.#if([node, ...node.elif], node.else, stdin);
      case "Case":
        return this.#case(node, stdin);
      case "For":
        return this.#for(node, stdin);
      case "While":
        return this.#while(node, stdin);
      case "Select":
      case "ArithmeticFor":
        return this.#asLoop(() => super.visit(node, stdin));
      case "TestCommand":
        this.#succeeded = truthOfExpression(node.expression, this);
        return "";
      case "ArithmeticCommand":
        this.#succeeded = truthOfArithmetic(node.body, this.scope);
        // Arithmetic is not followed, so what it assigns is no longer known.
        for (const [, name = ""] of node.body.matchAll(/\b(\w+) ?(?:\+\+|--|[-+*/]?=(?!=))/g)) this.#set(name, UNKNOWN);
        return "";
      case "Pipeline": {
        const printed = super.visit(node, stdin);
        if (node.prefixes.some(({ type }) => type === "Negation")) this.#succeeded = not(this.#succeeded);
        return printed;
      }
      default:
        return super.visit(node, stdin, pipeline);
    }
  }

  protected override ran({ words }: ShellCommand): void {
    const [name, ...args] = words;
    // A trap runs its function later.
    const trapped = name === "trap" ? this.functions.get(args[0] ?? "") : undefined;
    if (trapped) this.subshell(() => this.call(trapped, [], null));
    if (name === "local") this.#locals.push(...args);
    this.#succeeded = truthOfCommand(words, this.scope);
    const replacesShell = name === "exec" && args.length > 0;
    this.#jump = replacesShell ? "exit" : (JUMPS.find((jump) => jump === name) ?? null);
  }

  protected override call(called: Bash.Function, args: readonly string[], stdin: string | null): string {
    const before = this.scope;
    const outerLocals = this.#locals;
    this.#locals = [];
    this.scope = before.withArguments(args);
    const printed = this.visit(called.body, stdin);
    this.scope = this.scope.withArguments(before.arguments);
    for (const name of this.#locals) this.#set(name, before.get(name));
    this.#locals = outerLocals;
    if (this.#jump === "return") this.#jump = null;
    // The function may have returned early, from a branch that could not be decided.
    this.#succeeded = null;
    return printed;
  }

  protected override subshell(visit: () => string): string {
    const jump = this.#jump;
    const printed = super.subshell(visit);
    this.#jump = jump;
    return printed;
  }

  /** What follows is skipped only if every branch jumps over that part. */
  protected override either(branches: readonly (() => string)[]): string {
    const jumps = new Set<Jump | null>();
    const printed = super.either(
      branches.map((visit) => () => {
        const output = visit();
        jumps.add(this.#jump);
        this.#jump = null;
        return output;
      }),
    );
    const [only = null] = jumps;
    this.#jump = jumps.size === 1 ? only : null;
    this.#succeeded = null;
    return printed;
  }

  #branch(condition: Truth, ifTrue: () => string, ifFalse: () => string): string {
    if (condition === null) return this.either([ifTrue, ifFalse]);
    return condition ? ifTrue() : ifFalse();
  }

  #andOr({ commands, operators }: Bash.AndOr, stdin: string | null): string {
    let printed = "";
    for (const [at, command] of commands.entries()) {
      const visit = (): string => this.visit(command, stdin);
      const before = this.#succeeded;
      if (at === 0 || (operators[at - 1] === "&&" && before === true)) {
        printed += visit();
      } else if (operators[at - 1] === "||") {
        printed += this.#branch(before, () => "", visit);
      } else if (before === null) {
        // The command before is taken to succeed, so that a `cd` holds. But a jump may still not happen.
        printed += visit();
        this.#jump = null;
        if (this.#succeeded) this.#succeeded = null;
      }
    }
    return printed;
  }

  #if(arms: readonly (Bash.If | Bash.Elif)[], otherwise: Bash.CompoundList | undefined, stdin: string | null): string {
    const possible: (Bash.CompoundList | undefined)[] = [];
    for (const arm of arms) {
      this.visit(arm.clause, stdin);
      if (this.#succeeded !== false) possible.push(arm.then);
      if (this.#succeeded === true) return this.#oneOf(possible, stdin);
    }
    return this.#oneOf([...possible, otherwise], stdin);
  }

  #case({ word, items }: Bash.Case, stdin: string | null): string {
    const value = expandValue(word, this);
    const possible: (Bash.CompoundList | undefined)[] = [];
    let fallsThrough = false;
    for (const { pattern, body, terminator } of items) {
      const matches: Truth = fallsThrough ? null : anyOf(pattern.map((each) => matchesPattern(value, each, this)));
      if (matches === false) continue;
      possible.push(body);
      fallsThrough = terminator === ";&";
      if (matches === true && !terminator?.includes("&")) return this.#oneOf(possible, stdin);
    }
    return this.#oneOf([...possible, undefined], stdin);
  }

  /** `undefined` stands for running none of the blocks. */
  #oneOf(blocks: readonly (Bash.CompoundList | undefined)[], stdin: string | null): string {
    if (this.#jump) return "";
    return this.either(blocks.map((block) => () => (block ? this.visit(block, stdin) : "")));
  }

  #for({ name, wordlist, body }: Bash.For, stdin: string | null): string {
    const values = wordlist?.flatMap((word) => expandFields(word, this)) ?? this.scope.arguments ?? [UNKNOWN];
    return this.#asLoop(() => {
      for (const value of values) {
        if (this.#jump) break;
        this.#set(name.value, value);
        this.#round(body, stdin);
      }
    });
  }

  /** A loop that works through the arguments is followed round by round. Any other loop may run any number of times. */
  #while(node: Bash.While, stdin: string | null): string {
    return this.#asLoop(() => {
      while (!this.#jump) {
        const argumentsBefore = this.scope.arguments?.length ?? 0;
        this.visit(node.clause, stdin);
        const goesOn = node.kind === "until" ? not(this.#succeeded) : this.#succeeded;
        if (goesOn === false) return;
        if (goesOn === null) break;
        this.#round(node.body, stdin);
        if ((this.scope.arguments?.length ?? argumentsBefore) >= argumentsBefore) break;
      }
      if (!this.#jump) super.visit(node, stdin);
    });
  }

  #round(body: Bash.CompoundList, stdin: string | null): void {
    this.visit(body, stdin);
    if (this.#jump === "continue") this.#jump = null;
  }

  #asLoop(run: () => void): string {
    run();
    if (this.#jump === "break" || this.#jump === "continue") this.#jump = null;
    this.#succeeded = null;
    return UNKNOWN;
  }

  #set(name: string, value: string): void {
    this.meter.spend(this.scope.size);
    this.scope = this.scope.set(name, value);
  }
}
