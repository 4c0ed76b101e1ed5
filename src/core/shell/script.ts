import type * as Bash from "unbash";
import { forEachChild, parse } from "unbash";
import { afterBuiltin } from "./builtins.ts";
import { expandCommand, expandRedirections, type ShellCommand } from "./command.ts";
import { expandFields, type Shell } from "./expand.ts";
import { LimitExceeded, type Meter, TOO_DEEP } from "./limits.ts";
import { outputOf } from "./output.ts";
import type { Scope } from "./scope.ts";
import { linesOf, UNKNOWN } from "./text.ts";

export interface Script {
  /** Every pipeline that could run, in order. */
  pipelines: ShellCommand[][];
  /** If false, the pipelines are those that the parser could recover. */
  valid: boolean;
  /** Some command runs in the background. */
  detaches: boolean;
}

/** Follows shell text as the shell would, taking every branch and running nothing. Throws `LimitExceeded`. */
export function readScript(text: string, scope: Scope, stdin: string | null, meter: Meter): Script {
  const reader = new ScriptReader(scope, meter);
  reader.read(text, stdin);
  reader.visitUncalledFunctions();
  return reader;
}

/** Each visit takes what the node reads and returns what it prints. */
export class ScriptReader implements Script, Shell {
  readonly pipelines: ShellCommand[][] = [];
  readonly meter: Meter;
  valid = true;
  detaches = false;
  scope: Scope;
  protected readonly functions = new Map<string, Bash.Function>();
  readonly #uncalled = new Set<Bash.Function>();

  constructor(scope: Scope, meter: Meter) {
    this.scope = scope;
    this.meter = meter;
  }

  read(text: string, stdin: string | null): string {
    this.meter.admit(text);
    return this.visit(parse(text.replace(/[\uFDD0-\uFDD3]/g, UNKNOWN)), stdin);
  }

