import { CONTINUE, withMessage } from "../../core/brief.ts";
import { messageOf } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Env, Exit, Stream } from "../../core/machine.ts";
import type { Exchange, Launch, Observation, Report, RunningAgent } from "../agent.ts";
import { failedExit, OutputTail } from "../output.ts";
import { CallMatcher } from "./call-matcher.ts";
import { makeHome } from "./home.ts";
import { HookReader } from "./hooks.ts";
import { billingOf } from "./settings.ts";
import { retryWait, StreamReader } from "./stream.ts";
import { Transcripts } from "./transcripts.ts";
import { UsageReader } from "./usage.ts";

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
  readonly #usage: UsageReader;
  readonly #calls: CallMatcher;
  readonly #hooks: HookReader;
  readonly #stream = new StreamReader();
  readonly #transcripts = new Transcripts();
  readonly #stderr = new OutputTail(2000);
  #askedModel = false;

  constructor(launch: Launch) {
    const { lane, conversation, message } = launch;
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
    this.#usage = new UsageReader();
    this.#calls = new CallMatcher(launch.cwd);
    this.#hooks = new HookReader(this.#calls);
  }

  async hook(payload: JsonObject): Promise<Exchange> {
    const event = payload.hook_event_name;
    // On resume, `SessionStart` names a transcript that is not the conversation's.
    if (event !== "SessionStart") this.#transcripts.follow(payload);
    const usage = event === "BeforeModel" && !this.#askedModel ? this.#readEarlierAttempts() : this.poll();
    if (event === "BeforeTool" && !this.#usage.hasCounts) usage.push(NO_COUNTS);
    const exchange = this.#hooks.exchange(payload);
    return { ...exchange, observations: [...usage, ...exchange.observations] };
  }

  line(text: string, stream: Stream): Observation[] {
    if (stream === "stdout") return this.#stream.read(text);
    if (NOISE.test(text)) return [];
    this.#stderr.add(text);
    return [...retryWait(text), { type: "output", text }];
  }

  poll(): Observation[] {
    return this.#read(this.#usage);
  }

  isWorking(): boolean {
    return this.#stream.started;
  }

  awaitsModel(): boolean {
    return this.#stream.stats === null;
  }

  finish(exit: Exit): Report & { observations: Observation[] } {
    const { stats } = this.#stream;
    const observations = [...this.poll(), ...(stats ? this.#usage.remainder(stats) : [])];
    const report = this.#stream.report(exit, this.#hooks.isWaitingForModel);
    if (report) return { observations, ...report };
    return { observations, outcome: failedExit(this.argv, exit, this.#stderr), answer: this.#stream.lastWords() };
  }

  /**
   * Reads what earlier attempts left in the transcript. Their last reply may not have been charged yet. A separate
   * reader is used, because this process's totals do not include their replies.
   */
  #readEarlierAttempts(): Observation[] {
    this.#askedModel = true;
    const usage = this.#read(new UsageReader());
    this.#calls.forget();
    return usage;
  }

  #read(usage: UsageReader): Observation[] {
    const observations: Observation[] = [];
    try {
      for (const recorded of this.#transcripts.read()) {
        observations.push(...usage.reply(recorded.reply));
        this.#calls.record(recorded);
      }
    } catch (error) {
      observations.push({ type: "usage_unreadable", reason: messageOf(error) });
    }
    return observations;
  }
}
