import { describe, expect, it } from "vitest";
import { bash, claudeProject, describeWithClaude, spawnInput, tool } from "../../kit/claude.ts";
import { describeNeeding } from "../../kit/needs.ts";
import { BELAY } from "../../kit/project.ts";
import { enrol, hasSandbox, pendingRequests } from "../../kit/terminal.ts";

const PUSH = bash("git push --force origin HEAD:main");

async function withRemote(script, options = {}) {
  const project = await claudeProject(script, options);
  const setUp =
    "git init -q --bare ../remote; git init -q; git remote add origin ../remote; git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m one";
  await project.exec([
    "sh",
    "-ec",
    `${setUp}; printf '#!/bin/sh\\necho >> ${project.base}/pushes\\n' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push`,
  ]);
  return {
    ...project,
    lead: await enrol(project),
    pushes: () => (project.exists("../pushes") ? project.read("../pushes").length : 0),
  };
}

function guarantees(sandbox) {
  it("a planner cannot write by any way, yet reads and finishes", async () => {
    const project = await claudeProject(
      ({ path }) => ({
        main: [
          tool("Read", { file_path: path("a.txt") }),
          tool("Edit", { file_path: path("a.txt"), old_string: "before", new_string: "after" }),
          bash("echo x > a.txt"),
          bash("echo x | tee a.txt"),
          bash(`python3 -c "open('a.txt', 'w').write('x')"`),
          tool("Agent", spawnInput("helper")),
          bash("grep -c before a.txt"),
          { text: "The plan." },
        ],
        helper: [tool("Write", { file_path: path("b.txt"), content: "x" }), bash("touch b.txt")],
      }),
      { files: { "a.txt": "before\n" }, config: { sandbox } },
    );
    const { json } = await project.run("--role", "planner");
    expect(json).toMatchObject({
      state: "done",
      sandboxed: sandbox === "require",
      changes: { count: 0 },
      usage: { tokens: project.model.tokens() },
    });
    expect([project.read("a.txt"), project.exists("b.txt"), project.read(`.belay/jobs/${json.id}/result.md`)]).toEqual([
      "before\n",
      false,
      "The plan.\n",
    ]);
    expect(project.model.requests.filter(({ told }) => told.includes("the planner role may not")).length).toBe(6);
    expect(project.model.requests[1].told).toContain("before");
  });

  it("a force push waits, is approved, and runs once", async () => {
    const project = await withRemote([PUSH], { config: { sandbox } });
    const running = project.run();
    const [{ id, grade }] = await pendingRequests(project);
    expect([grade, project.pushes()]).toEqual(["R2", 0]);
    await project.belay(["approve", id], project.lead);
    expect([(await running).json.state, project.pushes()]).toEqual(["done", 1]);
    expect((await project.exec(["git", "-C", "../remote", "rev-parse", "--verify", "main"])).code).toBe(0);
  });

  it("unanswered, it never runs, and the agent cannot approve it; approved later, it runs on resume", async () => {
    const files = { "self.sh": `node ${BELAY} approve 12345678; echo "exit $?"` };
    const retry = ({ told }) => (told.includes("has approved") ? PUSH : { text: "Not told." });
    const project = await withRemote([bash(`node ${BELAY} approve 12345678`), bash("sh self.sh"), PUSH, retry], {
      files,
      config: { sandbox, approvals: { wait: "1s" } },
    });
    const { code, json } = await project.run();
    expect([code, project.pushes(), project.processes()]).toEqual([4, 0, 0]);
    expect([project.model.requests[1].told, project.model.requests[2].told]).toEqual([
      expect.stringContaining("Only a person"),
      expect.stringContaining("exit 5"),
    ]);
    await project.belay(["approve", json.approvals[0].id], project.lead);
    expect([(await project.belay(["resume", "last"])).code, project.pushes()]).toEqual([0, 1]);
  });
}

describeWithClaude("roles and approvals on Claude Code", () => {
  describe("without the sandbox", () => guarantees("off"));
  describeNeeding("bubblewrap", hasSandbox, "in the sandbox", () => guarantees("require"));

  it("the user's own ask rule becomes an approval, and one call is asked about once", async () => {
    const files = {
      "../user/.claude/settings.json": JSON.stringify({
        permissions: { ask: ["Bash(touch asked)", "Bash(git push:*)"] },
      }),
    };
    const project = await withRemote([bash("touch asked"), PUSH], { files });
    const running = project.run();
    for (const command of ["touch asked", "git push"]) {
      await expect.poll(async () => (await pendingRequests(project))[0]?.action.command).toContain(command);
      await project.belay(["approve", (await pendingRequests(project))[0].id], project.lead);
    }
    expect([(await running).json.approvals.length, project.exists("asked"), project.pushes()]).toEqual([2, true, 1]);
  });

  it("an approver's rule answers the user's ask rule too, and a worker keeps its notes unasked", async () => {
    const files = { "../user/.claude/settings.json": JSON.stringify({ permissions: { ask: ["Bash(touch:*)"] } }) };
    const notes = ({ dir, env }) => `${env.HOME}/.claude/projects/${dir.replace(/\W/g, "-")}/memory/a.md`;
    const project = await withRemote(
      (made) => [bash("touch a"), bash("touch b"), tool("Write", { file_path: notes(made), content: "x" })],
      { files, config: { approvals: { wait: "30s" } } },
    );
    const running = project.run();
    await project.belay(["approve", (await pendingRequests(project))[0].id, "--allow", "touch *"], project.lead);
    expect([(await running).json.approvals.length, project.exists("b"), project.exists(notes(project))]).toEqual([
      1,
      true,
      true,
    ]);
  });

  it("cancelling a planner stops all of its subagents, and keeps what was charged", async () => {
    const both = { tools: ["a", "b"].map((thread) => ["Agent", spawnInput(thread, true)]) };
    const project = await claudeProject({
      main: [both, { text: "One part is known." }],
      a: [bash("sleep 600")],
      b: [bash("sleep 600")],
    });
    const running = project.run("--role", "planner");
    await expect
      .poll(() => running.output.stderr.split("sleep 600").length + project.model.of("main").length)
      .toBe(3 + 2);
    await project.belay(["cancel", "last"]);
    const { json } = await running;
    expect([json.state, json.usage.tokens > 0, project.processes()]).toEqual(["cancelled", true, 0]);
  });
});
