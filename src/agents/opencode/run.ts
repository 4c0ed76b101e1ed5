import { CONTINUE, withMessage } from "../../core/brief.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Env, Exit, Stream } from "../../core/machine.ts";
import type { Launch, Report, RunningAgent } from "../agent.ts";
import type { Exchange, Observation } from "../exchange.ts";
import { failedExit, OutputTail } from "../output.ts";
import { placeConversation } from "./conversations.ts";
import { OpenCodeHooks, retryOf } from "./hooks.ts";
import { guardedEnv, prepareFolders } from "./launch.ts";
import { StreamReader } from "./stream.ts";

/** Longer than the CLI's own backoff. It would wait for as long as a provider asks, and no fallback would be tried. */
const LONGEST_RETRY_MS = 120_000;
const NO_PLUGIN = "OpenCode ended before it called Belay's plugin. Check that it has a model, and can load plugins.";

export async function prepareRun(launch: Launch): Promise<RunningAgent> {
  if (launch.sandboxed) prepareFolders(launch);
  return new RunningOpenCode(launch);
}

class RunningOpenCode implements RunningAgent {
  readonly argv: readonly string[];
  readonly env: Env;
  readonly stdin: string;
  readonly billing = null;
  readonly #hooks: OpenCodeHooks;
  readonly #stream: StreamReader;
  readonly #stderr = new OutputTail(2000);
  #hasHooked = false;
  /** Set once the run has been ended in place of a long wait for its provider. */
  #longWait: Report["outcome"] | null = null;

  constructor(launch: Launch) {
    const { lane, message } = launch;
    const { session, env, idOf } = placeConversation(launch);
    this.#hooks = new OpenCodeHooks(launch);
    this.#stream = new StreamReader(idOf);
    const hasTitle = lane.args.some((arg) => /^--title(=|$)/.test(arg));
    this.argv = [
      ...(lane.command ?? ["opencode"]),
      "run",
      ...lane.args,
      // Without `--auto`, the first question ends the run, and no plugin can answer one. Deny rules still hold.
      ...["--format=json", "--auto"],
      // The CLI would ask the model for a title, and not report those tokens.
      ...(hasTitle ? [] : ["--title=A job of Belay's"]),
      ...(lane.model ? [`--model=${lane.model}`] : []),
      ...(session ? [`--session=${session}`] : []),
    ];
    this.env = { ...launch.env, ...env, ...guardedEnv(launch) };
    this.stdin = withMessage(session ? CONTINUE : launch.brief, message);
  }

  async hook(payload: JsonObject): Promise<Exchange> {
    this.#hasHooked = true;
    const retry = retryOf(payload);
    if (!retry || retry.ms <= LONGEST_RETRY_MS) return this.#hooks.read(payload);
    const fault = { text: retry.message, source: "provider" as const, retryAfterS: Math.ceil(retry.ms / 1000) };
    this.#longWait = { type: "failed", reason: retry.message, fault };
    const { observations } = await this.#hooks.read(payload);
    return {
      observations: observations.filter(({ type }) => type !== "provider_wait"),
      reply: () => ({ abort: true }),
    };
  }

  line(text: string, stream: Stream): Observation[] {
    if (stream === "stdout") return this.#stream.read(text);
    this.#stderr.add(text);
    return [{ type: "output", text }];
  }

  poll(): Observation[] {
    return [];
  }

  isWorking(): boolean {
    return this.#stream.hasReplied;
  }

  awaitsModel(): boolean {
    return this.#stream.outcome()?.type !== "answered";
  }

  finish(exit: Exit): Report {
    const answer = this.#stream.lastWords();
    const outcome = this.#longWait ?? this.#stream.outcome() ?? failedExit(this.argv, exit, this.#stderr);
    if (this.#hasHooked || outcome.type !== "failed") return { outcome, answer };
    // All that the CLI says of a launch with no provider is "Unexpected server error", which is no fault of a server's.
    const reason = `${NO_PLUGIN} ${outcome.reason}`;
    return { outcome: { ...outcome, reason, fault: { text: NO_PLUGIN } }, answer };
  }
}
