import { join } from "node:path";
import { sql } from "kysely";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { AGENTS } from "../../src/agents/index.ts";
import { loadConfig } from "../../src/config/load.ts";
import { policyFor } from "../../src/config/policy.ts";
import { hashOf } from "../../src/core/audit/chain.ts";
import { LEASE_MS } from "../../src/core/clock.ts";
import { NEW_JOB_GUARD } from "../../src/core/guard-state.ts";
import { NO_TOKENS } from "../../src/core/spend.ts";
import { systemClock } from "../../src/host/clock.ts";
import { listAttempts } from "../../src/store/attempts.ts";
import { readEntries } from "../../src/store/audit.ts";
import { findJob } from "../../src/store/jobs.ts";
import { openStore } from "../../src/store/store.ts";
import { verifyStore } from "../../src/supervisor/audit/trail.ts";
import { writeAudit } from "../../src/supervisor/audit/write.ts";
import { effectsOfJob } from "../../src/supervisor/effects/in-job.ts";
import { freshKey, resolveJob } from "../../src/supervisor/find-job.ts";
import { commitInputs } from "../../src/supervisor/guard/commit.ts";
import { AttemptWriter } from "../../src/supervisor/guard/writer.ts";
import { beginAttempt } from "../../src/supervisor/jobs/begin.ts";
import { reclaim } from "../../src/supervisor/jobs/reclaim.ts";
import { readRecord } from "../../src/supervisor/jobs/record.ts";
import { refuseCircularWait, submitRequest } from "../../src/supervisor/jobs/request.ts";
import { submitJob } from "../../src/supervisor/jobs/submit.ts";
import { openRuntime } from "../../src/supervisor/runtime.ts";
import { openJobService } from "../../src/supervisor/service/job-service.ts";
import { runAttempt } from "../../src/supervisor/worker/run-attempt.ts";
import { shell } from "../kit/guard.ts";
import { describeNeeding } from "../kit/needs.ts";
import { hasPostgres, startCluster } from "../kit/postgres.ts";
import { makeProject, scriptedProject, tempFolder } from "../kit/project.ts";

async function start(rt, { project = "p", prompt = "task", id = undefined } = {}) {
  const policy = policyFor(loadConfig(tempFolder(), AGENTS, process.env), { target: { lane: "claude" }, limits: {} });
  policy.lane.concurrency = 1000;
  const key = id ? { project, id } : await freshKey(rt, project);
  const submission = { project, workspace: `/w/${key.id}`, prompt, policy };
  return (await rt.store.write(key, async (tx) => beginAttempt(rt, tx, await submitJob(rt, tx, key, submission)))).job;
}

const call = { type: "call", call: shell("ls") };
const usage = (output) => ({
  type: "usage",
  reply: { id: "m", model: null, tokens: { ...NO_TOKENS, output }, costUsd: null },
});