  /** A trap, or a later call to the same shell, may still run such a function. */
  visitUncalledFunctions(): void {
    for (const { body } of this.#uncalled) this.subshell(() => this.visit(body, null));
  }

  substitute(node: Bash.SyntaxNode): string {
    return this.subshell(() => this.#children(node, null));
  }

  protected visit(node: Bash.SyntaxNode, stdin: string | null, pipeline?: ShellCommand[]): string {
    this.meter.spend(0);
    switch (node.type) {
      case "Script":
        if (node.errors?.some(({ message }) => message.includes("nesting"))) throw new LimitExceeded(TOO_DEEP);
        // After any other syntax error bash stops. After this one it goes on, at a line that the parser may not.
        if (node.errors?.some(({ message }) => message.includes("array assignment")))
          throw new LimitExceeded("has a broken list of values");
        if (node.errors?.length) this.valid = false;
        return this.meter.nested(() => this.#children(node, stdin));
      case "CompoundList":
      case "ParameterExpansion":
      case "ArithmeticExpansion":
        return this.meter.nested(() => this.#children(node, stdin));
      case "Command":
        return this.#command(node, stdin, pipeline);
      case "Pipeline":
        return this.#pipeline(node, stdin);
      case "Statement":
        this.detaches ||= node.background === true;
        return node.background ? this.subshell(() => this.#children(node, stdin)) : this.#children(node, stdin);
      case "Subshell":
      case "Coproc":
      case "Word":
        return this.subshell(() => this.#children(node, stdin));
      case "AndOr":
        return node.commands
          .map((command, at) => {
            const visit = () => this.visit(command, stdin);
            return node.operators[at - 1] === "||" ? this.either([visit, () => ""]) : visit();
          })
          .join("");
      case "If": {
        const branches = [node.then, ...node.elif, node.else];
        const printed = this.visit(node.clause, stdin);
        return printed + this.either(branches.map((branch) => () => (branch ? this.visit(branch, stdin) : "")));
      }
      case "CaseItem":
        return this.either([() => this.#children(node, stdin), () => ""]);
      case "For":
      case "Select":
        return this.#for(node, stdin);
      case "While":
      case "ArithmeticFor":
        return this.#loop(node, stdin);
      case "Redirected": {
        const streams = expandRedirections(node.redirects, stdin, this);
        this.pipelines.push([{ words: [], scope: this.scope, ...streams }]);
        return this.visit(node.command, streams.stdin);
      }
      case "Function":
        this.functions.set(node.name.value, node);
        this.#uncalled.add(node);
        return "";
      default:
        return this.#children(node, stdin);
    }
  }

  #children(node: Bash.SyntaxNode, stdin: string | null): string {
    let printed = "";
    forEachChild(node, (child) => {
      printed += this.visit(child, stdin);
    });
    return printed;
  }

  #command(node: Bash.Command, stdin: string | null, pipeline?: ShellCommand[]): string {
    const [command, kept] = expandCommand(node, stdin, this);
    const [name = "", ...args] = command.words;
    const called = this.functions.get(name);
    if (called) command.callsFunction = true;
    // What `eval` runs takes the place of `eval`, in this same shell.
    const shown = name === "eval" ? { ...command, words: [] } : command;
    if (pipeline) pipeline.push(shown);
    else this.pipelines.push([shown]);
    this.scope = name === "eval" ? command.scope : afterBuiltin(command.words, command.stdin, kept, this.meter);
    if (name === "eval") return this.read(args.join(" "), command.stdin);
    if (called) return this.call(called, args, command.stdin);
    this.ran(command);
    // `$(< file)` prints the file.
    if (command.words.length === 0) return command.inputs.length > 0 ? (command.stdin ?? "") : "";
    return name === "cd" ? "" : outputOf(command.words, command.stdin, command.scope);
  }

  /** Called after each command that is not a function, for a reader that follows what it does to the flow. */
  protected ran(_command: ShellCommand): void {}

  protected call(called: Bash.Function, args: readonly string[], stdin: string | null): string {
    const before = this.scope;
    this.#uncalled.delete(called);
    this.scope = before.withArguments(args);
    const printed = this.visit(called.body, stdin);
    // The function's variables may have been local.
    this.scope = before.merge(this.scope);
    return printed;
  }

  #pipeline({ commands }: Bash.Pipeline, stdin: string | null): string {
    const stages: ShellCommand[] = [];
    let flowing = stdin;
    for (const command of commands) {
      const visit = () => this.visit(command, flowing, stages);
      flowing = commands.length > 1 ? this.subshell(visit) : visit();
    }
    if (stages.length > 0) this.pipelines.push(stages);
    return flowing ?? "";
  }

  #for({ name, wordlist, body }: Bash.For | Bash.Select, stdin: string | null): string {
    const values = wordlist?.flatMap((word) => expandFields(word, this)) ?? [];
    const visit = (value: string) => {
      this.meter.spend(this.scope.size);
      this.scope = this.scope.set(name.value, value);
      return this.visit(body, stdin);
    };
    return (values.length > 0 ? values : [UNKNOWN]).map(visit).join("");
  }

  /** A round for each line that it may `read`, then more until a round makes nothing further unknown. */
  #loop(node: Bash.While | Bash.ArithmeticFor, stdin: string | null): string {
    const first = node.type === "While" ? node.clause.commands[0]?.command : undefined;
    const lines = first?.type === "Command" && first.name?.value === "read" ? linesOf(stdin ?? "") : [];
    let before: Scope;
    do {
      before = this.scope;
      for (const line of lines.length > 0 ? lines : [stdin]) this.either([() => "", () => this.#children(node, line)]);
    } while (before.merge(this.scope) !== before);
    return UNKNOWN;
  }

  protected subshell(visit: () => string): string {
    const before = this.scope;
    const printed = visit();
    this.scope = before;
    return printed;
  }

  protected either(branches: readonly (() => string)[]): string {
    const before = this.scope;
    let printed = "";
    let after: Scope | undefined;
    for (const visit of branches) {
      this.scope = before;
      printed += visit();
      this.meter.spend(this.scope.size);
      after = after?.merge(this.scope) ?? this.scope;
    }
    this.scope = after ?? before;
    return printed;
  }
}
