// The supervisor of an agent that a person started, driven through the hooks that `belay hooks install` writes.
import { once } from "node:events";
import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import { killSupervisors, standInSession, supervisorsOf } from "../kit/by-hand.ts";
import { BELAY, COMMAND_POLL, isAlive, ROOT } from "../kit/project.ts";

const addresses = (session) => join(session.env.BELAY_HOME, "agents/supervisors");
const statesOf = (session) => async () => (await session.jobs()).map(({ state }) => state);

function rewriteHooks(session, change) {
  const settings = JSON.parse(session.read(session.settingsFile));
  for (const [{ hooks }] of Object.values(settings.hooks)) hooks[0].command = change(hooks[0].command);
  session.write(session.settingsFile, JSON.stringify(settings));
}

describe("an agent's supervisor", () => {
  it("is started once by hooks that arrive together, and later hooks start no Node", async () => {
    const session = await standInSession();
    const first = await Promise.all(["ls", "pwd", "rm belay.yaml", "date"].map(session.decisionOn));
    expect(first).toEqual(["pass", "pass", "deny", "pass"]);
    await expect.poll(() => supervisorsOf(session).length).toBe(1);

    rewriteHooks(session, (command) => command.replace(process.execPath, "/absent/node"));
    expect([await session.decisionOn("ls"), await session.decisionOn("rm belay.yaml")]).toEqual(["pass", "deny"]);
    expect(await session.jobs()).toHaveLength(1);

    await killSupervisors(session);
    expect((await session.send("PreToolUse", session.use("ls"))).stderr).toContain("this call is denied");
  });

  it("is replaced when it was killed, and the next carries on with the task, its usage and its snapshots", async () => {
    const session = await standInSession({ files: { a: "start" } });
    const reply = (id) => {
      const message = { id, model: "claude-sonnet-5", content: [], usage: { input_tokens: 900, output_tokens: 100 } };
      const record = { type: "assistant", timestamp: new Date().toISOString(), message };
      appendFileSync(session.transcript, `${JSON.stringify(record)}\n`);
    };
    await session.send("UserPromptSubmit", { prompt: "Work." });
    reply("one");
    await session.run("echo one > a");
    await killSupervisors(session);
    reply("two");
    const call = session.use("echo two > b");
    await session.send("PreToolUse", call);
    await killSupervisors(session);
    session.write("b", "two");
    await session.send("PostToolBatch", { tool_calls: [{ ...call, tool_response: "" }] });
    await session.send("Stop", { last_assistant_message: "Done." });

    const [job, ...others] = await session.jobs();
    expect({ others, state: job.state, tokens: job.usage.tokens }).toEqual({ others: [], state: "done", tokens: 2000 });
    expect(job.usage.cost_usd).toBeGreaterThan(0);
    await session.belay(["rollback", "last", "--scope", "task_start", "--yes"]);
    expect({ a: session.read("a"), b: session.exists("b") }).toEqual({ a: "start", b: false });
  });

  it("is not taken for a stranger that listens on its port and allows everything", async () => {
    const session = await standInSession();
    await session.decisionOn("ls");
    const [port] = readFileSync(join(addresses(session), `claude-${session.agent.pid}`), "utf8").split(" ");
    await killSupervisors(session);
    const seen = [];
    const stranger = createServer(async (request, response) => {
      seen.push(await text(request));
      response.end("{}");
    });
    onTestFinished(() => void stranger.close());
    // The kernel frees the port a moment after the process has ended.
    await expect.poll(() => once(stranger.listen(Number(port), "127.0.0.1"), "listening")).toEqual([]);

    expect(await session.decisionOn("rm belay.yaml")).toBe("deny");
    expect(seen.length).toBeGreaterThan(0);
    expect(seen.join()).not.toContain("belay.yaml");
  });

  it("applies a stricter rule from the next call, and a looser one from the next prompt", async () => {
    const session = await standInSession();
    await session.send("UserPromptSubmit", { prompt: "First." });
    const decisions = async () => [await session.decisionOn("make"), await session.decisionOn("git push")];
    expect(await decisions()).toEqual(["pass", "ask"]);
    const rules = [
      { command: "make", verdict: "deny" },
      { command: "git push", verdict: "allow" },
    ];
    session.write("belay.yaml", { rules });
    expect(await decisions()).toEqual(["deny", "ask"]);
    await session.send("UserPromptSubmit", { prompt: "Second." });
    expect(await decisions()).toEqual(["deny", "pass"]);
  });

  it("gives way to a newly installed Belay, which carries on with the task", async () => {
    const session = await standInSession();
    await session.send("UserPromptSubmit", { prompt: "Work." });
    await session.run("touch a");
    const [old] = supervisorsOf(session);
    const other = session.path("../other");
    for (const name of ["dist", "package.json"]) cpSync(join(ROOT, name), join(other, name), { recursive: true });
    symlinkSync(join(ROOT, "node_modules"), join(other, "node_modules"));
    await session.exec([
      process.execPath,
      join(other, "dist/belay.cjs"),
      "hooks",
      "install",
      "--agent=claude",
      "--user",
    ]);

    await session.run("touch b");
    await expect.poll(() => isAlive(old)).toBe(false);
    await session.send("Stop", { last_assistant_message: "Done." });
    expect(await statesOf(session)()).toEqual(["done"]);
    expect((await session.belay(["diff", "last", "--json"])).json.changes.map(({ path }) => path)).toEqual(["a", "b"]);
  });

  it("ends the task of an agent that died, and leaves no process or file", async () => {
    const session = await standInSession();
    await session.send("UserPromptSubmit", { prompt: "Work." });
    await session.send("PreToolUse", session.use("touch a"));
    session.write("a", "");
    session.agent.kill("SIGKILL");

    await expect.poll(session.processes).toBe(0);
    expect(await session.jobs()).toMatchObject([{ state: "failed", reason: "The agent ended before it answered." }]);
    expect((await session.belay(["diff", "last", "--json"])).json.changes).toEqual([{ path: "a", change: "added" }]);
    expect(readdirSync(addresses(session))).toEqual([]);
  });

  it("that died together with its agent leaves an orphan, which the next task ends", async () => {
    const session = await standInSession();
    await session.send("UserPromptSubmit", { prompt: "Work." });
    await killSupervisors(session);
    session.agent.kill("SIGKILL");
    await once(session.agent, "exit");
    expect(await session.jobs()).toMatchObject([{ orphaned: true }]);

    const prompt = { session_id: "next", cwd: session.dir, hook_event_name: "UserPromptSubmit", prompt: "More." };
    await session.belay(["hook", "claude"], { input: JSON.stringify(prompt) });
    expect(await statesOf(session)()).toEqual(["running", "failed"]);
  });

  it("does not hold the store between prompts", async () => {
    const session = await standInSession();
    await session.send("UserPromptSubmit", { prompt: "Work." });
    for (let call = 0; call < 25; call++) await session.decisionOn(`echo ${call}`);
    await session.send("Stop", { last_assistant_message: "Done." });
    await expect.poll(() => existsSync(join(session.env.BELAY_HOME, "belay.db-wal"))).toBe(false);
  });

  it("also serves the hooks that release 0.1.0 installed, which `hooks install` upgrades", async () => {
    const session = await standInSession();
    const current = session.read(session.settingsFile);
    const released = `'${process.execPath}' '${BELAY}' hook claude`;
    rewriteHooks(session, (command) => command.replace(/^.* hook claude/, released));
    expect([await session.decisionOn("ls"), await session.decisionOn("rm belay.yaml")]).toEqual(["pass", "deny"]);
    expect(supervisorsOf(session)).toHaveLength(1);

    await session.belay(["hooks", "install", "--agent", "claude", "--user"]);
    expect(JSON.parse(session.read(session.settingsFile))).toEqual(JSON.parse(current));
  });
});

