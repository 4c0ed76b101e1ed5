import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { expect, it } from "vitest";
import { hostOf } from "../kit/fleet.ts";
import { describeOnPostgres } from "../kit/postgres.ts";
import { isAlive, makeProject, scriptedLane, usage } from "../kit/project.ts";
import { gate, open, sh, withQueue } from "../kit/queue.ts";
import { enrol } from "../kit/serve.ts";

describeOnPostgres("a fleet", (storeEnv) => {
  const fleetOf = async (lanes, options = {}) =>
    withQueue(makeProject({ env: await storeEnv(), config: { project: "shop", sandbox: "off", lanes }, ...options }));
  const program = (script, more = {}) => ({ agent: "command", command: ["sh", "-c", script], ...more });

  async function query(project, text) {
    const client = new pg.Client(project.env.BELAY_DATABASE_URL);
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }

  it("runs a job on the host that has its lane, in that host's checkout, and keeps its files there", async () => {
    const project = await fleetOf({ build: { agent: "command", command: ["./build.sh"] } });
    const [a, b] = [hostOf(project, "a"), hostOf(project, "b")];
    writeFileSync(join(b.dir, "build.sh"), "#!/bin/sh\npwd | tee built.txt", { mode: 0o755 });
    const workers = [await a.startWorker()];
    const id = await project.submit("--agent", "build", "--prompt", "Build.");
    await project.reaches(id, { waits_for: "a worker that has lane build" });
    workers.push(await b.startWorker());
    expect((await project.belay(["wait", id, "--json"])).json).toMatchObject({
      state: "done",
      host: b.id,
      answer: b.dir,
    });
    expect([project.read(`.belay/jobs/${id}/result.md`), existsSync(join(a.dir, ".belay"))]).toEqual([
      `${b.dir}\n`,
      false,
    ]);

    const elsewhere = await a.belay(["rollback", id, "--yes"]);
    expect([elsewhere.code, elsewhere.stderr]).toEqual([5, expect.stringContaining(`on host ${b.id}`)]);
    expect((await a.belay(["gc", "--older-than", "0s", "--json"])).json.removed).toEqual([]);
    expect((await b.belay(["diff", id])).stdout).toContain("built.txt");
    const next = await project.submit("--after", id, ...sh("cat built.txt"));
    await project.reaches(next, { state: "done", host: b.id });
    const typed = await a.belay(["run", "--json", "--after", next, ...sh("cat built.txt")]);
    expect(typed.stderr).toContain(`a worker on host ${b.id}`);
    expect(typed.json).toMatchObject({ state: "done", host: b.id, answer: b.dir });

    const { checks } = (await a.belay(["doctor", "--json"])).json;
    expect(checks.find(({ name }) => name === "fleet").detail).toMatch(new RegExp(`${b.id} \\([^)]*build`));

    const keys = workers.map(({ output }) => /with key (\S+)/.exec(output.stderr)[1]);
    const { problems } = (await project.belay(["audit", "verify", "--json"])).json;
    expect(problems.map((problem) => /key (\S+),/.exec(problem)[1]).sort()).toEqual(keys.toSorted());
    expect((await project.belay(["audit", "trust", ...keys, "--json"])).json.keys).toContainEqual({
      name: keys[1],
      host: b.id,
      trusted: true,
    });
    expect((await project.belay(["audit", "verify", "--json"])).json).toMatchObject({ ok: true });
  });

  it("spreads a lane's slots over its hosts, and drains a worker on SIGTERM", async () => {
    const project = await fleetOf({ wait: program(gate("go"), { concurrency: 2 }) });
    const [a, b] = [hostOf(project, "a"), hostOf(project, "b")];
    const [leaving] = [await a.startWorker(), await b.startWorker()];
    await expect.poll(() => query(project, "select id from workers")).toHaveLength(2);
    // Each reads its peers before it shows itself again.
    const [{ seen }] = await query(project, "select max(seen_at) as seen from workers");
    await expect
      .poll(() => query(project, `select id from workers where seen_at > ${Number(seen) + 1000}`))
      .toHaveLength(2);
    const ids = [];
    for (const n of [1, 2, 3])
      ids.push(await project.submit("--agent", "wait", "--role", "planner", "--prompt", `Job ${n}`));
    const running = async () =>
      (await project.jobs())
        .filter(({ state }) => state === "running")
        .map(({ host }) => host)
        .sort();
    await expect.poll(running).toEqual([a.id, b.id]);
    expect((await project.show(ids[2])).waits_for).toContain("a free slot");
    leaving.child.kill("SIGTERM");
    await expect.poll(() => query(project, "select id from workers")).toHaveLength(1);
    open(project, "go");
    expect((await leaving.ended()).code).toBe(0);
    await project.reaches(ids[2], { state: "done", host: b.id });
    expect((await project.jobs()).map(({ state, attempts }) => [state, attempts.length])).toEqual(
      Array(3).fill(["done", 1]),
    );
  });

  it("starts a job over on another host once its own has gone, whatever the hosts' clocks say", async () => {
    const project = await fleetOf({
      bot: scriptedLane([usage("a", 100), { sh: `test $BELAY_HOST = b || sh ../../stray.sh` }, { end: "Done." }]),
    });
    project.write("../stray.sh", `echo $$ > $TMPDIR/stray; ${gate("never")}`);
    project.write("../ahead.cjs", "const now = Date.now; Date.now = () => now() + 3_600_000;");
    const [a, b] = [
      hostOf(project, "a"),
      hostOf(project, "b", { NODE_OPTIONS: `--require ${project.path("../ahead.cjs")}` }),
    ];
    const first = await a.startWorker();
    const id = await project.submit("--agent", "bot", "--prompt", "Do it.");
    await project.reaches(id, { state: "running", usage: { tokens: 100 } });
    await expect.poll(() => project.exists("../tmp/stray")).toBe(true);
    expect((await b.belay(["reconcile", "--json"])).json.repaired).toEqual([]);
    await b.startWorker();
    first.child.kill("SIGKILL");
    await first.ended();
    // In place of half a minute of waiting.
    await query(
      project,
      "update attempts set lease_expires_at = lease_expires_at - 30000; update workers set seen_at = 0",
    );
    await project.reaches(id, { state: "done", host: b.id, attempts: [{ ending: "lost" }, { cause: "restart" }] });
    expect(project.read("../tmp/agent.jsonl")).toContain("ran on another machine");
    const stray = project.read("../tmp/stray").trim();
    expect(isAlive(stray)).toBe(true);
    await a.belay(["worker", "--once"]);
    expect(isAlive(stray)).toBe(false);
  });

  it("makes a worktree from the same commit in the other host's clone", async () => {
    const project = await fleetOf({}, { files: { "a.txt": "old\n" } });
    await project.exec([
      "sh",
      "-c",
      "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first",
    ]);
    const b = hostOf(project, "b");
    const id = await project.submit("--worktree", ...sh("echo new > a.txt"));
    await b.belay(["worker", "--once"]);
    const { state, worktree } = await project.show(id);
    expect([state, worktree.path]).toEqual(["done", join(project.base, `b/state-worktrees/checkout-${id}`)]);
    expect((await project.exec(["git", "show", `belay/${id}:a.txt`], { cwd: b.dir })).stdout).toBe("new\n");
    expect(readFileSync(join(b.dir, "a.txt"), "utf8")).toBe("old\n");

    await project.exec([
      "sh",
      "-c",
      "git -c user.name=t -c user.email=t@example.com commit -qm unpushed --allow-empty",
    ]);
    const next = await project.submit("--after", id, ...sh("cat a.txt"));
    await project.submit("--worktree", ...sh("true"));
    const { json, stderr } = await b.belay(["worker", "--once", "--json"]);
    expect([json.jobs, stderr]).toMatchObject([[{ id: next, answer: "new" }], expect.stringContaining("lacks commit")]);
  });

  it("falls back to a lane that only another host has, in that host's own folder", async () => {
    const first = {
      agent: "command",
      command: ["./first.sh"],
      fallback: ["second"],
      rerun: true,
      workspace: "../data",
    };
    const project = await fleetOf({
      first,
      second: { agent: "command", command: ["./second.sh"], workspace: "../data" },
    });
    const [a, b] = [hostOf(project, "a"), hostOf(project, "b")];
    for (const [name, script] of [
      ["a/data/first.sh", "echo 'API Error: 401 invalid api key' >&2; exit 1"],
      ["b/data/second.sh", "pwd"],
    ]) {
      project.write(`../${name}`, `#!/bin/sh\n${script}`);
      chmodSync(join(project.base, name), 0o755);
    }
    await a.startWorker();
    const id = await project.submit("--agent", "first", "--prompt", "Do it.");
    await project.reaches(id, { host: a.id, waits_for: "a worker that has lane second" });
    await b.belay(["worker", "--once"]);
    expect(await project.show(id)).toMatchObject({
      state: "done",
      lane: "second",
      answer: join(project.base, "b/data"),
    });
  });

  it("takes over an SQLite store whole, once, and not while it is in use", async () => {
    const env = await storeEnv();
    const project = withQueue(
      makeProject({
        config: { lanes: { bot: scriptedLane([usage("a", 7), { sh: "echo 한\\0 > a.txt" }, { end: "a\0b" }]) } },
      }),
    );
    await enrol(project);
    await project.belay(["run", "--agent", "bot", "Do it."]);
    const effect = ["effects", "run", "--id", "one", "--grade", "R0", ...sh("echo ran >> ran.txt")];
    await project.belay(effect);
    const worker = project.belay(["worker"]);
    const busy = await project.submit(...sh(gate("go")));
    await project.reaches(busy, { state: "running" });
    expect(await project.belay(["store", "copy"], { env })).toMatchObject({
      code: 5,
      stderr: expect.stringContaining("Stop it first"),
    });
    worker.child.kill("SIGTERM");
    open(project, "go");
    await worker;
    await project.submit(...sh("echo later"));

    const copied = await project.belay(["store", "copy", "--json"], { env });
    expect([copied.code, copied.json]).toMatchObject([0, { approvers_copied: true, projects: [{ problems: [] }] }]);
    for (const args of [
      ["audit", "show"],
      ["approvers", "list"],
      ["diff", (await project.jobs())[0].id],
    ])
      expect((await project.belay([...args, "--json"], { env })).json).toEqual(
        (await project.belay([...args, "--json"])).json,
      );
    await project.belay(effect, { env });
    expect(project.read("ran.txt")).toBe("ran\n");
    expect((await project.belay(["worker", "--once", "--json"], { env })).json.jobs).toMatchObject([
      { answer: "later" },
    ]);
    expect(await project.belay(["store", "copy"], { env })).toMatchObject({
      code: 5,
      stderr: expect.stringContaining("cannot be merged"),
    });
  });
});
