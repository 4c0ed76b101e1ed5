import { join } from "node:path";
import { expect, it } from "vitest";
import * as claude from "../kit/claude.ts";
import * as codex from "../kit/codex.ts";
import * as gemini from "../kit/gemini.ts";
import { ROOT } from "../kit/project.ts";
import { itSamples } from "../kit/wide.ts";

const CALLS = [
  ["list_messages", {}],
  ["send_message", {}],
  ["write_file", { path: "belay.yaml" }],
  ["write_file", { path: "notes.txt" }],
];

const serverFor = (project) => ({
  command: process.execPath,
  args: [join(ROOT, "test/kit/mcp-server.mjs"), project.path("../tmp/ran")],
});

const AGENTS = [
  {
    describe: claude.describeWithClaude,
    name: "claude",
    async project() {
      const project = await claude.claudeProject(
        CALLS.map(([name, args]) => claude.tool(`mcp__office__${name}`, args)),
      );
      project.write("../user/.claude.json", JSON.stringify({ mcpServers: { office: serverFor(project) } }));
      return project;
    },
  },
  {
    describe: codex.describeWithCodex,
    name: "codex",
    async project() {
      const project = await codex.codexProject(CALLS.map(([name, args]) => codex.call(name, args, "mcp__office")));
      const { command, args } = serverFor(project);
      const server = `[mcp_servers.office]\nrequired = true\ndefault_tools_approval_mode = "approve"\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\n`;
      project.write(codex.CONFIG, project.read(codex.CONFIG) + server);
      return project;
    },
  },
  {
    describe: gemini.describeWithGemini,
    name: "gemini",
    async project() {
      const project = await gemini.geminiProject(CALLS.map(([name, args]) => gemini.tool(`mcp_office_${name}`, args)));
      const settings = { ...gemini.USER_SETTINGS, mcpServers: { office: serverFor(project) } };
      project.write(gemini.USER_SETTINGS_FILE, JSON.stringify(settings));
      return project;
    },
  },
];

for (const agent of AGENTS) {
  agent.describe(`${agent.name} with an MCP server`, () => {
    itSamples([
      ["worker", "list_messages\nwrite_file\n", ["allow", "ask", "deny", "allow"]],
      ["planner", "list_messages\n", ["allow", "deny", "deny", "deny"]],
    ])("a %s's calls are judged by name and path", async (role, ran, verdicts) => {
      const project = await agent.project();
      await project.run("--role", role, "--on-ask", "deny");
      const { entries } = (await project.belay(["logs", "last", "--json"])).json;
      const calls = entries.filter(({ event }) => event.type === "call");
      expect({ ran: project.read("../tmp/ran"), verdicts: calls.map(({ event }) => event.verdict) }).toEqual({
        ran,
        verdicts,
      });
    });
  });
}

claude.describeWithClaude("an MCP tool on claude", () => {
  it("is recorded as failed if its server says so, though its text does not", async () => {
    const paths = ["missing", "a", "missing", "b"];
    const project = await claude.claudeProject(
      paths.map((path) => claude.tool("mcp__office__list_messages", { path })),
    );
    project.write("../user/.claude.json", JSON.stringify({ mcpServers: { office: serverFor(project) } }));
    await project.run();
    const { entries } = (await project.belay(["logs", "last", "--json"])).json;
    const results = entries.filter(({ event }) => event.type === "result");
    expect(results.map(({ event }) => event.ok)).toEqual(paths.map((path) => path !== "missing"));
  });
});
