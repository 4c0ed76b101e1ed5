import { describe, expect, it } from "vitest";
import { agentLog, scriptedLane } from "../kit/project.ts";
import { MINUTE, supervised } from "../kit/supervisor.ts";

it("frees the slot and the workspace of a job that waits for approval, and takes it up again after", async () => {
  const push = { sh: "git push --force" };
  const { submit, work, jobs, show, enrol, pendingRequest, approve } = await supervised({
    approvals: { wait: "0s" },
    lanes: { bot: { ...scriptedLane([push], [push, { end: "pushed" }]), concurrency: 1 } },
  });
  const first = await submit("bot", "a");
  const second = await submit("bot", "b", { onAsk: "deny" });
  await work();
  expect((await jobs()).map(({ id, state }) => ({ id, state }))).toEqual([
    { id: first.id, state: "waiting" },
    { id: second.id, state: "done" },
  ]);
  await approve((await pendingRequest()).id, await enrol("lead"));
  await work();
  expect(await show(first.id)).toMatchObject({ state: "done", answer: "pushed" });
});

it("a chain passes each result on, and stops at a link that fails", async () => {
  const { submit, work, show } = await supervised({});
  const link = async (script, ...after) => (await submit(["sh", "-c", script], `sh -c ${script}`, { after })).id;
  const first = await link("echo the-plan");
  const second = await link("grep the-pla[n]; exit 1", first);
  const third = await link("touch third", "last");
  const fourth = await link("touch fourth", "last");
  expect((await show(second)).waits_for).toContain(`job ${first}, which it follows`);
  await work();
  expect(await show(second)).toMatchObject({ state: "failed", answer: "the-plan" });
  expect(await show(third)).toMatchObject({
    state: "cancelled",
    reason: expect.stringContaining(`job ${second}, which failed`),
  });
  expect(await show(fourth)).toMatchObject({ state: "cancelled", attempts: [] });
});

it("the brief states the role, the limits that really hold, and the evidence owed", async () => {
  const bot = { ...scriptedLane([]), budget: { time_budget_seconds: 600 } };
  const { project, submit, work } = await supervised({ lanes: { bot } });
  const { id } = await submit("bot", "Plan it.", { role: "Planner", checks: ["true"] });
  const brief = project.read(`.belay/jobs/${id}/brief.md`);
  expect(brief).toContain(`- Job ID: ${id}\n- Target Agent: bot\n- Role: Planner\n- Timeout: 600s\n- Idle: 120s\n`);
  for (const part of [
    "You may only read.",
    "## Evidence owed",
    "Check, run when you finish: true",
    "## Task\n\nPlan it.",
  ])
    expect(brief).toContain(part);
  await work();
  expect(agentLog(project)[0].brief).toBe(brief);
});

describe("idleness", () => {
  /** Starts a job that may be idle for one second. */
  async function start(steps, config = {}) {
    const supervisor = await supervised({ ...config, breakers: { threshold: 1 }, lanes: { bot: scriptedLane(steps) } });
    return { ...supervisor, running: supervisor.run("bot", "task", { idleMs: 1000 }) };
  }

  it("is a timeout failure", async () => {
    const { running } = await start([{ takesMs: 10 * MINUTE }]);
    expect(await running).toMatchObject({
      state: "blocked",
      attempts: [{ failure_class: "timeout", reason: expect.stringContaining("idle for 1s") }],
    });
  });

  it("sets in within the two seconds that the waits below take", async () => {
    const { running } = await start([{ takesMs: 2000 }]);
    expect((await running).attempts).toMatchObject([{ failure_class: "timeout" }]);
  });

  it.each([
    ["an open call", [{ sh: "true", takesMs: 2000 }]],
    ["a model request", [{ send: { type: "request" } }, { takesMs: 2000 }]],
  ])("is not waiting for %s", async (_, steps) => {
    const { running } = await start(steps);
    expect((await running).attempts).toMatchObject([{ failure_class: null }]);
  });

  it("is not waiting for an approval", async () => {
    const { running, pendingRequest, pass } = await start([{ sh: "git push --force" }], { approvals: { wait: "2s" } });
    await pendingRequest();
    await pass(2000);
    expect((await running).attempts).toMatchObject([{ failure_class: null }]);
  });
});
