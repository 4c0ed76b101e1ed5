// What every agent CLI's hooks are translated to and from, however the agent was started.
import { BelayError } from "../core/errors.ts";
import type { GuardResponse } from "../core/guard-response.ts";
import { type JsonObject, stringOf } from "../core/json.ts";
import type { Env } from "../core/machine.ts";
import type { Exchange, Observation } from "./exchange.ts";

/** A `gate` comes before something acts, so it must refuse when Belay does not answer. A `report` never stops the agent. */
export type HookMode = "gate" | "report";

/** Hooks are given to an agent that Belay has `launched`, or are `installed` in a person's settings. */
export type HookSource = "launched" | "installed";

/** Every hook event of one agent, and how Belay listens to it. An event that Belay has no use for has an empty entry. */
export type HookEventTable = Readonly<Record<string, Partial<Record<HookSource, HookMode>>>>;

export function eventsIn(table: HookEventTable, source: HookSource): [event: string, mode: HookMode][] {
  return Object.entries(table).flatMap(([event, modes]): [string, HookMode][] => {
    const mode = modes[source];
    return mode ? [[event, mode]] : [];
  });
}

/** What the guard answers, or one of the two answers that only an agent started by hand gets. */
export type Verdict =
  | GuardResponse
  /** Unlike `allow`, it leaves the CLI's own prompts in place. `warning` is for the model, `notice` for the person. */
  | { verdict: "pass"; warning?: string | undefined; notice?: string | undefined }
  /** The person must decide. A CLI that has no safe way to ask denies the call. */
  | { verdict: "ask"; reason: string };

export interface HookExchange extends Exchange {
  /** What the agent said last, if this hook ends a turn and only the transcript has the words. */
  answer?: string | undefined;
  reply(verdict: Verdict): JsonObject;
}

/** Translates the hooks of one conversation, and follows its transcripts. */
export interface HookReader {
  /** Throws `bad_input` for a payload that it cannot read. */
  read(payload: JsonObject): Promise<HookExchange>;
  /** What has been written to the transcripts since the last look. */
  poll(): Observation[];
  readonly silentEnd: SilentEnd | undefined;
}

/** The latest turn that ended with no hook: a person interrupted the agent, or its provider failed. */
export interface SilentEnd {
  atMs: number;
  failure?: string;
}

export interface ReaderOptions {
  /** Says where the CLI keeps its files, for one whose hooks do not. */
  env: Env;
  /** What the transcripts hold from before this time belongs to other work, and is not reported. */
  sinceMs: number;
  /** Whether a hook should wait for usage that the agent is about to write, because it may end the job. */
  isNearLimit(): boolean;
}

/** Whether a record of a transcript is dated before this time. All three CLIs date their records alike. */
export function isBefore({ timestamp }: JsonObject, ms: number): boolean {
  return Date.parse(stringOf(timestamp) ?? "") < ms;
}

/** A hook that marks a conversation's progress. A launched agent has one turn, which is as long as its process. */
export type Turn =
  /** The session has started. */
  | { type: "ready" }
  | { type: "prompt"; text: string }
  /** The agent has answered the prompt, or has exited. */
  | {
      type: "end";
      answer: string | null;
      failure?: string | undefined;
      stillRunning?: "subagents" | "commands" | undefined;
    };

export interface HookOrigin {
  event: string;
  /** The CLI's id for the conversation, the same for its subagents. */
  conversation: string;
  cwd: string;
}

export function originOf(payload: JsonObject): HookOrigin {
  const [event, conversation, cwd] = [payload.hook_event_name, payload.session_id, payload.cwd].map(stringOf);
  if (event && conversation && cwd) return { event, conversation, cwd };
  throw new BelayError("bad_input", "The hook's input lacks `hook_event_name`, `session_id` or `cwd`.");
}
