/** What agents do, in vendor-neutral form. Adapters translate into these types and nothing else. */

export const CALL_KINDS = ["shell", "read", "list", "search", "edit", "write", "spawn", "wait", "other"] as const;
export type CallKind = (typeof CALL_KINDS)[number];

/** Every agent's MCP tools are named `mcp__SERVER__TOOL`, so that one rule covers them all. */
export const MCP_PREFIX = "mcp__";

/** First and last line, counted from 1, both included. */
export type LineRange = readonly [first: number, last: number];

export interface Call {
  id?: string;
  /** Absent on the main thread. */
  subagent?: { id: string; depth: number };
  tool: string;
  kind: CallKind;
  /** The shell text of a `shell` call. */
  command?: string;
  /** The command goes on after the call's result. */
  inBackground?: boolean | undefined;
  paths: readonly string[];
  /** The lines that a `read` asks for. Absent: the whole file. */
  range?: LineRange;
  cwd?: string;
  /**
   * The other arguments, without any that only describe the call. Rewording a description must not make a call look
   * new.
   */
  input?: unknown;
  /** What the tool does beyond its paths, which no snapshot could undo. `does` completes a sentence that names the tool. */
  hazard?: { grade: "R1" | "R2"; does: string };
  /** Why the call cannot be allowed in this form, and what the agent can do instead. */
  refusal?: { does: string; advice: string };
  /** The agent would go on in a copy of the repository, where the job's checks and snapshots do not look. */
  leavesWorkspace?: boolean;
  /** How the call is described in records, without its secrets. The supervisor sets it; adapters do not. */
  label?: string;
}

export interface CallResult {
  ok: boolean;
  /** Equal for outputs that differ only in timings and the like; null when there was no output. */
  outputDigest: string | null;
  /** Timings or the like were left out of the digest. */
  masked: boolean;
  outputHead: string;
  /** A longer start of the output, from which the supervisor makes `outputHead` again once it is redacted. */
  outputStart?: string;
  /** Shared by the calls of one model reply, which were all chosen before any result was seen. */
  turn?: string;
}

export interface TokenCounts {
  /** Fresh input, without cache reads or writes. */
  input: number;
  cacheWrite: number;
  cacheRead: number;
  output: number;
}

/** What one model reply used. A reply may be reported many times, and is charged once, at its highest counts. */
export interface ReplyUsage {
  id: string;
  model: string | null;
  tokens: TokenCounts;
  /** How many of the cache writes are kept for an hour, which costs more. */
  hourCacheWrite?: number;
  /** Null when the price is not known. */
  costUsd: number | null;
  /** The agent's own figure at list prices, which the person's prices outrank. It is gone once the reply is priced. */
  listedUsd?: number;
  /** The model whose price was used, if this model has no known price. */
  pricedAs?: string;
}

export type AgentEvent =
  | { type: "start" }
  | { type: "result"; call: Call; result: CallResult }
  | { type: "usage"; reply: ReplyUsage }
  | { type: "usage_unreadable"; reason: string }
  /** The agent's own running cost for a conversation, which covers models that Belay cannot price. */
  | { type: "bill"; conversation: string; usd: number; models: readonly string[] }
  /** The agent is waiting this long to retry its provider, which is not the job's time. */
  | { type: "provider_wait"; ms: number }
  /** The ids of the background tasks that are running now. */
  | { type: "tasks"; live: readonly string[] };
