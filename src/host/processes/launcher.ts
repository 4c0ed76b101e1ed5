import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { accessSync, closeSync, constants, existsSync, openSync } from "node:fs";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { BelayError, hasCode, messageOf } from "../../core/errors.ts";
import type { Attempt, Ownership } from "../../core/job.ts";
import { LineSplitter } from "../../core/lines.ts";
import type { Env, Exit, Stream } from "../../core/machine.ts";
import { homeOf } from "../home.ts";
import type { SandboxSupport } from "../sandbox/bubblewrap.ts";
import { findProgram } from "./find.ts";
import { LaunchRecord, MARKER_DESCRIPTOR } from "./launch-record.ts";
import { OwnedProcesses } from "./owned.ts";
import { markerEnv, type Stopped, stopOwned } from "./stop.ts";
import { hostName, identify, type ProcessTable, sameProcess } from "./table.ts";

const MAX_LINE_CHARS = 32 * 1024 * 1024;
/** A process that escaped the sweep may hold the pipes open for ever. */
const DRAIN_MS = 1000;
/** How often the processes of a launch are noted, where their environment may be hidden. */
const WATCH_MS = 1000;

interface LaunchSpec {
  argv: readonly string[];
  cwd: string;
  env: Env;
  stdin: string;
  marker: string;
  /** The words that put it in a sandbox. */
  sandbox?: readonly string[] | null;
  onLine(line: string, stream: Stream): void;
}

export interface Child {
  ownership: Ownership;
  exited: Promise<Exit>;
  /** Ends the process and all that it started, and reads its output to the end. Returns any survivors. */
  finish(): Promise<number[]>;
}

export interface Launcher {
  /** This process, as the supervisor of an attempt. */
  self(): Attempt["supervisor"];
  /** Null for a process on another host. */
  isAlive(supervisor: Attempt["supervisor"]): boolean | null;
  sandboxSupport(): Promise<SandboxSupport>;
  launch(spec: LaunchSpec): Promise<Child>;
  stop(ownership: Ownership): Promise<Stopped>;
}

/** What a launch needs from the Belay process that makes it. */
interface LaunchContext {
  table: ProcessTable;
  env: Env;
}

export function systemLauncher(table: ProcessTable, env: Env): Launcher {
  let probe: Promise<SandboxSupport> | undefined;
  let own: Attempt["supervisor"] | undefined;
  function self(): Attempt["supervisor"] {
    const { pid } = process;
    own ??= {
      host: [hostName(env), env.BELAY_HOST].filter(Boolean).join(" "),
      pid,
      started: identify(table, pid)?.started ?? "",
    };
    return own;
  }
  function sandboxSupport(): Promise<SandboxSupport> {
    probe ??= import("../sandbox/probe.ts").then(({ probeSandbox }) => probeSandbox(env));
    return probe;
  }
  return {
    sandboxSupport,
    self,
    isAlive: (supervisor) =>
      supervisor.host === self().host ? sameProcess(identify(table, supervisor.pid), supervisor) : null,
    launch: (spec) => launch(spec, { table, env }),
    stop: (ownership) => stopOwned(table, ownership, LaunchRecord.withMarker(homeOf(env), ownership.marker)),
  };
}

