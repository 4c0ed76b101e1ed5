import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import { parseCallbackConfigArg } from "@langchain/core/callbacks/manager";
import { isAIMessage } from "@langchain/core/messages";
import type { ChatGeneration, LLMResult } from "@langchain/core/outputs";
import { ensureConfig, type RunnableConfig } from "@langchain/core/runnables";
import { DynamicStructuredTool, type StructuredToolInterface, type ToolRunnableConfig } from "@langchain/core/tools";
import { interrupt } from "@langchain/langgraph";
import { canonicalJson, shortDigest } from "../core/digest.ts";
import { BelayError, hasCode } from "../core/errors.ts";
import { objectOf, stringOf } from "../core/json.ts";
import { hourCacheWritesIn } from "./numbers.ts";
import { type ToolUse, toolUser } from "./tool.ts";

import type { Belay, ToolOptions } from "./types.ts";

/**
 * Wraps a tool so that it passes the guard, interrupts the graph until a person has approved, and runs once. The tool
 * finds its `EffectContext` in `config.configurable.belay`.
 */
export function guardTool<Input = Record<string, unknown>>(
  belay: Belay,
  tool: StructuredToolInterface,
  options: ToolOptions<Input, unknown> = {},
): DynamicStructuredTool {
  const { name, description, schema, returnDirect } = tool;
  const useTool = toolUser(belay, options);
  async function func(parsed: unknown, _: unknown, config: ToolRunnableConfig = {}): Promise<unknown> {
    const { configurable: { belayInput = parsed, ...configurable } = {}, toolCall, signal } = config;
    const input = belayInput as Input;
    // Both are the same in every process that resumes the same checkpoint.
    const callSite = toolCall?.id ?? configurable.checkpoint_ns;
    if (options.grade !== "R0" && !options.actionId && !callSite)
      throw new BelayError(
        "bad_usage",
        `The tool ${name} was called outside a graph, so nothing names the action. Give it an \`actionId\`.`,
      );
    const callId = `${name}:${configurable.thread_id ?? ""}:${toolCall?.id ?? shortDigest(canonicalJson([callSite, input]))}`;
    const run: ToolUse<Input, unknown>["run"] = (stored, limited, effect) =>
      tool.invoke(stored, {
        signal: limited,
        context: config.context,
        configurable: { ...configurable, belay: effect },
      });
    for (;;) {
      try {
        const result = await useTool({ name, input, callId, signal, waits: false, run });
        const warnings = belay.job?.takeWarnings() ?? [];
        return warnings.length === 0
          ? result
          : [typeof result === "string" ? result : JSON.stringify(result), ...warnings].join("\n\n");
      } catch (error) {
        if (!(error instanceof BelayError && hasCode(error, "approval_pending", "effect_unknown"))) throw error;
        // Whatever the graph is resumed with is ignored. Only Belay's store can say that a person has decided.
        interrupt({ belay: error.code, request: error.request ?? null, message: error.message });
      }
    }
  }
  return new UnparsedTool({ name, description, schema, returnDirect, func });
}

/** Also passes on its input as it was given. The wrapped tool parses it, and a schema's transforms must apply once. */
class UnparsedTool extends DynamicStructuredTool {
  override call: DynamicStructuredTool["call"] = (belayInput, given, tags) => {
    const config = ensureConfig<RunnableConfig>(parseCallbackConfigArg(given));
    return super.call(belayInput, { ...config, configurable: { ...config.configurable, belayInput } }, tags);
  };
}

/** Charges each reply of a model to the job that it runs in, and refuses a request once that job is stopped. */
export function usageCallback(belay: Belay): BaseCallbackHandler {
  const handler = BaseCallbackHandler.fromMethods({
    handleChatModelStart: () => belay.job?.proceed(),
    async handleLLMEnd({ generations }: LLMResult) {
      for (const [generation] of generations) {
        const { message } = (generation ?? {}) as Partial<ChatGeneration>;
        if (!message || !isAIMessage(message) || !message.usage_metadata) continue;
        const { input_tokens, output_tokens, input_token_details: cached } = message.usage_metadata;
        const [cacheReadTokens, cacheWriteTokens] = [cached?.cache_read ?? 0, cached?.cache_creation ?? 0];
        const { model_name, model, usage } = objectOf(message.response_metadata);
        await belay.job?.usage({
          inputTokens: Math.max(0, input_tokens - cacheReadTokens - cacheWriteTokens),
          outputTokens: output_tokens,
          cacheReadTokens,
          cacheWriteTokens,
          cacheWrite1hTokens: hourCacheWritesIn(usage),
          model: stringOf(model_name ?? model),
        });
      }
    },
  });
  // By default LangChain runs handlers in the background, and only logs what they throw.
  return Object.assign(handler, { awaitHandlers: true, raiseError: true });
}
