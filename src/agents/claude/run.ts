import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CONTINUE, withMessage } from "../../core/brief.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Env, Exit, Stream } from "../../core/machine.ts";
import type { Launch, Report, RunningAgent } from "../agent.ts";
import type { Exchange, Observation } from "../exchange.ts";
import { failedExit, OutputTail } from "../output.ts";
import { ClaudeHooks } from "./hooks.ts";
import { billingOf, launchSettings, readUserSettings } from "./settings.ts";
import { StreamReader } from "./stream.ts";
import { UsageReader } from "./usage.ts";

export async function prepareRun(launch: Launch): Promise<RunningAgent> {
  return new RunningClaude(launch);
}

class RunningClaude implements RunningAgent {
  readonly argv: readonly string[];
  readonly env: Env;
  readonly stdin: string;
  readonly billing: string;
  readonly #stream = new StreamReader(new UsageReader());
  readonly #hooks: ClaudeHooks;
  readonly #stderr = new OutputTail(2000);

  constructor(launch: Launch) {
    const user = readUserSettings(launch);
    // A file, because the token would be visible to every user in a command line.
    const settingsFile = join(launch.scratch, "settings.json");
    writeFileSync(settingsFile, JSON.stringify(launchSettings(launch, user)), { mode: 0o600 });
    this.argv = commandLine(launch, settingsFile);
    // `CLAUDECODE` tells the CLI that it runs inside another Claude Code. `CLAUDE_CODE_SIMPLE` is `--bare`, which drops
    // hooks.
    this.env = { ...launch.env, CLAUDECODE: undefined, CLAUDE_CODE_SIMPLE: undefined };
    // The lead-in keeps a message that starts with a slash from running as one of the CLI's commands.
    this.stdin = launch.conversation
      ? `${CONTINUE}\n\n${launch.message ?? ""}`
      : withMessage(launch.brief, launch.message);
    this.billing = billingOf(launch.env, user);
    this.#hooks = new ClaudeHooks(launch, this.#stream);
  }

  hook(payload: JsonObject): Promise<Exchange> {
    return this.#hooks.read(payload);
  }

  line(text: string, stream: Stream): Observation[] {
    if (stream === "stdout") return this.#stream.read(text);
    this.#stderr.add(text);
    return [{ type: "output", text }];
  }

  poll(): Observation[] {
    return this.#hooks.poll();
  }

  isWorking(): boolean {
    return this.#stream.replies > 0;
  }

  awaitsModel(): boolean {
    return this.#stream.report() === null;
  }

  finish(exit: Exit): Report & { observations: Observation[] } {
    const observations = this.#hooks.finish();
    const report = this.#stream.report();
    if (report) return { observations, ...report };
    return { observations, outcome: failedExit(this.argv, exit, this.#stderr), answer: this.#stream.lastWords() };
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
