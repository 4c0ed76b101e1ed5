import { expect, it, onTestFinished } from "vitest";
import { LEASE_MS } from "../../../src/core/clock.ts";
import { GIVE_UP_MS } from "../../../src/core/notify/retry.ts";
import { waitingTargets } from "../../../src/store/outbox.ts";
import { checkNotifications } from "../../../src/supervisor/admin/check-notifications.ts";
import { configOf } from "../../../src/supervisor/config.ts";
import { claimMessage, settleMessage } from "../../../src/supervisor/notify/claims.ts";
import { notify } from "../../../src/supervisor/notify/notify.ts";
import { sendNow } from "../../../src/supervisor/notify/outbox.ts";
import { OutboxSender } from "../../../src/supervisor/notify/sender.ts";
import { inProcess, projectOf, receiver, webhook } from "../../kit/notify.ts";
import { describeOnBothStores } from "../../kit/postgres.ts";
import { MINUTE, supervisorOf } from "../../kit/supervisor.ts";

describeOnBothStores("the outbox", (freshEnv) => {
  async function outboxFor(...answers) {
    const hook = await receiver(...answers);
    const project = projectOf([webhook(hook)], { env: await freshEnv() });
    return { hook, project, ...(await inProcess(project)) };
  }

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
    expect({ atOnce: await triesAfter(0), beforeTheBackoffEnds: await triesAfter(1999) }).toEqual({
      atOnce: [false],
      beforeTheBackoffEnds: [],
    });
    await escalate("second");
    expect({ whenTheBackoffEnds: await triesAfter(1), beforeRetryAfter: await triesAfter(10 * MINUTE - 1) }).toEqual({
      whenTheBackoffEnds: [false],
      beforeRetryAfter: [],
    });
    expect({ afterADay: await triesAfter(GIVE_UP_MS), afterTwoDays: await triesAfter(GIVE_UP_MS) }).toEqual({
      afterADay: [false, true],
      afterTwoDays: [],
    });
    expect(await list()).toMatchObject([
      { state: "failed", tries: 3, error: "it answered HTTP 500", next_try_at: null },
    ]);
    expect(log).toEqual([expect.stringMatching(/ NOTIFY_FAILED receiver="webhook 127.0.0.1:\d+" why=.* tries=3 /)]);
    expect({ sent: await send(true), left: await list() }).toMatchObject({ sent: [{ ok: true }], left: [] });
    expect(new Set(hook.got.map(({ json }) => json.id)).size).toBe(2);
    expect(project.processes()).toBe(0);
  });

  it("is emptied once by two senders", async () => {
    const { hook, project, rt, write, post, list } = await outboxFor();
    await write(async (tx) => {
      for (let n = 0; n < 10; n++) await post(tx, `script ${n}`);
    });
    const faults = [];
    const senders = [rt, (await supervisorOf(project)).rt].map(
      (each) => new OutboxSender(each, project.dir, { fault: (error) => faults.push(error) }),
    );
    onTestFinished(() => senders.forEach((each) => void each.leave()));
    await Promise.all(senders.map((each) => each.run(({ hasWork }) => hasWork)));
    expect({
      received: hook.got.length,
      distinct: new Set(hook.got.map(({ body }) => body)).size,
      left: await list(),
      faults,
    }).toEqual({ received: 10, distinct: 10, left: [], faults: [] });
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
    const escalate = () =>
      write((tx) => notify(bare, tx, project.dir, configOf(project.dir, process.env).notify, occurrence));
    await escalate();
    expect(log).toEqual([expect.stringMatching(/NOTIFY_WAITING .*Set SIGNING/)]);
    expect({ withoutVariables: await sendNow(bare, project.dir, false), withVariables: await send() }).toMatchObject({
      withoutVariables: [],
      withVariables: [{ ok: true }],
    });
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
    expect({ count: kept.length, oldest: kept.at(-1).title }).toEqual({
      count: 100,
      oldest: "A script escalated: script 2",
    });
    const check = (env) =>
      checkNotifications(project.dir, configOf(project.dir, process.env).notify, { ...project.env, ...env });
    expect({ unset: await check({ CHAT: "" }), set: await check({ CHAT: "https://slack.example/x" }) }).toMatchObject({
      unset: { status: "fail", detail: "slack ${CHAT}: CHAT is not set" },
      set: { status: "warn", detail: expect.stringMatching(/^100 notifications not delivered/) },
    });
  });
});
