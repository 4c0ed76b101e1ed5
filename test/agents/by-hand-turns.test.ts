// Where a task by hand begins and ends, on each CLI's own interactive screen.
import { expect, it } from "vitest";
import { claudeDriver } from "../kit/claude.ts";
import { codexDriver, shell } from "../kit/codex.ts";
import { geminiDriver, tool } from "../kit/gemini.ts";
import { COMMAND_POLL } from "../kit/project.ts";
import { withTmux } from "../kit/tmux.ts";

const WAITS = "touch started; until [ -e ../go ]; do sleep 0.1; done; echo late > a.txt";
const DONE = { text: "ANSWERED" };

async function session(driver, argv, ready, steps, options = {}) {
  const project = withTmux(await driver.project(steps, { files: { "a.txt": "start" }, ...options }));
  await project.belay(["hooks", "install", "--user", "--agent", driver.name]);
  project.prepareInteractive();
  await project.startSession("live", ...argv);
  await project.sees("live", ready);
  const hasJobs = (jobs) => expect.poll(project.jobs, COMMAND_POLL).toMatchObject(jobs);
  async function undoesLateWrite() {
    project.write("../go", "");
    await hasJobs([{ state: "done" }]);
    expect(project.read("a.txt")).toBe("late\n");
    await project.belay(["rollback", "last", "--scope", "task_start", "--yes"]);
    expect(project.read("a.txt")).toBe("start");
  }
  return { ...project, hasJobs, undoesLateWrite };
}

claudeDriver.describe("Claude Code", () => {
  it("goes on with its task when the person types while a command runs", async () => {
    const argv = ["claude", "--permission-mode", "default", "--allowedTools=Bash"];
    const project = await session(claudeDriver, argv, /❯/, [{ sh: "sh waits.sh" }, DONE], {
      files: { "a.txt": "start", "waits.sh": WAITS },
    });
    await project.say("live", "Work on it");
    await expect.poll(async () => project.exists("started") || project.screen("live")).toBe(true);
    await project.say("live", "And be quick");
    await expect
      .poll(async () => (await project.belay(["logs", "last"])).stdout, COMMAND_POLL)
      .toContain("And be quick");
    await project.undoesLateWrite();
  });

  it("is charged only for its own prompt when Belay resumes it", async () => {
    const steps = [{ text: "First.", outputTokens: 4000 }, { sh: "ls", outputTokens: 6000 }, { sh: "ls" }, DONE];
    const project = await claudeDriver.project(steps, { budget: { token_budget_per_task: 5000 } });
    await project.belay(["hooks", "install", "--user", "--agent", "claude"]);
    await project.byHand("One.");
    const first = project.model.tokens();
    await project.exec(["claude", "-p", "--continue", "--allowedTools", "Bash"], { input: "Two." });
    const { json } = await project.belay(["resume", "last", "--tokens", "5000", "--json"]);
    expect({ state: json.state, tokens: json.usage.tokens }).toEqual({
      state: "done",
      tokens: project.model.tokens() - first,
    });
  });
});

codexDriver.describe("Codex", () => {
  const argv = ["codex", "--no-daemon", "-s", "danger-full-access", "-a", "never"];

  it("waits for a command that outlives its answer, and fails with its provider", async () => {
    const project = await session(codexDriver, argv, /›/, [
      shell(WAITS, { yield_time_ms: 500 }),
      DONE,
      { quota: true },
    ]);
    await project.say("live", "Work on it");
    await project.sees("live", /ANSWERED/);
    await project.undoesLateWrite();
    await project.say("live", "Once more");
    await project.hasJobs([{ state: "done" }, { state: "failed" }]);
  });
});

geminiDriver.describe("Gemini CLI", () => {
  it("waits for a command that outlives its answer, and ends when a request is interrupted", async () => {
    const steps = [
      tool("run_shell_command", { command: WAITS, is_background: true }),
      DONE,
      () => new Promise(() => {}),
    ];
    const project = await session(geminiDriver, ["gemini", "--approval-mode=yolo"], /Type your message/, steps);
    await project.say("live", "Work on it");
    await project.sees("live", /ANSWERED/);
    await project.undoesLateWrite();
    await project.say("live", "Once more");
    await project.sees("live", /esc to cancel/);
    await project.hasJobs([{ state: "done" }, { state: "running" }]);
    await project.tmux("send-keys", "-t", "=live:", "Escape");
    await project.hasJobs([{ state: "done" }, { state: "done", answer: null }]);
  });
});