function storeContract(freshEnv) {
  async function open(env = undefined) {
    const rt = await openRuntime(env ?? { BELAY_HOME: tempFolder(), ...(await freshEnv()) });
    onTestFinished(() => rt.store.close());
    let nowMs = 1_800_000_000_000;
    return { ...rt, clock: { ...systemClock, nowMs: () => nowMs }, advance: (ms) => (nowMs += ms) };
  }
  const run = (rt, statement) => rt.store.write({ project: "p", id: "test" }, ({ db }) => statement.execute(db));
  const problems = async (rt) => (await verifyStore(rt.store, "p", rt.signer)).problems;

  it("keeps any text whole", async () => {
    const rt = await open();
    const prompt = "a\0b '); drop table jobs; -- 한글 \ud800 🙂";
    const job = await start(rt, { prompt });
    expect(await rt.store.read((tx) => findJob(tx, job))).toEqual(job);
    expect(await problems(rt)).toEqual([]);
  });

  it("keeps projects apart, and names jobs by prefix and by order", async () => {
    const rt = await open();
    for (const [project, id] of [
      ["p", "ffff0000"],
      ["p", "ab120000"],
      ["p", "ab340000"],
      ["q", "ab120000"],
    ])
      await start(rt, { project, id });
    expect((await openJobService(rt, { project: "p" }).list({ limit: 9 })).map(({ id }) => id)).toEqual([
      "ab340000",
      "ab120000",
      "ffff0000",
    ]);
    const named = await Promise.all(["last", "AB1", "f"].map((name) => resolveJob(rt, "p", name)));
    expect(named.map(({ id }) => id)).toEqual(["ab340000", "ab120000", "ffff0000"]);
    await expect(resolveJob(rt, "p", "ab")).rejects.toThrow("Give more of the id");
    await expect(resolveJob(rt, "q", "f")).rejects.toThrow("no job");
  });

  it("commits a change and its entries together, or neither", async () => {
    const rt = await open();
    const key = { project: "p", id: "00000001" };
    const failing = rt.store.write(key, async (tx) => {
      await submitJob(rt, tx, key, {
        prompt: "x",
        workspace: "/w",
        policy: { lane: { name: "l" }, role: { name: "r" }, budget: {} },
      });
      throw new Error("crash");
    });
    await expect(failing).rejects.toThrow("crash");
    expect(await verifyStore(rt.store, "p", rt.signer)).toEqual({ entries: 0, chains: 0, problems: [] });
  });

  it("throws the first fault of a transaction, though nothing reads after it, and keeps none of it", async () => {
    const rt = await open();
    const failing = rt.store.write({ project: "p", id: "test" }, async ({ db }) => {
      await db.updateTable("schema_version").set({ version: 99 }).execute();
      await db.insertInto("schema_version").values({ version: null }).execute();
      await db.deleteFrom("schema_version").execute();
    });
    await expect(failing).rejects.toThrow(/not.null/i);
    const rows = await rt.store.read(({ db }) => db.selectFrom("schema_version").selectAll().execute());
    expect(rows.map(({ version }) => version < 99)).toEqual([true]);
  });

  it("lets no attempt claim an effect after a takeover", async () => {
    const rt = await open();
    const job = await start(rt);
    const port = effectsOfJob({
      rt,
      job,
      attempt: { number: 1 },
      mode: { role: job.policy.role },
      writer: new AttemptWriter(rt, job, 1),
      sandbox: { access: null },
    });
    const claim = (id) =>
      port.claim({
        action: { id, name: "pay", grade: "R0", payload: 1 },
        token: id,
        process: rt.launcher.self(),
        timeoutMs: 1000,
      });
    expect(await claim("before")).toMatchObject({ type: "run" });
    rt.advance(LEASE_MS + 1);
    await reclaim(rt, job);
    await expect(claim("after")).rejects.toMatchObject({ code: "job_stopped" });
  });

  it("launches nothing for an attempt that was taken over before it got that far", async () => {
    const rt = await open();
    const job = await start(rt);
    const [attempt] = await rt.store.read((tx) => listAttempts(tx, job));
    rt.advance(LEASE_MS + 1);
    await reclaim(rt, job);
    const launch = vi.fn(() => Promise.reject(new Error("launched")));
    const policy = { ...job.policy, lane: { ...job.policy.lane, agent: "command" }, snapshots: { enabled: false } };
    const begun = { job: { ...job, policy }, attempt, spend: NEW_JOB_GUARD.spend, unsandboxed: "off" };
    const foreground = { signal: new AbortController().signal };
    const running = runAttempt({ ...rt, launcher: { ...rt.launcher, launch } }, begun, foreground);
    await expect(running).rejects.toMatchObject({ code: "lease_lost" });
    expect(launch).not.toHaveBeenCalled();
  });

  it("renews a lease with each commit, and fences out its holder after a takeover", async () => {
    const rt = await open();
    const job = await start(rt);
    rt.advance(LEASE_MS - 1);
    await commitInputs(rt, job, 1, [call]);
    rt.advance(LEASE_MS - 1);
    expect(await reclaim(rt, job)).toBeNull();
    rt.advance(2);
    expect(await reclaim(rt, job)).toEqual({ id: job.id, state: "queued", stopped_processes: 0 });
    await expect(commitInputs(rt, job, 1, [usage(5)])).rejects.toMatchObject({ code: "lease_lost" });
    expect(await readRecord(rt, job)).toMatchObject({
      state: "queued",
      usage: { tokens: null },
      attempts: [{ ending: "lost" }],
    });
  });

  it("lets a holder that slept past its lease go on, if nobody took over", async () => {
    const rt = await open();
    const job = await start(rt);
    rt.advance(LEASE_MS * 100);
    expect((await commitInputs(rt, job, 1, [call])).response).toEqual({ verdict: "allow" });
  });

  it("charges a reply once across a restart", async () => {
    const rt = await open();
    const job = await start(rt);
    await commitInputs(rt, job, 1, [usage(2), usage(150)]);
    const restarted = await open(rt.env);
    await commitInputs(restarted, job, 1, [usage(2), usage(150)]);
    expect((await readRecord(restarted, job)).usage.tokens).toBe(150);
  });

  it("loses no update between connections", async () => {
    const rt = await open();
    const job = await start(rt);
    const other = await open(rt.env);
    await Promise.all(
      Array.from({ length: 600 }, (_, n) =>
        commitInputs(n % 2 ? rt : other, job, 1, [call, { type: "tick", elapsedMs: 1000 }]),
      ),
    );
    expect((await readRecord(rt, job)).usage.time_s).toBe(600);
    expect(await verifyStore(rt.store, "p", rt.signer)).toMatchObject({ entries: 604, problems: [] });
  });

  it("migrates once and makes one key when several processes start together", async () => {
    const project = makeProject({ env: await freshEnv() });
    const results = await Promise.all(Array.from({ length: 6 }, () => project.belay(["run", "--", "true"])));
    expect(results.map(({ code, stderr }) => code && stderr)).toEqual(Array(6).fill(0));
    expect((await project.belay(["audit", "verify", "--json"])).json).toMatchObject({ ok: true, chains: 7 });
  });

  it("refuses a database from a newer release, untouched", async () => {
    const rt = await open();
    await run(rt, sql`update schema_version set version = 9999`);
    await expect(openRuntime(rt.env)).rejects.toMatchObject({ code: "store_too_new" });
    expect((await run(rt, sql`select version from schema_version`)).rows).toEqual([{ version: 9999 }]);
  });

  it.each([
    [
      "an edited entry",
      [sql`update audit_entries set event = '{"type":"notice"}' where chain = '00000001' and seq = 2`],
      "was edited",
    ],
    ["a removed entry", [sql`delete from audit_entries where chain = '00000001' and seq = 2`], "removed"],
    ["a cut tail", [sql`delete from audit_entries where chain = '00000001' and seq = 3`], "was cut"],
    ["a head moved back", [sql`update audit_heads set seq = 2 where chain = '00000001'`], "does not match its seal"],
    [
      "a job removed whole",
      [
        sql`delete from audit_entries where chain <> 'project'`,
        sql`delete from audit_heads where chain <> 'project'`,
        sql`delete from jobs`,
      ],
      "removed whole",
    ],
    ["an emptied trail", [sql`delete from audit_entries`, sql`delete from audit_heads`], "has no chain"],
  ])("finds %s", async (_, statements, problem) => {
    const rt = await open();
    await commitInputs(rt, await start(rt, { id: "00000001" }), 1, [call]);
    expect(await problems(rt)).toEqual([]);
    for (const statement of statements) await run(rt, statement);
    expect((await problems(rt)).join()).toContain(problem);
  });

  it("admits no more than a lane's limit of jobs that race, and charges a parent with children that race", async () => {
    const rt = await open();
    const origin = { project: "p", config: loadConfig(tempFolder(), AGENTS, process.env) };
    const order = { target: { lane: "claude" }, limits: {}, prompt: "task", role: "planner", sandbox: "off" };
    const race = (count, from) =>
      Promise.all(
        Array.from({ length: count }, async () => {
          const { job } = await submitRequest(rt, from, order);
          return rt.store.write(job, (tx) => beginAttempt(rt, tx, job));
        }),
      );
    const begun = (await race(9, origin)).filter(({ type }) => type === "begun");
    expect(begun).toHaveLength(4);
    const children = await race(6, { ...origin, parent: { job: begun[0].job, attempt: 1 } });
    await Promise.all(children.map(({ job }) => commitInputs(rt, job, 1, [usage(10)])));
    expect([(await readRecord(rt, begun[0].job)).usage.tokens, await problems(rt)]).toEqual([60, []]);
  });

  it("refuses the child that would make two sessions wait for each other", async () => {
    const rt = await open();
    const inSession = async (name, ties = {}) => {
      const policy = policyFor(loadConfig(tempFolder(), AGENTS, process.env), {
        target: { lane: "claude" },
        limits: {},
        role: "planner",
      });
      const key = await freshKey(rt, "p");
      const submission = {
        project: "p",
        workspace: "/w",
        prompt: "x",
        policy,
        session: { name, socket: "s" },
        ...ties,
      };
      await rt.store.write(key, async (tx) => beginAttempt(rt, tx, await submitJob(rt, tx, key, submission)));
      return { project: "p", ancestors: [key.id] };
    };
    const [ofA, ofB] = [await inSession("a"), await inSession("b")];
    await rt.store.read((tx) => refuseCircularWait(tx, ofA, "b"));
    await inSession("b", ofA);
    await expect(rt.store.read((tx) => refuseCircularWait(tx, ofB, "a"))).rejects.toThrow("would wait for ever");
  });

  it("does not let a later seal vouch for a chain whose hashes were recomputed", async () => {
    const rt = await open();
    const job = await start(rt);
    let last: object;
    await rt.store.read(async (tx) => {
      for await (last of readEntries(tx, "p", { chain: job.id, seq: 0 }));
    });
    const event = { type: "notice", text: "forged" };
    const hash = hashOf({ ...last, event });
    await run(
      rt,
      sql`update audit_entries set event = ${JSON.stringify(event)}, hash = ${hash} where hash = ${last.hash}`,
    );
    await run(rt, sql`update audit_heads set hash = ${hash} where chain = ${job.id}`);
    await rt.store.write(job, (tx) => writeAudit(rt, tx, job, [{ type: "notice", text: "later" }]));
    expect(await problems(rt)).toEqual([expect.stringContaining("no valid seal")]);
  });
}

