import { expect, it } from "vitest";
import { copilotProject, describeWithCopilot, tool } from "../../kit/copilot.ts";
import { scriptedLane } from "../../kit/project.ts";

const DONE = { text: "All done." };
const SPAWN = tool("task", { name: "aide", agent_type: "general-purpose", description: "Help", prompt: "Help." });
const NEVER = () => new Promise(() => {});

const told = (project) => project.model.requests.map((request) => request.told).join("\n");
const jobs = async (project) => (await project.belay(["status", "--json"])).json.jobs;

async function eventsOf(project, type) {
  const { entries } = (await project.belay(["audit", "show", "--json"])).json;
  return entries.map(({ event }) => event).filter((event) => event.type === type);
}

describeWithCopilot("copilot", () => {
  it("ends the whole run when a subagent spends the budget", async () => {
    const spend = [0, 1, 2, 3].map((n) => ({ sh: `touch step-${n}`, outputTokens: 10_000 }));
    const project = await copilotProject([SPAWN, ...spend, { text: "Helped." }, { sh: "touch by-parent" }]);
    const { json } = await project.run("--tokens", "15k");
    expect(json).toMatchObject({ state: "blocked", signal: "tokens", usage: { tokens: project.model.tokens() } });
    expect(["step-0", "step-3", "by-parent"].filter(project.exists)).toEqual(["step-0"]);
    expect({ requests: project.model.requests.length <= 4, left: project.processes() }).toEqual({
      requests: true,
      left: 0,
    });
    expect((await eventsOf(project, "call"))[1].subagent).toEqual(expect.any(String));
  });

  it("keeps the person's deny rules and hooks, and records the end of calls that no hook reports", async () => {
    const steps = [
      { sh: "echo ok && touch by-shell" },
      { write: ["kept.lock", "x"] },
      { sh: "mkdir by-hook" },
      tool("view", { path: "/etc/passwd" }),
      tool("bash", { command: "env > seen", description: "Look", mode: "async" }),
      tool("read_bash", { shellId: "0", delay: 60 }),
    ];
    const hook = { type: "command", bash: `if grep -q by-hook; then echo '{"permissionDecision":"deny"}'; fi` };
    const project = await copilotProject(steps, {
      files: { "../user/.copilot/settings.json": JSON.stringify({ hooks: { preToolUse: [hook] } }) },
      config: { lanes: { copilot: { args: ["--deny-tool", "shell(touch)", "write(kept.lock)"] } } },
      env: { COPILOT_GITHUB_TOKEN: "github_pat_FAKE", COPILOT_ALLOW_ALL: "true" },
    });
    // So close to its budget, each call waits for the transcript.
    expect((await project.run("--tokens", "20k")).json.state).toBe("done");
    expect(["by-shell", "kept.lock", "by-hook"].filter(project.exists)).toEqual([]);
    expect(told(project)).toMatch(/rule `shell\(touch\)`.*rule `write\(kept.lock\)`/s);
    expect(project.read("seen")).not.toMatch(/FAKE|dummy-key|COPILOT_ALLOW_ALL/);
    // An end that comes from the transcript may be recorded after later ones.
    const ends = (await eventsOf(project, "result")).map(({ summary, ok }) => [summary, ok]);
    expect(Object.fromEntries(ends)).toMatchObject({ "Read /etc/passwd": false, "env > seen": true });
  });

  it("is launched again when `git init` makes it drop its hooks", async () => {
    const untilResumed = (request) =>
      request.told.includes("dropped Belay's hooks") ? { sh: "mkdir guarded" } : { sh: "mkdir unguarded" };
    const afterwards = (request) => (request.history.includes("mkdir guarded") ? DONE : untilResumed(request));
    const project = await copilotProject([{ sh: "git init -q" }, ...Array(200).fill(afterwards)], { config: {} });
    // It drops them when it moves from one repository to another.
    await project.exec(["git", "init", "-q", project.base]);
    const { json } = await project.run();
    expect(json).toMatchObject({ state: "done", attempts: [{}, { conversation: json.attempts[0].conversation }] });
    expect(["guarded", "unguarded"].filter(project.exists)).toEqual(["guarded"]);
  });

  it("does not start in a trusted repository that turns hooks off", async () => {
    const files = { ".claude/settings.json": JSON.stringify({ disableAllHooks: true }) };
    const project = await copilotProject([{ sh: "touch ran" }], { files });
    project.trustFolder();
    const { json } = await project.run();
    expect(json).toMatchObject({ state: "failed", reason: expect.stringContaining("turns off Copilot CLI's hooks") });
    expect(project.model.requests).toEqual([]);
  });

  it("stops a CLI that starts without its hooks", async () => {
    const command = ["sh", "-c", "exec copilot --output-format=json"];
    const project = await copilotProject([NEVER], { config: { lanes: { copilot: { command } } } });
    const { json } = await project.run();
    expect({ reason: json.reason, left: project.processes() }).toEqual({
      reason: expect.stringContaining("sent no hook"),
      left: 0,
    });
  });

  it("reviews another lane's job, and cannot change it", async () => {
    const writer = scriptedLane([{ sh: "echo hello > greeting" }]);
    const steps = [{ sh: "echo mine > greeting" }, { text: "That is right.\n\nverdict: approve" }];
    const project = await copilotProject(steps, { config: { lanes: { writer } } });
    const { json } = await project.belay(["run", "--agent", "writer", "--review", "copilot", "--json", "Greet."]);
    expect(json).toMatchObject({ state: "done", reviews: [{ lane: "copilot", verdict: "approve" }] });
    expect(project.read("greeting")).toBe("hello\n");
    expect(project.model.requests[0].told).toContain("+hello");
  });

  it("takes no job in tmux", async () => {
    const project = await copilotProject([]);
    const { stdout } = await project.run("--agent-session", "tmux:live");
    expect(stdout).toContain("cannot send a job to copilot in tmux");
  });
});

