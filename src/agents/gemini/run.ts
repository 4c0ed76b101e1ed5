import { CONTINUE, withMessage } from "../../core/brief.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Env, Exit, Stream } from "../../core/machine.ts";
import type { Launch, Report, RunningAgent } from "../agent.ts";
import type { Exchange, Observation } from "../exchange.ts";
import { failedExit, OutputTail } from "../output.ts";
import { makeHome } from "./home.ts";
import { GeminiHooks } from "./hooks.ts";
import { billingOf } from "./settings.ts";
import { retryWait, StreamReader } from "./stream.ts";

/**
 * Lines of stderr to drop: a claim that all calls are approved, which is untrue under Belay; a warning about colours;
 * and the stack of each retry.
 */
const NOISE = /^(YOLO mode is enabled|Warning: 256-color| {4}at )/;
const NO_COUNTS: Observation = { type: "usage_unreadable", reason: "Gemini CLI's transcript shows no token counts" };

export async function prepareRun(launch: Launch): Promise<RunningAgent> {
  return new RunningGemini(launch);
}

class RunningGemini implements RunningAgent {
  readonly argv: readonly string[];
  readonly env: Env;
  readonly stdin: string;
  readonly billing: string | null;
  readonly #hooks: GeminiHooks;
  readonly #stream = new StreamReader();
  readonly #stderr = new OutputTail(2000);

  constructor(launch: Launch) {
    const { lane, conversation, message } = launch;
    this.#hooks = new GeminiHooks(launch);
    this.argv = [
      ...(lane.command ?? ["gemini"]),
      ...lane.args,
      // A hook cannot allow what the approval mode forbids, and the other modes give a headless run no shell.
      ...["--output-format=stream-json", "--approval-mode=yolo"],
      ...(lane.model ? [`--model=${lane.model}`] : []),
      ...(conversation ? [`--resume=${conversation}`] : []),
    ];
    this.env = {
      ...launch.env,
      GEMINI_CLI_HOME: makeHome(launch),
      // No hook runs in a folder without trust, not even the user's.
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      // Its container would be outside Belay's sandbox, and out of reach of Belay's port.
      ...(launch.sandboxed ? { GEMINI_SANDBOX: "false" } : {}),
    };
    this.stdin = withMessage(conversation ? CONTINUE : launch.brief, message);
    this.billing = billingOf(launch.cwd, launch.env);
  }

  async hook(payload: JsonObject): Promise<Exchange> {
    const exchange = await this.#hooks.read(payload);
    // A call follows a reply, whose counts should have been read by now.
    if (exchange.asks && !this.#hooks.usage.hasCounts) exchange.observations.unshift(NO_COUNTS);
    return exchange;
  }

  line(text: string, stream: Stream): Observation[] {
    if (stream === "stdout") return this.#stream.read(text);
    if (NOISE.test(text)) return [];
    this.#stderr.add(text);
    return [...retryWait(text), { type: "output", text }];
  }

  poll(): Observation[] {
    return this.#hooks.poll();
  }

  isWorking(): boolean {
    return this.#stream.started;
  }

  awaitsModel(): boolean {
    return this.#stream.stats === null;
  }

  finish(exit: Exit): Report & { observations: Observation[] } {
    const { stats } = this.#stream;
    const observations = [...this.poll(), ...(stats ? this.#hooks.usage.remainder(stats) : [])];
    const report = this.#stream.report(exit, this.#hooks.isWaitingForModel);
    if (report) return { observations, ...report };
    return { observations, outcome: failedExit(this.argv, exit, this.#stderr), answer: this.#stream.lastWords() };
  }
}
