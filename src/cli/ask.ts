import { createInterface } from "node:readline/promises";

export function hasTerminal(): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true;
}

/** Null if the person ends the input, or the signal aborts. */
export async function askLine(question: string, signal?: AbortSignal): Promise<string | null> {
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const closed = new Promise<null>((resolve) => lines.once("close", () => resolve(null)));
  try {
    return (await Promise.race([lines.question(question, { signal }), closed]))?.trim() ?? null;
  } catch {
    return null;
  } finally {
    lines.close();
  }
}
