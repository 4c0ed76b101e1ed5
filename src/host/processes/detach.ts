import type { Env } from "../../core/machine.ts";

/**
 * Starts a program that outlives this process, shares none of its pipes and gets no signal from its terminal.
 * It has started when this returns, so the caller may exit at once. It never throws.
 */
export function detach([program = "", ...args]: readonly string[], env: Env, onError: (error: unknown) => void): void {
  try {
    const { spawn } = process.getBuiltinModule("node:child_process");
    spawn(program, args, { env, detached: true, stdio: "ignore" }).on("error", onError).unref();
  } catch (error) {
    onError(error);
  }
}
