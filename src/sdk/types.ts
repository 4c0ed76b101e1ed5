// All of the library's public shapes. It imports nothing, so that its declarations stand alone.

/** R0 is harmless, R1 recoverable and R2 irreversible. */
export type Grade = "R0" | "R1" | "R2";

export interface Abortable {
  signal?: AbortSignal | undefined;
}

/** Inside the function given to `supervise`, every method acts for that job. */
export interface Belay {
  /** Runs `run` at most once for an action id, after approval, and gives every caller its result. Both go through JSON. */
  effect<Payload, Result>(
    options: EffectOptions<Payload, Result>,
    run: (payload: Payload, context: EffectContext) => Result | Promise<Result>,
  ): Promise<Result>;
  /** Makes a request that is safe to repeat, with a timeout, retries, a breaker and a fallback. */
  step<Result>(options: StepOptions<Result>, run: (signal: AbortSignal) => Promise<Result>): Promise<Result>;
  /** Runs your own loop as a job. `value` is what it returned, if it did so in this call. Its own errors are thrown. */
  supervise<Value>(
    options: JobOptions,
    loop: (job: SupervisedJob) => Promise<Value>,
  ): Promise<{ job: Job; value: Value | undefined }>;
  /** The job that the calling code runs in. */
  readonly job: SupervisedJob | undefined;
  /** Queues a job for a worker. */
  submit(options: SubmitOptions): Promise<Job>;
  status(id: string, options?: Abortable): Promise<Job>;
  /** Returns when the job has ended or needs a person. `onEvent` gets each of its audit events, from the first. */
  wait(id: string, options?: Abortable & { onEvent?: ((event: JobEvent) => void) | undefined }): Promise<Job>;
  cancel(id: string, options?: Abortable): Promise<Job>;
  /** Sends the job a message. A job that is done is queued for a follow-up. */
  tell(id: string, text: string, options?: Abortable): Promise<Job>;
  /** The breaker that `belay breaker --context` knows by the same name. */
  breaker(context: string, options?: BreakerOptions): Breaker;
  /** Saves the project's files, and gives an id to roll back to. */
  snapshot(options?: Abortable & { message?: string | undefined }): Promise<string>;
  /** Undoes all that a job did, or all that has changed since a snapshot. */
  rollback(
    id: string,
    options?: Abortable & { dryRun?: boolean | undefined; undo?: boolean | undefined },
  ): Promise<Rollback>;
  close(): Promise<void>;
}

export interface EffectOptions<Payload, Result> extends Abortable {
  /** The action id. Choose it from the business, such as `invoice-1042`, so that every retry and every process agree. */
  id: string;
  payload: Payload;
  /** For approvers and rules. By default, `effect`. */
  name?: string | undefined;
  /** By default R2. Any but R0 needs approval. */
  grade?: Grade | undefined;
  /** By default 60 seconds. */
  timeoutMs?: number | undefined;
  /** How long a request that got no answer may yet arrive. By default the timeout, up to 30 seconds. */
  graceMs?: number | undefined;
  /** By default the call waits for approval. If false, it throws `approval_pending`. */
  wait?: boolean | undefined;
  /** Called once with the id of each request for approval. */
  onRequest?: ((request: string) => void) | undefined;
  /** Asks the service whether an effect of unknown outcome happened. Return undefined if the service cannot tell. */
  reconcile?:
    | ((payload: Payload, context: { id: string; signal: AbortSignal }) => Promise<Reconciled<Result> | undefined>)
    | undefined;
}

export type Reconciled<Result> = { done: true; result: Result } | { done: false };

export interface EffectContext {
  /** The action id, for a service that takes an idempotency key. */
  id: string;
  signal: AbortSignal;
  /**
   * Throw this if it is certain that nothing happened, so that the effect may run again. Any other error leaves it
   * unknown.
   */
  notDone(error: unknown): Error;
}

export interface StepOptions<Result> extends Abortable {
  /** Its breaker is `KIND:NAME`. */
  name: string;
  /** By default `outside`. */
  kind?: "model" | "outside" | undefined;
  /** For each try. By default 30 seconds, and 5 minutes for a model. */
  timeoutMs?: number | undefined;
  /** By default 3. */
  retries?: number | undefined;
  /** The first wait, where the failure states none. It doubles each time. By default a second. */
  backoffMs?: number | undefined;
  /** For when the retries have run out, or the breaker is open. It gets a timeout and retries of its own. */
  fallback?: ((signal: AbortSignal) => Promise<Result>) | undefined;
}

