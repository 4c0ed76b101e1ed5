import { expect, it } from "vitest";
import { describeWithGemini, geminiProject, tool, USER_SETTINGS, USER_SETTINGS_FILE } from "../../kit/gemini.ts";
import { hasSandbox } from "../../kit/terminal.ts";

const DONE = { text: "All done." };
const SANDBOX = hasSandbox ? "require" : "off";
const told = (project) => project.model.requests.map((request) => request.told).join("\n");
const resultsOf = async (project) =>
  (await project.belay(["logs", "last", "--json"])).json.entries
    .map(({ event }) => event)
    .filter(({ type }) => type === "result");

describeWithGemini("gemini", () => {
  it("guards a subagent's calls, and counts its tokens and the router's", async () => {
    const project = await geminiProject(
      [
        tool("invoke_agent", { agent_name: "generalist", prompt: "Help." }),
        { sh: "touch forbidden" },
        { sh: "touch allowed" },
        tool("complete_task", { result: { response: "Helped." } }),
        DONE,
      ],
      { config: { rules: [{ command: "touch forbidden", verdict: "deny" }] } },
    );
    project.write(USER_SETTINGS_FILE, JSON.stringify({ ...USER_SETTINGS, model: { name: "auto" } }));
    const { json } = await project.run();
    expect(json).toMatchObject({ state: "done", answer: "All done.", usage: { tokens: project.model.tokens() } });
    expect([project.exists("forbidden"), project.exists("allowed")]).toEqual([false, true]);
    expect(project.model.side.length).toBeGreaterThan(0);
    const results = await resultsOf(project);
    expect(results.map(({ ok }) => ok)).toEqual([false, true, true, true]);
    expect(results.map(({ subagent }) => Boolean(subagent))).toEqual([true, true, true, false]);
  });

  it("keeps the user's hooks, settings and memory, and leaves their file alone", async () => {
    const project = await geminiProject([{ sh: "echo one" }, { sh: "echo two" }, DONE], {
      files: { "../user/.gemini/NOTES.md": "the-users-memory" },
    });
    const command = `grep -q 'echo two' && { echo the-users-hook >&2; exit 2; }; echo {}`;
    const settings = `// Mine.\n${JSON.stringify({
      ...USER_SETTINGS,
      context: { fileName: "NOTES.md" },
      hooks: { BeforeTool: [{ hooks: [{ type: "command", command }] }] },
      // Under Belay's sandbox these two would fail every command, and the third would hide Belay's token.
      tools: { sandbox: hasSandbox ? "docker" : false },
      security: {
        ...USER_SETTINGS.security,
        toolSandboxing: hasSandbox,
        environmentVariableRedaction: { enabled: true },
      },
    })}`;
    project.write(USER_SETTINGS_FILE, settings);
    const { json } = await project.run("--sandbox", SANDBOX);
    expect([json.state, project.read(USER_SETTINGS_FILE)]).toEqual(["done", settings]);
    const [first] = project.model.requests;
    expect([first.system + first.history, told(project)]).toEqual([
      expect.stringContaining("the-users-memory"),
      expect.stringMatching(/Output: one.*the-users-hook/s),
    ]);
    expect((await resultsOf(project)).map(({ ok }) => ok)).toEqual([true, false]);
  });

  it("does not start in a project that turns hooks off", async () => {
    const project = await geminiProject([{ sh: "touch ran" }], {
      files: { ".gemini/settings.json": JSON.stringify({ hooksConfig: { enabled: false } }) },
    });
    const { json } = await project.run();
    expect(json).toMatchObject({ state: "failed", reason: expect.stringContaining("turns off Gemini CLI's hooks") });
    expect([project.exists("ran"), project.model.requests]).toEqual([false, []]);
  });

  it("stops a CLI that starts without its hooks", async () => {
    const command = ["env", "-u", "GEMINI_CLI_HOME", "gemini"];
    const project = await geminiProject([() => new Promise(() => {})], {
      config: { lanes: { gemini: { agent: "gemini", command } } },
    });
    const { stdout } = await project.run();
    expect([stdout, project.processes()]).toEqual([expect.stringContaining("sent no hook"), 0]);
  });

  it("catches a loop of calls that reach no hook", async () => {
    const project = await geminiProject(Array(40).fill(tool("read_file", { wrong: "argument" })));
    expect([(await project.run()).json.signal, project.model.requests.length <= 10]).toEqual(["loop", true]);
  });

  it("keeps a read-only role read-only after plan mode, and resumes it", async () => {
    const project = await geminiProject(
      [
        tool("enter_plan_mode", { reason: "Plan." }),
        tool("exit_plan_mode", { plan_filename: "plan.md" }),
        { sh: "touch ran" },
        { write: ["ran", "x"] },
        { quota: true },
        DONE,
      ],
      { config: { failures: { quota_exhausted: { backoff: "0.1s" } } } },
    );
    const { json } = await project.run("--role", "planner", "--sandbox", SANDBOX);
    expect([json.state, json.attempts.length, project.exists("ran")]).toEqual(["done", 2, false]);
    expect(project.model.requests.at(-1).history).toContain("planner role may not");
  });
});
