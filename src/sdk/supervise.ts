import { inspect } from "node:util";
import { MAX_ANSWER_CHARS } from "../agents/output.ts";
import { resultOf } from "../core/calls.ts";
import { BelayError, hasCode, messageOf } from "../core/errors.ts";
import type { Call, ReplyUsage } from "../core/events.ts";
import { MAX_DEPTH } from "../core/json-depth.ts";
import { clipStart } from "../core/text.ts";
import { SILENT } from "../supervisor/jobs/watcher.ts";
import { LoopAttempt } from "../supervisor/runners/library.ts";
import type { RunControls } from "../supervisor/worker/controls.ts";
import { runJob } from "../supervisor/worker/run.ts";
import type { Backend } from "./backend.ts";
import { requestOfJob } from "./jobs.ts";
import { count, positive } from "./numbers.ts";
import type { Job, JobOptions, SupervisedJob, ToolCall, Usage } from "./types.ts";

/** These errors are not rethrown, because the state of the returned job already reports them. */
const TOLD_BY_STATE = ["job_stopped", "approval_pending", "needs_review", "effect_unknown"];

export async function supervise<Value>(
  backend: Backend,
  options: JobOptions,
  loop: (job: SupervisedJob, attempt: LoopAttempt) => Promise<Value>,
): Promise<{ job: Job; value: Value | undefined }> {
  const { rt, project, config } = backend.local("supervise");
  const cancel = new AbortController();
  const started = new AbortController();
  const over = new AbortController();
  options.signal?.addEventListener("abort", () => cancel.abort("its program"), { signal: over.signal });
  const ended: { value?: Value; error?: unknown } = {};
  const controls: RunControls = {
    watcher: SILENT,
    signal: cancel.signal,
    // Stops the dispatcher from running the loop a second time. Only the caller knows how to take it up again.
    leaving: started.signal,
    loop(context) {
      started.abort();
      const attempt = new LoopAttempt(context);
      return attempt.run(async () => {
        try {
          ended.value = await loop(handleOf(attempt), attempt);
          return typeof ended.value === "string" ? clipStart(ended.value, MAX_ANSWER_CHARS) : null;
        } catch (error) {
          if (!attempt.signal.aborted && !hasCode(error, ...TOLD_BY_STATE)) ended.error = error;
          throw error;
        }
      });
    },
  };
  const request = requestOfJob(options, { loop: options.lane ?? "library" });
  const job = await runJob(rt, { project: project.name, config }, request, controls).finally(() => over.abort());
  if ("error" in ended) throw ended.error;
  return { job, value: ended.value };
}

function handleOf(attempt: LoopAttempt): SupervisedJob {
  const {
    rt,
    job,
    attempt: { why },
  } = attempt.context;
  return {
    id: job.id,
    signal: attempt.signal,
    message: why.cause === "resume" ? why.message : null,
    proceed: () => attempt.tell({ type: "start" }),
    takeWarnings: () => attempt.takeWarnings(),
    usage: async (usage) => attempt.tell({ type: "usage", reply: { id: rt.randomHex(8), ...replyOf(usage) } }),
    async call(given, run) {
      const call = { id: rt.randomHex(8), cwd: job.workspace, ...callOfTool(given) };
      await attempt.ask(call);
      let result: Awaited<ReturnType<typeof run>>;
      try {
        result = await run();
      } catch (error) {
        if (!attempt.signal.aborted)
          await attempt.tell({ type: "result", call, result: resultOf(messageOf(error), { ok: false }) });
        throw error;
      }
      // The call has happened, so its result is returned even if the job is now stopped. The next call throws the stop.
      const output =
        typeof result === "string"
          ? result
          : inspect(result, { depth: MAX_DEPTH, maxArrayLength: null, maxStringLength: null });
      await attempt
        .tell({ type: "result", call, result: resultOf(result === undefined ? "" : output, { ok: true }) })
        .catch(() => {});
      return result;
    },
  };
}

function callOfTool({ tool, kind, command, paths = [], input }: ToolCall): Call {
  if (command !== undefined && (kind ?? "shell") !== "shell")
    throw new BelayError("bad_usage", "A call with a `command` must be of kind `shell`.");
  return { tool, kind: kind ?? (command === undefined ? "other" : "shell"), command, paths, input };
}

function replyOf(usage: Usage): Omit<ReplyUsage, "id"> {
  const tokens = {
    input: count("inputTokens", usage.inputTokens ?? Number.NaN) ?? 0,
    output: count("outputTokens", usage.outputTokens ?? Number.NaN) ?? 0,
    cacheRead: count("cacheReadTokens", usage.cacheReadTokens) ?? 0,
    cacheWrite: count("cacheWriteTokens", usage.cacheWriteTokens) ?? 0,
  };
  const model = usage.model ?? null;
  const stated = usage.costUsd === 0 ? 0 : positive("costUsd", usage.costUsd);
  const hourCacheWrite = count("cacheWrite1hTokens", usage.cacheWrite1hTokens) ?? 0;
  return { model, tokens, hourCacheWrite, costUsd: stated ?? null };
}