export interface JobOptions extends Abortable {
  prompt: string;
  title?: string | undefined;
  lane?: string | undefined;
  role?: string | undefined;
  key?: string | undefined;
  tokens?: number | undefined;
  timeMs?: number | undefined;
  costUsd?: number | undefined;
}

export interface SubmitOptions extends JobOptions {
  after?: string | readonly string[] | undefined;
  base?: string | undefined;
  worktree?: boolean | undefined;
  checks?: readonly string[] | undefined;
  allowCheckChanges?: boolean | undefined;
  protect?: readonly string[] | undefined;
  review?: string | undefined;
  artifacts?: readonly string[] | undefined;
  verify?: string | undefined;
  expect?: string | undefined;
  needs?: readonly string[] | undefined;
}

/** The main fields of the record that `belay status --json` prints. */
export interface Job {
  id: string;
  state: "queued" | "running" | "waiting" | "blocked" | "done" | "failed" | "dropped" | "cancelled";
  lane: string;
  role: string;
  title: string;
  signal: "tokens" | "time" | "cost" | "loop" | "exploration" | "fan_out" | null;
  reason: string | null;
  code: string | null;
  answer: string | null;
  usage: { tokens: number | null; cost_usd: number | null; time_s: number };
  approvals: readonly { id: string; state: string; grade: Grade }[];
  worktree: { path: string | null; branch: string; commit: string | null } | null;
  next_command: string | null;
}

/** As `belay audit show` gives it. */
export interface JobEvent {
  type: string;
  readonly [field: string]: unknown;
}

export interface SupervisedJob {
  id: string;
  /** Aborts when Belay stops the job. */
  signal: AbortSignal;
  /** What a person said when they resumed it. */
  message: string | null;
  /** Runs a tool if the role, the rules and the budget allow, and shows its result to loop detection. */
  call<Result>(call: ToolCall, run: () => Result | Promise<Result>): Promise<Result>;
  /** Charges one reply of a model. */
  usage(usage: Usage): Promise<void>;
  /** Throws `job_stopped` if the budget is spent. Call it before each request to a model. */
  proceed(): Promise<void>;
  /** What the model should be told of loops, of a low budget and by `belay tell`, since the last call of this. */
  takeWarnings(): string[];
}

export interface ToolCall {
  tool: string;
  /** By default `shell` if it has a `command`, and otherwise `other`: a tool that may write. */
  kind?: "shell" | "read" | "list" | "search" | "edit" | "write" | "other" | undefined;
  command?: string | undefined;
  paths?: readonly string[] | undefined;
  input?: unknown;
}

export interface Usage {
  /** Without cached tokens. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens?: number | undefined;
  cacheWriteTokens?: number | undefined;
  /** How many of the cache writes last an hour, which costs more. */
  cacheWrite1hTokens?: number | undefined;
  /** Prices the reply, unless `costUsd` does. */
  model?: string | undefined;
  costUsd?: number | undefined;
}

export type Action = "retry" | "rollback" | "escalate" | "skip";

export interface BreakerOptions {
  threshold?: number | undefined;
  windowMs?: number | undefined;
  cooldownMs?: number | undefined;
  maxCooldownMs?: number | undefined;
  /** What follows a failure. By default `retry` below the threshold, and then `escalate`. */
  strategy?: ((failure: { class: string; errors: number; open: boolean }) => Action) | undefined;
}

export interface Breaker {
  /** Whether the work may run now. After a cooldown, one caller is let through. */
  allows(): Promise<boolean>;
  succeeded(): Promise<void>;
  failed(error: unknown): Promise<Action>;
}

export interface Rollback {
  applied: boolean;
  restored: readonly string[];
  removed: readonly string[];
  /** Kept, because somebody else changed them. */
  conflicts: readonly { path: string }[];
  /** What happens to git's state, such as `.git/refs/heads/main`. */
  git: readonly { path: string; action: "restore" | "remove" | "keep" }[];
  /** Of the paths that go back, those that may have been a person's work. */
  uncertain: readonly string[];
  /** The folder that gets plain copies of those. */
  kept: string | null;
}

/** For the tool wrappers of both integrations. */
export interface ToolOptions<Input, Result> {
  /** By default R2. An R0 tool only reads, so it runs as a step and not as an effect. */
  grade?: Grade | undefined;
  /** By default the model's id for the call, so that a new call is a new action. */
  actionId?: ((input: Input) => string) | undefined;
  timeoutMs?: number | undefined;
  onRequest?: ((request: string) => void) | undefined;
  reconcile?: EffectOptions<Input, Result>["reconcile"];
}
