import { createReadStream } from "node:fs";
import { decodeText } from "../core/decode.ts";
import { BelayError, hasCode, messageOf } from "../core/errors.ts";

const MAX_PROMPT_BYTES = 1024 * 1024;

export interface PromptOptions {
  prompt?: string;
  promptFile?: string;
}

/** The task, from wherever it was given. `fallback` stands in for it, and keeps stdin from being read unasked. */
export async function readPrompt(
  words: readonly string[],
  { prompt, promptFile }: PromptOptions,
  fallback?: string,
): Promise<string> {
  if (words.length > 1 && words.at(-1) === "-") {
    return `${await readPrompt(words.slice(0, -1), { prompt, promptFile })}\n\n${await readText("-", "the task")}`;
  }
  const given = [words.length > 0 ? words.join(" ") : undefined, prompt, promptFile].filter(
    (each) => each !== undefined,
  );
  if (given.length > 1)
    throw new BelayError("bad_usage", "Give the task once: as an argument, with --prompt or with --prompt-file.");
  const [source = fallback ?? (process.stdin.isTTY ? "" : "-")] = given;
  const text = source === "-" || promptFile ? await readText(source, "the task") : source;
  if (text.trim() === "")
    throw new BelayError("bad_usage", 'There is no task. Give one, as in: belay run "fix the failing test"');
  return text;
}

/** `-` is stdin. */
export async function readText(file: string, what: string, keep: "whole" | "trimmed" = "trimmed"): Promise<string> {
  const [stream, name] = file === "-" ? [process.stdin, "stdin"] : [createReadStream(file), file];
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of stream) {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > MAX_PROMPT_BYTES)
        throw new Error("it is over 1 MB. Put the material in the project and name the file");
    }
    const text = decodeText(Buffer.concat(chunks), { strict: true, keepMark: keep === "whole" });
    return keep === "whole" ? text : text.trimEnd();
  } catch (cause) {
    throw new BelayError("bad_input", `Cannot read ${what} from ${name}: ${whyUnreadable(cause)}.`, { cause });
  }
}

function whyUnreadable(cause: unknown): string {
  if (hasCode(cause, "ERR_ENCODING_INVALID_ENCODED_DATA")) return "it is not UTF-8 text. Save it as UTF-8";
  if (hasCode(cause, "ENOENT", "EISDIR")) return "there is no such file. Check the path";
  return messageOf(cause);
}
