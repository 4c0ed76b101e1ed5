// Writes docs/reference/commands.md from the same definitions as `belay --help`.
import { type Argument, type Command, Help, type Option } from "commander";
import { EXIT } from "../../src/cli/exit-codes.ts";
import { examplesOf } from "../../src/cli/options.ts";
import { buildProgram } from "../../src/cli/program.ts";
import { code, codeBlock, linkTo, page, table } from "./markdown.ts";

const INTRODUCTION = `\`belay COMMAND --help\` prints the same text as this page, and \`belay --version\` prints the version.
Write a duration as \`90s\`, \`45m\` or \`2h\`, and a number of tokens as \`200000\` or \`200k\`.
The keys of \`belay.yaml\` are in [Settings](settings.md).`;

const EXIT_MEANINGS: Record<keyof typeof EXIT, string> = {
  done: "The command succeeded, or the job is done.",
  failed: "The command or the job failed, or the job was cancelled.",
  usage: "The command line or the configuration is wrong.",
  blocked: "The job is blocked, and needs a person's decision.",
  waiting: "The job or the effect is waiting for approval.",
  refused: "The job or the action was refused or dropped.",
};

export function commandsPage(): string {
  const { commands } = buildProgram(null);
  const exitCodes = Object.entries(EXIT_MEANINGS).map(([name, meaning]) => [
    String(EXIT[name as keyof typeof EXIT]),
    meaning,
  ]);
  return page("Commands", "src/cli/define/", [
    INTRODUCTION,
    ...overview(commands),
    "## Exit codes",
    table(["Code", "Meaning"], exitCodes),
    ...commands.flatMap(section),
  ]);
}

/** One table for each group of `belay --help`. */
function overview(commands: readonly Command[]): string[] {
  const groups = new Set(commands.map((command) => command.helpGroup()));
  return [...groups].flatMap((group) => {
    const members = commands.filter((command) => command.helpGroup() === group);
    return [`## ${group.replace(/:$/, "")}`, commandTable(members)];
  });
}

function commandTable(commands: readonly Command[]): string {
  const rows = commands.map((command) => {
    const name = fullName(command);
    return [linkTo(name, code(name)), sentence(command.description())];
  });
  return table(["Command", "What it does"], rows);
}

/** The blocks for a command, followed by those for its subcommands. */
function section(command: Command): string[] {
  const argumentRows = command.registeredArguments.map((argument) => [code(argument.name()), meaningOf(argument)]);
  const options = command.options.filter((option) => !option.hidden);
  const optionRows = options.map((option) => [code(option.flags), meaningOf(option)]);
  const examples = examplesOf(command);
  return [
    `## ${fullName(command)}`,
    sentence(command.description()),
    codeBlock("text", [new Help().commandUsage(command)]),
    commandTable(command.commands),
    table(["Argument", "Meaning"], argumentRows),
    table(["Option", "Meaning"], optionRows),
    examples.length > 1 ? "Examples:" : "Example:",
    codeBlock("sh", examples),
    ...command.commands.flatMap(section),
  ];
}

function meaningOf(input: Argument | Option): string {
  const sentences = [sentence(input.description)];
  if (input.argChoices) sentences.push(`One of ${input.argChoices.map(code).join(", ")}.`);
  const defaultValue = input.defaultValueDescription ?? input.defaultValue;
  if (defaultValue !== undefined) sentences.push(`Default: ${code(String(defaultValue))}.`);
  if ("mandatory" in input && input.mandatory) sentences.push("Required.");
  return sentences.join(" ");
}

function fullName(command: Command): string {
  return command.parent ? `${fullName(command.parent)} ${command.name()}` : command.name();
}

/** Help text starts in lower case and has no full stop. */
function sentence(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}
