import type { Call } from "../core/events.ts";
import type { JsonObject } from "../core/json.ts";
import type { Env } from "../core/machine.ts";
import type { Lane } from "../core/policy.ts";
import type { HookEventTable, HookReader, ReaderOptions, Turn, Verdict } from "./hooks.ts";
import type { Screen } from "./screen.ts";

/** How Belay's hooks are installed in an agent's settings and answered, for agents started by hand or in tmux. */
export interface InstalledHooks {
  events: HookEventTable;
  /** A JSON file whose `hooks` key maps each event to a list of `{ hooks: [handler] }` groups, or else the `plugin`. */
  settingsFile(where: { root: string } | "user", env: Env): string;
  /** For a CLI that takes hooks as a program. The whole file is then Belay's. */
  plugin?: PluginFormat;
  /** Whether the settings file may have comments. If not, the CLI silently ignores a file that has any. */
  allowsComments: boolean;
  /** One handler for each event. `gate` is a shell command that exits 2 if Belay cannot run; `report` never fails. */
  handlers(commands: { gate: string; report: string }, timeoutMs: number): Record<string, JsonObject>;
  /** What the person must still do before the CLI will run newly installed hooks. */
  afterInstall: string | null;
  /** What in the CLI's own settings keeps installed hooks from running, with the fix. */
  hookProblem(root: string, env: Env): string | null;
  /** For a CLI that runs only hooks which a person has reviewed: whether that is on record for this file. */
  isTrusted?(file: string, env: Env): boolean;
  turnOf(payload: JsonObject): Turn | null;
  /** For a CLI whose subagents have conversation ids of their own: the id of the agent that started this hook's sender. */
  parentOf?(payload: JsonObject): string | undefined;
  openReader(options: ReaderOptions): HookReader;
  /** For a hook that no reader has read. */
  reply(event: unknown, verdict: Verdict): JsonObject;
  /**
   * Whether the person's own settings let a call run unasked. `commands` are the parts of it that Belay would ask
   * about.
   */
  personAllows?(call: Call, commands: readonly string[], root: string, env: Env): boolean;
  /** What `tmux capture-pane -e` shows of its interactive screen. Without it, no job is sent to the CLI in tmux. */
  readScreen?(text: string): Promise<Screen>;
  /**
   * For a CLI that sends no hook until its first prompt: whether the process started at this time will run the
   * installed hooks. For other CLIs, Belay waits until a hook has run.
   */
  willRunHooks?(startedAtMs: number, root: string, env: Env): boolean;
  /** It ends a turn with a hook even when a person interrupts it. */
  reportsInterrupts?: true;
  /**
   * A flag that the CLI needs in tmux. Without it, hooks run outside the agent's process tree, and cannot be traced to
   * it.
   */
  sessionFlag?: string;
  /**
   * The command line that starts the CLI interactively. `handlers` are given if no hooks are installed. The result is
   * then null if the CLI cannot take hooks on its command line.
   */
  interactive?(lane: Lane, conversation: string | null, handlers: Record<string, JsonObject> | null): string[] | null;
  /** The payload that asks to run a shell command, for `belay doctor` and the benchmark. */
  probe(command: string, cwd: string): JsonObject;
}

export interface PluginFormat {
  textOf(handlers: Readonly<Record<string, JsonObject>>): string;
  /** Null for a file that Belay did not write. */
  handlersIn(text: string): Record<string, JsonObject> | null;
}

/** The event that comes before an ordinary call. */
export function callEventOf(installedHooks: InstalledHooks): unknown {
  return installedHooks.probe("", "").hook_event_name;
}