/** The agent waits for `go`, makes one more call and answers. `outage` must create `go` while the store is away. */
async function survives(env, outage) {
  const project = scriptedProject(
    [[{ sh: "touch ready; until [ -e go ]; do sleep 0.05; done" }, { sh: "touch after" }, { end: "ok" }]],
    { env },
  );
  const running = project.run();
  await expect.poll(() => project.exists("ready")).toBe(true);
  await outage(project, async () => {
    project.write("go", "");
    await systemClock.sleep(1500);
    expect(project.exists("after")).toBe(false);
  });
  expect((await running).json).toMatchObject({ state: "done", attempts: [{ number: 1 }] });
  expect([project.exists("after"), (await project.belay(["audit", "verify"])).code]).toEqual([true, 0]);
}

describe("the store on SQLite", () => {
  storeContract(async () => ({}));

  it("holds calls through a short outage, and interrupts nothing", () =>
    survives({}, async (project, meanwhile) => {
      const store = await openStore({ file: join(project.env.BELAY_HOME, "belay.db") }, systemClock);
      await store.write({ project: "", id: "" }, meanwhile).finally(() => store.close());
    }));
});

describeNeeding("PostgreSQL's initdb", hasPostgres, "the store on PostgreSQL", () => {
  let cluster: ReturnType<typeof startCluster>;
  beforeAll(() => {
    cluster = startCluster();
  });
  afterAll(() => cluster.remove());
  const freshEnv = async () => ({ BELAY_DATABASE_URL: await cluster.freshUrl() });

  storeContract(freshEnv);

  it("holds calls through a restart of the server, and interrupts nothing", async () =>
    survives(await freshEnv(), async (_, meanwhile) => {
      cluster.stop();
      await meanwhile().finally(cluster.start);
    }));

  it("lets a worker stop while the server is away", async () => {
    const worker = makeProject({ env: await freshEnv() }).belay(["worker"]);
    await expect.poll(() => worker.output.stderr).toContain("This is host");
    cluster.stop();
    worker.child.kill("SIGTERM");
    expect((await worker.finally(cluster.start)).code).toBe(0);
  });

  it("does not pass its address on to the agent", async () => {
    const project = makeProject({ env: await freshEnv() });
    expect((await project.belay(["run", "--", "sh", "-c", "echo ${BELAY_DATABASE_URL:-unset}"])).stdout).toBe(
      "unset\n",
    );
  });
});
