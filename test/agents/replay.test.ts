import { expect, it } from "vitest";
import { bash, claudeProject, describeWithClaude, spawnInput, times, tool } from "../kit/claude.ts";
import { CODE_MODE, call, codexProject, describeWithCodex, patchOf, shell } from "../kit/codex.ts";
import { DRIVERS } from "../kit/drivers.ts";

const FAILING = "echo 'FAIL one test'; exit 1";

/** The transcript and the audit trail must both lead to the live run's stop. */
async function expectSameAsLive(project, signal, ...flags) {
  const { json: live } = await project.run("--sandbox", "off", ...flags);
  const { entries } = (await project.belay(["logs", "last", "--json"])).json;
  // A loop is found in a result, so a call that is refused after it is not the step of the stop.
  const isLate = ({ reason }) => signal === "loop" && reason?.startsWith("Belay stopped");
  const calls = entries.filter(({ event }) => event.type === "call" && !isLate(event)).length;
  expect([live.signal, live.usage.tokens > 0]).toEqual([signal, true]);
  const run = { signal, stopped_at: calls - 1, usage: { tokens: live.usage.tokens } };
  for (const source of [[], ["--job", "last"]]) {
    const { json, stderr } = await project.belay(["replay", "--json", ...source, ...flags]);
    expect({ stderr, runs: json.runs }).toMatchObject({ stderr: "", runs: [{ ...run, title: live.title }] });
  }
}

for (const driver of DRIVERS) {
  driver.describe(`replaying a supervised run of ${driver.name}`, () => {
    it("gives its tokens, and the step at which its loop was stopped", async () => {
      await expectSameAsLive(await driver.project(times(20, { sh: FAILING })), "loop");
    });

    // Gemini CLI is slow to start, and its loop shows that its tokens and steps are read.
    if (driver.name === "gemini") return;
    it("gives the step at which its budget ran out", async () => {
      const steps = times(20, (n) => ({ sh: `echo ${n}`, outputTokens: 10_000 }));
      await expectSameAsLive(await driver.project(steps), "tokens", "--tokens", "15k");
    });
  });
}

describeWithClaude("replaying Claude Code's subagents", () => {
  it("finds a loop in one", async () => {
    const script = { main: [tool("Agent", spawnInput("helper"))], helper: times(20, bash(FAILING)) };
    await expectSameAsLive(await claudeProject(script), "loop");
  });
});

describeWithCodex("replaying what Codex leaves little record of", () => {
  it("finds a loop on a denied call", async () => {
    await expectSameAsLive(await codexProject(times(20, shell("touch belay.yaml"))), "loop");
  });

  it("finds a loop on a script's patch that does not apply", async () => {
    const script = (name, args) => call("exec", `text(await tools.${name}(${JSON.stringify(args)}))`);
    const stale = script("apply_patch", patchOf("*** Update File: a.txt", "@@", "-absent", "+new"));
    const steps = [script("exec_command", { cmd: "echo old > a.txt" }), ...times(20, stale)];
    await expectSameAsLive(await codexProject(steps, { model: CODE_MODE }), "loop");
  });
});
