import {
  type InferToolInput,
  type InferToolOutput,
  type LanguageModelMiddleware,
  type Tool,
  wrapLanguageModel,
} from "ai";
import { shortDigest } from "../core/digest.ts";
import { BelayError } from "../core/errors.ts";
import { systemClock } from "../host/clock.ts";
import { withTimeout } from "../supervisor/timeout.ts";
import { hourCacheWritesIn } from "./numbers.ts";
import { toolUser } from "./tool.ts";

import type { Belay, StepOptions, SupervisedJob, ToolOptions } from "./types.ts";

type Request = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0];
type Model = Request["model"];
/** AI SDK 7 also takes the models of older providers. */
type AcceptedModel = Parameters<typeof wrapLanguageModel>[0]["model"];
type Reply = Awaited<ReturnType<Model["doGenerate"]>>;
type Stream = Awaited<ReturnType<Model["doStream"]>>["stream"];

const STALL_MS = 300_000;

/** Makes each request to a model a step, with its timeout, retries and breaker, and charges it to the job that it runs in. */
export function belayMiddleware(
  belay: Belay,
  {
    fallback,
    ...limits
  }: Pick<StepOptions<never>, "timeoutMs" | "retries" | "backoffMs"> & { fallback?: AcceptedModel | undefined } = {},
): LanguageModelMiddleware {
  // With no middleware, this only adapts an older provider's model to the requests that the SDK makes.
  const fallbackModel = fallback && wrapLanguageModel({ model: fallback, middleware: [] });
  function ask<Result>(
    { model, params }: Request,
    send: (model: Model, params: Request["params"]) => Promise<Result>,
  ): Promise<Result> {
    const warnings = (belay.job?.takeWarnings() ?? []).map((text) => ({ type: "text", text }) as const);
    const prompt =
      warnings.length > 0 ? [...params.prompt, { role: "user", content: warnings } as const] : params.prompt;
    // A step's signal no longer fires once a stream has opened, so the caller's and the job's signals are passed on
    // too.
    const outer = [params.abortSignal, belay.job?.signal].filter((signal) => signal !== undefined);
    const to = (target: Model) => (signal: AbortSignal) =>
      send(target, { ...params, prompt, abortSignal: AbortSignal.any([signal, ...outer]) });
    const name = `${model.provider}/${model.modelId}`;
    return belay.step(
      { ...limits, kind: "model", name, signal: params.abortSignal, fallback: fallbackModel && to(fallbackModel) },
      to(model),
    );
  }
  return {
    // AI SDK 6 requires this value, and 7 takes any.
    specificationVersion: "v3",
    async wrapGenerate(request) {
      const { reply, modelId } = await ask(request, async (model, params) => ({
        reply: await model.doGenerate(params),
        modelId: model.modelId,
      }));
      await chargeReply(belay.job, modelId, reply.usage);
      return reply;
    },
    wrapStream: (request) =>
      ask(request, async (model, params) => {
        const opened = await model.doStream(params);
        return { ...opened, stream: watched(opened.stream, belay.job, model.modelId, limits.timeoutMs ?? STALL_MS) };
      }),
  };
}

/** A stream cannot be tried again once its parts have been seen, so one that stalls for `timeoutMs` fails. */
function watched(stream: Stream, job: SupervisedJob | undefined, model: string, timeoutMs: number): Stream {
  const reader = stream.getReader();
  return new ReadableStream({
    async pull(controller) {
      const next = await withTimeout(systemClock, timeoutMs, undefined, () => reader.read());
      if ("error" in next) {
        await reader.cancel(next.error).catch(() => {});
        throw next.error;
      }
      const { done, value: part } = next.value;
      if (done) return controller.close();
      if (part.type === "finish") await chargeReply(job, model, part.usage);
      controller.enqueue(part);
    },
    cancel: (reason) => reader.cancel(reason),
  });
}

async function chargeReply(
  job: SupervisedJob | undefined,
  model: string,
  { inputTokens: input, outputTokens: output, raw }: Reply["usage"],
): Promise<void> {
  const { total, noCache, cacheRead = 0, cacheWrite = 0 } = input;
  if (total === undefined && output.total === undefined) return;
  const inputTokens = noCache ?? Math.max(0, (total ?? 0) - cacheRead - cacheWrite);
  await job?.usage({
    model,
    inputTokens,
    outputTokens: output.total ?? 0,
    cacheReadTokens: cacheRead,
    cacheWriteTokens: cacheWrite,
    cacheWrite1hTokens: hourCacheWritesIn(raw),
  });
}

/**
 * Wraps a tool so that it passes the guard, waits until a person has approved, and runs once. The tool finds its
 * `EffectContext` as `belay` in the second argument of `execute`. It keeps its own type, which in AI SDK 7 includes
 * that of its context.
 */
export function guardTool<Original extends Tool>(
  belay: Belay,
  name: string,
  tool: Original,
  options?: ToolOptions<InferToolInput<Original>, InferToolOutput<Original>>,
): Original;
/** For a caller that names the types of the input and the result. */
export function guardTool<Input, Result>(
  belay: Belay,
  name: string,
  tool: Tool<Input, Result>,
  options?: ToolOptions<Input, Result>,
): Tool<Input, Result>;
export function guardTool<Input, Result>(
  belay: Belay,
  name: string,
  tool: Tool<Input, Result>,
  options: ToolOptions<Input, Result> = {},
): Tool<Input, Result> {
  const { execute } = tool;
  if (!execute) throw new BelayError("bad_usage", `The tool ${name} has no \`execute\`, so there is nothing to guard.`);
  const useTool = toolUser(belay, options);
  const guarded: typeof execute = (input, context) =>
    useTool({
      name,
      input,
      // Some models number their calls afresh in each reply.
      callId: `${name}:${context.toolCallId}:${shortDigest(JSON.stringify([belay.job?.id, context.messages]))}`,
      signal: context.abortSignal,
      waits: true,
      async run(stored, abortSignal, effect) {
        // A schema may have made dates of the input, which the stored JSON has lost.
        const approved = JSON.stringify(input) === JSON.stringify(stored) ? input : stored;
        return lastOf(await execute.call(tool, approved, Object.assign({ belay: effect }, context, { abortSignal })));
      },
    });
  return { ...tool, execute: guarded } as Tool<Input, Result>;
}

/** A tool that yields as it works has its last value for its result. */
async function lastOf<Result>(result: Result | AsyncIterable<Result>): Promise<Result> {
  if (!(Symbol.asyncIterator in Object(result))) return result as Result;
  let last: Result | undefined;
  for await (last of result as AsyncIterable<Result>);
  return last as Result;
}
