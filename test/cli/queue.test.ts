import { describe, expect, it } from "vitest";
import { makeProject, scriptedLane, usage } from "../kit/project.ts";
import { gate, open, sh, withQueue } from "../kit/queue.ts";

const queueOf = (config = undefined, more = {}) => withQueue(makeProject({ config, ...more }));
const program = (script, more = {}) => ({ agent: "command", command: ["sh", "-c", script, "sh", "{prompt}"], ...more });

describe("submit, worker and wait", () => {
  it("queues a job, says that no worker runs, and gives its result once one has", async () => {
    const project = queueOf();
    const submitted = await project.belay(["submit", ...sh("echo finished; echo x > made.txt")]);
    const id = submitted.stdout.trim();
    expect([submitted.code, submitted.stderr]).toEqual([0, expect.stringContaining("no worker is running")]);
    expect((await project.belay(["status"])).stdout).toContain("waits for a worker, as none is running");
    expect(project.exists("made.txt")).toBe(false);

    const waiting = project.belay(["wait", id]);
    expect((await project.drain()).json.jobs).toMatchObject([{ id, state: "done" }]);
    expect(await waiting).toMatchObject({ code: 0, stdout: "finished\n" });
    expect(project.read(`.belay/jobs/${id}/result.md`)).toBe("finished\n");
    const digest = (await project.belay(["status", "--since", "12h"])).stdout;
    for (const part of ["| finished", "Changed 1 path: made.txt", `Next: belay diff ${id}`, "1 job: 1 done."])
      expect(digest).toContain(part);
  });

  it("makes wait exit with the job's code", async () => {
    const project = queueOf();
    const [failing, slow] = [
      await project.submit(...sh("exit 7")),
      await project.submit("--time", "0.3s", ...sh("sleep 60")),
    ];
    await project.drain();
    expect([(await project.belay(["wait", failing])).code, (await project.belay(["wait", slow])).code]).toEqual([1, 3]);
  });

  it("gives one job for a key, however many race for it, and says when the task differs", async () => {
    const project = queueOf();
    const ids = await Promise.all([1, 2, 3, 4].map(() => project.submit("--key", "nightly", ...sh("echo >> runs"))));
    await project.drain();
    const again = await project.belay(["submit", "--key", "nightly", ...sh("echo other")]);
    expect(new Set([...ids, again.stdout.trim()]).size).toBe(1);
    expect(again.stderr).toContain("Its task differs");
    expect((await project.belay(["run", "--key", "nightly", ...sh("echo >> runs")])).code).toBe(0);
    expect(project.read("runs")).toBe("\n");
  });

  it("keeps a lane to its limit across two workers, and runs each job once", async () => {
    const script = `echo "$1" >> "$HOME/started"; ${gate("go")}`;
    const project = queueOf({ lanes: { slow: program(script, { concurrency: 2 }) } });
    const ids = [];
    for (const name of "abcde") ids.push(await project.submit("--agent", "slow", "--role", "reviewer", name));
    project.write("../user/started", "");
    const workers = [project.drain(), project.drain()];
    await project.reaches(ids[1], { state: "running" });
    await project.reaches(ids[4], { waits_for: "a free slot on lane slow, which runs 2 at a time" });
    expect((await project.jobs()).map(({ state }) => state)).toEqual([
      "running",
      "running",
      "queued",
      "queued",
      "queued",
    ]);
    open(project, "go");
    await Promise.all(workers);
    expect(project.read("../user/started").split("\n").sort().join("")).toBe("abcde");
  });

  it("lets one job at a time write a path, and others work beside it", async () => {
    const roles = { docs: { write: ["docs/**"] }, code: { write: ["src/**"] } };
    const lanes = { away: program("pwd", { workspace: "../tmp" }) };
    const project = queueOf({ roles, lanes });
    const held = sh(gate("go"));
    const [docs, code] = [
      await project.submit("--role", "docs", ...held),
      await project.submit("--role", "code", ...held),
    ];
    const [all, away] = [await project.submit(...sh("true")), await project.submit("--agent", "away", "x")];
    const worker = project.drain();
    await project.reaches(away, { state: "done", answer: `${project.base}/tmp` });
    expect(await project.show(code)).toMatchObject({ state: "running" });
    expect(await project.show(all)).toMatchObject({ waits_for: `job ${docs}, which may write the same files` });
    const foreground = project.belay(["run", ...sh("true")]);
    await expect.poll(() => foreground.output.stderr).toContain("which may write the same files");
    open(project, "go");
    expect([(await foreground).code, (await worker).json.jobs.length]).toEqual([0, 4]);
  });

  it("cancels a foreground job that is still waiting for its turn", async () => {
    const project = queueOf();
    const first = project.belay(["run", ...sh(gate("go"))]);
    await project.reaches("last", { state: "running" });
    const second = project.belay(["run", "--json", ...sh("touch ran")]);
    await expect.poll(() => second.output.stderr).toContain("waits for");
    second.child.kill("SIGINT");
    expect((await second).json).toMatchObject({ state: "cancelled", reason: "Cancelled by Ctrl-C.", attempts: [] });
    open(project, "go");
    expect([(await first).code, project.exists("ran")]).toEqual([0, false]);
  });

  it("keeps the machine awake only while jobs are pending", async () => {
    const project = queueOf();
    project.addProgram(
      "caffeinate",
      `#!/bin/sh\ntrap 'echo off >> "$HOME/gate-awake"; exit' TERM\necho "$*" >> "$HOME/gate-awake"\nwhile :; do sleep 1; done\n`,
    );
    const worker = project.belay(["worker"]);
    await project.submit(...sh(gate("awake")));
    await expect.poll(() => project.read("../user/gate-awake")).toBe(`-i -w ${worker.child.pid}\noff\n`);
    worker.child.kill("SIGTERM");
    expect((await worker).code).toBe(0);
  });
});

