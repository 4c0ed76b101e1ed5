import { once } from "node:events";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import * as anthropic3 from "@ai-sdk/anthropic";
import * as anthropic4 from "@ai-sdk/anthropic-4";
import { ChatAnthropic } from "@langchain/anthropic";
import { tool as langchainTool } from "@langchain/core/tools";
import { Command, MemorySaver } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import * as ai6 from "ai";
import * as ai7 from "ai-7";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import * as forAi from "../../src/sdk/ai.ts";
import * as forGraph from "../../src/sdk/langgraph.ts";
import { decide } from "../../src/supervisor/approvals/decide.ts";
import { resolveApproval } from "../../src/supervisor/approvals/list.ts";
import { openRuntime } from "../../src/supervisor/runtime.ts";
import { scriptedAnthropic } from "../kit/anthropic.ts";
import { libraryProject, service } from "../kit/library.ts";
import { describeOnPostgres } from "../kit/postgres.ts";
import { ROOT } from "../kit/project.ts";
import { pendingRequests } from "../kit/terminal.ts";

const EXAMPLES = join(ROOT, "examples/newsletter");
const use = (name, input) => ({ tools: [[name, input]] });
const schema = z.object({ to: z.string() });

async function startReceiver(project) {
  const { output } = project.exec([process.execPath, join(EXAMPLES, "receiver.mjs")], { env: { PORT: "0" } });
  await expect.poll(() => output.stdout).toContain("\n");
  const url = output.stdout.trim();
  return { url, messages: async () => (await fetch(url)).json() };
}

describeOnPostgres("LangGraph", (freshEnv) => {
  it("runs its example, which survives a restart while it waits and then sends once", async () => {
    const env = await freshEnv();
    const project = await libraryProject({ env });
    const [model, receiver] = [
      await scriptedAnthropic({ side: [{ status: 529 }, { text: "It ships on Friday." }] }),
      await startReceiver(project),
    ];
    const more = {
      CHECKPOINT_URL: env.BELAY_DATABASE_URL,
      RECEIVER_URL: receiver.url,
      ANTHROPIC_BASE_URL: model.url,
      ANTHROPIC_API_KEY: "dummy",
    };
    const run = () => project.exec([process.execPath, join(EXAMPLES, "langgraph.mjs"), "7"], { env: more });
    expect([await run(), await run(), await receiver.messages()]).toMatchObject([
      ...Array(2).fill({ stderr: "", stdout: expect.stringContaining("belay approve") }),
      [],
    ]);
    await project.decide();
    expect((await Promise.all([run(), run()])).map(({ stdout }) => stdout)).toEqual(
      Array(2).fill("Sent as message 1.\n"),
    );
    expect(await receiver.messages()).toMatchObject([{ key: "newsletter-7", text: "It ships on Friday." }]);
    expect([
      model.requests.length,
      model.requests[1].told.includes("twice as fast"),
      await project.jobs(),
    ]).toMatchObject([2, false, [{ state: "done", usage: { tokens: model.tokens() } }]]);
  });

  it("gives 50 effects in 50 trials of two processes that resume one interrupt", async () => {
    const env = await freshEnv();
    const project = await libraryProject({ env });
    const mail = await service();
    project.write(
      "graph.mjs",
      `import { createInterface } from "node:readline";
      import { tool } from "@langchain/core/tools";
      import { Annotation, Command, START, StateGraph } from "@langchain/langgraph";
      import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
      import { openBelay } from "belay-agents";
      import { guardTool } from "belay-agents/langgraph";
      import { z } from "zod";
      const checkpointer = PostgresSaver.fromConnString(process.env.BELAY_DATABASE_URL);
      const post = ({ body }) => fetch("${mail.url}", { method: "POST", body }).then(() => "sent");
      const send = guardTool(await openBelay(), tool(post, { name: "send", schema: z.object({ body: z.string() }) }));
      let entered = false;
      const graph = new StateGraph(Annotation.Root({ body: Annotation(), receipt: Annotation() }))
        .addNode("send", async ({ body }) => { entered = true; return { receipt: await send.invoke({ body }) }; })
        .addEdge(START, "send").compile({ checkpointer });
      for await (const line of createInterface({ input: (await import("node:net")).connect(process.argv[2]) })) {
        const [verb, body] = line.split(" ");
        if (verb === "start") await checkpointer.setup();
        entered = false;
        const state = await graph.invoke(verb === "start" ? { body } : new Command({ resume: true }), { configurable: { thread_id: body } });
        console.log(JSON.stringify({ ...state, entered }));
      }`,
    );
    const [a, b] = await Promise.all(["a", "b"].map((name) => startGraph(project, name)));
    const rt = await openRuntime(project.env);
    let races = 0;
    for (let trial = 0; trial < 50; trial++) {
      const {
        __interrupt__: [{ value }],
      } = await a(`start ${trial}`);
      await decide(
        rt,
        await resolveApproval(rt, project.dir, value.request),
        { credential: project.approver.env.BELAY_CREDENTIAL },
        { approve: true, comment: null },
      );
      const both = await Promise.all([a(`resume ${trial}`), b(`resume ${trial}`)]);
      expect(both).toMatchObject([{ receipt: "sent" }, { receipt: "sent" }]);
      races += Number(both.every(({ entered }) => entered));
    }
    await rt.store.close();
    expect(mail.bodies).toEqual(Array.from({ length: 50 }, (_, trial) => String(trial)));
    expect(races).toBeGreaterThan(0);
  });
});

