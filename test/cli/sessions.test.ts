import { join } from "node:path";
import { expect, it } from "vitest";
import { describeNeeding } from "../kit/needs.ts";
import { makeProject, ROOT } from "../kit/project.ts";
import { gate, open } from "../kit/queue.ts";
import { hasTmux } from "../kit/terminal.ts";
import { withTmux } from "../kit/tmux.ts";

const REPORTS = 'belay job ack $JOB && belay job done $JOB --result "did $JOB"';
const agent = (name, script = REPORTS, ...more) => [
  process.execPath,
  join(ROOT, "test/kit/terminal-agent.mjs"),
  name,
  script,
  ...more,
];

function setUp(lane = {}, config = {}) {
  const project = withTmux(
    makeProject({
      config: { ...config, lanes: { term: { agent: "command", foreground: "terminal-agent", ...lane } } },
    }),
  );
  const target = ["--agent", "term", "--agent-session", "tmux:worker-1"];
  return {
    ...project,
    target,
    async start(name, ...args) {
      await project.startSession(name, ...agent(name, ...args));
      await project.sees(name, /\S/);
    },
    run: (...args) => project.belay(["run", ...target, "--json", ...args]),
    prompts: (name) =>
      project
        .read(`../user/${name}.jsonl`)
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    wasTypedInto: (name) => project.exists(`../user/${name}.keys`),
  };
}

