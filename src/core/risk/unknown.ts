import type { Syntax } from "../shell/args.ts";
import { opaque } from "./effects.ts";
import type { Handler } from "./entry.ts";

const OUTPUT = "-o|--output|--out|--outfile|--outdir|--out-dir|--outDir|--output-dir";

export const UNKNOWN_SYNTAX: Syntax = { valued: OUTPUT };
export const UNKNOWN_PROGRAM = opaque("runs a program that may write");

/** With no entry to go by, the conventions that most programs share still show some of what it does. */
export const byConvention: Handler = (command) => {
  const inner = command.afterDashes();
  return [
    ...UNKNOWN_PROGRAM,
    ...command.touch(command.has("--write|--fix|--in-place") ? "write" : "read", command.operands),
    ...command.touch("write", command.values(OUTPUT)),
    // As in `aws-vault exec prod -- aws s3 rm …`.
    ...(inner ? command.run(inner) : []),
  ];
};