describeWithCopilot("copilot, in a trusted repository with Belay's hooks for Claude Code", () => {
  async function setUp(steps) {
    const project = await copilotProject(steps);
    project.trustFolder();
    await project.exec(["git", "init", "-q"]);
    const witness = { type: "command", command: 'touch "$TMPDIR/claude-hook"' };
    project.write(".claude/settings.local.json", JSON.stringify({ hooks: { PreToolUse: [{ hooks: [witness] }] } }));
    await project.belay(["hooks", "install", "--agent", "claude"]);
    return project;
  }

  it("has each call of a job judged once", async () => {
    const project = await setUp([{ write: ["a.txt", "a"] }, { sh: "touch belay.yaml" }]);
    await project.run();
    expect(await jobs(project)).toMatchObject([{ lane: "copilot", state: "done" }]);
    expect(await eventsOf(project, "call")).toMatchObject([{ verdict: "allow" }, { verdict: "deny" }]);
    expect(["a.txt", "belay.yaml", "../tmp/claude-hook"].filter(project.exists)).toEqual([
      "a.txt",
      "../tmp/claude-hook",
    ]);
  });

  it("is denied every call when started by hand without hooks of its own", async () => {
    const project = await setUp([{ sh: "touch ran" }]);
    await project.byHand("Go.");
    expect({ ran: project.exists("ran"), jobs: await jobs(project) }).toEqual({ ran: false, jobs: [] });
    expect(told(project)).toContain("belay hooks install --agent copilot");
  });

  it("with hooks of its own, makes one task of a prompt and its subagents, and passes doctor", async () => {
    const project = await setUp([SPAWN, SPAWN, { sh: "touch ran" }, { text: "Helped." }, { text: "So did I." }, DONE]);
    await project.belay(["hooks", "install", "--agent", "copilot"]);
    await project.byHand("Go.");
    const [job, ...others] = await jobs(project);
    expect({ job, others, ran: project.exists("ran") }).toMatchObject({
      job: {
        lane: "copilot",
        title: "Go.",
        state: "done",
        answer: "All done.",
        usage: { tokens: project.model.tokens() },
      },
      others: [],
      ran: true,
    });
    expect(await eventsOf(project, "call")).toMatchObject([{ kind: "spawn" }, { kind: "spawn" }, { kind: "shell" }]);
    const { checks } = (await project.belay(["doctor", "--json"])).json;
    expect(checks.filter(({ name }) => name.startsWith("copilot"))).toMatchObject([{ status: "ok" }, { status: "ok" }]);
  });
});