/** Gives a function that sends the graph's process a line, and returns its answer. */
async function startGraph(project, name) {
  const path = join(project.base, name);
  const server = createServer().listen(path);
  const { child } = project.exec([process.execPath, "graph.mjs", path]);
  const [socket] = await once(server, "connection");
  server.close();
  socket.on("error", () => {});
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return async (line) => socket.write(`${line}\n`) && JSON.parse((await answers.next()).value);
}

describe("a LangGraph agent", () => {
  async function agentOn(steps, options = {}) {
    const project = await libraryProject();
    const [belay, model] = [await project.open(), await scriptedAnthropic({ main: steps })];
    const sent = [];
    const send = forGraph.guardTool(
      belay,
      langchainTool(({ to }) => `number ${sent.push(to) && 1}`, { name: "send", schema }),
      options,
    );
    const llm = new ChatAnthropic({
      model: "claude-haiku-4-5",
      apiKey: "dummy",
      anthropicApiUrl: model.url,
      maxRetries: 0,
      callbacks: [forGraph.usageCallback(belay)],
    });
    const agent = createReactAgent({ llm, tools: [send], checkpointer: new MemorySaver() });
    const invoke = (input = { messages: ["Go."] }) =>
      agent.invoke(input, { configurable: { thread_id: "t" }, recursionLimit: 100 });
    return { project, belay, model, sent, invoke };
  }

  it("is approved by no resume value, and hears of a denial", async () => {
    const { project, model, sent, invoke } = await agentOn([use("send", { to: "a" })]);
    const { request } = (await invoke()).__interrupt__[0].value;
    for (const resume of [true, "approved", { approved: true, request, by: "lead" }])
      expect((await invoke(new Command({ resume }))).__interrupt__[0].value.request).toBe(request);
    await project.decide("deny");
    await invoke(new Command({ resume: true }));
    expect([sent, model.requests.at(-1).told]).toEqual([[], expect.stringContaining("lead denied")]);
  });

  it.each([
    ["loop", 100_000],
    ["tokens", 600],
  ])("is stopped for %s", async (signal, tokens) => {
    const { belay, model, invoke } = await agentOn(Array(40).fill(use("send", { to: "a" })), { grade: "R0" });
    const { job } = await belay.supervise({ prompt: "Go.", tokens }, () => invoke());
    expect([job.signal, job.usage.tokens, model.requests.length < 10]).toEqual([signal, model.tokens(), true]);
    expect(model.requests.at(-1).history.includes("Belay: you took")).toBe(signal === "loop");
  });
});

