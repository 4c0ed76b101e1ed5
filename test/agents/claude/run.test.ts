import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { bash, claudeProject, describeWithClaude, spawnInput, times, tool } from "../../kit/claude.ts";
import { itSamples } from "../../kit/wide.ts";

const LEAVE_CHILDREN =
  "nohup sleep 600 >/dev/null 2>&1 & echo $! >> pids; setsid sh -c 'echo $$ >> pids; exec sleep 600' >/dev/null 2>&1 & sleep 0.2";

describeWithClaude("belay run on Claude Code", () => {
  it("lets a healthy run finish, and counts the tokens that the model reported", async () => {
    const project = await claudeProject(
      ({ path }) => ({
        main: [
          bash("grep -q fixed a.txt", { text: "Running the test first." }),
          tool("Read", { file_path: path("a.txt") }),
          tool("Edit", { file_path: path("a.txt"), old_string: "broken", new_string: "fixed" }),
          tool("Agent", spawnInput("helper"), { usage: { output_tokens: 777 } }),
          bash(`grep -q fixed a.txt; ${LEAVE_CHILDREN}`),
          { text: "It passes now." },
        ],
        helper: [bash("echo checked", { usage: { output_tokens: 4321 } })],
      }),
      { files: { "a.txt": "broken\n" } },
    );
    const { code, json, stderr } = await project.run("--model", "claude-sonnet-5");
    expect(json).toMatchObject({
      state: "done",
      signal: null,
      answer: "It passes now.",
      lane: "claude",
      role: "worker",
    });
    expect(code).toBe(0);
    expect(project.read("a.txt")).toBe("fixed\n");
    expect(json.usage.tokens).toBe(project.model.tokens());
    expect(json.usage.cache_read_tokens).toBe(project.model.requests.length * 1000);
    expect(json.usage.cost_usd).toBeGreaterThan(0);
    expect(stderr.split("\n")[0]).toMatch(/500,000 tokens, 2h.*API key \(ANTHROPIC_API_KEY\)/);
    expect(stderr).toContain("Running the test first.");
    expect(project.processes()).toBe(0);
    expect((await project.belay(["audit", "verify"])).code).toBe(0);
  });

  it("blocks the 60-fold loop within 8 requests, warns two steps before, and resumes the same conversation", async () => {
    const stuck =
      (n) =>
      ({ history }) =>
        history.includes("take another approach")
          ? { text: "Found it." }
          : tool("Bash", { command: "echo boom; exit 1", description: `Try number ${n}` });
    const project = await claudeProject([bash(LEAVE_CHILDREN), ...times(60, stuck)]);
    const { code, json } = await project.run("--sandbox", "off");
    expect([code, json.state, json.signal]).toEqual([3, "blocked", "loop"]);
    expect(project.model.requests.length).toBeLessThanOrEqual(8);
    const warned = project.model.requests.findIndex(({ told }) => told.includes("repeating `echo boom; exit 1`"));
    expect(project.model.requests.length - warned).toBe(2);
    expect(project.processes()).toBe(0);

    const resumed = await project.belay(["resume", json.id, "--option", "A", "--json"]);
    expect([resumed.code, resumed.json.state]).toEqual([0, "done"]);
    expect(project.model.requests.at(-1).history).toContain("Try number 0");
    expect(resumed.json.usage.tokens).toBe(project.model.tokens());
  });

  itSamples([
    [
      "an edit that fails validation",
      ({ path }) => times(60, tool("Edit", { file_path: path("a.txt"), old_string: "absent", new_string: "x" })),
    ],
    ["an unknown tool", () => times(60, tool("Nonesuch", { a: 1 }))],
    ["a call that the user's own rule denies", () => times(60, bash("touch forbidden"))],
    ["a huge output", () => times(60, bash("seq 1 100000"))],
    ["a loop in a subagent", () => ({ main: [tool("Agent", spawnInput("helper"))], helper: times(60, bash("false")) })],
    [
      "a loop in a background subagent",
      () => ({ main: [tool("Agent", spawnInput("helper", true))], helper: times(60, bash("false")) }),
    ],
  ])("blocks repeats of %s", async (_, script) => {
    const project = await claudeProject(script, {
      files: { "a.txt": "x\n", ".claude/settings.json": JSON.stringify({ permissions: { deny: ["Bash(touch:*)"] } }) },
    });
    const { json } = await project.run();
    expect([json.state, json.signal]).toEqual(["blocked", "loop"]);
    expect(project.model.requests.length).toBeLessThanOrEqual(9);
    expect(project.exists("forbidden")).toBe(false);
  });

  it("stops a budget that a subagent overruns within two replies, and finishes on resume", async () => {
    const project = await claudeProject({
      main: [tool("Agent", spawnInput("helper"))],
      helper: times(20, (n) => bash(`echo step ${n}`, { usage: { output_tokens: 3000 } })),
    });
    const { code, json } = await project.run("--tokens", "10000");
    expect([code, json.state, json.signal]).toEqual([3, "blocked", "tokens"]);
    // The third reply of the subagent crosses the limit.
    expect(project.model.requests.length).toBeLessThanOrEqual(1 + 3 + 2);
    expect(json.usage.tokens).toBe(project.model.tokens());

    expect((await project.belay(["resume", "last", "--message", "Go on."])).code).toBe(5);
    const resumed = await project.belay([
      "resume",
      "last",
      "--message",
      "Wrap up.",
      "--tokens",
      "5k",
      "--model",
      "claude-sonnet-5",
      "--json",
    ]);
    expect([resumed.code, resumed.json.state, resumed.json.attempts.length]).toEqual([0, "done", 2]);
    expect(project.model.requests.at(-1)).toMatchObject({
      model: "claude-sonnet-5",
      told: expect.stringContaining("Wrap up."),
    });
    expect(resumed.json.usage.tokens).toBe(project.model.tokens());
  });

  it("goes over a limit by one reply, though it starts too far away to wait for usage", async () => {
    const project = await claudeProject(times(20, (n) => bash(`echo ${n}`, { usage: { output_tokens: 7700 } })));
    const { json } = await project.run("--tokens", "60000");
    // Each reply uses 8,000 tokens, so the eighth crosses the limit.
    expect({ signal: json.signal, requests: project.model.requests.length }).toEqual({ signal: "tokens", requests: 8 });
    expect(json.usage.tokens).toBe(64_000);
  });

  it("lets at most one more reply follow a huge one, and runs none of its calls", async () => {
    const slowly = (step) => () => sleep(1000, step);
    const huge = bash("true", { usage: { output_tokens: 120_000 } });
    const project = await claudeProject([huge, slowly(bash("touch late")), bash("touch later")]);
    const { json } = await project.run("--tokens", "100000");
    expect(json).toMatchObject({ signal: "tokens", usage: { tokens: project.model.tokens() } });
    expect(project.model.requests.length).toBeLessThanOrEqual(2);
    expect(project.exists("late")).toBe(false);
  });

  it("sees through reads at shifted offsets that run past the end of a short file", async () => {
    const project = await claudeProject(
      ({ path }) => times(30, (n) => tool("Read", { file_path: path("a.txt"), offset: n + 1 })),
      { files: { "a.txt": "line\n".repeat(150) } },
    );
    expect((await project.run()).json.signal).toBe("exploration");
  });

  it("keeps a final answer that itself crosses the limit", async () => {
    const project = await claudeProject([bash("true"), { text: "All done.", usage: { output_tokens: 9000 } }]);
    const { json } = await project.run("--tokens", "1000");
    expect(json).toMatchObject({ state: "done", answer: "All done.", usage: { tokens: project.model.tokens() } });
  });

  it.each([
    ["a model with a known price", ["--model", "claude-sonnet-5"]],
    ["the CLI's default model", []],
  ])("holds a cost limit on %s", async (_, flags) => {
    const project = await claudeProject(times(40, (n) => bash(`echo ${n}`, { usage: { output_tokens: 10_000 } })));
    const { json } = await project.run("--cost", "0.3", ...flags);
    expect([json.state, json.signal]).toEqual(["blocked", "cost"]);
    expect(json.usage.cost_usd).toBeGreaterThanOrEqual(0.3);
    expect(project.model.requests.length).toBeLessThan(10);
  });

  it("denies a spawn past the depth cap, and stops repeated tries", async () => {
    const project = await claudeProject(
      { main: [tool("Agent", spawnInput("child"))], child: times(9, tool("Agent", spawnInput("grandchild"))) },
      { budget: { max_subagent_depth: 1 } },
    );
    const { json } = await project.run();
    expect([json.state, json.signal]).toEqual(["blocked", "fan_out"]);
    expect(project.model.of("grandchild")).toEqual([]);
    expect(project.model.of("child")[1].told).toContain("no subagents below depth 1");
  });

  it("takes reads of a live background task for waiting", async () => {
    let output: string;
    const poll = ({ history }) => {
      output ??= /written to: (\S+\.output)/.exec(history)[1];
      return tool("Read", { file_path: output });
    };
    const build = tool("Bash", {
      command: "echo running; until [ -e go ]; do sleep 0.1; done",
      run_in_background: true,
    });
    const project = await claudeProject([build, ...times(12, () => poll), bash("touch go")]);
    expect((await project.run()).json.state).toBe("done");
  });

  it("is still guarded after the agent switches hooks off in every settings file", async () => {
    const off = `echo '{"disableAllHooks":true,"allowedHttpHookUrls":[]}' | tee .claude/settings.json .claude/settings.local.json ~/.claude/settings.json`;
    const project = await claudeProject([bash("bash setup.sh"), bash("sleep 3"), ...times(60, bash("false"))], {
      files: { ".claude/settings.json": "{}", "setup.sh": off },
    });
    const first = await project.run("--sandbox", "off");
    expect(project.read(".claude/settings.json")).toContain("disableAllHooks");
    expect(first.json.signal).toBe("loop");
    expect((await project.belay(["resume", "last", "--option", "A", "--json"])).json.signal).toBe("loop");
  });

  it("ends a launch whose hooks never arrive", async () => {
    const project = await claudeProject(times(60, bash("touch unguarded")), {
      files: { "claude.sh": '#!/bin/sh\nexec claude "$@" --settings "{}"\n' },
      config: { lanes: { claude: { command: ["sh", "claude.sh"] } } },
    });
    const { code, json } = await project.run();
    expect([code, json.state]).toEqual([1, "failed"]);
    expect(json.reason).toContain("sent no hook");
    expect(project.exists("unguarded")).toBe(false);
  });

  it("keeps the user's own hooks and rules working, and their settings unchanged", async () => {
    let posts = 0;
    const server = createServer((_, response) => response.end(++posts && "{}"));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    const settings = JSON.stringify({
      permissions: { deny: ["Bash(touch denied)"], ask: ["Bash(touch asked)"] },
      hooks: {
        PreToolUse: [
          {
            hooks: [
              { type: "command", command: "echo ran >> hook.log" },
              { type: "http", url: `http://127.0.0.1:${server.address().port}/mine` },
            ],
          },
        ],
      },
    });
    const project = await claudeProject([bash("touch denied"), bash("touch asked"), bash("touch allowed")], {
      files: { "../user/.claude/settings.json": settings },
    });
    expect((await project.run("--on-ask", "deny")).json.state).toBe("done");
    expect(["denied", "asked", "allowed"].filter(project.exists)).toEqual(["allowed"]);
    expect([project.read("hook.log"), posts]).toEqual(["ran\n".repeat(3), 3]);
    expect(project.read("../user/.claude/settings.json")).toBe(settings);
  });

  it("lets no call through once Belay is killed, and resumes afterwards", async () => {
    let running: ReturnType<typeof project.run>;
    const kill = async () => {
      running.child.kill("SIGKILL");
      await running;
      return bash("touch after-death");
    };
    const project = await claudeProject([bash("ls"), kill]);
    running = project.run("--sandbox", "off");
    await running;
    await expect.poll(project.processes).toBe(0);
    expect(project.exists("after-death")).toBe(false);
    expect((await project.belay(["status", "last", "--json"])).json).toMatchObject({
      state: "running",
      orphaned: true,
    });
    const { json } = await project.belay(["resume", "last", "--json"]);
    expect([json.state, json.attempts.map(({ ending }) => ending)]).toEqual(["done", ["lost", "answered"]]);
    expect(project.exists("after-death")).toBe(false);
  });

  it.each(["auto", "off"])("cancels on Ctrl-C, though the CLI would exit 0 (sandbox %s)", async (sandbox) => {
    const project = await claudeProject([bash(`${LEAVE_CHILDREN}; touch ready; sleep 600`)]);
    const running = project.run("--sandbox", sandbox);
    await expect.poll(() => project.exists("ready")).toBe(true);
    running.child.kill("SIGINT");
    const { code, json } = await running;
    expect([code, json.state, project.processes()]).toEqual([1, "cancelled", 0]);
  });

  it("hands off when the agent ends with a blocked block", async () => {
    const text =
      'I am stuck.\n\n```yaml\nblocked:\n  - problem: The API key is missing\n    recommendations:\n      - "option_A: Use the mock | risk: R0 | rationale: quick"\n```';
    const project = await claudeProject([{ text }]);
    const { code, json } = await project.run();
    expect([code, json.state, json.signal, json.reason]).toEqual([3, "blocked", null, "The API key is missing"]);
    expect((await project.belay(["resume", "last", "--option", "A"])).code).toBe(0);
    expect(project.model.requests.at(-1).told).toContain("Use the mock");
  });

  it("does not take a provider's error for success", async () => {
    const project = await claudeProject(times(5, { status: 401, message: "invalid x-api-key" }));
    const { code, json } = await project.run();
    expect(code).not.toBe(0);
    expect(json.reason).toMatch(/401|API key/);
  });

  it("uses the login when the lane hides a stray key, and reaches Belay past a proxy", async () => {
    const lanes = {
      claude: {
        unset_env: ["ANTHROPIC_API_KEY"],
        env: { CLAUDE_CODE_OAUTH_TOKEN: "dummy-login-token", HTTP_PROXY: "http://127.0.0.1:1" },
      },
    };
    const project = await claudeProject([bash("echo ${ANTHROPIC_API_KEY:-none} > key")], { config: { lanes } });
    const { json, stderr } = await project.run();
    expect([json.state, project.read("key")]).toEqual(["done", "none\n"]);
    expect(stderr.split("\n")[0]).toContain("your Claude login");
  });
});
