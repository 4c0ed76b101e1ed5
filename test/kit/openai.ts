import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const [FRESH, CACHED] = [300, 1000];

/**
 * A scripted model behind the Responses API. Each request takes the next step of its thread, `main` or `subagent`. A
 * step is `{ text, calls, outputTokens }` or `{ status, error }`, or a function that returns one. A call is
 * `{ name, namespace?, args }`, with a string as the `args` of a free-form tool. With no steps left it answers "Done."
 */
export async function scriptedOpenAi(script) {
  const queues = new Map(Object.entries(script).map(([thread, steps]) => [thread, [...steps]]));
  const requests = [];
  let tokens = 0;

  const server = createServer(async (request, response) => {
    if (request.method !== "POST" || request.url !== "/v1/responses") return response.writeHead(404).end("{}");
    const { input, model, tools = [] } = await json(request);
    const thread = request.headers["x-openai-subagent"] ? "subagent" : "main";
    const lastReply = input.findLastIndex(({ role, type }) => role === "assistant" || /_call$/.test(type));
    const seen = { thread, model, tools, input, told: JSON.stringify(input.slice(lastReply + 1)) };
    const number = requests.push(seen);
    let step = queues.get(thread)?.shift() ?? { text: "Done." };
    if (typeof step === "function") step = await step(seen);
    if (step.status) return response.writeHead(step.status).end(JSON.stringify({ error: step.error ?? {} }));

    const { outputTokens = 50 } = step;
    tokens += FRESH + outputTokens;
    const usage = {
      input_tokens: FRESH + CACHED,
      input_tokens_details: { cached_tokens: CACHED },
      output_tokens: outputTokens,
      total_tokens: FRESH + CACHED + outputTokens,
    };
    const events = [
      { type: "response.created", response: { id: `resp_${number}` } },
      ...itemsOf(step, number).map((item, output_index) => ({ type: "response.output_item.done", output_index, item })),
      { type: "response.completed", response: { id: `resp_${number}`, usage } },
    ];
    return response
      .writeHead(200, { "content-type": "text/event-stream" })
      .end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());

  /** `tokens` counts them as Belay budgets them. */
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests, tokens: () => tokens };
}

function itemsOf({ text, calls = [] }, number) {
  const message = { type: "message", role: "assistant", id: `msg_${number}`, content: [{ type: "output_text", text }] };
  return [
    ...(text ? [message] : []),
    ...calls.map(({ args, ...tool }, index) => ({
      ...tool,
      call_id: `call_${number}_${index}`,
      ...(typeof args === "string"
        ? { type: "custom_tool_call", input: args }
        : { type: "function_call", arguments: JSON.stringify(args) }),
    })),
  ];
}
