import { createHmac } from "node:crypto";
import { rmSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { saveServerUrl } from "../../src/store/servers.ts";
import { libraryProject } from "../kit/library.ts";
import { inProcess, KEY, NEVER, projectOf, receiver, SIGNING, webhook } from "../kit/notify.ts";
import { describeOnBothStores } from "../kit/postgres.ts";
import { scriptedLane } from "../kit/project.ts";
import { sh } from "../kit/queue.ts";
import { killAll, processesWhere } from "../kit/running.ts";

const couriersOf = (project) => processesWhere((each) => each.argv().includes(`--linger=${project.dir}`));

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
    // The supervisor stays, since this process stands in for the agent.
    await expect.poll(project.processes).toBe(1);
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

describeOnBothStores("the outbox", (freshEnv) => {
  it("lets a command exit while a receiver keeps silent, and outlasts a courier that is killed", async () => {
    const [silent, other] = [await receiver(NEVER), await receiver()];
    const project = projectOf([webhook(silent), webhook(other)], { env: await freshEnv() });
    expect((await project.belay(["run", ...sh("true")])).code).toBe(0);
    await Promise.all([silent.has(1), other.has(1)]);
    expect(silent.got[0].isOpen).toBe(true);

    await killAll(couriersOf(project));
    await expect.poll(project.processes).toBe(0);
    expect((await project.belay(["notify", "send", "--json"])).json).toMatchObject({ undelivered: 0 });
    expect(silent.got.map(({ body }) => body)).toEqual(Array(2).fill(silent.got[0].body));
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
