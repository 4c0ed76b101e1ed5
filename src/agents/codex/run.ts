import { CONTINUE, withMessage } from "../../core/brief.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Env, Exit, Stream } from "../../core/machine.ts";
import type { Launch, Report, RunningAgent } from "../agent.ts";
import type { Exchange, Observation } from "../exchange.ts";
import { failedExit, OutputTail } from "../output.ts";
import { CodexHooks } from "./hooks.ts";
import { commandLine } from "./launch.ts";
import { billingOf, hasPromptRules } from "./settings.ts";
import { StreamReader } from "./stream.ts";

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
  readonly #hooks: CodexHooks;
  readonly #stream = new StreamReader();
  readonly #stderr = new OutputTail(2000);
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
    this.#hooks = new CodexHooks(launch, { hasPromptRules: hasPromptRules(launch.cwd, launch.env) });
  }

  async hook(payload: JsonObject): Promise<Exchange> {
    if (payload.hook_event_name === "PreToolUse") this.#calls++;
    const exchange = await this.#hooks.read(payload);
    return { ...exchange, observations: this.#withOwnObservations(exchange.observations) };
  }

  line(text: string, stream: Stream): Observation[] {
    if (stream === "stdout") return [...this.#stream.read(text), ...this.#conversation()];
    if (CHATTER.test(text)) return [];
    this.#stderr.add(text);
    return [{ type: "output", text }];
  }

  poll(): Observation[] {
    return this.#withOwnObservations(this.#hooks.poll());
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

  /** Adds what only the output can show: the conversation's id, and that usage is overdue. */
  #withOwnObservations(read: readonly Observation[]): Observation[] {
    this.#hasUsage ||= read.some(({ type }) => type === "usage" || type === "usage_unreadable");
    const overdue = this.#calls >= CALLS_BEFORE_DOUBT || (this.#stream.working && this.#stream.ending !== null);
    return [...this.#conversation(), ...read, ...(overdue && !this.#hasUsage ? [NO_USAGE] : [])];
  }

  #outcome(exit: Exit): Report["outcome"] {
    const { ending, working } = this.#stream;
    if (ending?.type === "failed") {
      const fault = { text: ending.text, source: "provider", ...this.#hooks.mainThread?.cause } as const;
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
}
