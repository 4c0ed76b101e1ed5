import { type Command, InvalidArgumentError } from "commander";
import { DOLLARS, DURATION, type Quantity, TOKENS } from "../config/quantities.ts";
import type { Amounts } from "../core/budget.ts";
import { withoutUnset } from "../core/json.ts";

export interface JsonOption {
  json?: boolean;
}

/** Every command has `--json`, and an example in its help. */
export function subcommand(parent: Command, usage: string, description: string, ...examples: string[]): Command {
  return parent
    .command(usage)
    .description(description)
    .option("--json", "print one JSON value on stdout")
    .addHelpText("after", exampleText(examples));
}

/** A command that only holds others. */
export function commandGroup(parent: Command, name: string, description: string, example: string): Command {
  return parent
    .command(name)
    .description(description)
    .addHelpText("after", exampleText([example]));
}

export function exampleText(examples: readonly string[]): string {
  return `\nExample${examples.length > 1 ? "s" : ""}:\n${examples.map((example) => `  ${example}`).join("\n")}`;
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
    .option("--cost <usd>", `${verb} this many estimated US dollars`, parser(DOLLARS));
}

export function withCredential(command: Command): Command {
  return command.option(
    "--credential-file <file>",
    "holds your credential; else BELAY_CREDENTIAL does, or you are asked",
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

export const JOB = "an id, the start of one, or `last`";
