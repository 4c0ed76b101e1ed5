import { describe, expect, it } from "vitest";
import { recordError } from "../../src/supervisor/breakers/record-error.ts";
import { configOf } from "../../src/supervisor/config.ts";
import { cancelJob } from "../../src/supervisor/jobs/cancel.ts";
import { testReceivers } from "../../src/supervisor/notify/outbox.ts";
import { inProcess, NEVER, projectOf, receiver, webhook } from "../kit/notify.ts";
import { scriptedLane } from "../kit/project.ts";
import { MINUTE } from "../kit/supervisor.ts";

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
        configOf(project.dir, process.env),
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
  const results = await testReceivers({ ...rt, clock }, project.dir, configOf(project.dir, process.env).notify);
  expect({ errors: results.map(({ error }) => error), processes: project.processes() }).toEqual({
    errors: Array(2).fill("it gave no answer in 15s"),
    processes: 0,
  });
});
