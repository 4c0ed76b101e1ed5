// Describes the files that a git command overwrites, so that git can be asked for their names just before the call.
import { isKnown } from "../../shell/text.ts";
import { type Handler, type Invocation, worksHere } from "../entry.ts";
import { type Impacts, type Overwrites, type Uncommitted, withDetails } from "../impacts.ts";

export const EDITS: readonly Uncommitted[] = ["unstaged", "staged"];

/** Work in the current folder that overwrites these files. Without pathspecs, it reaches the whole repository. */
export function overwrites(command: Invocation, described: Partial<Overwrites>): Impacts {
  const { pathspecs = [], sources = [], discards = [] } = described;
  const known: Overwrites = {
    pathspecs: pathspecs.every(isKnown) ? pathspecs : [],
    sources: sources.filter(isKnown).map((source) => (source === "-" ? "@{-1}" : source)),
    discards,
  };
  return withDetails(worksHere(command), { overwrites: known });
}

/** For a verb that writes files from the commits that it is given, or else from the upstream branch. */
export function takesIn(commitsOf: (operands: readonly string[]) => readonly string[]): Handler {
  return (command) => {
    if (command.has("--abort")) return overwrites(command, { sources: ["ORIG_HEAD"], discards: EDITS });
    const { operands } = command;
    return overwrites(command, { sources: operands.length > 0 ? commitsOf(operands) : ["@{upstream}"] });
  };
}

/** Takes both ends of a range such as `main..fix`. */
export const takesInOperands = takesIn((operands) => operands.flatMap((operand) => operand.split(/\.{2,3}/)));
