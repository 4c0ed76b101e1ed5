import { createHmac } from "node:crypto";
import { rmSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { LEASE_MS } from "../../src/core/clock.ts";
import { GIVE_UP_MS } from "../../src/core/notify/retry.ts";
import { systemTable } from "../../src/host/processes/table.ts";
import { waitingTargets } from "../../src/store/outbox.ts";
import { saveServerUrl } from "../../src/store/servers.ts";
import { checkNotifications } from "../../src/supervisor/admin/check-notifications.ts";
import { recordError } from "../../src/supervisor/breakers/record.ts";
import { configOf } from "../../src/supervisor/config.ts";
import { cancelJob } from "../../src/supervisor/jobs/cancel.ts";
import { claimMessage, settleMessage } from "../../src/supervisor/notify/claims.ts";
import { registerSender } from "../../src/supervisor/notify/ensure-sender.ts";
import { notify } from "../../src/supervisor/notify/notify.ts";
import { listNotifications, sendNow, testReceivers } from "../../src/supervisor/notify/outbox.ts";
import { OutboxSender } from "../../src/supervisor/notify/sender.ts";
import { libraryProject, service } from "../kit/library.ts";
import { describeOnBothStores } from "../kit/postgres.ts";
import { makeProject, scriptedLane } from "../kit/project.ts";
import { sh } from "../kit/queue.ts";
import { MINUTE, supervisorOf } from "../kit/supervisor.ts";

const ALL = ["approval", "handoff", "trip", "finished"];
const KEY = "the key that signs the tests";
const SIGNING = `whsec_${btoa(KEY)}`;
const NEVER = new Promise(() => {});
const webhook = ({ url }, on = ALL) => ({ webhook: url, secret: "${SIGNING}", on });
const projectOf = (receivers, { env = {}, ...config } = {}) =>
  makeProject({
    config: { sandbox: "off", snapshots: { enabled: false }, notify: receivers, ...config },
    env: { SIGNING, ...env },
  });
const couriersOf = (project) => systemTable().filter((each) => each.argv().includes(`--linger=${project.dir}`));

/** Answers with each of `answers` in turn, and then with 200. */
async function receiver(...answers) {
  const got = [];
  const { url } = await service((request, body) => {
    const each = { path: request.url, headers: request.headers, body, json: JSON.parse(body), isOpen: true };
    request.socket.on("close", () => (each.isOpen = false));
    got.push(each);
    return answers.shift();
  });
  return {
    url,
    got,
    types: () => got.map(({ json }) => json.type),
    has: (count) => expect.poll(() => got.length).toBe(count),
  };
}

/** The supervisor on a clock of the test's, with a courier that runs only when it is told to. */
async function inProcess(project) {
  const supervisor = await supervisorOf(project);
  const { rt } = supervisor;
  registerSender(rt, project.dir, () => {});
  const write = (work) => rt.store.write({ project: project.dir, id: "test" }, work);
  const post = (tx, context) =>
    notify(rt, tx, project.dir, configOf(project.dir).notify, { type: "escalated", context, error: null });
  return {
    ...supervisor,
    write,
    post,
    escalate: (context = "deploy") => write((tx) => post(tx, context)),
    send: (all = false) => sendNow(rt, project.dir, all),
    list: () => listNotifications(rt, project.dir),
  };
}

describe("from the command", () => {
  it("tells each receiver of its kinds in its format, and keeps the variables from the job", async () => {
    const [hook, slack, ntfy] = [await receiver(), await receiver(), await receiver()];
    const secrets = { CHAT: `${slack.url}/T0/unguessable`, TOPIC: "my-topic", PASS: "tk_not_a_real_one" };
    const project = projectOf(
      [
        webhook(hook),
        { slack: "${CHAT}" },
        { ntfy: `${ntfy.url}/\${TOPIC}`, token: "${PASS}", on: "finished" },
        { command: ["sh", "-c", "env > command.env; cat >> events"], on: ["finished"] },
      ],
      {
        env: secrets,
        lanes: { bot: scriptedLane([{ run: "env > agent.env" }, { end: "It said $(touch pwned)." }]) },
        checks: ["env > check.env"],
      },
    );
    const { rt, write, list } = await inProcess(project);
    await write((tx) => saveServerUrl(tx, project.dir, "https://belay.example"));

    const { json: job } = await project.belay(["run", "--agent", "bot", "--json", "Ship it"]);
    const asked = await project.belay([
      "effects",
      "run",
      "--json",
      "--id",
      "mail",
      "--",
      "echo",
      "<!channel>",
      secrets.CHAT,
    ]);
    const { request } = asked.json.error;
    await expect.poll(list).toEqual([]);

    const [done, approval] = ["job.done", "approval.requested"].map((type) => hook.got[hook.types().indexOf(type)]);
    expect(done.json.data).toEqual({
      kind: "finished",
      project: project.dir,
      title: `Job ${job.id} is done: Ship it`,
      text: "Answer: It said $(touch pwned).",
      link: `https://belay.example/#/jobs/${job.id}`,
      command: `belay status ${job.id}`,
      job: job.id,
      request: null,
    });
    expect(approval.json.data).toMatchObject({
      text: expect.stringContaining("echo '<!channel>' [redacted]"),
      link: `https://belay.example/#/requests/${request}`,
      command: `belay approve ${request}`,
    });
    const signature = createHmac("sha256", KEY).update(
      `${done.json.id}.${done.headers["webhook-timestamp"]}.${done.body}`,
    );
    expect(done.headers).toMatchObject({
      "webhook-id": done.json.id,
      "webhook-signature": `v1,${signature.digest("base64")}`,
    });
    expect(slack.got).toMatchObject([{ path: "/T0/unguessable", body: expect.stringContaining("&lt;!channel&gt;") }]);
    expect(ntfy.got).toMatchObject([
      {
        path: "/",
        headers: { authorization: `Bearer ${secrets.PASS}` },
        json: { topic: "my-topic", click: done.json.data.link },
      },
    ]);
    expect([JSON.parse(project.read("events")).data, project.exists("pwned")]).toEqual([done.json.data, false]);

    const frozen = JSON.stringify(await rt.store.read(({ db }) => db.selectFrom("jobs").selectAll().execute()));
    const seen = ["agent.env", "check.env", "command.env"].map(project.read).join("") + frozen;
    expect(Object.values({ SIGNING, ...secrets }).filter((value) => seen.includes(value))).toEqual([]);
    await expect.poll(project.processes).toBe(0);
  });

  it("leaves one courier to retry, which ends when the store is removed", async () => {
    const hook = await receiver([500], ...Array(2).fill([503, { "retry-after": "3600" }]));
    const project = projectOf([webhook(hook, ["trip"])]);
    const trip = (name) => project.belay(["breaker", "record-error", "--context", name, "--threshold", "1"]);
    await trip("first");
    const { list } = await inProcess(project);
    await expect.poll(list).toMatchObject([{ tries: 2 }]);
    await trip("second");
    await hook.has(3);
    expect(hook.got[1].json).toEqual(hook.got[0].json);
    await expect.poll(() => couriersOf(project).length).toBe(1);
    expect((await project.belay(["notify", "list"])).stdout).toMatch(
      /opened: first\n +it answered HTTP 503; tried 2 times; next in/,
    );

    rmSync(project.env.BELAY_HOME, { recursive: true, maxRetries: 5 });
    await expect.poll(project.processes).toBe(0);
    await project.belay(["notify", "send", `--linger=${project.dir}`]);
    expect(project.exists(project.env.BELAY_HOME)).toBe(false);
  });

  it("has a worker send for itself, and hand on what it has not sent when it stops", async () => {
    const hook = await receiver(NEVER);
    const project = projectOf([webhook(hook)]);
    await project.belay(["submit", ...sh("true")]);
    const worker = project.belay(["worker"]);
    await hook.has(1);
    expect(couriersOf(project)).toEqual([]);
    worker.child.kill("SIGTERM");
    expect((await worker).code).toBe(0);
    await hook.has(2);
    expect(hook.got[1].json).toEqual(hook.got[0].json);
  });

  it("tells from a hook that an agent was stopped, and not that a prompt has ended", async () => {
    const hook = await receiver();
    const project = projectOf([webhook(hook)], { lanes: { claude: { budget: { token_budget_per_task: 10 } } } });
    const transcript = project.path("../transcript.jsonl");
    project.write(transcript, "");
    const fire = (name, more) => {
      const payload = {
        session_id: "s",
        cwd: project.dir,
        transcript_path: transcript,
        hook_event_name: name,
        ...more,
      };
      return project.belay(["hook", "claude"], { input: JSON.stringify(payload) });
    };
    await fire("UserPromptSubmit", { prompt: "First" });
    await fire("UserPromptSubmit", { prompt: "Second" });
    const message = { id: "m", model: "claude-sonnet-5", content: [], usage: { input_tokens: 99, output_tokens: 1 } };
    project.write(transcript, `${JSON.stringify({ type: "assistant", message })}\n`);
    const call = { tool_name: "Bash", tool_use_id: "a", tool_input: { command: "ls" }, tool_response: "" };
    await fire("PostToolBatch", { tool_calls: [call] });
    await expect.poll(hook.types).toEqual(["job.blocked"]);
    await expect.poll(project.processes).toBe(0);
    expect(hook.got.map(({ json }) => json.data.title)).toEqual([expect.stringMatching(/needs a decision: Second$/)]);
  });

  it("tells of an effect whose outcome is unknown, once", async () => {
    const hook = await receiver();
    const project = projectOf([webhook(hook)]);
    const run = () => project.belay(["effects", "run", "--id", "pay", "--grade", "R0", ...sh("kill -9 $$")]);
    expect([(await run()).code, (await run()).code]).toEqual([3, 3]);
    await expect.poll(project.processes).toBe(0);
    expect(hook.got).toMatchObject([{ json: { type: "effect.unknown", data: { kind: "handoff", link: null } } }]);
  });

  it("tells of what a program that uses the library did just before it was killed", async () => {
    const hook = await receiver();
    const project = await libraryProject({ config: { notify: [webhook(hook)] }, env: { SIGNING } });
    await project.node(`import { openBelay } from "belay-agents";
      await (await openBelay()).breaker("api", { threshold: 1 }).failed(new Error("boom"));
      process.kill(process.pid, "SIGKILL");`);
    await expect.poll(hook.types).toContain("script.tripped");
  });

  it("tests every receiver, and says what is wrong without giving an address away", async () => {
    const elsewhere = await receiver();
    const [good, moved] = [await receiver(), await receiver([307, { location: elsewhere.url }])];
    const project = projectOf(
      [
        webhook(good, ["trip"]),
        { slack: `${moved.url}/unguessable` },
        { slack: "${UNSET}" },
        { ntfy: "${ODD}" },
        { command: ["sh", "-c", "echo no pager >&2; exit 7"] },
        { command: ["./missing"] },
      ],
      { env: { ODD: "unguessable" } },
    );
    const { code, stdout, json } = await project.belay(["notify", "test", "--json"]);
    expect(json.deliveries.map(({ error }) => error)).toEqual([
      null,
      "it answered HTTP 307, and redirects are not followed",
      "UNSET is not set",
      "its address must be an http:// or https:// address",
      "it ended with exit code 7: no pager",
      "it could not be started (spawn ./missing ENOENT)",
    ]);
    expect([code, good.types(), elsewhere.got, stdout.includes("unguessable")]).toEqual([1, ["test"], [], false]);
    const inside = { env: { BELAY_URL: good.url, BELAY_TOKEN: "t" } };
    expect((await project.belay(["notify", "test"], inside)).code).toBe(5);
  });
});

describe("what is told", () => {
  it("is a job's request and its handoff, but no request that has been withdrawn", async () => {
    const hook = await receiver();
    const project = projectOf([webhook(hook)], {
      approvals: { wait: 0 },
      rules: [{ command: "echo ship", verdict: "ask" }],
      lanes: {
        asks: scriptedLane([{ sh: "echo ship" }]),
        spends: {
          ...scriptedLane([{ send: { type: "usage", id: "a", input_tokens: 99, output_tokens: 0 } }, { sh: "ls" }]),
          budget: { token_budget_per_task: 10 },
        },
      },
    });
    const { rt, run, send, advance } = await inProcess(project);
    const { id } = await run("asks", "First");
    await cancelJob(rt, { project: project.dir, id }, { trouble: () => {} });
    advance(1);
    await run("asks", "Second");
    advance(1);
    await run("spends", "Third");
    await send();
    expect(hook.types()).toEqual(["job.cancelled", "approval.requested", "job.blocked"]);
    expect(hook.got.slice(1).map(({ json }) => json.data)).toMatchObject([
      { title: expect.stringMatching(/: Second$/), text: expect.stringMatching(/^Action: echo ship\nWhy: /) },
      { kind: "handoff", text: expect.stringMatching(/^Why: .*\nA: /) },
    ]);
  });

  it("is a lane's trip, but neither a failed probe nor a breaker that only observes", async () => {
    const hook = await receiver();
    const lane = (mode) => ({ agent: "command", command: ["/nonexistent"], breakers: { threshold: 1, mode } });
    const project = projectOf([webhook(hook, ["trip"])], { lanes: { real: lane("enforce"), dry: lane("observe") } });
    const { run, send, advance } = await inProcess(project);
    await run("dry", "Observed");
    await run("real", "Trips");
    advance(46 * MINUTE);
    expect((await run("real", "Probes")).attempts).toHaveLength(1);
    await send();
    expect(hook.got).toMatchObject([
      { json: { type: "lane.tripped", data: { title: "Lane real tripped its infra breaker" } } },
    ]);
  });

  it("is a script's trip and its escalation, once each, and inside a job only the trip", async () => {
    const hook = await receiver();
    const project = projectOf([webhook(hook)]);
    const { rt, send, advance } = await inProcess(project);
    const fail = (context, root) =>
      recordError(
        rt,
        { project: project.dir, root },
        { context, message: "boom", chosen: { threshold: 1, onOpen: "escalate" } },
        configOf(project.dir),
      );
    await fail("outside", project.dir);
    advance(6 * MINUTE);
    await fail("outside", project.dir);
    await fail("inside", null);
    await send();
    expect(hook.got.map(({ json }) => json.data.title).sort()).toEqual([
      "A script escalated: outside",
      "A script's breaker opened: inside",
      "A script's breaker opened: outside",
    ]);
  });
});

it("stops waiting for a receiver, and stops its command, when the time is up", async () => {
  const hook = await receiver(NEVER);
  const project = projectOf([webhook(hook), { command: ["sleep", "600"] }]);
  const { rt } = await inProcess(project);
  const clock = { ...rt.clock, sleep: () => hook.has(1) };
  const results = await testReceivers({ ...rt, clock }, project.dir, configOf(project.dir).notify);
  expect([results.map(({ error }) => error), project.processes()]).toEqual([
    Array(2).fill("it gave no answer in 15s"),
    0,
  ]);
});

describeOnBothStores("the outbox", (freshEnv) => {
  async function outboxFor(...answers) {
    const hook = await receiver(...answers);
    const project = projectOf([webhook(hook)], { env: await freshEnv() });
    return { hook, project, ...(await inProcess(project)) };
  }

  it("lets a command exit while a receiver keeps silent, and outlasts a courier that is killed", async () => {
    const [silent, other] = [await receiver(NEVER), await receiver()];
    const project = projectOf([webhook(silent), webhook(other)], { env: await freshEnv() });
    expect((await project.belay(["run", ...sh("true")])).code).toBe(0);
    await Promise.all([silent.has(1), other.has(1)]);
    expect(silent.got[0].isOpen).toBe(true);

    for (const { pid } of couriersOf(project)) process.kill(pid, "SIGKILL");
    await expect.poll(project.processes).toBe(0);
    expect((await project.belay(["notify", "send", "--json"])).json).toMatchObject({ undelivered: 0 });
    expect(silent.got.map(({ body }) => body)).toEqual(Array(2).fill(silent.got[0].body));
  });

  it("holds nothing of a change that was not committed", async () => {
    const { write, post, list } = await outboxFor();
    await expect(write((tx) => post(tx, "a").then(() => Promise.reject(new Error("undone"))))).rejects.toThrow(
      "undone",
    );
    expect(await list()).toEqual([]);
  });

  it("backs off, heeds Retry-After for all of a receiver's, and gives up after a day with one line", async () => {
    const { hook, project, escalate, send, list, advance, log } = await outboxFor(
      [500],
      [429, { "retry-after": "600" }],
      [500],
    );
    const triesAfter = async (ms) => {
      advance(ms);
      return (await send()).map(({ ok }) => ok);
    };
    await escalate("first");
    expect([await triesAfter(0), await triesAfter(1999)]).toEqual([[false], []]);
    await escalate("second");
    expect([await triesAfter(1), await triesAfter(10 * MINUTE - 1)]).toEqual([[false], []]);
    expect([await triesAfter(GIVE_UP_MS), await triesAfter(GIVE_UP_MS)]).toEqual([[false, true], []]);
    expect(await list()).toMatchObject([
      { state: "failed", tries: 3, error: "it answered HTTP 500", next_try_at: null },
    ]);
    expect(log).toEqual([expect.stringMatching(/ NOTIFY_FAILED receiver="webhook 127.0.0.1:\d+" why=.* tries=3 /)]);
    expect([await send(true), await list()]).toMatchObject([[{ ok: true }], []]);
    expect(new Set(hook.got.map(({ json }) => json.id)).size).toBe(2);
    expect(project.processes()).toBe(0);
  });

  it("is emptied once by two couriers", async () => {
    const { hook, project, rt, write, post, list } = await outboxFor();
    await write(async (tx) => {
      for (let n = 0; n < 10; n++) await post(tx, `script ${n}`);
    });
    const faults = [];
    const couriers = [rt, (await supervisorOf(project)).rt].map(
      (each) => new OutboxSender(each, project.dir, { fault: (error) => faults.push(error) }),
    );
    onTestFinished(() => couriers.forEach((each) => void each.leave()));
    await Promise.all(couriers.map((each) => each.run(({ hasWork }) => hasWork)));
    expect([hook.got.length, new Set(hook.got.map(({ body }) => body)).size, await list(), faults]).toEqual([
      10,
      10,
      [],
      [],
    ]);
  });

  it("takes over from another host when its lease has run out, and ignores what that host says later", async () => {
    const { project, rt, escalate, send, list, advance } = await outboxFor([500]);
    await escalate();
    const [{ target }] = await rt.store.read((tx) => waitingTargets(tx, project.dir));
    const afar = { ...rt, launcher: { ...rt.launcher, self: () => ({ host: "afar", pid: 1, started: "" }) } };
    const { outgoing } = await claimMessage(afar, project.dir, target, rt.clock.nowMs());
    expect(await send()).toEqual([]);
    advance(LEASE_MS);
    expect(await send()).toHaveLength(1);
    await settleMessage(afar, outgoing, { why: "late", permanent: true });
    expect(await list()).toMatchObject([{ state: "waiting", tries: 1 }]);
  });

  it("leaves a notification to a process that has its variables, for a day", async () => {
    const { project, rt, write, send, list, advance, log } = await outboxFor();
    const bare = { ...rt, env: { ...rt.env, SIGNING: undefined } };
    const occurrence = { type: "escalated", context: "a", error: null };
    const escalate = () => write((tx) => notify(bare, tx, project.dir, configOf(project.dir).notify, occurrence));
    await escalate();
    expect(log).toEqual([expect.stringMatching(/NOTIFY_WAITING .*Set SIGNING/)]);
    expect([await sendNow(bare, project.dir, false), await send()]).toMatchObject([[], [{ ok: true }]]);
    await escalate();
    advance(GIVE_UP_MS);
    await sendNow(bare, project.dir, false);
    expect(await list()).toMatchObject([{ state: "failed", error: "SIGNING is not set" }]);
  });

  it("keeps the newest hundred that were refused, and the doctor shows them", async () => {
    const project = projectOf([{ slack: "${CHAT}" }], { env: { ...(await freshEnv()), CHAT: "no address" } });
    const { write, post, send, list, advance, rt } = await inProcess(project);
    advance(Date.now() - rt.clock.nowMs());
    await write(async (tx) => {
      for (let n = 0; n < 102; n++, advance(1)) await post(tx, `script ${n}`);
    });
    await send();
    const kept = await list();
    expect([kept.length, kept.at(-1).title]).toEqual([100, "A script escalated: script 2"]);
    const check = (env) => checkNotifications(project.dir, configOf(project.dir).notify, { ...project.env, ...env });
    expect([await check({ CHAT: "" }), await check({ CHAT: "https://slack.example/x" })]).toMatchObject([
      { status: "fail", detail: "slack ${CHAT}: CHAT is not set" },
      { status: "warn", detail: expect.stringMatching(/^100 notifications not delivered/) },
    ]);
  });
});

it("has the doctor warn of a receiver's script that agents can edit", async () => {
  const project = projectOf([{ command: ["/bin/sh", "page.sh"] }]);
  project.write("page.sh", "");
  const { checks } = (await project.belay(["doctor", "--json"], { env: { PATH: project.path("../bin") } })).json;
  expect(checks.at(-1)).toMatchObject({
    name: "notify",
    status: "warn",
    detail: expect.stringContaining("edit page.sh"),
  });
});
