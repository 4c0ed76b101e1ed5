import { type Command, InvalidArgumentError } from "commander";
import { DOLLARS, DURATION, type Quantity, TOKENS } from "../config/quantities.ts";
import type { Amounts } from "../core/budget.ts";
import { withoutUnset } from "../core/json.ts";

export interface JsonOption {
  json?: boolean;
}

const EXAMPLES = new WeakMap<Command, readonly string[]>();

/** Every command has `--json`, and an example in its help. */
export function subcommand(parent: Command, name: string, description: string, ...examples: string[]): Command {
  const command = parent.command(name).description(description).option("--json", "print one JSON value on stdout");
  return withExamples(command, examples);
}

/** A command that only holds subcommands. */
export function parentCommand(parent: Command, name: string, description: string, example: string): Command {
  return withExamples(parent.command(name).description(description), [example]);
}

export function withExamples(command: Command, examples: readonly string[]): Command {
  EXAMPLES.set(command, examples);
  const heading = examples.length > 1 ? "Examples:" : "Example:";
  return command.addHelpText("after", ["", heading, ...examples.map((example) => `  ${example}`)].join("\n"));
}

/** For the generated reference. Commander keeps help text only as a listener, which cannot be read back. */
export function examplesOf(command: Command): readonly string[] {
  return EXAMPLES.get(command) ?? [];
}

export function parser(kind: Quantity): (text: string) => number {
  return (text) => {
    const value = kind.parse(text);
    if (value === null) throw new InvalidArgumentError(`It must be ${kind.expected}.`);
    return value;
  };
}

export function withAmounts(command: Command, verb: string): Command {
  return command
    .option("--tokens <count>", `${verb} this many tokens, such as 200k`, parser(TOKENS))
    .option("--time <duration>", `${verb} this much running time, such as 45m`, parser(DURATION))
    .option("--cost <usd>", `${verb} this many US dollars of estimated cost`, parser(DOLLARS));
}

export function withCredential(command: Command): Command {
  return command.option(
    "--credential-file <file>",
    "read your approver credential from this file (default: BELAY_CREDENTIAL, or a prompt)",
  );
}

export function amountsOf({ tokens, time, cost }: Amounts): Amounts {
  return withoutUnset({ tokens, time, cost });
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, notEmpty(value)];
}

export function notEmpty(value: string): string {
  if (value.trim() === "") throw new InvalidArgumentError("It must not be empty. Is a variable unset?");
  return value;
}

export const JOB = "a job's id, the first characters of its id, or `last`";
