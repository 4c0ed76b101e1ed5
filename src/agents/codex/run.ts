import { CONTINUE, withMessage } from "../../core/brief.ts";
import { type JsonObject, stringOf } from "../../core/json.ts";
import type { Env, Exit, Stream } from "../../core/machine.ts";
import type { Exchange, Launch, Observation, Report, RunningAgent } from "../agent.ts";
import { failedExit, OutputTail } from "../output.ts";
import { waitWhile } from "../wait.ts";
import { exchangeOf } from "./hooks.ts";
import { commandLine } from "./launch.ts";
import { billingOf, hasPromptRules } from "./settings.ts";
import { StreamReader } from "./stream.ts";
import { Thread } from "./thread.ts";

const EXIT_CODE_WAIT_MS = 500;
const EXIT_CODE_POLL_MS = 5;
/**
 * More calls than one reply is likely to make. If no usage has been read by then, the transcript has an unknown format.
 */
const CALLS_BEFORE_DOUBT = 25;
const NO_USAGE: Observation = { type: "usage_unreadable", reason: "Belay found none in Codex's transcript" };
/** Advice for people who run `codex exec`, and copies of the errors that tools give the model. */
const CHATTER =
  /^(WARNING: This thread is configured|- To (review|change|disable) |\S+ ERROR codex_core::tools::router)/;

export async function prepareRun(launch: Launch): Promise<RunningAgent> {
  return new RunningCodex(launch);
}

class RunningCodex implements RunningAgent {
  readonly argv: readonly string[];
  readonly env: Env;
  readonly stdin: string;
  readonly billing: string;
  readonly #promptRules: boolean;
  readonly #stream = new StreamReader();
  readonly #stderr = new OutputTail(2000);
  /** By subagent. The main thread has no id. */
  readonly #threads = new Map<string | undefined, Thread>();
  readonly #subagents = new Set<string>();
  #announced = false;
  #hasUsage = false;
  #calls = 0;

  constructor(launch: Launch) {
    this.argv = commandLine(launch);
    this.env = launch.env;
    this.stdin = launch.conversation
      ? `${CONTINUE}\n\n${launch.message ?? ""}`
      : withMessage(launch.brief, launch.message);
    this.billing = billingOf(launch.env);
    this.#promptRules = hasPromptRules(launch.cwd, launch.env);
  }

  async hook(payload: JsonObject): Promise<Exchange> {
    const thread = this.#threadOf(payload);
    if (payload.hook_event_name === "PreToolUse") this.#calls++;
    const observations = [...this.poll(), ...this.#tasks(payload)];
    // The exit code is only in the transcript, which Codex writes while it starts this hook.
    const isCommand = payload.hook_event_name === "PostToolUse" && payload.tool_name === "Bash";
    const behind = (): boolean => isCommand && thread.exitCode(payload.tool_use_id) === undefined;
    await waitWhile(behind, EXIT_CODE_WAIT_MS, EXIT_CODE_POLL_MS, () => observations.push(...this.poll()));
    const exchange = exchangeOf(payload, thread, this.#promptRules);
    return { ...exchange, observations: [...observations, ...exchange.observations] };
  }

  line(text: string, stream: Stream): Observation[] {
    if (stream === "stdout") return [...this.#stream.read(text), ...this.#conversation()];
    if (CHATTER.test(text)) return [];
    this.#stderr.add(text);
    return [{ type: "output", text }];
  }

  poll(): Observation[] {
    const usage = [...this.#threads.values()].flatMap((thread) => thread.read());
    this.#hasUsage ||= usage.length > 0;
    const overdue = this.#calls >= CALLS_BEFORE_DOUBT || (this.#stream.working && this.#stream.ending !== null);
    return [...this.#conversation(), ...usage, ...(overdue && !this.#hasUsage ? [NO_USAGE] : [])];
  }

  isWorking(): boolean {
    return this.#stream.working;
  }

  awaitsModel(): boolean {
    return this.#stream.ending === null;
  }

  finish(exit: Exit): Report & { observations: Observation[] } {
    const observations = this.poll();
    return { observations, outcome: this.#outcome(exit), answer: this.#stream.lastWords() };
  }

  #outcome(exit: Exit): Report["outcome"] {
    const { ending, working } = this.#stream;
    if (ending?.type === "failed") {
      const fault = { text: ending.text, source: "provider", ...this.#threads.get(undefined)?.cause } as const;
      return { type: "failed", reason: ending.text, fault };
    }
    if (ending && (working || this.#calls > 0)) return { type: "answered" };
    if (ending)
      return { type: "failed", reason: "Codex ended without doing anything. A hook may have refused the prompt." };
    return failedExit(this.argv, exit, this.#stderr);
  }

  /**
   * Reports the conversation's id, but only once the model has replied. Before that, resuming it might lose the prompt.
   */
  #conversation(): Observation[] {
    const id = this.#stream.conversation;
    if (this.#announced || id === undefined || !(this.#stream.working || this.#calls > 0)) return [];
    this.#announced = true;
    return [{ type: "conversation", id }];
  }

  #threadOf(payload: JsonObject): Thread {
    const id = stringOf(payload.agent_id);
    const thread =
      this.#threads.get(id) ?? new Thread(stringOf(payload.agent_transcript_path ?? payload.transcript_path));
    this.#threads.set(id, thread);
    return thread;
  }

  /** Reports running subagents as background tasks, so that waiting for them does not count as a loop. */
  #tasks(payload: JsonObject): Observation[] {
    const id = stringOf(payload.agent_id);
    const stopped = payload.hook_event_name === "SubagentStop";
    if (id === undefined || this.#subagents.has(id) !== stopped) return [];
    this.#subagents[stopped ? "delete" : "add"](id);
    return [{ type: "tasks", live: [...this.#subagents] }];
  }
}
