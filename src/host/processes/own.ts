import { readFileSync } from "node:fs";
import { basename } from "node:path";
import type { Ownership, ProcessIdentity } from "../../core/job.ts";
import { markerEnv } from "./stop.ts";
import { ancestryOf, lineageOf, type ProcessInfo, type ProcessTable, readProcLink } from "./table.ts";

/** In the sandbox, process 1 is bubblewrap's own, and the agent is the next. */
const AGENT_IN_SANDBOX = 2;
/** A shorter id could stand in any environment by chance. */
const MIN_CONVERSATION_CHARS = 16;
/** Linux gives start times in hundredths of a second, and `ps` in whole ones. */
const START_TIME_ERROR_MS = process.platform === "linux" ? 30 : 1000;
const SHELL = /^-?(sh|bash|zsh|dash|ksh|ash|fish)$/;

/**
 * Whether the process that an attempt's agent knows by this id was started by one of that agent's commands.
 * The agent is a child of this process, or else one that `isBound` to the job, such as one in a tmux session.
 */
export function isStartedByAttempt(
  processes: readonly ProcessInfo[],
  pid: number,
  { marker, sandboxed }: Ownership,
  isBound: (agent: ProcessIdentity) => boolean,
): boolean {
  const variable = `${Object.keys(markerEnv(marker)).join()}=`;
  const isMarked = (each: ProcessInfo): boolean => each.carries(variable);
  // The agent is the oldest. A check that Belay runs during the attempt is its child too.
  const [launched] = processes
    .filter((each) => each.parent === process.pid && isMarked(each))
    .sort((one, other) => one.startedAtMs() - other.startedAtMs());
  const bound = processes.find((each) => each.inForeground && isBound(each));
  if (sandboxed && !bound) return launched !== undefined && isStartedInSandbox(processes, pid, launched);
  const agent = bound ?? launched;
  return agent !== undefined && isStartedBy(processes, pid, agent, isMarked);
}

/**
 * The same for an agent that a person started. A process that has outlived its parent counts if its environment holds
 * the id of the conversation, which Claude Code and Codex give to their commands.
 */
export function isStartedByHookingAgent(
  processes: readonly ProcessInfo[],
  pid: number,
  { agentPid, conversation }: { agentPid: number; conversation: string },
): boolean {
  const agent = processes.find((each) => each.pid === agentPid);
  const isMarked = (each: ProcessInfo): boolean =>
    conversation.length >= MIN_CONVERSATION_CHARS && each.carries(`=${conversation}`);
  // The agent's supervisor may have that id too.
  if (!agent || agent.pid === 1 || pid === process.pid) return false;
  return isStartedBy(processes, pid, agent, isMarked);
}

/**
 * The agent that this hook process runs for: its nearest ancestor that is neither a shell nor a wrapper such as
 * `timeout` or `npx`. A wrapper's command line ends with the hook's own `words`.
 */
export function hookingAgent(table: ProcessTable, words: string): ProcessInfo | undefined {
  const onlyRunsHook = (argv: readonly string[]): boolean =>
    SHELL.test(basename(argv[0] ?? "")) || argv.join(" ").endsWith(` ${words}`);
  const ancestors = ancestryOf(table, process.ppid);
  return ancestors.find((each) => !onlyRunsHook(each.argv())) ?? ancestors.at(-1);
}

/** Whether a process that the agent has started since this time still runs, other than one of Belay's hooks. */
export function runsCommandSince(processes: readonly ProcessInfo[], agentPid: number, sinceMs: number): boolean {
  const isHook = (each: ProcessInfo): boolean => /belay\.cjs'? hook /.test(each.argv().join(" "));
  return processes.some((each) => {
    if (each.startedAtMs() < sinceMs - START_TIME_ERROR_MS) return false;
    const lineage = lineageOf(processes, each.pid);
    const depth = lineage.findIndex(({ pid }) => pid === agentPid);
    return depth > 0 && !lineage.slice(0, depth).some(isHook);
  });
}

/** The sandbox numbers its processes afresh, and the agent can reach no others. */
function isStartedInSandbox(processes: readonly ProcessInfo[], pid: number, sandbox: ProcessInfo): boolean {
  const isInside = (each: ProcessInfo): boolean => lineageOf(processes, each.parent).includes(sandbox);
  const numbered = (id: number): ProcessInfo | undefined =>
    processes.find((each) => idInSandbox(each.pid) === id && isInside(each));
  const agent = numbered(AGENT_IN_SANDBOX);
  const target = numbered(pid);
  return agent !== undefined && target !== undefined && isStartedBy(processes, target.pid, agent, () => true);
}

function isStartedBy(
  processes: readonly ProcessInfo[],
  pid: number,
  agent: ProcessInfo,
  isMarked: (each: ProcessInfo) => boolean,
): boolean {
  const lineage = lineageOf(processes, pid);
  const agentLineage = lineageOf(processes, agent.pid);
  const [target] = lineage;
  if (!target || agentLineage.includes(target)) return false;
  if (lineage.includes(agent)) return !isPartOfAgent(target, agent);
  // It has outlived its parent, as a server that was started with `&` does.
  return lineage.some((each) => !agentLineage.includes(each) && isMarked(each));
}

/**
 * An agent CLI may be several processes: a launcher, and the program that it starts. These share their standard
 * streams, while a command gets streams of its own, so that the agent can read its output.
 */
function isPartOfAgent(descendant: ProcessInfo, agent: ProcessInfo): boolean {
  const agentStreams = streamsOf(agent.pid);
  // Only Linux shows streams. Elsewhere, agent CLIs still give each command a process group of its own.
  if (agentStreams.length === 0) return descendant.group === agent.group;
  return streamsOf(descendant.pid).some((stream) => agentStreams.includes(stream));
}

function streamsOf(pid: number): string[] {
  const streams = [0, 1, 2].map((descriptor) => readProcLink(pid, `fd/${descriptor}`));
  return streams.filter((stream) => stream !== "" && stream !== "/dev/null");
}

/** `NSpid` lists a process's id in this namespace, and then in each one nested inside it. */
function idInSandbox(pid: number): number | null {
  const status = orEmpty(() => readFileSync(`/proc/${pid}/status`, "latin1"));
  const id = /^NSpid:\s+\d+\t(\d+)/m.exec(status)?.[1];
  return id === undefined ? null : Number(id);
}

function orEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    // The process has gone, is another user's, or this system has no /proc.
    return "";
  }
}
