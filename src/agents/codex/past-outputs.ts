import { isObject, objectOf, objectsOf, parseObject, stringOf } from "../../core/json.ts";
import { textOf } from "./calls.ts";

/** What Codex puts before a call's output. Some of it changes with every run. */
const PREAMBLE =
  /^(?:Command: [\s\S]*?\n(?=Chunk ID))?(?:(?:Chunk ID|Wall time|Process (?:exited|running)|Exit code|Original token count|Total output lines|Script).*\n)+Output:(?:\n|$)/;
const EXIT_CODE = /^(?:Process exited with code|Exit code:) (-?\d+)/m;
const RUNNING = /^(?:Process running with (?=session)|Script running with )((?:session|cell) ID \S+)/m;

/** A call's output, without what Codex wraps it in. */
export interface Output {
  text: string;
  exitCode: number | undefined;
  /** `session ID 3` for a command that has not ended yet, or `cell ID 3` for such a script. */
  running: string | undefined;
}

export function outputOf(recorded: unknown): Output {
  // The earliest releases wrote `{content, success}`.
  const whole = stringOf(objectOf(recorded).content) ?? textOf(recorded);
  const structured = structuredOutput(whole);
  if (structured) return structured;
  const preamble = PREAMBLE.exec(whole)?.[0] ?? "";
  const code = EXIT_CODE.exec(preamble)?.[1];
  return {
    text: whole.slice(preamble.length),
    exitCode: code === undefined ? undefined : Number(code),
    running: RUNNING.exec(preamble)?.[1],
  };
}

/** What a script printed: one output for each time that it called `text`. */
export function printedBy(recorded: unknown): Output[] {
  const blocks = Array.isArray(recorded) ? objectsOf(recorded).map((block) => textOf([block])) : [textOf(recorded)];
  const [first = "", ...others] = blocks;
  const afterPreamble = first.replace(PREAMBLE, "");
  return (afterPreamble === "" ? others : [afterPreamble, ...others]).map(outputOf);
}

/** The JSON that `shell` used to return, or that a script gets from `exec_command`. Its timings differ every time. */
function structuredOutput(text: string): Output | null {
  const result = text.startsWith("{") ? parseObject(text) : null;
  if (typeof result?.output !== "string") return null;
  if (!isObject(result.metadata) && !("wall_time_seconds" in result) && !("exit_code" in result)) return null;
  const code = objectOf(result.metadata).exit_code ?? result.exit_code;
  const exitCode = typeof code === "number" ? code : undefined;
  const isRunning = exitCode === undefined && typeof result.session_id === "number";
  return { text: result.output, exitCode, running: isRunning ? `session ID ${result.session_id}` : undefined };
}
