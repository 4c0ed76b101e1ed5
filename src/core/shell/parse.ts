import { posix } from "node:path";
import type { ShellCommand } from "./command.ts";
import { LimitExceeded, Meter } from "./limits.ts";
import { Scope } from "./scope.ts";
import { readScript, type Script } from "./script.ts";
import { isKnown } from "./text.ts";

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

/**
 * Every pipeline that the text could run, in order; null if it is past a limit or is not valid shell.
 * This is `readScript` for callers that know nothing of the machine, so the home folder stays `~`.
 */
export function parseShell(text: string): Pipeline[] | null {
  const pipelines = read(text)?.pipelines.map((stages) =>
    stages.filter(({ words }) => words.length > 0).map(simpleCommand),
  );
  return pipelines?.filter((stages) => stages.length > 0) ?? null;
}

/** Whether something may still run after the text has returned. */
export function startsBackgroundWork(text: string): boolean {
  const script = /&|setsid/.test(text) ? read(text) : null;
  const programs = new Set(script?.pipelines.flat().map(({ words }) => words[0]));
  return programs.has("setsid") || (script?.detaches === true && !programs.has("wait"));
}

function read(text: string): Script | null {
  try {
    const script = readScript(text, Scope.of(".", { HOME: "~" }), null, new Meter());
    return script.valid ? script : null;
  } catch (error) {
    if (error instanceof LimitExceeded) return null;
    throw error;
  }
}

export function within(folder: string | null, path: Arg): string | null {
  if (path?.startsWith("/")) return posix.normalize(path);
  return folder === null || path === null ? null : posix.join(folder, path);
}

function simpleCommand({ words, scope, outputs, hasHeredoc }: ShellCommand): SimpleCommand {
  return { argv: words.map(argOf), cwd: argOf(scope.cwd), outputs: outputs.map(argOf), hasHeredoc };
}

function argOf(text: string): Arg {
  return isKnown(text) ? text : null;
}
