import { posix } from "node:path";
import { type Command, forEachChild, parse, type SyntaxNode, type Word, type WordPart } from "unbash";

const MAX_COMMAND_CHARS = 200_000;

/** A word's value, or null where only the running shell could tell. */
export type Arg = string | null;

export interface SimpleCommand {
  argv: readonly Arg[];
  /** Where `cd` has led, relative to the starting folder unless absolute. */
  cwd: string | null;
  /** Files that the command's output is redirected to. */
  outputs: readonly Arg[];
  hasHeredoc: boolean;
}

export type Pipeline = readonly SimpleCommand[];

/** Every pipeline that the text could run, in order; null if it is too long or is not valid shell. */
export function parseShell(text: string): Pipeline[] | null {
  if (text.length > MAX_COMMAND_CHARS) return null;
  const pipelines: SimpleCommand[][] = [];
  let cwd: string | null = ".";
  let valid = true;

  function visit(node: SyntaxNode, pipeline?: SimpleCommand[]): void {
    if (node.type === "Script" && node.errors?.length) valid = false;
    if (node.type === "Pipeline") {
      const stages: SimpleCommand[] = [];
      for (const stage of node.commands) visit(stage, stages);
      if (stages.length > 0) pipelines.push(stages);
      return;
    }
    forEachChild(node, (child) => visit(child));
    if (node.type !== "Command" || !node.name) return;
    const command = simpleCommand(node, node.name, cwd);
    if (command.argv[0] === "cd") cwd = within(cwd, command.argv[1] ?? null);
    if (pipeline) pipeline.push(command);
    else pipelines.push([command]);
  }

  visit(parse(text));
  return valid ? pipelines : null;
}

export function within(folder: string | null, path: Arg): string | null {
  if (path?.startsWith("/")) return posix.normalize(path);
  return folder === null || path === null ? null : posix.join(folder, path);
}

function simpleCommand(node: Command, name: Word, cwd: string | null): SimpleCommand {
  return {
    argv: [argOf(name), ...node.args.map((arg) => (arg.type === "Word" ? argOf(arg) : arg.text))],
    cwd,
    outputs: node.redirects.flatMap((redirect) =>
      redirect.type === "Redirect" && /^&?>[>|]?$/.test(redirect.operator) && redirect.target
        ? [argOf(redirect.target)]
        : [],
    ),
    hasHeredoc: node.redirects.some((redirect) => redirect.type === "HereDoc"),
  };
}

function argOf(word: Word): Arg {
  return (word.parts ?? []).every(isLiteral) ? word.value : null;
}

function isLiteral(part: WordPart): boolean {
  if (part.type === "DoubleQuoted") return part.parts.every(isLiteral);
  return ["Literal", "SingleQuoted", "AnsiCQuoted", "Glob"].includes(part.type);
}
