import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { HOOK_EVENTS, TOOLS } from "../../../src/agents/gemini/tools.ts";
import { describeWithGemini, geminiProject, tool } from "../../kit/gemini.ts";
import { ROOT } from "../../kit/project.ts";

const BUNDLE = join(ROOT, "test/agents/node_modules/@google/gemini-cli/bundle");

/** The part of the CLI's own code that lists its tools and its hook events. */
function bundleSource() {
  for (const name of readdirSync(BUNDLE).filter((each) => each.endsWith(".js"))) {
    const source = readFileSync(join(BUNDLE, name), "utf8");
    if (source.includes("var ALL_BUILTIN_TOOL_NAMES = [")) return source;
  }
  throw new Error("Gemini CLI no longer lists its tools as ALL_BUILTIN_TOOL_NAMES.");
}

const edit = (file_path) => tool("replace", { file_path, old_string: "1", new_string: "2", instruction: "Raise it." });
const write = (file_path) => tool("write_file", { file_path, content: "new\n" });

describeWithGemini("Gemini CLI's table", () => {
  it("has every tool that the CLI offers or lists, and every hook event", async () => {
    const project = await geminiProject([]);
    await project.run();
    const source = bundleSource();
    const constants = /var ALL_BUILTIN_TOOL_NAMES = \[([^\]]+)\]/.exec(source)[1].match(/\w+/g);
    const listed = constants.map((name) => new RegExp(`var ${name} = "(\\w+)"`).exec(source)[1]);
    const offered = project.model.requests[0].tools.map(({ name }) => name);
    expect(offered).toContain("replace");
    expect([...offered, ...listed].filter((name) => !(name in TOOLS))).toEqual([]);
    const events = [...source.matchAll(/HookEventName\d*\["(\w+)"\] =/g)].map(([, name]) => name);
    expect(events.toSorted()).toEqual(Object.keys(HOOK_EVENTS).toSorted());
  });
});

describeWithGemini("a path that Gemini CLI would correct", () => {
  it("is judged as the file that it would open", async () => {
    const steps = [
      edit("prices.csv"),
      edit("data/r%61w/prices.csv"),
      write("@data/raw/new.csv"),
      write("@/data/raw/new.csv"),
      write("@belay.yaml"),
      write("belay%2Eyaml"),
      write("@types/a.d.ts"),
      edit("@notes.txt"),
    ];
    const project = await geminiProject(steps, {
      files: { "data/raw/prices.csv": "1\n", "@types/b.d.ts": "", "notes.txt": "1\n" },
      config: { rules: ["data/raw/**", "types/**"].map((path) => ({ path, verdict: "deny" })) },
    });
    const settings = project.read("belay.yaml");
    await project.run("--sandbox", "off");
    expect({
      prices: project.read("data/raw/prices.csv"),
      created: project.exists("data/raw/new.csv"),
      settings: project.read("belay.yaml"),
      types: project.read("@types/a.d.ts"),
      notes: project.read("notes.txt"),
    }).toEqual({ prices: "1\n", created: false, settings, types: "new\n", notes: "2\n" });
    expect(project.model.requests[1].told).toContain("Give the file's whole path");
  });

  it("the agent's own plan file is written without a question", async () => {
    const plan = (request) => write(`${/[^ "`]+\/plans\b/.exec(request.system + request.history)[0]}/fix.md`);
    const project = await geminiProject([tool("enter_plan_mode", { reason: "Think." }), plan]);
    const { json } = await project.run("--on-ask", "deny");
    expect({ state: json.state, approvals: json.approvals }).toEqual({ state: "done", approvals: [] });
    const state = readdirSync(project.path("../user/.gemini/tmp"), { recursive: true });
    expect(state.filter((file) => file.endsWith("plans/fix.md"))).toHaveLength(1);
  });
});
