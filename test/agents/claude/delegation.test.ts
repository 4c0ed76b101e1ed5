import { once } from "node:events";
import { expect, it } from "vitest";
import { bash, claudeProject, describeWithClaude, times, tool } from "../../kit/claude.ts";
import { initRepository } from "../../kit/git.ts";
import { withQueue } from "../../kit/queue.ts";
import { enrol, pendingRequests } from "../../kit/terminal.ts";
import { withTmux } from "../../kit/tmux.ts";
import { isWide, itSamples } from "../../kit/wide.ts";

const CLAUDE = ["claude", "--permission-mode", "default"];

async function liveProject(script, options = {}) {
  const project = withTmux(await claudeProject(script, options));
  await project.belay(["hooks", "install", "--user", "--agent", "claude"]);
  project.prepareInteractive();
  return project;
}

describeWithClaude("delegation to Claude Code", () => {
  it.runIf(isWide)(
    "turns five queued tasks into five branches that pass their checks, beside an untouched checkout",
    async () => {
      const names = ["a", "b", "c", "d", "e"];
      const script = Object.fromEntries(
        names.map((name) => [name, [bash(`cat .env dep > ${name}.txt`), { text: `Wrote ${name}.` }]]),
      );
      const config = { worktree: { copy: ".env", setup: "echo dep > dep" }, lanes: { claude: { concurrency: 2 } } };
      const project = withQueue(await claudeProject(script, { config, files: { ".gitignore": ".env\ndep\n" } }));
      const git = initRepository(project);
      project.write(".env", "key\n");
      const head = git("rev-parse", "HEAD");
      for (const name of names)
        await project.submit(
          "--worktree",
          "--check",
          `grep dep ${name}.txt`,
          "--prompt",
          `[[thread:${name}]] Write it.`,
        );
      await project.drain();

      const digest = (await project.belay(["status", "--since", "12h"])).stdout;
      for (const [index, { id, state, checks }] of (await project.jobs()).entries()) {
        expect([state, checks[0].ok, git("diff", "--name-only", "main", `belay/${id}`)]).toEqual([
          "done",
          true,
          `${names[index]}.txt`,
        ]);
        expect(digest).toContain(`Next: belay land ${id}`);
      }
      expect([git("rev-parse", "HEAD"), git("status", "--porcelain"), digest]).toEqual([
        head,
        "",
        expect.stringContaining("5 jobs: 5 done."),
      ]);
    },
  );

  itSamples(["in a job", "started by hand"])(
    "gives a lead %s the plan of a Planner in tmux, which cannot write and is not blamed",
    async (how) => {
      const submit =
        'belay submit --agent claude --agent-session tmux:planner --role Planner --prompt "[[thread:plan]] Plan it."';
      const project = await liveProject((made) => ({
        // The lead edits while the Planner's command runs, which lasts until it has.
        main: [
          bash(`${submit} && sleep 5 && for n in $(seq 60); do echo $n > lead.txt; sleep .1; done && belay wait last`),
          { text: "Led." },
        ],
        plan: [
          tool("Write", { file_path: made.path("plan.md"), content: "x" }),
          bash("sleep 6; cat lead.txt"),
          { text: "Step 1. Step 2." },
        ],
      }));
      await project.startSession("planner", ...CLAUDE);
      await project.sees("planner", /❯/);
      if (how === "in a job") await project.run();
      else {
        project.belay(["worker"]);
        await project.exec(["claude", "-p", "--allowedTools", "Bash"], { input: "Lead." });
      }
      expect(project.model.of("main").at(-1).told).toContain("Step 1. Step 2.");
      expect((await project.jobs()).find(({ role }) => role === "planner")).toMatchObject({
        state: "done",
        changes: { count: 0, unattributed: ["lead.txt"] },
      });
      expect([project.exists("plan.md"), await project.hasSession("planner")]).toEqual([false, true]);
    },
  );

  it("holds a bound session's call for approval, and skips the CLI's own dialog", async () => {
    const project = await liveProject([bash("touch one"), bash("touch two"), { text: "Both." }], {
      config: { rules: [{ command: "touch two", verdict: "ask" }] },
    });
    await project.startSession("live", ...CLAUDE);
    await project.sees("live", /❯/);
    const approver = await enrol(project);
    const running = project.run("--agent-session", "tmux:live", "--idle", "2s");
    const [request] = await pendingRequests(project);
    expect([project.exists("one"), project.exists("two")]).toEqual([true, false]);
    await project.belay(["approve", request.id], approver);
    expect([(await running).json.answer, project.exists("two")]).toEqual(["Both.", true]);
  });

  it("stops a loop in a person's session by denial, and denies calls once its supervisor is killed", async () => {
    const killed = new AbortController();
    const step = ({ history }) =>
      history.includes("Second.") ? once(killed.signal, "abort").then(() => bash("touch late")) : bash("cat missing");
    const project = await liveProject(times(20, () => step));
    await project.startSession("live", ...CLAUDE);
    await project.sees("live", /❯/);
    expect((await project.run("--agent-session", "tmux:live")).json).toMatchObject({
      state: "blocked",
      signal: "loop",
    });

    const second = project.belay(["run", "--agent-session", "tmux:live", "Second."]);
    await expect.poll(() => second.output.stderr).toContain("delivered to tmux session live");
    await expect.poll(() => project.model.of("main").at(-1).history).toContain("Second.");
    second.child.kill("SIGKILL");
    await second;
    killed.abort();
    await project.sees("live", /Belay has stopped job/);
    await project.belay(["reconcile"]);
    expect([project.exists("late"), await project.hasSession("live")]).toEqual([false, true]);
  });

  it("waits for the answer that follows a background command", async () => {
    const build = tool("Bash", { command: "sleep 2; touch built", run_in_background: true });
    const project = await liveProject([build, { text: "Waiting for the build." }, { text: "Built." }]);
    expect((await project.run("--agent-session", "tmux:live")).json).toMatchObject({
      answer: "Built.",
      changes: { count: 1 },
    });
  });

  itSamples(["Forget that", null])("fails a job that a person interrupts, and then types %j", async (typed) => {
    const project = await liveProject([bash("touch begun; sleep 600"), { text: "Another answer." }]);
    const running = project.run("--agent-session", "tmux:live");
    await expect.poll(() => project.exists("begun")).toBe(true);
    await project.tmux("send-keys", "-t", "=live:", "Escape");
    await project.sees("live", /Interrupted/);
    if (typed) await project.say("live", typed);
    expect((await running).json).toMatchObject({
      state: "failed",
      answer: null,
      reason: expect.stringContaining("interrupted"),
      attempts: [{}],
    });
  });

  it("starts a session with its own hooks where none are installed", async () => {
    const project = withTmux(await claudeProject([bash("touch made"), { text: "Made." }]));
    project.prepareInteractive();
    expect((await project.run("--agent-session", "tmux:new")).json).toMatchObject({
      state: "done",
      answer: "Made.",
      changes: { count: 1 },
    });
    expect(await project.hasSession("new")).toBe(true);
  });

  it("is not idle while the model is slow", async () => {
    const slow = () => new Promise((resolve) => setTimeout(resolve, 3000, { text: "At last." }));
    const project = await claudeProject([bash("true"), slow]);
    expect((await project.run("--idle", "1.5s")).json).toMatchObject({
      answer: "At last.",
      attempts: [{ ending: "answered" }],
    });
  });
});