describe("a chain", () => {
  it("takes no link after one that has failed", async () => {
    const project = queueOf();
    const failed = (await project.belay(["run", "--json", ...sh("exit 1")])).json.id;
    expect(await project.belay(["submit", "--after", failed, ...sh("true")])).toMatchObject({ code: 5 });
  });

  it("goes on with a link that has started, though a follow-up of the one before is cancelled", async () => {
    const project = queueOf();
    const first = (await project.belay(["run", "--json", ...sh("true")])).json.id;
    const second = (await project.belay(["run", "--json", "--after", first, ...sh("test -e ready")])).json.id;
    await project.belay(["tell", first, "More."]);
    await project.belay(["cancel", first]);
    project.write("ready", "");
    expect((await project.belay(["resume", second, "--json"])).json.state).toBe("done");
  });

  it("waits for a person behind a blocked link, without holding up worker --once or wait", async () => {
    const project = queueOf({
      lanes: { bot: scriptedLane([{ end: "blocked:\n  - problem: Which database?" }], [{ end: "ok" }]) },
    });
    const first = await project.submit("--agent", "bot", "a");
    await project.submit("--after", "last", ...sh("true"));
    const last = await project.submit("--after", "last", ...sh("true"));
    await project.drain();
    expect(await project.belay(["wait", last])).toMatchObject({
      code: 3,
      stderr: expect.stringContaining(`decision on job ${first}`),
    });
    expect((await project.belay(["resume", first, "--queue", "--message", "SQLite", "--json"])).json.state).toBe(
      "queued",
    );
    await project.drain();
    expect((await project.jobs()).map(({ state }) => state)).toEqual(["done", "done", "done"]);
  });
});

describe("a worker that ends", () => {
  async function inMidJob(...flags) {
    const steps = [
      [usage("m1", 700), { sh: "touch half; sleep 600" }],
      [usage("m2", 50), { end: "finished" }],
    ];
    const project = queueOf({ lanes: { bot: scriptedLane(...steps) } });
    const id = await project.submit("--agent", "bot", ...flags, "task");
    const worker = project.belay(["worker"]);
    await expect.poll(() => project.exists("half")).toBe(true);
    return { project, id, worker };
  }

  it.each(["off", "auto"])(
    "loses no job and leaves no agent when it is killed, with the sandbox %s",
    async (sandbox) => {
      const { project, id, worker } = await inMidJob("--sandbox", sandbox);
      worker.child.kill("SIGKILL");
      await worker;
      expect((await project.drain()).stderr).toContain("It is back in the queue");
      expect(await project.show(id)).toMatchObject({
        state: "done",
        usage: { tokens: 750 },
        attempts: [{ ending: "lost" }, { cause: "restart" }],
      });
      expect(project.processes()).toBe(0);
    },
  );

  it("finishes its jobs after one signal, and puts them back after two", async () => {
    const { project, id, worker } = await inMidJob();
    worker.child.kill("SIGTERM");
    await expect.poll(() => worker.output.stderr).toContain("Taking no more jobs");
    const later = await project.submit("--role", "reviewer", ...sh("true"));
    await project.reaches(later, { waits_for: "a worker, as none is running" });
    expect((await project.show(id)).state).toBe("running");
    worker.child.kill("SIGTERM");
    expect([(await worker).code, (await project.show(id)).state, project.processes()]).toEqual([0, "queued", 0]);
  });

  it("has its plain program handed off by reconcile, not run again", async () => {
    const project = queueOf({ sandbox: "off" });
    const id = await project.submit(...sh("echo >> runs; sleep 600"));
    const worker = project.belay(["worker"]);
    await expect.poll(() => project.exists("runs")).toBe(true);
    expect((await project.belay(["reconcile"])).stdout).toContain("Nothing needed repair");
    worker.child.kill("SIGKILL");
    await worker;
    expect((await project.belay(["reconcile", "--json"])).json.repaired).toEqual([
      { id, state: "blocked", stopped_processes: expect.any(Number) },
    ]);
    await project.drain();
    expect([project.read("runs"), project.processes()]).toEqual(["\n", 0]);
    expect(project.read(`.belay/jobs/${id}/HANDOFF.md`)).toContain("safe to run twice");
  });
});

it("a job that names no lane goes to the agent that is installed", async () => {
  const project = queueOf();
  project.addProgram("opencode", "#!/bin/sh\nexit 1\n");
  // Only this folder, so that no agent of this machine is found.
  const { json } = await project.belay(["submit", "--json", "a"], { env: { PATH: project.path("../bin") } });
  expect(json.lane).toBe("opencode");
});
