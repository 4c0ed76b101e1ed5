import { messageOf } from "../../core/errors.ts";
import type { Call } from "../../core/events.ts";
import { type JsonObject, stringOf } from "../../core/json.ts";
import type { Observation } from "../exchange.ts";
import type { HookExchange, HookReader, ReaderOptions, SilentEnd, Verdict } from "../hooks.ts";
import { PATIENCE_MS } from "../timeouts.ts";
import { waitWhile } from "../wait.ts";
import { callOf } from "./calls.ts";
import { OpenCalls } from "./open-calls.ts";
import { replacedInput, replyTo } from "./replies.ts";
import { projectMcpServers, userMcpServers } from "./settings.ts";
import { Transcript } from "./transcript.ts";

const BUILT_IN_SERVERS = ["github-mcp-server", "githubiq"];
const NOT_JUDGED: Verdict = { verdict: "deny", reason: "Belay has not judged this call, so it is denied." };

const TRANSCRIPT_WAIT_MS = 2000;
const TRANSCRIPT_POLL_MS = 10;

/** What only a run that Belay launched has. */
export interface LaunchFacts {
  /** The MCP servers that the CLI's output has named. */
  servers(): readonly string[];
  refusalOf(call: Call): Call["refusal"];
}

export class CopilotHooks implements HookReader {
  readonly #options: ReaderOptions;
  readonly #launch: LaunchFacts | null;
  readonly #calls = new OpenCalls();
  readonly #depths = new Map<unknown, number>();
  #transcript: Transcript | null = null;
  /** The main agent's id, which is known from the first hook on. */
  session: string | undefined;

  constructor(options: ReaderOptions, launch: LaunchFacts | null = null) {
    this.#options = options;
    this.#launch = launch;
  }

  get silentEnd(): SilentEnd | undefined {
    return this.#transcript?.silentEnd;
  }

  get hasCounts(): boolean {
    return this.#transcript?.hasCounts ?? false;
  }

  async read(payload: JsonObject): Promise<HookExchange> {
    this.session ??= stringOf(payload.parent_agent_id ?? payload.session_id);
    if (this.session) this.#transcript ??= new Transcript(this.session, this.#options);
    const usage = await this.#catchUp(payload);
    const exchange = this.#translate(payload);
    return { ...exchange, observations: [...usage, ...this.lateResults(), ...exchange.observations] };
  }

  poll(): Observation[] {
    try {
      return this.#transcript?.read((record) => this.#calls.follow(record)) ?? [];
    } catch (error) {
      return [{ type: "usage_unreadable", reason: messageOf(error) }];
    }
  }

  /** The ends of calls that only the transcript has shown, and that no hook has carried yet. */
  lateResults(): Observation[] {
    return this.#calls.takeUnhooked();
  }

  /** `payload` is that of a hook which follows a call. */
  resultsOf(payload: JsonObject): Observation[] {
    return this.#calls.finish(this.#callOf(payload), payload);
  }

  #translate(payload: JsonObject): HookExchange {
    // A `PermissionRequest` always comes in the CLI's own format.
    const event = payload.hookName === "permissionRequest" ? "PermissionRequest" : payload.hook_event_name;
    const isMain = payload.agent_id === undefined;
    const reply = (verdict: Verdict): JsonObject => replyTo(event, verdict);
    switch (event) {
      case "SessionStart":
      case "UserPromptSubmit":
        if (isMain) this.#calls.forget();
        return { observations: isMain ? [{ type: "start" }] : [], reply };
      case "PreToolUse":
        return this.#beforeCall(payload);
      case "PermissionRequest": {
        const isAllowed = this.#calls.isAllowed(payload);
        return {
          observations: [],
          reply: (given) => reply(isAllowed || given.verdict === "stop" ? given : NOT_JUDGED),
        };
      }
      case "PostToolUse":
      case "PostToolUseFailure":
        return { observations: this.resultsOf(payload), reachesModel: () => isMain, reply };
      case "Stop":
        return { observations: [], answer: this.#transcript?.answer, reply };
      default:
        return { observations: [], reply };
    }
  }

  #beforeCall(payload: JsonObject): HookExchange {
    const asked = this.#callOf(payload);
    const call = { ...asked, refusal: this.#launch?.refusalOf(asked) };
    const open = this.#calls.ask(call, payload);
    return {
      observations: [],
      asks: { call, patienceMs: PATIENCE_MS, hasDialog: true },
      consequences: (response) => (response.verdict === "allow" ? [] : [this.#calls.deny(open, response.reason)]),
      reachesModel: ({ verdict }) => verdict === "deny" && !call.subagent,
      reply(verdict) {
        if (verdict.verdict === "allow") open.allowedArgs = replacedInput(payload.tool_input, verdict) ?? open.args;
        return replyTo("PreToolUse", verdict, payload.tool_input);
      },
    };
  }

  #callOf(payload: JsonObject): Call {
    // No tool of the CLI's own has a hyphen, so most calls need no look at the settings.
    const call = callOf(payload, String(payload.tool_name).includes("-") ? this.#servers(String(payload.cwd)) : []);
    const id = stringOf(payload.agent_id);
    if (id === undefined) return call;
    const depth = (this.#depths.get(payload.parent_agent_id) ?? 0) + 1;
    this.#depths.set(id, depth);
    return { ...call, subagent: { id, depth } };
  }

  #servers(cwd: string): string[] {
    const configured = { ...userMcpServers(this.#options.env), ...projectMcpServers(cwd) };
    return [...BUILT_IN_SERVERS, ...Object.keys(configured), ...(this.#launch?.servers() ?? [])];
  }

  /**
   * The transcript lags. A hook waits for it where the last reply matters: for its words at the end of a turn, and for
   * its usage if that may have spent the budget. Otherwise the next hook or heartbeat counts the reply.
   */
  async #catchUp(payload: JsonObject): Promise<Observation[]> {
    const { hook_event_name: event, agent_id: subagent } = payload;
    const observations = this.poll();
    const followsReply = event === "PreToolUse" && !this.#calls.isWaiting(subagent);
    const endsTurn = event === "Stop" && subagent === undefined;
    if (!endsTurn && !(followsReply && this.#options.isNearLimit())) return observations;
    const isBehind = (): boolean => this.#transcript?.hasReached(payload) === false;
    await waitWhile(isBehind, TRANSCRIPT_WAIT_MS, TRANSCRIPT_POLL_MS, () => observations.push(...this.poll()));
    return observations;
  }
}
