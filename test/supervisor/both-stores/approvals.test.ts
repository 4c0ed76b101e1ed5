import { expect, it } from "vitest";
import { exitCodeOf } from "../../../src/cli/exit-codes.ts";
import { describeOnBothStores } from "../../kit/postgres.ts";
import { agentLog, scriptedLane } from "../../kit/project.ts";
import { supervised } from "../../kit/supervisor.ts";

const ANSWER = { end: "Done." };
/** A call that asks, from an agent that waits only 0.3 s for the verdict. */
const hasty = (what) => ({ sh: `sh send.sh ${what}`, timeout_s: 0.3 });

describeOnBothStores("an approval", (freshEnv) => {
  it("covers one unchanged action, once, and the trail says whose it was", async () => {
    const bot = scriptedLane(
      [hasty("A"), hasty("B"), ANSWER],
      [hasty("A"), hasty("B2"), hasty("B"), hasty("B"), ANSWER],
    );
    const { project, run, resume, show, pass, enrol, pending, approve, events } = await supervised(
      { rules: [{ command: "sh send.sh *", verdict: "ask" }], lanes: { bot } },
      { files: { "send.sh": 'echo "$1" >> sent' }, env: await freshEnv() },
    );
    const lead = await enrol("lead");
    const nobodyAnswers = { ask: () => pass(300).then(() => null) };

    const job = await run("bot", "Do the task.", {}, nobodyAnswers);
    const reasons = agentLog(project).flatMap(({ reply }) => reply?.reason ?? []);
    expect({ code: exitCodeOf(job), state: job.state, reasons }).toEqual({
      code: 4,
      state: "waiting",
      reasons: Array(2).fill(expect.stringContaining("no answer yet")),
    });
    expect(exitCodeOf(await resume(job.id))).toBe(4);

    expect(await pending()).toHaveLength(2);
    const [, b] = await pending();
    expect(b).toMatchObject({
      action: { command: "sh send.sh B", cwd: project.dir },
      digest: expect.stringMatching(/^\w{64}$/),
    });
    await approve(b.id, lead);
    expect((await show(job.id)).state).toBe("queued");
    await resume(job.id, {}, nobodyAnswers);
    expect(project.read("sent").trim().split("\n")).toEqual(["B"]);
    expect((await pending()).map(({ action }) => action.command.slice(11))).toEqual(["A", "B2", "B"]);
    expect((await events()).filter(({ type }) => type === "approval.decided")).toMatchObject([
      { by: "lead", via: "credential", summary: "sh send.sh B", digest: b.digest, approved: true },
    ]);
  });
});
