import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Env, Exit, Stream } from "../../core/machine.ts";
import { signalProcess } from "./stop.ts";

/** Ends the program if this process is killed. Left running, it could act after a person has found that it had not. */
const WARDEN = 'read group && { read ended || kill -s KILL -- "-$group"; }';
const MAX_KEPT_BYTES = 1024 * 1024;
/** A process that it left in the background may hold the pipes open for ever. */
const DRAIN_MS = 1000;
const KILL_AFTER_MS = 3000;

interface Captured {
  exit: Exit;
  stdout: Buffer;
  stderr: Buffer;
  truncated: boolean;
}

/** Runs a program, shows its output as it comes, and keeps the start of it. It rejects only if the program never started. */
export async function runCapturing(
  [program = "", ...args]: readonly string[],
  {
    cwd,
    env,
    stdin,
    signal,
    show,
  }: { cwd: string; env: Env; stdin: string | Buffer; signal: AbortSignal; show(stream: Stream, bytes: Buffer): void },
): Promise<Captured> {
  const warden = spawn("/bin/sh", ["-c", WARDEN], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
  warden.stdin.on("error", () => {});
  // In a group of its own, so that all of it can be stopped.
  const child = spawn(program, args, { cwd, env, detached: true });
  if (child.pid === undefined) warden.stdin.end();
  else warden.stdin.write(`${child.pid}\n`);
  await once(child, "spawn");
  const stop = (name: NodeJS.Signals): void => signalProcess(-(child.pid as number), name);
  signal.addEventListener("abort", () => {
    stop("SIGTERM");
    setTimeout(stop, KILL_AFTER_MS, "SIGKILL");
  });
  child.stdin.on("error", () => {}).end(stdin);
  const kept = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const sizes = { stdout: 0, stderr: 0 };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].on("data", (bytes: Buffer) => {
      show(stream, bytes);
      if (sizes[stream] < MAX_KEPT_BYTES) kept[stream].push(bytes.subarray(0, MAX_KEPT_BYTES - sizes[stream]));
      sizes[stream] += bytes.length;
    });
  }
  const closed = once(child, "close");
  const [code, killedBy] = await once(child, "exit");
  warden.stdin.end("\n");
  await Promise.race([closed, sleep(DRAIN_MS, undefined, { ref: false })]);
  for (const pipe of [child.stdout, child.stderr]) pipe.destroy();
  const truncated = Math.max(sizes.stdout, sizes.stderr) > MAX_KEPT_BYTES;
  return {
    exit: { code, signal: killedBy },
    stdout: Buffer.concat(kept.stdout),
    stderr: Buffer.concat(kept.stderr),
    truncated,
  };
}
