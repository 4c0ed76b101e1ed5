import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { systemTable } from "../host/processes/table.ts";

/** A command in the background has no terminal to ask at: reading from it would suspend the command. */
export function hasTerminal(): boolean {
  return (
    process.stdin.isTTY === true && process.stderr.isTTY === true && systemTable(process.pid)[0]?.inForeground === true
  );
}

/** Null if the person ends the input, or the signal aborts. */
export function askLine(question: string, signal?: AbortSignal): Promise<string | null> {
  return read(question, { output: process.stderr, terminal: false }, signal);
}

export async function askYesOrNo(question: string): Promise<boolean> {
  return /^y(es)?$/i.test((await askLine(`${question} [y/N] `)) ?? "");
}

/** What is typed is not shown. */
export async function askSecret(question: string): Promise<string | null> {
  const answer = read("", { output: new Writable({ write: (_chunk, _encoding, done) => done() }), terminal: true });
  process.stderr.write(question);
  return answer.finally(() => process.stderr.write("\n"));
}

async function read(
  question: string,
  options: { output: NodeJS.WritableStream; terminal: boolean },
  signal?: AbortSignal,
): Promise<string | null> {
  const lines = createInterface({ input: process.stdin, ...options });
  const closed = new Promise<null>((resolve) => lines.once("close", () => resolve(null)));
  try {
    return (await Promise.race([lines.question(question, { signal }), closed]))?.trim() ?? null;
  } catch {
    process.stderr.write("\n");
    return null;
  } finally {
    lines.close();
  }
}