describe.each([
  { major: 6, sdk: ai6, provider: anthropic3, packages: { ai: "ai", "@ai-sdk/anthropic": "@ai-sdk/anthropic" } },
  { major: 7, sdk: ai7, provider: anthropic4, packages: { ai: "ai-7", "@ai-sdk/anthropic": "@ai-sdk/anthropic-4" } },
])("the AI SDK $major", ({ sdk, provider, packages }) => {
  const { generateText, stepCountIs, streamText, tool, wrapLanguageModel } = sdk;

  /** A copy of the examples, whose imports lead to this major. */
  function copyExamples(project) {
    const folder = join(project.base, "examples");
    cpSync(EXAMPLES, folder, { recursive: true });
    mkdirSync(join(folder, "node_modules/@ai-sdk"), { recursive: true });
    for (const [name, installedAs] of Object.entries(packages))
      symlinkSync(join(ROOT, "node_modules", installedAs), join(folder, "node_modules", name));
    return folder;
  }

  async function modelOn(script, options = () => ({}), id = "claude-sonnet-4-5") {
    const project = await libraryProject();
    const belay = await project.open();
    const scripted = await scriptedAnthropic(script);
    const anthropic = provider.createAnthropic({ baseURL: `${scripted.url}/v1`, apiKey: "dummy" });
    const middleware = forAi.belayMiddleware(belay, { backoffMs: 1, ...options(anthropic) });
    return {
      project,
      belay,
      scripted,
      model: wrapLanguageModel({ model: anthropic(id), middleware }),
    };
  }

  it.each([
    ["a list price", "us.anthropic.claude-sonnet-4-6", 0.6617],
    ["no price", "claude-sonnet-9", 0.4008],
  ])("holds a cost limit on a model with %s, and charges one-hour cache writes at their rate", async (_, id, usd) => {
    const usage = { cache_creation_input_tokens: 100_000, cache_creation: { ephemeral_1h_input_tokens: 100_000 } };
    const { belay, model } = await modelOn({ side: [{ text: "One.", usage }] }, () => ({}), id);
    const { job } = await belay.supervise({ prompt: "Go.", costUsd: 0.05 }, async () => {
      await generateText({ model, prompt: "Go." });
      await generateText({ model, prompt: "Go on." });
    });
    expect(job).toMatchObject({ signal: "cost", usage: { cost_usd: expect.closeTo(usd, 3) } });
  });

  it("runs its example, which waits for approval and sends once, though the model asks twice", async () => {
    const project = await libraryProject();
    const send = use("send", { to: "team@example.com", text: "It ships on Friday." });
    const steps = [
      use("search", { topic: "release" }),
      use("verify", { claims: ["Version 2 ships on Friday."] }),
      send,
      send,
      { text: "Sent." },
    ];
    const [model, receiver] = [await scriptedAnthropic({ main: steps }), await startReceiver(project)];
    const env = { RECEIVER_URL: receiver.url, ANTHROPIC_BASE_URL: `${model.url}/v1`, ANTHROPIC_API_KEY: "dummy" };
    const running = project.exec([process.execPath, join(copyExamples(project), "ai.mjs")], { env });
    await expect.poll(() => running.output.stdout).toContain("belay approve");
    expect(await receiver.messages()).toEqual([]);
    await project.decide();
    expect([await running, await receiver.messages()]).toMatchObject([
      { code: 0, stdout: expect.stringMatching(/Sent\.\n$/) },
      [{ key: "newsletter-1" }],
    ]);
    expect((await project.show("last")).usage.tokens).toBe(model.tokens());
  });

  it("retries a model that is slow or overloaded, then falls back, and charges a stream", async () => {
    const hang = () => new Promise(() => {});
    const options = (anthropic) => ({ retries: 1, timeoutMs: 2000, fallback: anthropic("claude-haiku-4-5") });
    const { belay, scripted, model } = await modelOn({ side: [hang, { status: 529 }, { text: "Here." }] }, options);
    const { job } = await belay.supervise({ prompt: "Go." }, async () => streamText({ model, prompt: "Go." }).text);
    expect([job.answer, job.usage.tokens, scripted.requests.map((each) => each.model.split("-")[1])]).toEqual([
      "Here.",
      scripted.tokens(),
      ["sonnet", "sonnet", "haiku"],
    ]);
  });

  it("holds a tool call of a stream until it is approved, and charges both replies", async () => {
    const { project, belay, scripted, model } = await modelOn({ main: [use("send", { to: "a" }), { text: "Sent." }] });
    const sent = [];
    const execute = ({ to }, options) => sent.push({ to, hasContext: "belay" in options }) && "receipt 1";
    const send = forAi.guardTool(belay, "send", tool({ inputSchema: schema, execute }));
    const supervised = belay.supervise(
      { prompt: "Go." },
      async () => streamText({ model, tools: { send }, prompt: "Go.", stopWhen: stepCountIs(5) }).text,
    );
    await pendingRequests(project);
    expect(sent).toEqual([]);
    await project.decide();
    const { job } = await supervised;
    expect(job).toMatchObject({ state: "done", answer: "Sent.", usage: { tokens: scripted.tokens() } });
    expect(sent).toEqual([{ to: "a", hasContext: true }]);
    expect(scripted.requests.at(-1).told).toContain("receipt 1");
  });

  it("hands off a bad login without a retry", async () => {
    const { belay, scripted, model } = await modelOn({ side: Array(9).fill({ status: 401 }) });
    const { job } = await belay.supervise({ prompt: "Go." }, () => generateText({ model, prompt: "Go." }));
    expect([job.state, scripted.requests.length]).toEqual(["blocked", 1]);
  });

  it.each([
    ["loop", 100_000],
    ["tokens", 600],
  ])("is stopped for %s", async (signal, tokens) => {
    const { belay, scripted, model } = await modelOn({ main: Array(40).fill(use("look", { to: "a" })) });
    const look = forAi.guardTool(
      belay,
      "look",
      tool({ inputSchema: schema, execute: () => Promise.reject(new Error("no such file")) }),
      { grade: "R0" },
    );
    const { job } = await belay.supervise({ prompt: "Go.", tokens }, () =>
      generateText({ model, tools: { look }, prompt: "Go.", stopWhen: stepCountIs(40) }),
    );
    expect([job.signal, job.usage.tokens, scripted.requests.length < 10]).toEqual([signal, scripted.tokens(), true]);
    expect(scripted.requests.some(({ told }) => told.includes("Belay: you took"))).toBe(signal === "loop");
  });
});

