import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CONTINUE, withMessage } from "../../core/brief.ts";
import type { Call } from "../../core/events.ts";
import { type JsonObject, objectsOf, stringOf } from "../../core/json.ts";
import type { Env, Exit, Stream } from "../../core/machine.ts";
import type { Exchange, Launch, Observation, Report, RunningAgent } from "../agent.ts";
import { failedExit, OutputTail } from "../output.ts";
import { waitWhile } from "../wait.ts";
import { showsFailureInText } from "./calls.ts";
import { exchangeOf } from "./hooks.ts";
import { billingOf, launchSettings, readUserSettings } from "./settings.ts";
import { StreamReader } from "./stream.ts";
import { Transcripts } from "./transcripts.ts";
import { UsageReader } from "./usage.ts";

const TRANSCRIPT_WAIT_MS = 300;
const TRANSCRIPT_POLL_MS = 10;
const STREAM_WAIT_MS = 300;
const STREAM_POLL_MS = 2;
/** With this many replies streamed and none on disk, the transcript is not where the hooks say. */
const REPLIES_BEFORE_DOUBT = 10;

export async function prepareRun(launch: Launch): Promise<RunningAgent> {
  return new RunningClaude(launch, new UsageReader());
}

class RunningClaude implements RunningAgent {
  readonly argv: readonly string[];
  readonly env: Env;
  readonly stdin: string;
  readonly billing: string;
  readonly #isNearLimit: () => boolean;
  readonly #usage: UsageReader;
  readonly #stream: StreamReader;
  readonly #stderr = new OutputTail(2000);
  #conversation = "";
  #transcripts: Transcripts | null = null;

  constructor(launch: Launch, usage: UsageReader) {
    const user = readUserSettings(launch);
    // A file, because the token would be visible to every user in a command line.
    const settingsFile = join(launch.scratch, "settings.json");
    writeFileSync(settingsFile, JSON.stringify(launchSettings(launch.endpoint, user)), { mode: 0o600 });
    this.argv = commandLine(launch, settingsFile);
    // `CLAUDECODE` tells the CLI that it runs inside another Claude Code. `CLAUDE_CODE_SIMPLE` is `--bare`, which drops
    // hooks.
    this.env = { ...launch.env, CLAUDECODE: undefined, CLAUDE_CODE_SIMPLE: undefined };
    // The lead-in keeps a message that starts with a slash from running as one of the CLI's commands.
    this.stdin = launch.conversation
      ? `${CONTINUE}\n\n${launch.message ?? ""}`
      : withMessage(launch.brief, launch.message);
    this.billing = billingOf(launch.env, user);
    this.#isNearLimit = launch.isNearLimit;
    this.#usage = usage;
    this.#stream = new StreamReader(usage);
  }

  async hook(payload: JsonObject): Promise<Exchange> {
    const file = stringOf(payload.transcript_path);
    if (file && !this.#transcripts) {
      this.#conversation = stringOf(payload.session_id) ?? file;
      this.#transcripts = new Transcripts(file, this.#usage);
    }
    const subagent = this.#subagentOf(payload);
    const uses = objectsOf(payload.tool_calls);
    await this.#waitForErrorFlags(uses);
    const usage = await this.#catchUp(uses[0]?.tool_use_id);
    const exchange = exchangeOf(payload, subagent, this.#stream.failedCalls);
    return { ...exchange, observations: [...usage, ...exchange.observations] };
  }

  line(text: string, stream: Stream): Observation[] {
    if (stream === "stdout") return this.#stream.read(text);
    this.#stderr.add(text);
    return [{ type: "output", text }];
  }

  poll(): Observation[] {
    const events = this.#transcripts?.read() ?? [];
    return this.#transcriptIsLost()
      ? [{ type: "usage_unreadable", reason: "Claude Code's transcript was not found" }]
      : events;
  }

  isWorking(): boolean {
    return this.#stream.replies > 0;
  }

  awaitsModel(): boolean {
    return this.#stream.report() === null;
  }

  finish(exit: Exit): Report & { observations: Observation[] } {
    const observations = this.poll();
    const summary = this.#transcripts?.summary;
    if (summary) observations.push(...this.#usage.summary(summary, this.#conversation));
    const report = this.#stream.report();
    if (report) return { observations, ...report };
    return { observations, outcome: failedExit(this.argv, exit, this.#stderr), answer: this.#stream.lastWords() };
  }

  /**
   * The CLI writes its transcript a moment after a reply, and makes the next request as soon as this hook is answered.
   * Near a limit, waiting for the write lets a reply that overran the budget be the last. Otherwise the next hook or
   * heartbeat counts the reply.
   */
  async #catchUp(toolUse: unknown): Promise<Observation[]> {
    const observations = this.poll();
    if (!this.#isNearLimit()) return observations;
    const behind = (): boolean =>
      toolUse !== undefined && this.#transcripts?.hasToolUse(toolUse) === false && !this.#transcriptIsLost();
    await waitWhile(behind, TRANSCRIPT_WAIT_MS, TRANSCRIPT_POLL_MS, () => observations.push(...this.poll()));
    return observations;
  }

  /** The stream says whether a call failed, and can arrive a moment after the hook that reports the call's result. */
  async #waitForErrorFlags(uses: readonly JsonObject[]): Promise<void> {
    const inDoubt = uses.filter((use) => !showsFailureInText(use));
    const behind = (): boolean => inDoubt.some((use) => !this.#stream.endedCalls.has(use.tool_use_id));
    await waitWhile(behind, STREAM_WAIT_MS, STREAM_POLL_MS);
  }

  #transcriptIsLost(): boolean {
    return this.#stream.replies >= REPLIES_BEFORE_DOUBT && !this.#transcripts?.replies;
  }

  #subagentOf(payload: JsonObject): Call["subagent"] {
    const id = stringOf(payload.agent_id);
    return id === undefined
      ? undefined
      : { id, depth: this.#stream.depths.get(id) ?? this.#transcripts?.depthOf(id) ?? 1 };
  }
}

function commandLine({ lane, conversation, costLeftUsd }: Launch, settingsFile: string): string[] {
  return [
    ...(lane.command ?? ["claude"]),
    ...lane.args,
    ...["-p", "--output-format", "stream-json", "--verbose", "--settings", settingsFile],
    // In this mode only Belay's `allow` lets a write through, so a run that loses its hooks can do little.
    ...["--permission-mode", "default"],
    ...(lane.model ? [`--model=${lane.model}`] : []),
    ...(conversation ? [`--resume=${conversation}`] : []),
    // The CLI knows the true price of a model that Belay's table lacks.
    ...(costLeftUsd === null ? [] : [`--max-budget-usd=${costLeftUsd}`]),
  ];
}