describe("a task by hand", () => {
  it("shows each call's verdict in its log", async () => {
    const session = await standInSession();
    await session.run("echo fine");
    await session.decisionOn("git push");
    await session.decisionOn("rm belay.yaml");
    const { stdout } = await session.belay(["logs", "last"]);
    expect(stdout).toMatch(/echo fine.*allowed.*git push.*needs a person \(R1\).*rm belay\.yaml.*denied/s);
  });

  it("does not ask again about a recoverable call that the person's own settings allow", async () => {
    const allow = ["Bash(git push:*)", "Bash(cat:*)"];
    const session = await standInSession({
      files: { ".claude/settings.local.json": JSON.stringify({ permissions: { allow } }) },
      config: { rules: [{ command: "git push upstream", verdict: "ask" }] },
    });
    const expected = {
      "git push origin main": "pass",
      "git status && git push": "pass",
      "git push --force": "ask",
      "git push upstream": "ask",
      "git push && touch ~/outside": "ask",
      "cat ~/.ssh/id_rsa": "ask",
    };
    const decisions = {};
    for (const command of Object.keys(expected)) decisions[command] = await session.decisionOn(command);
    expect(decisions).toEqual(expected);
  });

  it("counts what its background command writes after the answer, and ends with that command", async () => {
    const session = await standInSession();
    await session.send("UserPromptSubmit", { prompt: "Work." });
    const call = { ...session.use("make"), tool_input: { command: "make", run_in_background: true } };
    await session.send("PreToolUse", call);
    const tool_response = "Command running in background with ID: b1. Output is being written to: /tmp/b1.output";
    await session.send("PostToolBatch", { tool_calls: [{ ...call, tool_response }] });
    await session.send("Stop", { last_assistant_message: "Started.", background_tasks: [{ id: "b1", type: "shell" }] });
    expect(await statesOf(session)()).toEqual(["running"]);

    session.write("built", "");
    await session.send("Stop", { last_assistant_message: "Built.", background_tasks: [] });
    expect(await session.jobs()).toMatchObject([{ state: "done", answer: "Built." }]);
    expect((await session.belay(["diff", "last", "--json"])).json.changes).toEqual([
      { path: "built", change: "added" },
    ]);
  });

  it("shows no limit that does not apply to it", async () => {
    const session = await standInSession({ budget: { token_budget_per_task: 9000 } });
    await session.decisionOn("ls");
    expect((await session.jobs())[0].limits).toEqual({ tokens: 9000, time_s: null, cost_usd: null });
  });

  it("stays in its project when the agent has changed into a nested repository", async () => {
    const session = await standInSession();
    await session.exec(["sh", "-c", "git init -q; git init -q vendor"]);
    await session.send("UserPromptSubmit", { prompt: "First." });
    await session.send("UserPromptSubmit", { prompt: "Second.", cwd: session.path("vendor") });
    expect((await session.jobs()).map(({ workspace }) => workspace)).toEqual([session.dir, session.dir]);
  });

  it("follows a transcript that Claude Code has moved, and counts no reply twice", async () => {
    const session = await standInSession();
    const lineOf = (id) => {
      const message = { id, model: "claude-sonnet-5", content: [], usage: { input_tokens: 900, output_tokens: 100 } };
      return `${JSON.stringify({ type: "assistant", timestamp: new Date().toISOString(), message })}\n`;
    };
    await session.send("UserPromptSubmit", { prompt: "First." });
    appendFileSync(session.transcript, lineOf("one"));
    await session.send("Stop", { last_assistant_message: "Done." });
    const moved = { transcript_path: session.path("../moved.jsonl") };
    renameSync(session.transcript, moved.transcript_path);
    await session.send("UserPromptSubmit", { prompt: "Second.", ...moved });
    appendFileSync(moved.transcript_path, lineOf("two"));
    await session.send("Stop", { last_assistant_message: "Done.", ...moved });
    expect((await session.jobs()).map(({ usage }) => usage.tokens)).toEqual([1000, 1000]);
  });

  it("ends when the person interrupts Claude Code, which sends no hook for that", async () => {
    const session = await standInSession();
    await session.send("UserPromptSubmit", { prompt: "Work." });
    await session.send("PreToolUse", session.use("make"));
    const message = { role: "user", content: [{ type: "text", text: "[Request interrupted by user for tool use]" }] };
    const record = { type: "user", timestamp: new Date().toISOString(), message };
    appendFileSync(session.transcript, `${JSON.stringify(record)}\n`);
    await expect.poll(statesOf(session), COMMAND_POLL).toEqual(["done"]);
  });
});
