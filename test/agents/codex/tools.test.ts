import { expect, it } from "vitest";
import { codex } from "../../../src/agents/codex/index.ts";
import { HOOK_EVENTS, TOOLS } from "../../../src/agents/codex/tools.ts";
import { CODE_MODE, codexProject, describeWithCodex } from "../../kit/codex.ts";

/** A namespace holds tools, and the tool that runs scripts describes those that a script can call. */
function namesOf({ type, name = type, tools, description = "" }) {
  if (tools) return tools.flatMap(namesOf);
  const scripted = name === "exec" ? [...description.matchAll(/^### `(?:\w+__)?(\w+)`/gm)] : [];
  return [name, ...scripted.map(([, each]) => each)];
}

describeWithCodex("Codex's table", () => {
  it.each([
    ["gpt-5.5", ""],
    [CODE_MODE, ""],
    [
      "gpt-5.5",
      "request_permissions_tool = true\ntoken_budget = true\nmulti_agent_v2 = true\ndefer_goal_tools = false",
    ],
  ])("has every tool that the CLI offers to %s with the features %j", async (model, features) => {
    const project = await codexProject([], { model, features });
    await project.run();
    const [{ tools, input }] = project.model.requests;
    const offered = [...tools, ...input.flatMap((item) => item.tools ?? [])].flatMap(namesOf);
    expect(offered).toContain("apply_patch");
    expect(offered.filter((name) => !(name in TOOLS))).toEqual([]);
  });

  it("has every hook event", async () => {
    const project = await codexProject([]);
    await project.exec(["codex", "app-server", "generate-json-schema", "--out", "schema"]);
    const { definitions } = JSON.parse(project.read("schema/v2/HookStartedNotification.json"));
    const events = definitions.HookEventName.enum.map((name) => name[0].toUpperCase() + name.slice(1));
    expect(events.toSorted()).toEqual(Object.keys(HOOK_EVENTS).toSorted());
  });
});

describeWithCodex("the stronger model that a handoff offers", () => {
  it("is one that the CLI lists, for each listed model below the strongest line", async () => {
    const project = await codexProject([]);
    const { models } = JSON.parse((await project.exec(["codex", "debug", "models", "--bundled"])).stdout);
    const listed = models.filter(({ visibility }) => visibility === "list").sort((a, b) => a.priority - b.priority);
    const weaker = listed.filter(({ slug }) => !slug.endsWith("-astra"));
    expect(new Set(weaker.map(({ slug }) => codex.strongerModel(slug)))).toEqual(new Set([listed[0].slug]));
    expect(codex.strongerModel(listed[0].slug)).toBeNull();
  });
});
