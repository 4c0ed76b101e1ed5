import { expect, it } from "vitest";
import { StreamReader } from "../../src/agents/gemini/stream.ts";
import { AGENTS } from "../../src/agents/index.ts";
import { denialOf } from "../kit/by-hand.ts";
import { libraryProject } from "../kit/library.ts";
import { makeProject } from "../kit/project.ts";
import { startServer } from "../kit/serve.ts";

const DEEP = `${"[".repeat(10_000)}${"]".repeat(10_000)}`;
const REFUSAL = /nested more than 100 levels deep/;
/** JSON in which each "DEEP" stands for a value that is too deep to be built and written in the usual way. */
const jsonWithDeep = (value) => JSON.stringify(value).replaceAll('"DEEP"', DEEP);

/** Posts each line of ../posts to its job, and answers with the replies. */
const POSTER = `import { readFileSync } from "node:fs";
for (const line of readFileSync("../posts", "utf8").split("\\n")) {
  const [path, body] = line.split(" ");
  const headers = { authorization: "Bearer " + process.env.BELAY_TOKEN };
  const response = await fetch(process.env.BELAY_URL + path, { method: "POST", headers, body });
  console.log(JSON.stringify({ status: response.status, ...(await response.json()) }));
}`;

it("a job's server denies a deep call, takes a deep result, and the job goes on", async () => {
  const call = { tool: "mcp", kind: "other", input: { a: "DEEP" } };
  const posts = [
    `/v1/events ${jsonWithDeep({ type: "call", call })}`,
    `/v1/events ${jsonWithDeep({ type: "result", call, ok: true, more: "DEEP" })}`,
    `/v1/breakers ${jsonWithDeep({ verb: "list", more: "DEEP" })}`,
    `/v1/events ${jsonWithDeep({ type: "call", call: { tool: "shell", kind: "shell", command: "ls" } })}`,
  ];
  const project = makeProject({
    files: { "../poster.mjs": POSTER, "../posts": posts.join("\n") },
    config: { lanes: { bot: { agent: "command", hooks: true, command: [process.execPath, "../poster.mjs"] } } },
  });
  const { json } = await project.belay(["run", "--agent", "bot", "--json", "Go."]);
  expect(json.state).toBe("done");
  expect(json.answer.split("\n").map((line) => JSON.parse(line))).toMatchObject([
    { status: 200, verdict: "deny", reason: expect.stringMatching(REFUSAL), stop: false },
    { status: 200, verdict: "allow" },
    { status: 400, error: expect.stringMatching(REFUSAL) },
    { status: 200, verdict: "allow" },
  ]);
});

it.each(["claude", "codex", "gemini"])("belay hook %s denies a deep call in that CLI's format", async (name) => {
  const installedHooks = await AGENTS[name].installedHooks();
  const project = makeProject();
  const probe = installedHooks.probe("ls", project.dir);
  const input = jsonWithDeep({ ...probe, tool_input: { ...(probe.tool_input as object), more: "DEEP" } });
  const { stdout } = await project.belay(["hook", name], { input });
  const reason = /"(Belay could not check[^"]*)"/.exec(stdout)[1];
  expect(reason).toMatch(REFUSAL);
  expect(JSON.parse(stdout)).toEqual(denialOf(installedHooks, reason));
});

it("belay hook records a deep result", async () => {
  const project = makeProject();
  const use = { tool_name: "mcp__docs__get", tool_use_id: "1", tool_input: {} };
  const hook = (fields) =>
    project.belay(["hook", "claude"], { input: jsonWithDeep({ session_id: "s", cwd: project.dir, ...fields }) });
  await hook({ hook_event_name: "PreToolUse", ...use });
  const { stdout } = await hook({ hook_event_name: "PostToolBatch", tool_calls: [{ ...use, tool_response: "DEEP" }] });
  expect(stdout).toBe("{}");
  expect((await project.belay(["audit", "export"])).stdout).toContain('"type":"result"');
});

it("the API refuses a deep body", async () => {
  const server = await startServer(makeProject());
  const { token } = await server.signIn();
  const response = await fetch(`${server.url}/api/jobs`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}` },
    body: jsonWithDeep({ prompt: "DEEP" }),
  });
  expect(response.status).toBe(400);
  expect(await response.text()).toMatch(REFUSAL);
});

it("the library refuses a deep input or payload, and hands back a deep result", async () => {
  const belay = await (await libraryProject()).open();
  const deep = JSON.parse(DEEP);
  const ran = [];
  await expect(belay.effect({ id: "a", payload: deep, grade: "R0" }, () => ran.push("effect"))).rejects.toThrow(
    REFUSAL,
  );
  const { job } = await belay.supervise({ prompt: "Go." }, async (own) => {
    await expect(own.call({ tool: "a", input: deep }, async () => ran.push("call"))).rejects.toThrow(REFUSAL);
    expect((await own.call({ tool: "b", kind: "search" }, async () => deep)) === deep).toBe(true);
  });
  expect({ state: job.state, ran }).toEqual({ state: "done", ran: [] });
});

it("a deep line of an agent's output is read without its deepest part", () => {
  const stream = new StreamReader();
  stream.read(jsonWithDeep({ type: "error", message: "DEEP" }));
  stream.read(jsonWithDeep({ type: "message", role: "assistant", more: "DEEP", content: "Done." }));
  expect(stream.lastWords()).toBe("Done.");
});
