import { execFile } from "node:child_process";
import { hasCode } from "../../core/errors.ts";
import type { Env } from "../../core/machine.ts";

const TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

export interface Ran {
  ok: boolean;
  stdout: string;
  /** Or why it could not start. */
  stderr: string;
}

interface RunOptions {
  env: Env;
  cwd?: string;
  input?: string;
  timeoutMs?: number;
  /** Ends the command. */
  signal?: AbortSignal;
}

/** Runs a short command to its end. Null if there is no such program. */
export function runBriefly(
  [program = "", ...args]: readonly string[],
  { env, cwd, input = "", timeoutMs = TIMEOUT_MS, signal }: RunOptions,
): Promise<Ran | null> {
  return new Promise((resolve) => {
    const child = execFile(
      program,
      args,
      { env, cwd, signal, timeout: timeoutMs, maxBuffer: MAX_OUTPUT_BYTES },
      (error, stdout, stderr) => {
        resolve(
          hasCode(error, "ENOENT") ? null : { ok: !error, stdout, stderr: stderr.trim() || (error?.message ?? "") },
        );
      },
    );
    child.stdin?.on("error", () => {}).end(input);
  });
}