describe("a wrapped tool", () => {
  const open = async () =>
    (await libraryProject({ config: { rules: [{ tool: "effect:send", verdict: "allow" }] } })).open();

  it("gets its input through its schema once", async () => {
    const belay = await open();
    const cents = z.object({ amount: z.number().transform((whole) => whole * 100) });
    const charge = forGraph.guardTool(
      belay,
      langchainTool(({ amount }) => amount, { name: "send", schema: cents }),
      { actionId: () => "a" },
    );
    const dated = forAi.guardTool(belay, "send", { execute: ({ at }) => at.getTime() });
    expect([
      await charge.invoke({ amount: 5 }),
      await dated.execute({ at: new Date(7) }, { toolCallId: "b", messages: [] }),
    ]).toEqual([500, 7]);
  });

  it("runs for a call id that a model uses again, and not for a new one that retries an unknown call", async () => {
    const belay = await open();
    const sent = [];
    const send = forAi.guardTool(belay, "send", {
      execute: ({ to }) => sent.push(to) && (to === "lost" ? Promise.reject(new Error("hang up")) : "sent"),
    });
    const call = (to, toolCallId, content) =>
      send.execute({ to }, { toolCallId, messages: [{ role: "user", content }] }).catch(({ code }) => code);
    expect([
      await call("a", "0", "x"),
      await call("a", "0", "y"),
      await call("lost", "1", "x"),
      await call("lost", "2", "y"),
    ]).toEqual(["sent", "sent", "effect_unknown", "effect_unknown"]);
    expect(sent).toEqual(["a", "a", "lost"]);
    expect(() => forAi.guardTool(belay, "send", send, { grade: "R0", actionId: () => "a" })).toThrow("only reads");
  });
});
