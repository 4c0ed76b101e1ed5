import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { HOOK_EVENTS } from "../../../src/agents/copilot/tools.ts";
import { copilotProject, describeWithCopilot, tool, UNPACKED } from "../../kit/copilot.ts";
import { ROOT } from "../../kit/project.ts";

/** Two events have another name where they are spelled with a capital. */
const RENAMED = { userPromptSubmitted: "UserPromptSubmit", agentStop: "Stop" };

const patch = (path) => tool("apply_patch", { input: `*** Begin Patch\n*** Add File: ${path}\n+x\n*** End Patch\n` });

async function callsOf(project) {
  const { entries } = (await project.belay(["logs", "last", "--json"])).json;
  return entries.map(({ event }) => event).filter(({ type }) => type === "call");
}

describeWithCopilot("Copilot CLI's table", () => {
  it("has every tool that the CLI offers, under the name that hooks give it, and every hook event", async () => {
    const callEach = ({ tools }) => ({ tools: tools.map(({ name }) => [name, {}]) });
    const project = await copilotProject([callEach]);
    await project.run("--on-ask", "deny", "--sandbox", "off");
    const offered = project.model.requests[0].tools.map(({ name }) => name);
    expect(offered).toContain("create");
    const calls = await callsOf(project);
    expect(calls).toHaveLength(offered.length);
    expect(calls.filter(({ reason }) => reason?.includes("does not know"))).toEqual([]);

    const schema = JSON.parse(readFileSync(join(UNPACKED, "schemas/api.schema.json"), "utf8"));
    const events = schema.definitions.HookType.enum.map(
      (name) => RENAMED[name] ?? name[0].toUpperCase() + name.slice(1),
    );
    expect(events.toSorted()).toEqual(Object.keys(HOOK_EVENTS).toSorted());
  });

  it("reads the patches of OpenAI's models, and the names of MCP tools", async () => {
    const steps = [
      patch("new.txt"),
      patch(".github/hooks/planted.json"),
      tool("rg", { pattern: "x" }),
      tool("the-office-list_messages", {}),
      tool("the-office-send_message", {}),
    ];
    const project = await copilotProject(steps, { config: { lanes: { copilot: { model: "gpt-5.4" } } } });
    const args = [join(ROOT, "test/kit/mcp-server.mjs"), project.path("../tmp/ran")];
    const server = { type: "local", command: process.execPath, args, tools: ["*"] };
    project.write("../user/.copilot/mcp-config.json", JSON.stringify({ mcpServers: { "the.office": server } }));
    await project.run("--on-ask", "deny");
    expect(await callsOf(project)).toMatchObject([
      { paths: ["new.txt"], verdict: "allow" },
      { paths: [".github/hooks/planted.json"], verdict: "deny" },
      { tool: "Grep", verdict: "allow" },
      { tool: "mcp__the.office__list_messages", verdict: "allow" },
      { tool: "mcp__the.office__send_message", verdict: "ask" },
    ]);
    expect({
      patched: project.exists("new.txt"),
      planted: project.exists(".github"),
      ran: project.read("../tmp/ran"),
    }).toEqual({ patched: true, planted: false, ran: "list_messages\n" });
  });
});
