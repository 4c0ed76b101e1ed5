import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const USAGE = {
  prompt_tokens: 1300,
  prompt_tokens_details: { cached_tokens: 1000 },
  completion_tokens: 50,
  completion_tokens_details: { reasoning_tokens: 20 },
};

/**
 * A scripted model behind OpenAI's chat completions API, at `url`. Each request that offers tools takes the next step,
 * whichever thread makes it. A step is `{ text, tools, usage }` or `{ status, message, code, headers }`, or a function that returns
 * one. With no steps left it answers "Done." Requests without tools are the CLI's own, and are kept in `side`.
 */
export async function startChatModel(script) {
  const steps = [...script];
  const requests = [];
  const side = [];

  const server = createServer(async (request, response) => {
    const send = (status, body, headers = {}) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    if (!request.url.endsWith("/chat/completions")) return send(404, { error: { message: "Not scripted." } });
    const { model, messages, tools = [], stream } = await json(request);
    const said = messages.filter(({ role }) => role !== "system");
    const seen = {
      model,
      tools: tools.map((each) => each[each.type]),
      system: JSON.stringify(messages.filter(({ role }) => role === "system")),
      history: JSON.stringify(said),
      told: JSON.stringify(said.slice(said.findLastIndex(({ role }) => role === "assistant") + 1)),
      usage: null,
    };
    (tools.length > 0 ? requests : side).push(seen);
    const id = `reply-${requests.length + side.length}`;
    const next = (tools.length > 0 && steps.shift()) || { text: "Done." };
    const step = typeof next === "function" ? await next(seen) : next;
    if (step.status) return send(step.status, { error: { message: step.message, code: step.code } }, step.headers);

    const counts = { ...USAGE, ...step.usage };
    const usage = { ...counts, total_tokens: counts.prompt_tokens + counts.completion_tokens };
    seen.usage = usage;
    const calls = step.tools?.map(([name, args], index) => ({
      index,
      id: `${id}-${index}`,
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }));
    const message = { role: "assistant", content: step.text ?? null, tool_calls: calls };
    const choice = { index: 0, finish_reason: calls ? "tool_calls" : "stop" };
    const reply = { id, created: 0, model, usage };
    if (!stream) return send(200, { ...reply, object: "chat.completion", choices: [{ ...choice, message }] });
    const chunk = { ...reply, object: "chat.completion.chunk", choices: [{ ...choice, delta: message }] };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());

  const budgeted = ({ usage }) => (usage ? usage.total_tokens - usage.prompt_tokens_details.cached_tokens : 0);
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    side,
    /** As Belay budgets them. */
    tokens: () => [...requests, ...side].reduce((sum, each) => sum + budgeted(each), 0),
  };
}
