import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { HOOK_EVENTS, TOOLS } from "../../../src/agents/opencode/tools.ts";
import { describeWithOpenCode, openCodeProject, PINNED, tool } from "../../kit/opencode.ts";
import { ROOT } from "../../kit/project.ts";

/** These belong to the CLI's web page, which has a `trigger` of its own. */
const NOT_HOOKS = ["file.open", "tab.new"];

/** The hooks that the CLI's own code fires. */
function firedHooks() {
  const program = readFileSync(PINNED);
  const names = new Set();
  for (let at = program.indexOf('.trigger("'); at >= 0; at = program.indexOf('.trigger("', at + 1))
    names.add(program.toString("latin1", at, at + 100).split('"')[1]);
  return [...names].filter((name) => name.includes(".") && !NOT_HOOKS.includes(name));
}

const patch = (...lines) =>
  tool("apply_patch", { patchText: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });

describeWithOpenCode("OpenCode's table", () => {
  it("has every hook that the CLI fires", () => {
    expect([...firedHooks(), "session.status"].toSorted()).toEqual(Object.keys(HOOK_EVENTS).toSorted());
  });

  it("has every tool that the CLI offers, and judges patches, MCP tools and mentioned files", async () => {
    const steps = [
      patch("*** Add File: new.txt", "+new"),
      patch("*** Update File: new.txt", "*** Move to: belay.yaml", "@@", "-new", "+moved"),
      tool("task", { description: "Look", prompt: "Tell me about @new.txt", subagent_type: "general" }),
      tool("my_office_list_messages", {}),
      tool("my_office_send_message", {}),
    ];
    const ran = (project) => project.path("../tmp/ran");
    const project = await openCodeProject(steps, {
      config: { lanes: { opencode: { model: "scripted/gpt-5.4" } } },
      env: { OPENCODE_EXPERIMENTAL_LSP_TOOL: "1", OPENCODE_ENABLE_EXA: "1" },
    });
    const command = [process.execPath, join(ROOT, "test/kit/mcp-server.mjs"), ran(project)];
    project.write("opencode.json", JSON.stringify({ mcp: { "my.office": { type: "local", command } } }));
    await project.exec(["git", "init", "-q"]);
    await project.run("--on-ask", "deny");

    const offered = project.model.requests[0].tools.map(({ name }) => name);
    expect(offered).toEqual(expect.arrayContaining(["apply_patch", "lsp", "websearch"]));
    expect(offered.filter((name) => !(name in TOOLS) && !name.startsWith("my_office_"))).toEqual([]);
    const { entries } = (await project.belay(["logs", "last", "--json"])).json;
    const calls = entries.flatMap(({ event }) => (event.type === "call" ? [`${event.tool} ${event.verdict}`] : []));
    expect(calls).toEqual([
      "apply_patch allow",
      "apply_patch deny",
      "task deny",
      "mcp__my_office__list_messages allow",
      "mcp__my_office__send_message ask",
    ]);
    expect({ made: project.read("new.txt"), ran: project.read(ran(project)) }).toEqual({
      made: "new\n",
      ran: "list_messages\n",
    });
  });
});
