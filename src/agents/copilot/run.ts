import { CONTINUE, withMessage } from "../../core/brief.ts";
import { BelayError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Env, Exit, Stream } from "../../core/machine.ts";
import type { Launch, Report, RunningAgent } from "../agent.ts";
import type { Exchange, Observation } from "../exchange.ts";
import { failedExit, OutputTail } from "../output.ts";
import { denyRulesOf, refusalOf } from "./deny-rules.ts";
import { CopilotHooks } from "./hooks.ts";
import { writePlugin } from "./plugin.ts";
import { billingOf, hooksTurnedOff, isTrusted, repositoryFiles } from "./settings.ts";
import { StreamReader } from "./stream.ts";

/** With this many replies streamed and none on disk, the transcript is not where it should be. */
const REPLIES_BEFORE_DOUBT = 20;
const NO_COUNTS: Observation = { type: "usage_unreadable", reason: "Copilot CLI's transcript shows no token counts" };

export async function prepareRun(given: Launch): Promise<RunningAgent> {
  // With either of these, a call would run although no hook had answered.
  const launch = {
    ...given,
    env: { ...given.env, COPILOT_ALLOW_ALL: undefined, COPILOT_ASSISTED_APPROVAL: undefined },
  };
  const { cwd, env } = launch;
  const problem = isTrusted(cwd, env) ? hooksTurnedOff(repositoryFiles(cwd)) : null;
  if (problem) throw new BelayError("bad_config", problem);
  return new RunningCopilot(launch);
}

class RunningCopilot implements RunningAgent {
  readonly argv: readonly string[];
  readonly env: Env;
  readonly stdin: string;
  readonly billing: string;
  readonly #hooks: CopilotHooks;
  readonly #stream = new StreamReader();
  readonly #stderr = new OutputTail(2000);
  #hasNamedConversation = false;
  #reportedCommands = 0;

  constructor(launch: Launch) {
    const { lane, conversation, message } = launch;
    const denyRules = denyRulesOf(launch);
    this.#hooks = new CopilotHooks(launch, {
      servers: () => this.#stream.servers,
      refusalOf: (call) => refusalOf(call, denyRules),
    });
    this.argv = [
      ...(lane.command ?? ["copilot"]),
      ...lane.args,
      ...["--output-format=json", `--plugin-dir=${writePlugin(launch.scratch)}`],
      // Its own sandbox needs a network device, which Belay's does not have.
      ...(launch.sandboxed ? ["--no-sandbox"] : []),
      ...(lane.model ? [`--model=${lane.model}`] : []),
      ...(conversation ? [`--resume=${conversation}`] : []),
    ];
    this.env = launch.env;
    this.stdin = withMessage(conversation ? CONTINUE : launch.brief, message);
    this.billing = billingOf(launch.env);
  }

  hook(payload: JsonObject): Promise<Exchange> {
    if (payload.hook_event_name === "PostToolUse" && payload.tool_name === "Bash") this.#reportedCommands++;
    return this.#hooks.read(payload);
  }

  line(text: string, stream: Stream): Observation[] {
    if (stream === "stdout") return [...this.#stream.read(text), ...this.#conversation()];
    this.#stderr.add(text);
    return [{ type: "output", text }];
  }

  poll(): Observation[] {
    return this.#readUsage(REPLIES_BEFORE_DOUBT);
  }

  isWorking(): boolean {
    return this.#stream.started;
  }

  hasLostHooks(): boolean {
    return this.#missesResult() && this.#stream.hasCalledSince;
  }

  awaitsModel(): boolean {
    return !this.#stream.hasEnded;
  }

  finish(exit: Exit): Report & { observations: Observation[] } {
    const outcome = this.#stream.outcome() ?? failedExit(this.argv, exit, this.#stderr);
    // Only a CLI that ends by itself is sure to have written its transcript.
    const usage = outcome.type === "answered" ? this.#readUsage(1) : this.poll();
    const results = this.#missesResult() ? this.#hooks.resultsOf(this.#stream.lastCommand) : [];
    return { observations: [...usage, ...this.#hooks.lateResults(), ...results], outcome, answer: this.#stream.answer };
  }

  /**
   * When a folder in one repository becomes another, the CLI loads its hooks again and forgets those of `--plugin-dir`.
   * The first sign is that command's missing hook, which otherwise comes before the output shows the result.
   */
  #missesResult(): boolean {
    return this.#stream.commands > this.#reportedCommands;
  }

  #readUsage(repliesBeforeDoubt: number): Observation[] {
    const observations = this.#hooks.poll();
    const isLost = !this.#hooks.hasCounts && this.#stream.replies >= repliesBeforeDoubt;
    return isLost ? [NO_COUNTS] : observations;
  }

  /** Only after a reply is there a conversation that is worth resuming. */
  #conversation(): Observation[] {
    const id = this.#hooks.session;
    if (this.#hasNamedConversation || this.#stream.replies === 0 || id === undefined) return [];
    this.#hasNamedConversation = true;
    return [{ type: "conversation", id }];
  }
}
