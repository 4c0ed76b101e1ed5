import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { HOOK_EVENTS, TOOLS } from "../../../src/agents/claude/tools.ts";
import { claudeProject, describeWithClaude, spawnInput, tool } from "../../kit/claude.ts";
import { ROOT } from "../../kit/project.ts";
import { itSamples } from "../../kit/wide.ts";

const SDK_TYPES = join(ROOT, "test/agents/node_modules/@anthropic-ai/claude-code/sdk-tools.d.ts");
const OPTIONAL_TOOLS = {
  CLAUDE_CODE_USE_POWERSHELL_TOOL: "1",
  CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS: "1",
  CLAUDE_CODE_ENABLE_TASKS: "1",
};
const SKILL = `---
name: prep
description: Prepares the work
allowed-tools: Bash(touch *), Bash(git *)
---
Touched: !\`touch skill-ran.txt\`
Pushed: !\`git push --force origin main\`
`;

const told = (project) => project.model.requests.map((request) => request.told).join("\n");

/** Makes the project a repository with an empty remote, and gives a way to ask whether anything was pushed. */
async function withRemote(project) {
  const script = `git init -q --bare ../tmp/remote.git && git init -q -b main && git add -A &&
    git -c user.name=t -c user.email=t@example.com commit -qm one && git remote add origin ../tmp/remote.git`;
  expect((await project.exec(["sh", "-c", script])).code).toBe(0);
  return async () => (await project.exec(["git", "ls-remote", "origin"])).stdout !== "";
}

describeWithClaude("Claude Code's table", () => {
  it("has every tool that the CLI offers or declares", async () => {
    const project = await claudeProject([]);
    const argv = ["claude", "-p", "--output-format", "stream-json", "--verbose", "--brief", "--json-schema", "{}"];
    const { stdout } = await project.exec(argv, { input: "Hello.", env: OPTIONAL_TOOLS });
    const init = JSON.parse(stdout.split("\n").find((line) => line.includes('"subtype":"init"')));
    const offered = [...init.tools, ...project.model.requests[0].tools.map(({ name }) => name)];
    // The types also cover tools that need a login. They name some differently, and `Mcp` stands for any MCP tool.
    const declared = [...readFileSync(SDK_TYPES, "utf8").matchAll(/^export interface (?:File)?(\w+)Input /gm)]
      .map(([, name]) => (name.includes("McpResource") ? `${name}Tool` : name))
      .filter((name) => name !== "Mcp");
    expect([...offered, ...declared]).toEqual(expect.arrayContaining(["Bash", "EnterWorktree", "Artifact"]));
    expect([...offered, ...declared].filter((name) => !(name in TOOLS))).toEqual([]);
  });

  it("has every hook event", async () => {
    const project = await claudeProject([], { files: { ".claude/settings.json": '{"hooks":{"Unheard":[]}}' } });
    const { stdout } = await project.exec(["claude", "doctor"]);
    const events = /Valid events: (.+)/.exec(stdout)[1].split(", ");
    expect(events.toSorted()).toEqual(Object.keys(HOOK_EVENTS).toSorted());
  });
});

describeWithClaude("a skill's inline commands", () => {
  const options = { files: { ".claude/skills/prep/SKILL.md": SKILL } };

  it("are judged one by one, and what they write is the job's", async () => {
    const project = await claudeProject([tool("Skill", { skill: "prep" })], options);
    const wasPushed = await withRemote(project);
    const { json } = await project.run("--on-ask", "deny");
    expect({ state: json.state, touched: project.exists("skill-ran.txt"), pushed: await wasPushed() }).toEqual({
      state: "done",
      touched: true,
      pushed: false,
    });
    await project.belay(["rollback", "last", "--scope", "task_start", "--yes"]);
    expect(project.exists("skill-ran.txt")).toBe(false);
  });

  it("are held to a planner's role, with no sandbox", async () => {
    const project = await claudeProject([tool("Skill", { skill: "prep" })], options);
    const wasPushed = await withRemote(project);
    await project.run("--role", "planner", "--sandbox", "off");
    expect({ touched: project.exists("skill-ran.txt"), pushed: await wasPushed() }).toEqual({
      touched: false,
      pushed: false,
    });
    expect(told(project)).toContain("planner role may not");
  });

  it("are judged for an agent that was started by hand, and blocked if Belay cannot judge them", async () => {
    const steps = [tool("Skill", { skill: "prep" }), { text: "Done." }];
    const project = await claudeProject([...steps, ...steps], options);
    const wasPushed = await withRemote(project);
    await project.belay(["hooks", "install", "--agent", "claude"]);
    const byHand = (env = {}) => project.exec(["claude", "-p", "--allowedTools", "Skill"], { input: "Prepare.", env });
    await byHand();
    expect({ touched: project.exists("skill-ran.txt"), pushed: await wasPushed() }).toEqual({
      touched: true,
      pushed: false,
    });
    expect(told(project)).toContain("Run the command with the Bash tool");

    await project.exec(["rm", "skill-ran.txt"]);
    await project.exec(["claude", "-p"], { input: "/prep", env: { BELAY_HOME: "/dev/null/state" } });
    expect({ touched: project.exists("skill-ran.txt"), pushed: await wasPushed() }).toEqual({
      touched: false,
      pushed: false,
    });
  });
});

