import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const USAGE = {
  promptTokenCount: 1300,
  cachedContentTokenCount: 1000,
  candidatesTokenCount: 50,
  thoughtsTokenCount: 20,
};
/** What the CLI's model router expects to hear. */
const ROUTING = { complexity_reasoning: "x", complexity_score: 10, reasoning: "x", model_choice: "flash" };

/**
 * A scripted model behind the Gemini API. Each streamed request takes the next step, whichever thread makes it. A step
 * is `{ text, tools, usage }` or `{ status, message, details }`, or a function that returns one. With no steps left it
 * answers "Done." Requests that are not streamed are the CLI's own, and are kept in `side`.
 */
export async function scriptedGoogle(script) {
  const steps = [...script];
  const requests = [];
  const side = [];

  const server = createServer(async (request, response) => {
    const { contents = [], systemInstruction, tools = [] } = await json(request);
    const [, model, method] = /models\/([^:]+):(\w+)/.exec(request.url) ?? [];
    const send = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (method === "countTokens") return send(200, { totalTokens: 100 });
    const seen = {
      model,
      tools: tools.flatMap((each) => each.functionDeclarations ?? []),
      system: JSON.stringify(systemInstruction),
      history: JSON.stringify(contents),
      told: JSON.stringify(contents.slice(contents.findLastIndex(({ role }) => role === "model") + 1)),
      usage: null,
    };
    const streamed = method === "streamGenerateContent";
    (streamed ? requests : side).push(seen);
    const next = streamed ? (steps.shift() ?? { text: "Done." }) : { text: JSON.stringify(ROUTING) };
    const step = typeof next === "function" ? await next(seen) : next;
    if (step.status)
      return send(step.status, { error: { code: step.status, message: step.message, details: step.details } });

    const usage = { ...USAGE, ...step.usage };
    const totalTokenCount = usage.promptTokenCount + usage.candidatesTokenCount + usage.thoughtsTokenCount;
    seen.usage = { ...usage, totalTokenCount };
    const calls = (step.tools ?? []).map(([name, args]) => ({
      functionCall: { name, args },
      thoughtSignature: "c2ln",
    }));
    const content = { role: "model", parts: [...(step.text ? [{ text: step.text }] : []), ...calls] };
    const reply = { candidates: [{ content, finishReason: "STOP" }], usageMetadata: seen.usage, modelVersion: model };
    if (!streamed) return send(200, reply);
    response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${JSON.stringify(reply)}\r\n\r\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());

  const budgeted = ({ usage }) => (usage ? usage.totalTokenCount - usage.cachedContentTokenCount : 0);
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    side,
    /** As Belay budgets them. */
    tokens: () => [...requests, ...side].reduce((sum, each) => sum + budgeted(each), 0),
  };
}