describeNeeding("tmux", hasTmux, "a job for an agent without hooks", () => {
  it("is delivered once, whole and unmixed, though two race and an Enter is swallowed", async () => {
    const project = setUp();
    await project.start("worker-1");
    const tasks = ["가", "나"].map(
      (mark) => `${`${mark} "한국어" 'text' $HOME \`id\` #{pane_id}\n\tnext line\n`.repeat(400)}end;`,
    );
    const runs = await Promise.all(tasks.map((task) => project.run("--role", "reviewer", "--prompt", task)));
    expect(runs.map(({ json }) => [json.state, json.answer])).toEqual(
      runs.map(({ json }) => ["done", `did ${json.id}`]),
    );
    expect(
      project
        .prompts("worker-1")
        .map((prompt) => prompt.split("## Task\n\n")[1])
        .sort(),
    ).toEqual(tasks);
    expect(project.prompts("worker-1")[0]).toContain("- Target Agent: term (session: tmux:worker-1)\n- Role: Reviewer");
    expect((await project.belay(["status"])).stdout).toContain("done (unguarded)");
  });

  it("cannot press a key through its text", async () => {
    const project = setUp();
    await project.start("worker-1");
    await project.run("--prompt", "a\u001b[201~\rb\u0003");
    expect(project.prompts("worker-1")).toEqual([expect.stringMatching(/a\ufffd\[201~\nb\ufffd$/)]);
  });

  it("fails, and is not pasted again, if it is never acknowledged", async () => {
    const project = setUp();
    await project.start("worker-1", "true");
    const { json } = await project.run("--idle", "5s", "task");
    expect([json.state, json.reason]).toEqual(["failed", expect.stringContaining("was not delivered")]);
    expect(project.prompts("worker-1")).toHaveLength(1);
    expect((await project.belay(["logs"])).stdout).not.toContain("delivered to");
  });

  it.each([
    ["is gone", (project) => project.tmux("kill-session", "-t", "=worker-1")],
    ["is at a shell (bash)", (project) => project.tmux("respawn-pane", "-k", "-t", "=worker-1:", "bash", "--norc")],
  ])("types nothing into a session that %s, or into one with a longer name", async (found, change) => {
    const project = setUp();
    for (const name of ["worker-10", "worker-1"]) await project.start(name);
    const id = await project.submit(...project.target, "task");
    await change(project);
    await project.drain();
    expect(await project.show(id)).toMatchObject({
      state: "failed",
      attempts: [],
      reason: expect.stringContaining(`worker-1 ${found}`),
    });
    expect(await project.belay(["submit", ...project.target, "task"])).toMatchObject({
      code: 5,
      stderr: expect.stringContaining(found),
    });
    expect([project.wasTypedInto("worker-10"), await project.screen("worker-1")]).toEqual([
      false,
      expect.not.stringContaining("Belay"),
    ]);
  });

  it("waits while a question shows, and says so", async () => {
    const project = setUp();
    await project.start("worker-1", REPORTS, "Run rm -rf build? (y/n)");
    const id = await project.submit(...project.target, "task");
    expect((await project.drain()).stderr).toContain("shows a question");
    project.belay(["worker"]);
    await project.reaches(id, {
      state: "queued",
      waits_for: "tmux session worker-1, which shows a question or a menu",
    });
    expect(project.wasTypedInto("worker-1")).toBe(false);
    await project.tmux("send-keys", "-t", "=worker-1:", "Enter");
    await project.reaches(id, { state: "done" });
  });

  it("is held to its checks, and can be rolled back", async () => {
    const project = setUp();
    await project.start("worker-1", "belay job ack; echo >> tries; belay job done");
    const { json } = await project.run("--check", "test $(wc -l < tries) = 2", "task");
    expect([json.state, project.prompts("worker-1")[1]]).toEqual([
      "done",
      expect.stringContaining("The task is not done yet"),
    ]);
    await project.belay(["rollback", "last", "--scope", "task_start", "--yes"]);
    expect(project.exists("tries")).toBe(false);
  });

  it("leaves a session that it did not start alive past its time, and is rolled back once that is idle", async () => {
    const project = setUp();
    await project.start(
      "worker-1",
      `belay job ack; touch made; ${gate("go").replace("do ", "do date +%N; ")}; belay job done`,
    );
    expect((await project.run("--time", "1s", "task")).json).toMatchObject({ state: "blocked", signal: "time" });
    const rollback = project.belay(["rollback", "last", "--yes"]);
    await expect.poll(() => rollback.output.stderr).toContain("waits for tmux session worker-1");
    expect(project.exists("made")).toBe(true);
    open(project, "go");
    expect([(await rollback).code, project.exists("made")]).toEqual([0, false]);
    await project.sees("worker-1", /stop working on it/);
  });

  it("starts the lane's agent where there is no session, keeps it when done, and ends it to stop", async () => {
    const project = setUp({ command: agent("worker-1", `[ -e hang ] && belay job ack && sleep 600; ${REPORTS}`) });
    expect([(await project.run("task")).json.state, await project.hasSession("worker-1")]).toEqual(["done", true]);
    await project.tmux("rename-session", "-t", "=worker-1", "other");
    project.write("hang", "");
    expect((await project.run("--time", "1s", "task")).json.state).toBe("blocked");
    expect([await project.hasSession("worker-1"), await project.hasSession("other")]).toEqual([false, true]);
  });

  it("binds what the agent delegates to the job's role", async () => {
    const project = setUp();
    await project.start(
      "worker-1",
      'belay job ack; belay job done --result "$(env -u TMUX belay submit --role worker -- true 2>&1)"',
    );
    expect((await project.run("--role", "planner", "task")).json.answer).toContain(
      "cannot delegate to the worker role",
    );
  });

  it("is handed off, not delivered twice, if its worker is killed", async () => {
    const project = setUp();
    await project.start("worker-1", "belay job ack; touch begun");
    const id = await project.submit(...project.target, "task");
    const worker = project.belay(["worker"]);
    await expect.poll(() => project.exists("begun")).toBe(true);
    worker.child.kill("SIGKILL");
    await project.drain();
    expect([(await project.show(id)).state, project.prompts("worker-1").length]).toEqual(["blocked", 1]);
  });

  it("is refused to a parent with a limited role, and to one that is itself in that session", async () => {
    const project = setUp();
    const delegate = "belay submit --agent term --agent-session tmux:worker-1 x";
    await project.start("worker-1", `belay job ack; belay job done --result "$(${delegate} 2>&1)"`);
    const planner = await project.belay(["run", "--role", "planner", "--", "sh", "-c", delegate]);
    expect(planner.stderr).toContain("cannot hold lane term to a role");
    expect((await project.run("task")).json.answer).toContain("would wait for ever");
  });

  it("is refused under sandbox: require, and without a session", async () => {
    const project = setUp({}, { sandbox: "require" });
    await project.start("worker-1");
    expect(await project.belay(["submit", ...project.target, "task"])).toMatchObject({
      code: 5,
      stderr: expect.stringContaining("requires a sandbox"),
    });
    expect(await project.belay(["submit", "--agent", "term", "task"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--agent-session"),
    });
    expect(await project.jobs()).toEqual([]);
  });
});
