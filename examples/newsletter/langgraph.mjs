// Searches, verifies, drafts with a model, and stops for approval. Run it again once that is given, and it sends.
//   ANTHROPIC_API_KEY=… CHECKPOINT_URL=postgres://… node langgraph.mjs ISSUE
import { ChatAnthropic } from "@langchain/anthropic";
import { tool } from "@langchain/core/tools";
import { Annotation, Command, END, START, StateGraph } from "@langchain/langgraph";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { openBelay } from "belay-agents";
import { guardTool, usageCallback } from "belay-agents/langgraph";
import { z } from "zod";
import * as desk from "./desk.mjs";

const [issue = "1"] = process.argv.slice(2);
const belay = await openBelay();
const checkpointer = PostgresSaver.fromConnString(process.env.CHECKPOINT_URL);
await checkpointer.setup();

const reader = (read, shape) =>
  guardTool(belay, tool(read, { name: read.name, schema: z.object(shape) }), { grade: "R0" });
const search = reader(desk.search, { topic: z.string() });
const verify = reader(desk.verify, { claims: z.array(z.string()) });
const send = guardTool(
  belay,
  tool((message, config) => desk.send(message, config.configurable.belay), {
    name: "send",
    schema: z.object({ to: z.string(), text: z.string() }),
  }),
  { actionId: () => `newsletter-${issue}`, reconcile: desk.reconcile },
);
// Belay's step does the retrying.
const model = new ChatAnthropic({ model: desk.MODEL, maxRetries: 0, callbacks: [usageCallback(belay)] });

async function draft({ claims }) {
  const prompt = `Write a two-sentence newsletter from these facts alone:\n${claims.join("\n")}`;
  const reply = await belay.step({ kind: "model", name: desk.MODEL }, (signal) => model.invoke(prompt, { signal }));
  return { text: reply.text };
}

const graph = new StateGraph(Annotation.Root({ claims: Annotation(), text: Annotation(), receipt: Annotation() }))
  .addNode("search", async () => ({ claims: await search.invoke({ topic: "release" }) }))
  .addNode("verify", async ({ claims }) => ({ claims: await verify.invoke({ claims }) }))
  .addNode("draft", draft)
  .addNode("send", async ({ text }) => ({ receipt: await send.invoke({ to: "team@example.com", text }) }))
  .addEdge(START, "search")
  .addEdge("search", "verify")
  .addEdge("verify", "draft")
  .addEdge("draft", "send")
  .addEdge("send", END)
  .compile({ checkpointer });

const thread = { configurable: { thread_id: `newsletter-${issue}` } };
const { job } = await belay.supervise(
  { key: `newsletter-${issue}`, prompt: `Send newsletter ${issue}.`, tokens: 20_000 },
  async ({ signal }) => {
    const { next } = await graph.getState(thread);
    const input = next.length > 0 ? new Command({ resume: true }) : { claims: [] };
    return (await graph.invoke(input, { ...thread, signal })).receipt;
  },
);

const request = job.approvals.find(({ state }) => state === "pending");
console.log(
  request ? `Read it with \`belay approvals\`, then: belay approve ${request.id}` : (job.answer ?? job.reason),
);
await Promise.all([belay.close(), checkpointer.end()]);
