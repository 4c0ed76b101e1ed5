import { expect, it } from "vitest";
import { bash, claudeProject, describeWithClaude, times, tool } from "../../kit/claude.ts";

const DONE = { text: "All tests pass." };
const CHECK = ["--check", "grep fixed a.txt || { echo 'FAIL a.txt is still broken'; exit 1; }"];

describeWithClaude("the ladder on Claude Code", () => {
  it("fails, retries in the same conversation, and passes", async () => {
    const project = await claudeProject([bash("echo wrong > a.txt"), DONE, bash("echo fixed > a.txt"), DONE], {
      files: { "a.txt": "broken\n" },
    });
    const { code, json } = await project.run(...CHECK);
    expect([code, json.attempts.length, json.usage.tokens]).toEqual([0, 2, project.model.tokens()]);
    expect(project.model.requests[2]).toMatchObject({
      told: expect.stringContaining("still broken"),
      history: expect.stringContaining("echo wrong"),
    });
  });

  it("fails three times, consults, fails, hands off, and rolls back on resume", async () => {
    const tries = (n) => [bash(`echo try ${n} > a.txt; touch junk${n}`), DONE];
    const project = await claudeProject(
      ({ path }) => [
        ...[1, 2, 3].flatMap(tries),
        tool("Read", { file_path: path("a.txt") }),
        tool("Write", { file_path: path("by-peer"), content: "x" }),
        { text: "Write the word fixed." },
        ...tries(4),
      ],
      {
        files: { "a.txt": "broken\n" },
        config: { lanes: { claude: { peer: "wise" }, wise: { agent: "claude", model: "claude-sonnet-5" } } },
      },
    );
    const { code, json } = await project.run(...CHECK);
    expect([code, json.attempts.length, json.consults.length, project.exists("by-peer")]).toEqual([3, 4, 1, false]);
    expect(project.model.requests[7]).toMatchObject({
      model: "claude-sonnet-5",
      told: expect.stringContaining("try 3"),
    });
    expect(project.model.requests[9].told).toContain("Write the word fixed.");
    const [{ attempts, recommendations }] = json.handoff.blocked;
    expect(attempts.length).toBe(5);

    const letter = /option_(\w): Roll back/.exec(recommendations.join())[1];
    expect((await project.belay(["resume", "last", "--option", letter, "--json"])).json.state).toBe("cancelled");
    expect([project.read("a.txt"), project.exists("junk1"), project.exists("junk4")]).toEqual([
      "broken\n",
      false,
      false,
    ]);
  });

  it("waits out a provider's fault and carries on the conversation", async () => {
    const project = await claudeProject([bash("echo first"), { status: 429, message: "slow down" }, DONE], {
      config: { failures: { rate_limit: { backoff: "0.1s" } } },
    });
    const { json } = await project.run();
    expect(json).toMatchObject({ state: "done", attempts: [{ failure_class: "rate_limit" }, { cause: "wait" }] });
    expect(project.model.requests.at(-1).history).toContain("echo first");
  });

  it("does not charge the time in which the CLI itself waits for its provider", async () => {
    const project = await claudeProject([{ status: 429, headers: { "retry-after": "4" } }, DONE], {
      config: { lanes: { claude: { env: { CLAUDE_CODE_MAX_RETRIES: 1 } } } },
    });
    const { attempts, usage } = (await project.run()).json;
    expect(
      (Date.parse(attempts[0].ended_at) - Date.parse(attempts[0].started_at)) / 1000 - usage.time_s,
    ).toBeGreaterThan(3);
  });

  it("takes a bad login straight to a person", async () => {
    const { json } = await (await claudeProject(times(9, { status: 401 }))).run();
    expect(json).toMatchObject({ state: "blocked", attempts: [{ failure_class: "auth" }] });
  });

  it("hears of a type error right after its edit", async () => {
    const config = { checks: [{ run: "! grep -n bad a.py", after_edit: "*.py" }] };
    const project = await claudeProject(
      ({ path }) => [tool("Write", { file_path: path("a.py"), content: "bad\n" }), bash("echo good > a.py")],
      { config },
    );
    expect((await project.run()).json.state).toBe("done");
    expect(project.model.requests[1].told).toContain("1:bad");
  });
});
