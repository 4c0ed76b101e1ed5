import { posix } from "node:path";
import { Args } from "./args.ts";
import type { ShellCommand } from "./command.ts";

export interface PipelineStage extends ShellCommand {
  /** The files whose text reaches the command's standard input. */
  stdinFiles: readonly string[];
}

/** Programs that print their input much as they got it, as in `tr -d '\r' < ship.sh | bash`. */
const PASSES_INPUT_ON = /^(cat|tee|tr|envsubst|dos2unix)$/;

/** Follows files into a pipeline, so that `bash < a.sh` and `cat a.sh | bash` can be judged as `bash a.sh` is. */
export function withStdinFiles(pipeline: readonly ShellCommand[]): PipelineStage[] {
  const stages: PipelineStage[] = [];
  let piped: readonly string[] = [];
  for (const command of pipeline) {
    const stdinFiles = command.inputs.length > 0 ? command.inputs : piped;
    stages.push({ ...command, stdinFiles });
    piped = filesPrintedBy(command, stdinFiles);
  }
  return stages;
}

function filesPrintedBy({ words }: ShellCommand, stdinFiles: readonly string[]): readonly string[] {
  const [program = "", ...args] = words;
  const name = posix.basename(program);
  if (!PASSES_INPUT_ON.test(name)) return [];
  const files = name === "cat" ? new Args(args).operands.filter((operand) => operand !== "-") : [];
  return files.length > 0 ? files : stdinFiles;
}