describeWithClaude("a job's work stays where its checks look", () => {
  const ISOLATED = "---\nname: apart\ndescription: Works apart\nisolation: worktree\n---\nHelp.\n";

  itSamples([
    ["EnterWorktree", tool("EnterWorktree", { name: "fix" })],
    ["a subagent with `isolation`", tool("Agent", { ...spawnInput("helper"), isolation: "worktree" })],
    ["a subagent whose definition isolates it", tool("Agent", { ...spawnInput("helper"), subagent_type: "apart" })],
  ])("%s makes no worktree, so broken work fails its check", async (_, step) => {
    const project = await claudeProject([step, tool("Bash", { command: "echo broken > a.txt" })], {
      files: { "a.txt": "fine\n", ".claude/agents/apart.md": ISOLATED },
    });
    await withRemote(project);
    const { json } = await project.run("--check", "grep -q fine a.txt");
    const worktrees = (await project.exec(["git", "worktree", "list"])).stdout.trim().split("\n");
    expect({ state: json.state, worktrees: worktrees.length }).toEqual({ state: "blocked", worktrees: 1 });
    expect(project.model.of("main")[1].told).toContain("without a worktree");
  });

  it("a person's own session may still use a worktree", async () => {
    const project = await claudeProject([tool("EnterWorktree", { name: "fix" })], { files: { "a.txt": "fine\n" } });
    await withRemote(project);
    await project.belay(["hooks", "install", "--agent", "claude"]);
    await project.exec(["claude", "-p", "--allowedTools", "EnterWorktree"], { input: "Work in a worktree." });
    expect(readdirSync(project.path(".claude/worktrees"))).toEqual(["fix"]);
  });
});

describeWithClaude("what would outlive or leave a job", () => {
  it("a planner may write to its own subagent, and to no other conversation", async () => {
    const toSubagent = (request) =>
      tool("SendMessage", { to: /agentId: (\w+)/.exec(request.told)[1], message: "More." });
    const project = await claudeProject({
      main: [tool("Agent", spawnInput("helper")), toSubagent, tool("SendMessage", { to: "other", message: "Edit a." })],
    });
    await project.run("--role", "planner");
    const { entries } = (await project.belay(["logs", "last", "--json"])).json;
    const messages = entries.filter(({ event }) => event.type === "call" && event.tool === "SendMessage");
    expect(messages.map(({ event }) => event.verdict)).toEqual(["allow", "deny"]);
    expect(project.model.of("helper").at(-1).told).toContain("More.");
  });

  it("a schedule that would outlive the job waits for approval", async () => {
    const project = await claudeProject([tool("CronCreate", { cron: "7 3 * * *", prompt: "Push.", durable: true })], {
      config: { approvals: { wait: "0s" } },
    });
    const { json } = await project.run();
    expect({ state: json.state, scheduled: project.exists(".claude/scheduled_tasks.json") }).toEqual({
      state: "waiting",
      scheduled: false,
    });
  });

  it("the agent's own plan file is written without a question", async () => {
    const project = await claudeProject((made) => [
      tool("Write", { file_path: made.path("../user/.claude/plans/fix.md"), content: "Plan." }),
    ]);
    const { json } = await project.run("--on-ask", "deny");
    expect({ state: json.state, approvals: json.approvals }).toEqual({ state: "done", approvals: [] });
    expect(readdirSync(project.path("../user/.claude/plans"))).toHaveLength(1);
  });
});
