import { expect, it } from "vitest";
import { exitCodeOf } from "../../src/cli/exit-codes.ts";
import { revokeApprover } from "../../src/supervisor/approvals/approvers.ts";
import { listWaivers } from "../../src/supervisor/approvals/rules.ts";
import { scriptedLane } from "../kit/project.ts";
import { HOUR, supervised } from "../kit/supervisor.ts";

const ANSWER = { end: "Done." };
/** Stands in for anything that asks, and counts its own runs. */
const send = (what) => ({ sh: `sh send.sh ${what}` });

/** A project in which `send` asks, with one approver, whose credential is `lead`. */
async function gated(steps) {
  const config = { rules: [{ command: "sh send.sh *", verdict: "ask" }], lanes: { bot: scriptedLane(steps) } };
  const supervisor = await supervised(config, { files: { "send.sh": 'echo "$1" >> sent' } });
  const { rt, project } = supervisor;
  const lead = await supervisor.enrol("lead");
  return {
    ...supervisor,
    lead,
    revoke: (name) => revokeApprover(rt, project.dir, name, lead),
    rules: () => listWaivers(rt, [project.dir]),
    sent: () => (project.exists("sent") ? project.read("sent").trim().split("\n") : []),
  };
}

it("a job whose check fails for want of a held call waits, and a revoked approver's grant is void", async () => {
  const { run, resume, pendingRequest, pass, advance, approve, revoke, lead, sent } = await gated([
    { ...send("A"), timeout_s: 0.1 },
    ANSWER,
  ]);
  async function unanswered(running) {
    await pendingRequest();
    await pass(100);
    return running;
  }
  const job = await unanswered(run("bot", "Do the task.", { checks: ["test -e sent"] }));
  expect({ code: exitCodeOf(job), attempts: job.attempts.length }).toEqual({ code: 4, attempts: 1 });
  await approve(job.approvals[0].id, lead);
  await revoke("lead");
  // A decision from the very millisecond in which an attempt starts would count as news to that attempt.
  advance(1);
  const resumed = await unanswered(resume(job.id));
  expect({ code: exitCodeOf(resumed), sent: sent() }).toEqual({ code: 4, sent: [] });
});

it("an approver's rule cuts repeat questions, until it expires or they are revoked", async () => {
  const { run, pendingRequest, approve, enrol, revoke, advance, rules, lead, sent } = await gated([
    send("a1"),
    send("a2"),
    ANSWER,
  ]);
  async function runApproving(credential, forMs) {
    const running = run("bot", "Do the task.");
    await approve((await pendingRequest()).id, credential, { allow: { pattern: "sh send.sh a*", forMs } });
    return running;
  }
  const first = await runApproving(await enrol("deputy", lead), HOUR);
  expect({ code: exitCodeOf(first), sent: sent() }).toEqual({ code: 0, sent: ["a1", "a2"] });
  await revoke("deputy");
  await runApproving(lead, 5000);
  advance(4999);
  expect(await rules()).toMatchObject([{ added_by: "lead" }]);
  advance(1);
  expect(await rules()).toEqual([]);
  const denied = await run("bot", "Do the task.", { onAsk: "deny" });
  expect({ requests: denied.approvals.length, sent: sent().length }).toEqual({ requests: 2, sent: 4 });
});
