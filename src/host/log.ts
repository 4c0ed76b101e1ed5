import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../core/errors.ts";
import { PRIVATE_FILE } from "./files.ts";

/** The file is opened for each line, so it can be rotated at any time. */
export function appendToLog(file: string, line: string): void {
  process.stderr.write(`${line}\n`);
  try {
    mkdirSync(dirname(file), { recursive: true });
    appendFileSync(file, `${line}\n`, { mode: PRIVATE_FILE });
  } catch (error) {
    process.stderr.write(`belay: The log could not be written: ${messageOf(error)}. Check \`log_file\`.\n`);
  }
}
