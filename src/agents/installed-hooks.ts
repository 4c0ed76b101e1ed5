import type { AgentEvent, Call } from "../core/events.ts";
import type { JsonObject } from "../core/json.ts";
import type { Env } from "../core/machine.ts";
import type { Lane } from "../core/policy.ts";
import type { Screen } from "./screen.ts";

/**
 * How Belay's hooks are installed in an agent's settings and read, for agents started by hand or in tmux. Each hook is
 * a new process, so nothing here may keep state, or load a schema or the price table on an ordinary call.
 */
export interface InstalledHooks {
  /** A JSON file whose `hooks` key maps each event to a list of `{ hooks: [handler] }` groups. */
  settingsFile(where: { root: string } | "user", env: Env): string;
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
  /** Throws `bad_input` for a payload that it cannot read. */
  read(payload: JsonObject): InstalledHookEvent;
  /** What `tmux capture-pane -e` shows of its interactive screen. */
  readScreen(text: string): Promise<Screen>;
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
  interactive(lane: Lane, conversation: string | null, handlers: Record<string, JsonObject> | null): string[] | null;
  /** A denial of a call, for when there is no readable payload to answer. */
  denial(reason: string): JsonObject;
  /** The payload that asks to run a shell command, for `belay doctor` and the benchmark. */
  probe(command: string, cwd: string): JsonObject;
}

export interface InstalledHookEvent {
  /** The CLI's id for the conversation, the same for its subagents. */
  conversation: string;
  cwd: string;
  event: /** The session has started. */
    | { type: "ready" }
    | {
        type: "prompt";
        text: string /** How often a person has interrupted this conversation. */;
        countInterrupts?: () => number;
      }
    | { type: "call"; call: Call; inBackground?: true }
    /** The CLI is about to show its own dialog for a call. */
    | { type: "permission"; call: Call }
    | { type: "results"; results: Extract<AgentEvent, { type: "result" }>[] }
    /** The agent has answered the prompt, or has exited. */
    | {
        type: "turn_end";
        answer: string | null;
        failure?: string | undefined;
        stillRunning?: "subagents" | "commands" | undefined;
      }
    | { type: "ignored" };
  /** What has been used since `cursor`, which is stored as JSON between hooks and starts as null. Costs are left null. */
  usage(cursor: unknown): { events: AgentEvent[]; cursor: unknown };
  /** If the CLI has no safe way to ask the person, `ask` must deny. */
  reply(response: InstalledHookResponse): JsonObject;
  /** The CLI sends a result even for a call that was denied. If not, Belay records one itself. */
  reportsDenials: boolean;
}

export type InstalledHookResponse =
  /**
   * `pass` leaves the CLI's own permission prompts in place. `allow` skips them, and is used only for a job in tmux.
   * `warning` is for the model, and `notice` for the person.
   */
  | { verdict: "pass" | "allow"; warning?: string | undefined; notice?: string | undefined }
  | { verdict: "ask" | "deny" | "stop"; reason: string };
