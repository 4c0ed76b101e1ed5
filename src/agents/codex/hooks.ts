import { type JsonObject, stringOf } from "../../core/json.ts";
import type { Observation } from "../exchange.ts";
import type { HookExchange, HookReader, ReaderOptions, SilentEnd, Verdict } from "../hooks.ts";
import { PATIENCE_MS } from "../timeouts.ts";
import { waitWhile } from "../wait.ts";
import { callOf, outcomeOf } from "./calls.ts";
import { replyTo } from "./replies.ts";
import { Thread } from "./thread.ts";

const RESERVED = "Codex's own settings keep this for a person.";
const EXIT_CODE_WAIT_MS = 500;
const EXIT_CODE_POLL_MS = 5;

/** What Belay knows only of a Codex that it launched. */
interface Launched {
  /** Whether any rule in the user's settings makes Codex ask. */
  hasPromptRules: boolean;
}

export class CodexHooks implements HookReader {
  readonly #sinceMs: number;
  readonly #launched: Launched | null;
  /** By subagent. The main thread has no id. */
  readonly #threads = new Map<string | undefined, Thread>();
  readonly #subagents = new Set<string>();

  constructor({ sinceMs }: Pick<ReaderOptions, "sinceMs">, launched: Launched | null = null) {
    this.#sinceMs = sinceMs;
    this.#launched = launched;
  }

  get mainThread(): Thread | undefined {
    return this.#threads.get(undefined);
  }

  get silentEnd(): SilentEnd | undefined {
    return this.mainThread?.failedTurn;
  }

  async read(payload: JsonObject): Promise<HookExchange> {
    const thread = this.#threadOf(payload);
    const observations = [...this.poll(), ...this.#tasks(payload)];
    // The exit code is only in the transcript, which Codex writes while it starts this hook.
    const isCommand = payload.hook_event_name === "PostToolUse" && payload.tool_name === "Bash";
    const behind = (): boolean =>
      isCommand && thread.hasTranscript && thread.exitCode(payload.tool_use_id) === undefined;
    await waitWhile(behind, EXIT_CODE_WAIT_MS, EXIT_CODE_POLL_MS, () => observations.push(...this.poll()));
    const exchange = this.#translate(payload, thread);
    const isCall = payload.hook_event_name === "PreToolUse" || payload.hook_event_name === "PostToolUse";
    const reachesModel = (): boolean => isCall && thread === this.mainThread;
    return { ...exchange, reachesModel, observations: [...observations, ...exchange.observations] };
  }

  poll(): Observation[] {
    return [...this.#threads.values()].flatMap((thread) => thread.read());
  }

  #translate(payload: JsonObject, thread: Thread): HookExchange {
    const event = payload.hook_event_name;
    const reply = (verdict: Verdict): JsonObject => replyTo(event, verdict, this.#launched ? "launched" : "installed");
    switch (event) {
      case "UserPromptSubmit":
        // What the last turn left unreported must not turn up in this one.
        return { observations: [...thread.takeFailures(), { type: "start" }], reply };
      case "PreToolUse": {
        const call = callOf(payload, thread.depth);
        thread.begin(call, payload.parent_tool_use_id);
        return {
          // Failed calls are reported with the next hook, because only a hook's reply can carry a warning about them.
          observations: thread.takeFailures(),
          asks: { call, patienceMs: PATIENCE_MS },
          consequences: (response) =>
            response.verdict === "allow" ? [] : thread.end(call, firstLine(response), false),
          reply,
        };
      }
      case "PermissionRequest": {
        const call = callOf(payload, thread.depth);
        const asks = { call, patienceMs: PATIENCE_MS, reserved: RESERVED };
        return this.#isSettled(call.command ?? "", thread)
          ? { observations: [], reply }
          : { observations: [], asks, reply };
      }
      case "PostToolUse": {
        const { output, ok } = outcomeOf(payload, thread.exitCode(payload.tool_use_id));
        const results = thread.end(callOf(payload, thread.depth), output, ok);
        return { observations: [...thread.takeFailures(), ...results], reply };
      }
      default:
        return { observations: [], reply };
    }
  }

  /**
   * Codex asks about every forced `rm` of its own accord, and the payload does not say why it asks. In a person's own
   * session, the reason may be a rule or a sandbox of theirs.
   */
  #isSettled(command: string, thread: Thread): boolean {
    return this.#launched?.hasPromptRules === false && /\brm\b/.test(command) && thread.isUnderWay(command);
  }

  #threadOf(payload: JsonObject): Thread {
    const id = stringOf(payload.agent_id);
    const transcript = stringOf(payload.agent_transcript_path ?? payload.transcript_path);
    const thread = this.#threads.get(id) ?? new Thread(transcript, this.#sinceMs);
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

/** The later lines are warnings, which would make a repeated denial look new to loop detection. */
function firstLine({ reason }: { reason: string }): string {
  return reason.split("\n", 1).join("");
}
