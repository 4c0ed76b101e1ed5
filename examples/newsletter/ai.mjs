// A model searches, verifies and drafts with tools. Its call to send is held until a person approves it.
//   ANTHROPIC_API_KEY=… node ai.mjs ISSUE
import { anthropic } from "@ai-sdk/anthropic";
import { generateText, stepCountIs, tool, wrapLanguageModel } from "ai";
import { openBelay } from "belay-agents";
import { belayMiddleware, guardTool } from "belay-agents/ai";
import { z } from "zod";
import * as desk from "./desk.mjs";

const [issue = "1"] = process.argv.slice(2);
const belay = await openBelay();

const model = wrapLanguageModel({ model: anthropic(desk.MODEL), middleware: belayMiddleware(belay) });
const reader = (execute, description, shape) =>
  guardTool(belay, execute.name, tool({ description, inputSchema: z.object(shape), execute }), { grade: "R0" });
const tools = {
  search: reader(desk.search, "Finds claims on a topic: release or office.", { topic: z.string() }),
  verify: reader(desk.verify, "Keeps the claims that have two sources.", { claims: z.array(z.string()) }),
  send: guardTool(
    belay,
    "send",
    tool({
      description: "Sends the newsletter.",
      inputSchema: z.object({ to: z.string(), text: z.string() }),
      execute: (message, options) => desk.send(message, options.belay),
    }),
    {
      actionId: () => `newsletter-${issue}`,
      reconcile: desk.reconcile,
      onRequest: (request) => console.log(`Read it with \`belay approvals\`, then: belay approve ${request}`),
    },
  ),
};

const prompt = "Search for release news, verify it, and send team@example.com a two-sentence newsletter.";
const { job } = await belay.supervise({ prompt, tokens: 20_000 }, async ({ signal }) => {
  const { text } = await generateText({ model, tools, prompt, stopWhen: stepCountIs(10), abortSignal: signal });
  return text;
});

console.log(job.answer ?? job.reason);
await belay.close();
