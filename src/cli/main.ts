import { CommanderError } from "commander";
import { BelayError, type ErrorCode, explainSystemError, hasCode, messageOf } from "../core/errors.ts";
import { EXIT } from "./exit-codes.ts";
import { buildProgram } from "./program.ts";
import { printJson, say } from "./view/terminal.ts";

const EXIT_BY_CODE: Partial<Record<ErrorCode, number>> = {
  bad_usage: EXIT.usage,
  bad_config: EXIT.usage,
  bad_input: EXIT.usage,
  not_writable: EXIT.usage,
  store_too_new: EXIT.usage,
  effect_conflict: EXIT.usage,
  effect_unknown: EXIT.blocked,
  approval_pending: EXIT.waiting,
  refused: EXIT.refused,
  denied: EXIT.refused,
  job_stopped: EXIT.refused,
};

async function main(argv: readonly string[]): Promise<void> {
  // A reader that goes away, as `head` does, must not take a running job's supervisor with it.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error) => {
      if (hasCode(error, "EPIPE", "EIO") || stream !== process.stdout) return;
      say(`belay: The output could not be written: ${error.message}.`);
      process.once("exit", () => process.exit(EXIT.failed));
    });
  }
  // What follows `--` is a program, which the parser would mix up with the prompt.
  const split =
    ["run", "submit", "effects"].includes(argv[0] ?? "") && argv.includes("--") ? argv.indexOf("--") : argv.length;
  const own = argv.slice(0, split);
  try {
    await buildProgram(split < argv.length ? argv.slice(split + 1) : null).parseAsync(own, { from: "user" });
  } catch (error) {
    process.exitCode = report(error, own.includes("--json"));
  }
}

function report(error: unknown, json: boolean): number {
  if (error instanceof CommanderError && /^commander\.(help|version)/.test(error.code))
    return error.exitCode === 0 ? EXIT.done : EXIT.usage;
  const fault = error instanceof CommanderError ? usageError(error) : explainSystemError(error);
  const known = fault instanceof BelayError;
  const message = known ? fault.message : `Unexpected error: ${messageOf(fault)}. Set BELAY_DEBUG=1 to see where.`;
  say(`belay: ${message}`);
  if (process.env.BELAY_DEBUG) console.error(fault);
  if (json)
    printJson({
      error: { code: known ? fault.code : "internal", message, request: known ? fault.request : undefined },
    });
  return (known && EXIT_BY_CODE[fault.code]) || EXIT.failed;
}

function usageError(error: CommanderError): BelayError {
  const text = error.message.replace(/^error: /, "").replaceAll("\n", " ");
  return new BelayError(
    "bad_usage",
    error.code === "commander.invalidArgument" ? text : `${text.replace(/\.$/, "")}. See --help.`,
  );
}

void main(process.argv.slice(2));
