import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { uptime } from "node:os";
import type { ProcessIdentity } from "../../core/job.ts";
import type { Env } from "../../core/machine.ts";
import { homeOf } from "../home.ts";
import { machineName, pidNamespace } from "../machine-name.ts";

export interface ProcessInfo extends ProcessIdentity {
  parent: number;
  group: number;
  /** Its group is the one that its terminal reads for. */
  inForeground: boolean;
  argv(): string[];
  /** Empty where that cannot be read. */
  cwd(): string;
  /** To the second. */
  startedAtMs(): number;
  /** Whether the environment that it started with holds this text. False where that cannot be read. */
  carries(marker: string): boolean;
}

export interface ProcessTable {
  /** Lists the live processes, or the one with this id. A zombie is not live. */
  (pid?: number): ProcessInfo[];
  /** Lists them all, without making this process wait for another program. Use it in a loop. */
  list(): Promise<ProcessInfo[]>;
  /** How long a loop should pause between two lists. */
  pollMs: number;
  /** Some of the user's own processes do not show their environment, so `carries` is false for them. */
  hidesEnvironments: boolean;
}

/** For Linux, where a small container may have no `ps`. */
export const procTable: ProcessTable = Object.assign(listFromProc, {
  list: async () => listFromProc(),
  pollMs: 25,
  hidesEnvironments: false,
});

/** For macOS, which hides the environment of Apple's own programs, such as /bin/sh. */
export const psTable: ProcessTable = Object.assign(listFromPs, {
  list: listFromPsAsync,
  pollMs: 100,
  hidesEnvironments: true,
});

function listFromProc(only?: number): ProcessInfo[] {
  const pids = only === undefined ? readdirSync("/proc").filter((name) => /^\d+$/.test(name)) : [String(only)];
  return pids.flatMap((pid) => {
    const stat = readProc(pid, "stat");
    // The program's name comes first, in brackets, and may hold any character.
    const [state, parent, group, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const started = rest[16];
    if (started === undefined || state === "Z") return [];
    const carries = (marker: string): boolean => readProc(pid, "environ").includes(marker);
    return [
      {
        pid: Number(pid),
        parent: Number(parent),
        group: Number(group),
        inForeground: rest[2] === group,
        // In hundredths of a second since the machine started.
        startedAtMs: () => Date.now() - uptime() * 1000 + Number(started) * 10,
        argv: () => Buffer.from(readProc(pid, "cmdline"), "latin1").toString().split("\0").filter(Boolean),
        cwd: () => readProcLink(pid, "cwd"),
        started,
        carries,
      },
    ];
  });
}

function readProc(pid: string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "latin1");
  } catch {
    // The process has gone, or is another user's.
    return "";
  }
}

export function readProcLink(pid: string | number, name: string): string {
  try {
    return readlinkSync(`/proc/${pid}/${name}`);
  } catch {
    // The process has gone, is another user's, or this system has no /proc.
    return "";
  }
}

/** The `ps` of Linux takes these options too. With `e`, it appends the environment to the command. */
function psArguments(only?: number): string[] {
  const selection = only === undefined ? ["axeww"] : ["eww", "-p", String(only)];
  return [...selection, "-o", "pid=,ppid=,pgid=,stat=,lstart=,command="];
}

const PS_OPTIONS = {
  encoding: "latin1",
  env: { PATH: "/bin:/usr/bin", LC_ALL: "C", TZ: "UTC" },
  maxBuffer: Number.POSITIVE_INFINITY,
} as const;

function listFromPs(only?: number): ProcessInfo[] {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const { status, stdout, stderr, error } = spawnSync("ps", psArguments(only), PS_OPTIONS);
  const isAbsent = only !== undefined && status === 1;
  if (status !== 0 && !isAbsent) throw error ?? new Error(`ps failed: ${stderr}`);
  return parsePs(stdout);
}

function listFromPsAsync(): Promise<ProcessInfo[]> {
  const { execFile } = process.getBuiltinModule("node:child_process");
  return new Promise((resolve, reject) => {
    execFile("ps", psArguments(), PS_OPTIONS, (error, stdout) => (error ? reject(error) : resolve(parsePs(stdout))));
  });
}

function parsePs(listing: string): ProcessInfo[] {
  return listing.split("\n").flatMap((line) => {
    const [, pid, parent, group, state, started = "", command = ""] =
      /^ *(\d+) +(\d+) +(\d+) +(\S+) +(\w+ \w+ +\d+ [\d:]+ \d+) *(.*)/.exec(line) ?? [];
    if (pid === undefined || state?.startsWith("Z")) return [];
    const carries = (marker: string): boolean => line.includes(marker);
    return [
      {
        pid: Number(pid),
        parent: Number(parent),
        group: Number(group),
        inForeground: state?.includes("+") === true,
        cwd: () => "",
        argv: () => command.split(" "),
        startedAtMs: () => Date.parse(`${started} UTC`),
        started,
        carries,
      },
    ];
  });
}

export const systemTable: ProcessTable = process.platform === "linux" ? procTable : psTable;

export function identify(table: ProcessTable, pid: number): ProcessIdentity | null {
  const [found] = table(pid);
  return found ? { pid, started: found.started } : null;
}

export function sameProcess(a: ProcessIdentity | null, b: ProcessIdentity | null): boolean {
  return a !== null && b !== null && a.pid === b.pid && a.started === b.started;
}

/** A process, its parent, and so on upwards. */
export function lineageOf(processes: readonly ProcessInfo[], pid: number): ProcessInfo[] {
  const found = processes.find((each) => each.pid === pid);
  return found ? [found, ...(found.parent === pid ? [] : lineageOf(processes, found.parent))] : [];
}

/** The same, for a caller that has no list of all processes and needs none. */
export function ancestryOf(table: ProcessTable, pid: number): ProcessInfo[] {
  const [found] = pid > 0 ? table(pid) : [];
  return found ? [found, ...(found.parent === pid ? [] : ancestryOf(table, found.parent))] : [];
}

/** Names all that shares this process's ids. A container or an agent's own sandbox sees none of its machine's. */
export function hostName(env: Env = process.env): string {
  return [machineName(homeOf(env)), pidNamespace()].filter(Boolean).join(" ");
}
