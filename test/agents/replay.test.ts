import { expect, it } from "vitest";
import { sha256 } from "../../src/core/digest.ts";
import { bash, claudeProject, describeWithClaude, spawnInput, times, tool } from "../kit/claude.ts";
import { CODE_MODE, call, codexProject, describeWithCodex, patchOf, shell } from "../kit/codex.ts";
import { DRIVERS, has, isSampled } from "../kit/drivers.ts";
import { describeWithGemini, geminiProject } from "../kit/gemini.ts";
import { codex, gemini, jsonLines, timeAt } from "../kit/older-transcripts.ts";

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

for (const driver of DRIVERS.filter((each) => has(each, "history"))) {
  driver.describe(`replaying a supervised run of ${driver.name}`, () => {
    it("gives its tokens, and the step at which its loop was stopped", async () => {
      await expectSameAsLive(await driver.project(times(20, { sh: FAILING })), "loop");
    });

    // Gemini CLI is slow to start, and its loop shows that its tokens and steps are read.
    if (driver.name === "gemini") return;
    it.runIf(isSampled(driver))("gives the step at which its budget ran out", async () => {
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

const OLD_SESSION = "019b0000-0000-7000-8000-000000000001";

describeWithCodex("replaying a session of an older Codex", () => {
  it("reads the scripts and tokens that today's CLI adds to it", async () => {
    const patch = JSON.stringify(patchOf("*** Add File: a.txt", "+one"));
    const scripts = [
      `const patch = ${patch};\ntext(await tools.apply_patch(patch.trim()));`,
      'for (const cmd of ["echo one", "echo two"]) text(await tools.exec_command({ cmd }));',
      ...times(7, `text(await tools.exec_command({ cmd: "${FAILING}" }))`),
    ];
    const project = await codexProject(
      scripts.map((script) => call("exec", script)),
      { model: CODE_MODE },
    );
    const file = `../user/.codex/sessions/2026/01/05/rollout-2026-01-05T09-00-00-${OLD_SESSION}.jsonl`;
    const about = { cwd: project.dir, timestamp: timeAt(0), originator: "codex_exec", cli_version: "0.145.0" };
    const old = [
      codex.meta(OLD_SESSION, about),
      codex.prompt("Old"),
      codex.tokenCount({ total: [70, 7], last: [70, 7] }),
    ];
    project.write(file, jsonLines(old));
    const flags = ["--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"];
    const resumed = await project.exec(["codex", "exec", ...flags, "resume", OLD_SESSION, "-"], { input: "New" });
    expect(resumed).toMatchObject({ code: 0 });
    expect(project.read(file)).not.toContain("CommandExecution");

    const { json, stderr } = await project.belay(["replay", "--json"]);
    const added = { title: "New", steps: 10, unjudged_steps: 0, signal: "loop", stopped_at: 8 };
    expect({ stderr, runs: json.runs }).toMatchObject({
      stderr: "",
      runs: [{ title: "Old", usage: { tokens: 77 } }, added],
    });
    project.write(file, project.read(file).replace(/^.*"type":"token_usage_record".*\n/gm, ""));
    expect((await project.belay(["replay", "--json"])).json.runs[1].usage.tokens).toBe(json.runs[1].usage.tokens);
  });
});

describeWithGemini("replaying a session of an older Gemini CLI", () => {
  it("counts it once after today's CLI has resumed it", async () => {
    const project = await geminiProject([{ sh: "echo new" }]);
    const projectHash = sha256(project.dir);
    const messages = [gemini.prompt(0, "Old"), { ...gemini.reply(1, gemini.shell("echo old")), content: "Done." }];
    const about = { sessionId: OLD_SESSION, projectHash, lastUpdated: new Date().toISOString() };
    const name = `session-2026-01-05T09-00-${OLD_SESSION.slice(0, 8)}.json`;
    project.write(`../user/.gemini/tmp/${projectHash}/chats/${name}`, gemini.document(messages, about));
    const command = ["gemini", "--approval-mode=yolo", "--resume", OLD_SESSION, "-p", "New"];
    expect(await project.exec(command, { env: { GEMINI_CLI_TRUST_WORKSPACE: "true" } })).toMatchObject({ code: 0 });

    const { json, stderr } = await project.belay(["replay", "--json"]);
    const runs = [
      { id: `${OLD_SESSION}:1`, title: "Old", steps: 1, usage: { tokens: 100 } },
      { id: `${OLD_SESSION}:2`, title: "New", steps: 1 },
    ];
    expect({ stderr, runs: json.runs }).toMatchObject({ stderr: "", runs });
  });
});
