import { spawn } from "node:child_process";
import type { Env } from "../../core/machine.ts";

/** A program's output, at the pace of its reader. It throws if the program fails, and ends it if the reader leaves. */
export async function* outputOf(
  [program = "", ...args]: readonly string[],
  options: { cwd: string; env: Env; signal?: AbortSignal },
): AsyncGenerator<Buffer> {
  const child = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "inherit"] });
  const ended = new Promise((resolve) => child.once("close", resolve).once("error", resolve));
  try {
    yield* child.stdout;
    if ((await ended) !== 0) throw new Error(`\`${args.slice(1).join(" ")}\` failed.`);
  } finally {
    child.kill();
  }
}
