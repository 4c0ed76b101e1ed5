import { describe, expect, it } from "vitest";
import { agentLog, BELAY, makeProject, scriptedLane, scriptedProject, usage } from "../kit/project.ts";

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

  it("never tell an agent that is out of budget to continue, nor consult for it", async () => {
    const config = { lanes: { bot: { ...scriptedLane([usage("a", 100), ANSWER]), peer: "bot" } } };
    const { json } = await scriptedProject([], { config }).run("--tokens", "100", "--check", "false");
    expect([json.signal, causes(json), json.consults]).toEqual(["tokens", ["start"], []]);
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

  it("do not take a provider's words in their output for the provider's state", async () => {
    const { json } = await scriptedProject([[ANSWER]]).run(
      "--check",
      "echo 'API Error: 429 rate limit, try again in 1 hour'; false",
    );
    expect(causes(json)).toEqual(["start", "retry", "retry"]);
  });

  it("are skipped at the threshold only if optional", async () => {
    const run = async (check) =>
      (
        await scriptedProject([[ANSWER]], {
          config: { breakers: { threshold: 2, on_open: "skip" }, checks: [check] },
        }).run()
      ).json;
    expect(await run({ run: "false", optional: true })).toMatchObject({
      state: "done",
      attempts: [{}, {}],
      checks: [{ ok: false }],
    });
    expect((await run("false")).state).toBe("blocked");
  });

  it("are required when asked for by name, and are skipped at once for a plain program if optional", async () => {
    const project = makeProject({ config: { checks: [{ run: "false", optional: true }] } });
    expect([
      (await project.belay(["run", "--", "true"])).code,
      (await project.belay(["run", "--check", "false", "--", "true"])).code,
    ]).toEqual([0, 3]);
  });

  it.each([
    ["echo 'ok 1 - returns 403 Forbidden for guests'; echo '1 failed'", 3],
    ["echo 'cannot open /etc/app: Permission denied'", 1],
  ])("go straight to a person only if they end on a refusal: %s", async (check, attempts) => {
    expect((await scriptedProject([[ANSWER]]).run("--check", `${check}; false`)).json.attempts.length).toBe(attempts);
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

  it.each([
    [false, ["start"]],
    [true, ["start", "retry", "retry"]],
  ])("rerun a plain program only if its lane asks (%s)", async (rerun, expected) => {
    const project = makeProject({ config: { lanes: { p: { agent: "command", command: ["true"], rerun } } } });
    const { json } = await project.belay(["run", "--agent", "p", "--check", "false", "--json", "x"]);
    expect([json.state, causes(json)]).toEqual(["blocked", expected]);
  });

  it("run after edits to matching files, inform the agent, and pause under their own breaker", async () => {
    const edits = [
      "echo 1 > notes.md",
      ...[1, 2, 3].map((n) => `mkdir -p src; echo bad${n} > src/a.py`),
      "echo good > src/a.py",
    ];
    const config = { checks: [{ run: "echo ran >> ../runs; ! grep bad src/a.py", after_edit: "*.py", threshold: 2 }] };
    const project = scriptedProject([[...edits.map((sh) => ({ sh })), ANSWER]], { config });
    expect((await project.run()).json).toMatchObject({ state: "done", attempts: [{}] });
    const warnings = agentLog(project).flatMap(({ reply }) => reply?.warning ?? []);
    expect(warnings).toEqual([
      expect.stringMatching(/bad1$/),
      expect.stringMatching(/bad2.*will not run after edits/s),
    ]);
    expect([project.read("../runs"), (await project.belay(["breaker", "list", "--json"])).json.breakers]).toEqual([
      "ran\n".repeat(3),
      [],
    ]);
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
      expect.stringContaining("test/old.sh is deleted"),
      expect.stringContaining("Deleted tests: test/old.sh"),
    ]);
    expect((await project.belay(["resume", "last", "--option", "B", "--json"])).json.state).toBe("done");
  });

  it("are judged in a copy that cannot write into the workspace's build output", async () => {
    const project = scriptedProject([[{ sh: "rm test/a.sh; echo new > source" }, ANSWER]], {
      files: { "test/a.sh": "", source: "old", ".gitignore": "dist/", "dist/out": "" },
    });
    expect((await project.run("--check", "mkdir -p dist; cp source dist/out")).json.state).toBe("done");
    expect(project.read("dist/out")).toBe("new\n");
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

  it("can only read, shares the budget, and buys one more attempt with its advice", async () => {
    const project = withPeer(scriptedLane([{ sh: "touch by-peer" }, usage("a", 70), { end: "Create the file." }]));
    const { json } = await project.run("--check", "test -e fixed");
    expect(json).toMatchObject({ state: "done", answer: "Done.", usage: { tokens: 70 }, consults: [{ lane: "peer" }] });
    expect([causes(json), json.attempts.at(-1).number, project.exists("by-peer")]).toEqual([
      ["start", "retry", "retry", "advice"],
      4,
      false,
    ]);
    expect(briefs(project).slice(3)).toEqual([
      expect.stringMatching(/Do the task.*`test -e fixed` failed/s),
      expect.stringContaining("Create the file."),
    ]);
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
  const failures = { overloaded: { backoff: "0.01s" } };

  it("is waited out five times if it is the provider's, using no retry", async () => {
    const busy = [fail("API Error: 529 Overloaded")];
    const recovered = await scriptedProject([busy, busy, busy, [ANSWER], [ANSWER], [{ sh: "touch fixed" }, ANSWER]], {
      config: { failures },
    }).run("--check", "test -e fixed");
    expect([recovered.code, causes(recovered.json)]).toEqual([0, ["start", "wait", "wait", "wait", "retry", "retry"]]);
    const { json } = await scriptedProject([busy], { config: { failures } }).run("--no-wait");
    expect([json.state, json.attempts.length, json.attempts[0].failure_class]).toEqual(["queued", 6, "overloaded"]);
  });

  it("is handed off in the end if the provider never recovers", async () => {
    const config = {
      failures,
      snapshots: { enabled: false },
      breakers: { infra: { cooldown: "0.01s", max_cooldown: "0.01s" } },
    };
    const { json } = await scriptedProject([[fail("API Error: 529 Overloaded")]], { config }).run();
    expect([json.state, json.attempts.length]).toEqual(["blocked", 30]);
  });

  it("starts counting again once the provider has let work through", async () => {
    const attempts = Array.from({ length: 7 }, (_, n) => [{ sh: `echo ${n}` }, fail("API Error: 529 Overloaded")]);
    expect((await scriptedProject([...attempts, [ANSWER]], { config: { failures } }).run()).json.state).toBe("done");
  });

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

  it.each([
    ["Not logged in · Please run /login", ["start"], "1"],
    ["SyntaxError: Unexpected end of JSON input", ["start", "retry", "retry"], "3"],
    ["Prompt is too long", ["start", "retry", "retry"], "1"],
  ])("%j goes its class's way", async (error, expected, conversation) => {
    const { json } = await scriptedProject([[fail(error)]]).run();
    expect([json.state, causes(json), json.attempts.at(-1).conversation]).toEqual(["blocked", expected, conversation]);
  });
});
