import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const USAGE = { input_tokens: 100, cache_creation_input_tokens: 200, cache_read_input_tokens: 1000, output_tokens: 50 };
const ERRORS = {
  400: "invalid_request_error",
  401: "authentication_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

/**
 * A scripted model behind the Messages API. Each request takes the next step of its thread: `main`, or the one that a
 * `[[thread:NAME]]` in its first prompt names. A step is `{ text, tools, usage }` or `{ status, message, headers }`,
 * or a function that returns one. A thread with no steps left answers "Done."
 */
export async function scriptedAnthropic(script) {
  const queues = Object.fromEntries(Object.entries(script).map(([name, steps]) => [name, [...steps]]));
  const requests = [];

  const server = createServer(async (request, response) => {
    const send = (status, body, headers = {}) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    if (request.url.split("?")[0] !== "/v1/messages") return send(404, {});
    const body = await json(request);
    const thread = body.tools?.length
      ? (/\[\[thread:(\w+)\]\]/.exec(JSON.stringify(body.messages[0]))?.[1] ?? "main")
      : "side";
    const lastReply = body.messages.findLastIndex(({ role }) => role === "assistant");
    const seen = {
      thread,
      model: body.model,
      tools: body.tools ?? [],
      history: JSON.stringify(body.messages),
      told: JSON.stringify(body.messages.slice(lastReply + 1)),
    };
    const number = requests.push(seen);
    const next = queues[thread]?.shift() ?? { text: "Done." };
    const step = typeof next === "function" ? await next(seen) : next;
    if (step.status)
      return send(
        step.status,
        { type: "error", error: { type: ERRORS[step.status] ?? "api_error", message: step.message ?? "scripted" } },
        step.headers,
      );

    seen.usage = { ...USAGE, ...step.usage };
    const tools = (step.tools ?? []).map(([name, input], index) => ({
      type: "tool_use",
      id: `toolu_${number}_${index}`,
      name,
      input,
    }));
    const content = [...(step.text ? [{ type: "text", text: step.text }] : []), ...tools];
    const message = {
      id: `msg_${number}`,
      type: "message",
      role: "assistant",
      model: body.model,
      content,
      stop_reason: tools.length ? "tool_use" : "end_turn",
      usage: seen.usage,
    };
    return body.stream ? stream(response, message) : send(200, message);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());

  const total = (key) => requests.reduce((sum, { usage }) => sum + (usage?.[key] ?? 0), 0);
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    of: (thread) => requests.filter((each) => each.thread === thread),
    /** As Belay budgets them. */
    tokens: () => total("input_tokens") + total("cache_creation_input_tokens") + total("output_tokens"),
  };
}

function stream(response, message) {
  const send = (type, data) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  // As on the real API, the output count is a placeholder until the last delta.
  send("message_start", {
    message: { ...message, content: [], stop_reason: null, usage: { ...message.usage, output_tokens: 1 } },
  });
  for (const [index, block] of message.content.entries()) {
    const isText = block.type === "text";
    send("content_block_start", {
      index,
      content_block: isText ? { type: "text", text: "" } : { ...block, input: {} },
    });
    const delta = isText
      ? { type: "text_delta", text: block.text }
      : { type: "input_json_delta", partial_json: JSON.stringify(block.input) };
    send("content_block_delta", { index, delta });
    send("content_block_stop", { index });
  }
  send("message_delta", {
    delta: { stop_reason: message.stop_reason },
    usage: { output_tokens: message.usage.output_tokens },
  });
  send("message_stop", {});
  response.end();
}
