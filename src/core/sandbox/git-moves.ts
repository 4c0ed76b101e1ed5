// The git commands that rewrite whichever files of a checkout differ, and not only those that they name.
import { posix } from "node:path";

const ALWAYS = /^(pull|merge|rebase|cherry-pick|revert|am|bisect)$/;

/** With `-C`, a command is taken to be for another repository. */
export function movesTree([program = "", ...words]: readonly string[]): boolean {
  if (posix.basename(program) !== "git") return false;
  const at = words.findIndex((word, index) => !word.startsWith("-") && words[index - 1] !== "-c");
  const [verb = "", ...args] = words.slice(at);
  const operands = args.filter((word) => !word.startsWith("-"));
  const namesPaths = args.includes("--") || args.includes(".");
  if (verb === "stash")
    return !namesPaths && !/^(list|show|drop|clear|create|store|pop|apply)$/.test(operands[0] ?? "");
  if (verb === "reset") return args.some((word) => /^--(hard|merge|keep)$/.test(word));
  if (verb !== "checkout" && verb !== "switch") return ALWAYS.test(verb);
  const onlyMakesBranch = args.some((word) => /^-q?[bBcC]$/.test(word)) && operands.length === 1;
  return !namesPaths && !onlyMakesBranch;
}