async function launch(spec: LaunchSpec, context: LaunchContext): Promise<Child> {
  const { table } = context;
  const { marker } = spec;
  const home = homeOf(context.env);
  const env = { ...spec.env, ...markerEnv(marker) };
  // Loaded here, since most commands start no process and it brings the network stack with it.
  const { spawn } = await import("node:child_process");
  let record: LaunchRecord | null = null;
  try {
    // Inside a sandbox, a missing program would be just an exit code of 1.
    if (spec.sandbox) requireProgram(spec.argv[0] ?? "", spec.env, spec.cwd);
    const argv = [...(spec.sandbox ?? []), ...spec.argv];
    if (table.hidesEnvironments) record = LaunchRecord.create(home, marker, env);
    const child = spawnDetached(spawn, argv, spec.cwd, env, record);
    const root = child.pid === undefined ? null : identify(table, child.pid);
    const ownership = { marker, root, sandboxed: Boolean(spec.sandbox) };
    const exited = new Promise<Exit>((resolve) => child.once("exit", (code, signal) => resolve({ code, signal })));
    await once(child, "spawn");
    // A program need not read its brief.
    child.stdin.on("error", () => {}).end(spec.stdin);
    const drained = Promise.all([readLines(child.stdout, "stdout", spec), readLines(child.stderr, "stderr", spec)]);

    const owned = new OwnedProcesses(marker);
    if (root) owned.remember(root);
    if (child.pid !== undefined) owned.rememberGroup(child.pid);
    const finishing = new AbortController();
    if (record) void watchProcesses(table, owned, record, finishing.signal);

    const finish = async (): Promise<number[]> => {
      finishing.abort();
      const { survivors } = await stopOwned(table, ownership, LaunchRecord.withMarker(home, marker), owned);
      await Promise.race([Promise.all([drained, exited]), sleep(DRAIN_MS, undefined, { ref: false })]);
      for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
      child.unref();
      await drained;
      return survivors;
    };
    return { ownership, exited, finish };
  } catch (cause) {
    record?.remove();
    throw new BelayError("launch_failed", `Cannot start \`${spec.argv[0] ?? ""}\`: ${whyNot(cause, spec.cwd)}`, {
      cause,
    });
  }
}

/** In a session of its own, the agent gets no Ctrl-C from the terminal: Belay decides how it ends. */
function spawnDetached(
  spawn: typeof import("node:child_process").spawn,
  [program = "", ...args]: readonly string[],
  cwd: string,
  env: Env,
  record: LaunchRecord | null,
): ChildProcessWithoutNullStreams {
  if (!record) return spawn(program, args, { cwd, env, detached: true });
  const descriptor = openSync(record.markerFile, "r");
  try {
    const unused = Array<"ignore">(MARKER_DESCRIPTOR - 3).fill("ignore");
    return spawn(program, args, {
      cwd,
      env: { ...env, ...record.shellEnv(env) },
      detached: true,
      stdio: ["pipe", "pipe", "pipe", ...unused, descriptor],
    }) as ChildProcessWithoutNullStreams;
  } finally {
    closeSync(descriptor);
  }
}

/** Notes each descendant and group while its parent still lives, for those that will close the marker file. */
async function watchProcesses(
  table: ProcessTable,
  owned: OwnedProcesses,
  record: LaunchRecord,
  finishing: AbortSignal,
): Promise<void> {
  while (!finishing.aborted) {
    try {
      const processes = await table.list();
      if (finishing.aborted) return;
      record.saveSeen(owned.among(processes));
    } catch {
      // The next look may succeed. If `ps` is broken for good, the stop will report it.
    }
    await sleep(WATCH_MS, undefined, { ref: false });
  }
}

/** Throws as `spawn` would. */
function requireProgram(name: string, env: Env, cwd: string): string {
  const file = findProgram(name, env, cwd);
  if (!file) throw Object.assign(new Error(`${name} was not found`), { code: "ENOENT" });
  accessSync(file, constants.X_OK);
  return file;
}

function readLines(pipe: Readable, stream: Stream, { onLine }: LaunchSpec): Promise<void> {
  const splitter = new LineSplitter(MAX_LINE_CHARS);
  return new Promise((resolve) => {
    pipe.setEncoding("utf8").on("data", (text: string) => {
      for (const line of splitter.push(text)) onLine(line, stream);
    });
    pipe.once("close", () => {
      for (const line of splitter.end()) onLine(line, stream);
      resolve();
    });
  });
}

function whyNot(error: unknown, cwd: string): string {
  if (!existsSync(cwd)) return `the folder ${cwd} no longer exists.`;
  if (hasCode(error, "ENOENT"))
    return "it was not found. Install it, put it on PATH, or give its path as the lane's `command` in belay.yaml.";
  if (hasCode(error, "EACCES")) return "it is not executable. Check its mode (chmod +x).";
  if (hasCode(error, "E2BIG")) return "its arguments are too long. Use {brief} or stdin instead of {prompt}.";
  return `${messageOf(error)}.`;
}
