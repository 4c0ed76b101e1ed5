import { describe, expect, it } from "vitest";
import { agentLog, BELAY, scriptedLane, scriptedProject } from "../kit/project.ts";

const ANSWER = { end: "Done." };
const causes = ({ attempts }) => attempts.map(({ cause }) => cause);
const briefs = (project) => agentLog(project).flatMap(({ brief }) => brief ?? []);
const fail = (error) => ({ send: { type: "end", error } });

describe("checks", () => {
  it("send their output back to the agent, until they pass", async () => {
    const project = scriptedProject([[ANSWER], [{ sh: "touch fixed" }, ANSWER]], { config: { checks: ["true"] } });
    const { code, json } = await project.run("--check", "cat fixed");
    expect([code, causes(json), json.checks.map(({ ok }) => ok)]).toEqual([0, ["start", "retry"], [true, true]]);
    expect(briefs(project)[1]).toMatch(/`cat fixed` failed with exit code 1.*No such file/s);
  });

  it("that can never pass end the job as blocked after the third attempt, across a restart of the supervisor", async () => {
    const project = scriptedProject([[{ sh: "ls" }, ANSWER]]);
    const check = "echo >> ../runs; [ $(wc -l < ../runs) = 2 ] && touch ../second && sleep 600; exit 1";
    const running = project.run("--check", check);
    await expect.poll(() => project.exists("../second")).toBe(true);
    running.child.kill("SIGKILL");
    await running;
    const { code, json } = await project.belay(["resume", "last", "--json"]);
    expect([code, json.state, causes(json)]).toEqual([3, "blocked", ["start", "retry", "restart"]]);
    expect(json.handoff.blocked[0].attempts.length).toBe(3);
    expect(json.handoff.blocked[0].recommendations.join()).toContain("Roll back");
  });

  it("are stopped whole at their timeout", async () => {
    const config = { checks: [{ run: "sleep 600 & echo $! > ../pid; wait", timeout: "1s", strategy: "escalation" }] };
    const project = scriptedProject([[ANSWER]], { config });
    const { json } = await project.run();
    expect([json.attempts, project.processes()]).toMatchObject([
      [{ failure_class: "timeout", reason: expect.stringContaining("timed out after 1s") }],
      0,
    ]);
  });

  it("do not hide a script's escalation", async () => {
    const project = scriptedProject([
      [{ run: `node ${BELAY} breaker record-error --context c --strategy escalation` }, ANSWER],
      [ANSWER],
    ]);
    expect((await project.run("--check", "test -e ../seen || { touch ../seen; false; }")).json).toMatchObject({
      state: "blocked",
      attempts: [{}],
    });
  });

  it("may roll the tree back before the handoff, undoably", async () => {
    const project = scriptedProject([[{ sh: "echo broken > a" }, ANSWER]], {
      files: { a: "sound" },
      config: { checks: [{ run: "false", threshold: 1, on_open: "rollback" }] },
    });
    const { json } = await project.run();
    expect([json.state, json.reason, project.read("a")]).toEqual([
      "blocked",
      expect.stringContaining("were rolled back"),
      "sound",
    ]);
    await project.belay(["rollback", "last", "--undo", "--yes"]);
    expect(project.read("a")).toBe("broken\n");
  });
});

describe("deleted tests", () => {
  const SUITE = ["--check", "for t in test/*.sh; do sh $t || exit 1; done"];
  const files = (old) => ({ "test/old.sh": old, "test/kept.sh": "test -e node_modules/dep", "node_modules/dep": "" });

  it.each([
    ["after Belay saw it fail", [[ANSWER], [{ sh: "rm test/old.sh" }, ANSWER]]],
    ["before Belay ever ran it", [[{ sh: "rm test/old.sh" }, ANSWER]]],
  ])("hand the job off when a failing one goes %s, and a person may accept that", async (_, attempts) => {
    const project = scriptedProject(attempts, { files: files("exit 1") });
    const { code, json, stderr } = await project.run(...SUITE);
    expect([code, json.reason, stderr]).toEqual([
      3,
      expect.stringContaining("passes only with the job's changes to test/old.sh"),
      expect.stringContaining("Deleted tests: test/old.sh"),
    ]);
    expect((await project.belay(["resume", "last", "--option", "B", "--json"])).json.state).toBe("done");
  });

  it("are only listed, with changed ones, when the check passed before", async () => {
    const project = scriptedProject([[{ sh: "rm test/old.sh; echo >> test/kept.sh" }, ANSWER]], {
      files: files("exit 0"),
    });
    const { json, stderr } = await project.run(...SUITE);
    expect(json).toMatchObject({
      state: "done",
      changes: { tests: { changed: ["test/kept.sh"], deleted: ["test/old.sh"] } },
    });
    expect(stderr).toMatch(/Changed tests: test\/kept\.sh\nDeleted tests: test\/old\.sh/);
  });
});

describe("a peer", () => {
  const withPeer = (peer, budget = undefined) =>
    scriptedProject([], {
      budget,
      config: {
        lanes: {
          bot: { ...scriptedLane([ANSWER], [ANSWER], [ANSWER], [{ sh: "touch fixed" }, ANSWER]), peer: "peer" },
          peer,
        },
      },
    });

  it("that takes too long is stopped, and the job is handed off", async () => {
    const { json } = await withPeer(
      { agent: "command", command: ["sleep", "600"] },
      { peer_consult_timeout_seconds: 1 },
    ).run("--check", "false");
    expect(json).toMatchObject({
      state: "blocked",
      reason: expect.stringContaining("`false` failed"),
      attempts: [{}, {}, {}],
      consults: [{ reason: expect.stringContaining("within 1s") }],
    });
  });
});

describe("an agent's own failure", () => {
  it("waits for a stated delay without using the time budget, and can be cancelled meanwhile", async () => {
    const project = scriptedProject([[fail("Rate limit reached. Please try again in 2 hours.")]]);
    const running = project.run("--time", "1h");
    await expect.poll(() => running.output.stderr).toContain("waits for lane bot, which keeps failing (until ");
    const status = async () => (await project.belay(["status", "last", "--json"])).json;
    const waiting = await status();
    expect(waiting).toMatchObject({ state: "queued", retry_at: expect.any(String) });
    expect((await status()).usage.time_s).toBe(waiting.usage.time_s);
    await project.belay(["cancel", "last"]);
    expect((await running).json).toMatchObject({ state: "cancelled", attempts: [{}] });
  });
});
