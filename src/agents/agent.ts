import type { Meter } from "../core/budget.ts";
import type { FailureReport } from "../core/failures/classify.ts";
import type { JsonObject } from "../core/json.ts";
import type { Env, Exit, Stream } from "../core/machine.ts";
import type { AgentKind, Lane } from "../core/policy.ts";
import type { PlanFiles } from "../core/risk/path-policy.ts";
import type { AgentNeeds, SandboxLists } from "../core/sandbox/agent-needs.ts";
import type { Exchange, Observation } from "./exchange.ts";
import type { History } from "./history.ts";
import type { InstalledHooks } from "./installed-hooks.ts";

export const HOOK_PATH = "/v1/events";

/** A kind of program that Belay can drive. An agent only translates: it decides nothing and spawns nothing. */
export interface Agent extends AgentKind {
  strongerModel(model: string | null): string | null;
  /** Where it reads hooks from. No agent may change these. */
  settingsFiles(workspace: string, env: Env): string[];
  /** Its own notes on a workspace, which a worker may write without asking. */
  notesFolder?(workspace: string, env: Env): string;
  /** The files in which it keeps its plans, which any role may write. */
  planFiles?(env: Env): PlanFiles;
  /** Its own folders in the person's home, which are hidden from every other agent and from checks. */
  userFolders?(env: Env): string[];
  /** Throws `bad_config` as `open` does. Absent for an agent of which Belay knows nothing. */
  sandboxNeeds?(placement: Placement): Promise<AgentNeeds>;
  /** Its hooks may give up after a few seconds, so it starts only after the first snapshot, and no call waits for that. */
  hasShortHookTimeout?: true;
  /** The version of its CLI that the tests run. */
  testedVersion: string | null;
  /** Absent for an agent that has no settings to install hooks in. */
  installedHooks?(): Promise<InstalledHooks>;
  /**
   * For a CLI that also runs the hooks in another agent's settings: whether it is the sender of this payload, which has
   * reached the hook that is installed for `owner`. `env` is that hook's environment.
   */
  sentToHookOf?(owner: string, payload: JsonObject, env: Env): boolean;
  /** Absent for an agent that keeps no transcripts. */
  history?(): Promise<History>;
  /** Throws `bad_config` if the agent's own settings rule out a guarded run, which fails the job. */
  open(launch: Launch): Promise<RunningAgent>;
}

export interface Placement {
  lane: Lane;
  cwd: string;
  env: Env;
}

export interface Launch extends Placement {
  /** A private folder that is removed after the attempt. */
  scratch: string;
  endpoint: { url: string; token: string };
  /** It runs inside Belay's sandbox. */
  sandboxed: boolean;
  /** Set if it is to use its own sandbox, where Belay has none. */
  ownSandbox: SandboxLists | null;
  /** Variables that lead to the job's proxy. They must outrank any in the agent's own settings. */
  proxyEnv: Env;
  /** Its role only reads. */
  readOnly: boolean;
  prompt: string;
  brief: string;
  briefFile: string;
  /** What a resumed attempt is told. */
  message: string | null;
  conversation: string | null;
  costLeftUsd: number | null;
  /** What the conversation used before this time belongs to other jobs. */
  sinceMs: number;
  /** Whether a hook should wait for usage that the agent is about to write, because it may end the job. */
  isNearLimit(): boolean;
}

/** One launch of an agent. */
export interface RunningAgent {
  argv: readonly string[];
  env: Env;
  stdin: string;
  /** Which account pays, where the agent has a choice. */
  billing: string | null;
  /** Throws `bad_input` for a payload that it cannot read. */
  hook(payload: JsonObject): Promise<Exchange>;
  line(text: string, stream: Stream): Observation[];
  /** What has been written elsewhere, such as to a transcript, since the last look. */
  poll(): Observation[];
  /** The output shows the model at work, so a first hook should have come by now. */
  isWorking(): boolean;
  /** The output shows that the CLI has dropped its hooks and is going on to make calls. A new launch brings them back. */
  hasLostHooks?(): boolean;
  /** A request to the model may be outstanding, so silence is no sign of trouble. */
  awaitsModel(): boolean;
  finish(exit: Exit): Report & { observations?: Observation[] };
}

export interface Report {
  /** A failure without a `fault` is final, as when the agent reached a limit that its user set. */
  outcome:
    | { type: "answered" }
    /** `reason` and `stderr` are not cut to size, since the supervisor must redact them first. */
    | { type: "failed"; reason: string; stderr?: string; fault?: FailureReport }
    | { type: "over_budget"; meter: Meter };
  answer: string | null;
}
