import { chmodSync, statSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { agentLog, BELAY, makeProject, scriptedProject, usage } from "../kit/project.ts";

const LOOP = { sh: "echo 'boom | ```'; exit 1", repeat: 60 };
const handoffOf = (project, id) =>
  parse(/^```yaml\n(.*?)^```$/ms.exec(project.read(`.belay/jobs/${id}/HANDOFF.md`))[1]).blocked;

describe("a plain program", () => {
  it("answers with its stdout, has unknown usage, and leaves views that git ignores", async () => {
    const project = makeProject();
    const { code, json } = await project.belay(["run", "--json", "--", "sh", "-c", "echo hello; echo noise >&2"]);
    expect([code, json]).toMatchObject([
      0,
      { state: "done", answer: "hello", signal: null, usage: { tokens: null }, attempts: [{ number: 1 }] },
    ]);
    expect(json.id).toMatch(/^[0-9a-f]{8}$/);
    expect(JSON.parse(project.read(`.belay/jobs/${json.id}.json`))).toEqual(json);
    expect(project.read(`.belay/jobs/${json.id}/result.md`)).toBe("hello\n");
    expect((await project.exec(["sh", "-c", "git init -q && git status --short"])).stdout).toBe("");
    expect(statSync(project.env.BELAY_HOME).mode & 0o777).toBe(0o700);
  });

  it("fails by its exit code", async () => {
    const { code, json } = await makeProject().belay(["run", "--json", "--", "sh", "-c", "echo why >&2; exit 7"]);
    expect([code, json.state, json.reason]).toEqual([1, "failed", "`sh` exited with code 7: why"]);
  });

  it("starts in the folder where it was typed", async () => {
    const project = makeProject({ files: { "belay.yaml": "", "sub/x": "" } });
    expect((await project.belay(["run", "--", "pwd"], { cwd: project.path("sub") })).stdout).toBe(
      `${project.path("sub")}\n`,
    );
  });

  it.each([
    ["an argument", (text) => [[text]]],
    ["a file with a byte-order mark", () => [["--prompt-file", "task.md"]]],
    ["an argument with stdin appended", (text) => [[text.split("\n\n")[0], "-"], { input: text.split("\n\n")[1] }]],
    ["stdin", (text) => [[], { input: text }]],
  ])("gets a prompt from %s unchanged, its brief, and its lane's environment", async (_, source) => {
    const text = "a $(touch x) {brief} $& '한글'\n\nb";
    const script = 'printf "%s" "$1" > prompt; cmp - "$2" && echo "$KEPT ${HIDDEN:-gone}"';
    const lanes = {
      mine: {
        agent: "command",
        command: ["sh", "-c", script, "sh", "{prompt}", "{brief}"],
        env: { KEPT: 1 },
        unset_env: ["HIDDEN"],
      },
    };
    const project = makeProject({
      config: { lanes, jobs_dir: "out/jobs" },
      files: { "task.md": `\ufeff${text}\n` },
      env: { HIDDEN: "x" },
    });
    const [args, options] = source(text);
    const { stdout } = await project.belay(["run", "--agent", "mine", ...args], options);
    expect([stdout, project.read("prompt"), project.exists("out/jobs"), project.exists(".belay")]).toEqual([
      "1 gone\n",
      text,
      true,
      false,
    ]);
  });

  it.each(["auto", "off"])(
    "is stopped whole at its time budget, and is run again only by choice (sandbox %s)",
    async (sandbox) => {
      const project = makeProject({ config: { sandbox } });
      const script = "[ -e pid ] && exit 0; (trap '' TERM; exec sleep 600) & echo $! > pid; wait";
      const { code, json } = await project.belay(["run", "--json", "--time", "2s", "--", "sh", "-c", script]);
      expect([code, json.signal, project.processes()]).toEqual([3, "time", 0]);
      expect(handoffOf(project, json.id)[0].recommendations[0]).toMatch(/4s more \| risk: R1/);
      expect((await project.belay(["resume", json.id, "--option", "a"])).code).toBe(0);
    },
  );

  it("cannot put control codes on the terminal", async () => {
    const project = makeProject();
    const run = await project.belay([
      "run",
      "--title",
      "a\u001b[2Jb",
      "--",
      "printf",
      "x\\033]0;title\\007\\033[2J\\010y\\n",
    ]);
    const shown = [
      run,
      ...(await Promise.all(
        [["logs"], ["status"], ["status", "last"], ["audit", "show"]].map((args) => project.belay(args)),
      )),
    ];
    expect(shown.map(({ stdout, stderr }) => stdout + stderr).join("")).not.toMatch(/(?!\n)\p{Cc}/u);
    expect(run.stdout).toBe("x\ufffdy\n");
  });

  it("may print without end: the log is capped and the answer is the tail", async () => {
    const { json, stderr } = await makeProject().belay(["run", "--json", "--", "seq", "1500000"]);
    expect([json.answer.length, json.answer.slice(-8)]).toEqual([1024 * 1024, "\n1500000"]);
    expect(stderr).toContain("Output past 4 MB is not logged");
  });
});

describe("a handoff", () => {
  it("is derived from the job, and its option resumes with the loop counters cleared", async () => {
    const project = scriptedProject([[LOOP], [{ ...LOOP, repeat: 3 }, { end: "Fixed." }]]);
    const { code, json } = await project.run();
    expect([code, json.signal]).toEqual([3, "loop"]);
    const [item] = handoffOf(project, json.id);
    expect(Object.keys(item)).toEqual([
      "problem",
      "attempts",
      "recommendations",
      "agent_recommendation",
      "why_human_needed",
    ]);
    expect(item).toMatchObject({
      problem: expect.stringContaining("boom"),
      attempts: [expect.stringContaining("6 calls")],
    });
    for (const option of item.recommendations)
      expect(option).toMatch(/^option_[A-C]: [^|]+ \| risk: R[012] \| rationale: [^|]+$/);

    const resumed = await project.belay([
      "resume",
      json.id.slice(0, 4),
      "--option",
      "A",
      "--message",
      "Look at b.txt.",
    ]);
    expect([resumed.code, resumed.stdout]).toEqual([0, "Fixed.\n"]);
    expect(agentLog(project).findLast(({ brief }) => brief).brief).toMatch(/another approach.*Look at b\.txt/s);
    expect(project.exists(`.belay/jobs/${json.id}/HANDOFF.md`)).toBe(false);
  });

  it.each([
    [1, 1, 1],
    [1, 3, 3],
    [6, 9, 6],
  ])("keeps between %i and %i options", async (min, max, count) => {
    const budget = { handoff_recommendations_min: min, handoff_recommendations_max: max, token_budget_per_task: 10 };
    const { json } = await scriptedProject([[usage("a", 50), { sh: "ls" }]], { budget }).run();
    expect(new Set(json.handoff.blocked[0].recommendations.map((text) => text.slice(9))).size).toBe(count);
  });

  it("can reroute or cancel, and refuses an option that it does not have", async () => {
    const config = { lanes: { other: { agent: "claude", command: ["./absent"] } } };
    const project = scriptedProject([[LOOP]], { config });
    const [first, second] = [(await project.run()).json, (await project.run()).json];
    expect(await project.belay(["resume", first.id, "--option", "Z"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("A, B, C"),
    });
    expect((await project.belay(["resume", first.id, "--option", "B", "--json"])).json).toMatchObject({
      lane: "other",
      attempts: [{ lane: "bot" }, { lane: "other" }],
    });
    expect((await project.belay(["resume", second.id, "--option", "C", "--json"])).json).toMatchObject({
      state: "cancelled",
      attempts: [{}],
    });
  });
});

describe("a budget", () => {
  it("spans attempts, is frozen against edits, and grows only by resume", async () => {
    const raise = { sh: "bash raise.sh" };
    const project = scriptedProject(
      [
        [raise, usage("a", 1200), { sh: "touch over" }],
        [usage("a", 300), { end: "ok" }],
      ],
      {
        config: { sandbox: "off" },
        budget: { token_budget_per_task: 1000 },
        files: { "raise.sh": "echo 'token_budget_per_task: 999999' > .claude/agent-budget.yaml" },
      },
    );
    expect((await project.run()).json).toMatchObject({ signal: "tokens", usage: { tokens: 1200 } });
    expect(project.exists("over")).toBe(false);
    expect(await project.belay(["resume", "last"])).toMatchObject({
      code: 5,
      stderr: expect.stringContaining("--tokens"),
    });
    const { json } = await project.belay(["resume", "last", "--tokens", "500", "--model", "other", "--json"]);
    expect(json).toMatchObject({
      state: "done",
      usage: { tokens: 1500 },
      limits: { tokens: 1700 },
      attempts: [{}, { model: "other" }],
    });
    const { entries } = (await project.belay(["audit", "show", "last", "--json"])).json;
    expect(entries.find(({ event }) => event.type === "job.resumed").event.action.extra).toEqual({ tokens: 500 });
  });

  it("does not count time in which Belay did not run, as when the machine sleeps", async () => {
    const project = makeProject();
    const running = project.belay([
      "run",
      "--json",
      "--",
      "sh",
      "-c",
      "touch ready; until [ -e go ]; do sleep 0.05; done",
    ]);
    await expect.poll(() => project.exists("ready")).toBe(true);
    running.child.kill("SIGSTOP");
    await project.exec(["sh", "-c", "sleep 6; touch go"]);
    running.child.kill("SIGCONT");
    const { attempts, usage: spent } = (await running).json;
    expect(
      (Date.parse(attempts[0].ended_at) - Date.parse(attempts[0].started_at)) / 1000 - spent.time_s,
    ).toBeGreaterThan(5);
  });
});

describe("a running job", () => {
  async function sleeper(sandbox = "auto") {
    const project = makeProject({ config: { sandbox } });
    const running = project.belay([
      "run",
      "--json",
      "--",
      "sh",
      "-c",
      "echo working; echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600",
    ]);
    await expect.poll(() => project.exists("pid")).toBe(true);
    return { project, running };
  }

  it("is followed by logs, shown by status, not resumed twice, and ended by cancel", async () => {
    const { project, running } = await sleeper();
    const following = project.belay(["logs", "last", "--follow"]);
    await expect.poll(() => following.output.stdout).toContain("working");
    expect((await project.belay(["status", "--json"])).json.jobs).toMatchObject([
      { state: "running", orphaned: false },
    ]);
    expect((await project.belay(["resume", "last"])).code).toBe(2);
    expect((await project.belay(["cancel", "last", "--json"])).json.state).toBe("cancelled");
    expect([(await running).code, (await following).stdout, project.processes()]).toEqual([
      1,
      expect.stringContaining("cancelled"),
      0,
    ]);
  });

  it.each(["SIGINT", "SIGTERM", "SIGHUP"])("is cancelled cleanly by %s", async (signal) => {
    const { project, running } = await sleeper();
    running.child.kill("SIGTSTP");
    await expect.poll(() => running.output.stderr).toContain("cannot be suspended");
    running.child.kill(signal);
    const { code, json } = await running;
    expect([code, json.state, project.processes()]).toEqual([1, "cancelled", 0]);
  });

  it("is still stopped by cancel after Belay was killed and belay.yaml broken", async () => {
    const { project, running } = await sleeper("off");
    running.child.kill("SIGKILL");
    await running;
    project.write("belay.yaml", "lanes: [");
    expect((await project.belay(["status", "last"])).stdout).toContain("Its supervisor is gone");
    expect((await project.belay(["cancel", "last", "--json"])).json.state).toBe("cancelled");
    expect(project.processes()).toBe(0);
  });

  it("can see itself from inside, and cannot resume or cancel itself, or be a worker", async () => {
    const script =
      'belay() { node "$0" "$@"; }; belay status "$BELAY_JOB" --json; for c in "resume last" "cancel last" worker; do belay $c; echo $?; done';
    const project = makeProject();
    const [record, ...codes] = (await project.belay(["run", "--", "sh", "-c", script, BELAY])).stdout
      .trim()
      .split("\n");
    expect([JSON.parse(record).state, codes]).toEqual(["running", ["5", "5", "5"]]);
  });

  it("outlives a reader that goes away", async () => {
    const project = makeProject();
    await project.exec([
      "sh",
      "-c",
      `node "$0" run -- sh -c 'for n in 1 2 3; do echo $n; sleep 0.3; done' 2>&1 | head -1`,
      BELAY,
    ]);
    expect((await project.belay(["status", "last", "--json"])).json.state).toBe("done");
  });
});

describe("the hook protocol", () => {
  it("refuses a wrong token, a body that is no event, and one that is too large", async () => {
    const probe = `const post = (body, token = process.env.BELAY_TOKEN) =>
      fetch(process.env.BELAY_URL + "/v1/events", { method: "POST", body, headers: { authorization: "Bearer " + token } }).then((r) => r.status);
      const start = '{"type":"start"}';
      console.log(await post(start, "wrong"), await post(""), await post("[]"), await post('{"type":"call","call":{"tool":"t","kind":"shell"}}'),
        await post('{"type":"result","id":"x","ok":true}'), await post(" ".repeat(33 << 20)), await post(start));`;
    const project = makeProject({
      files: { "probe.mjs": probe },
      config: { lanes: { p: { agent: "command", hooks: true, command: ["node", "probe.mjs"] } } },
    });
    expect((await project.belay(["run", "--agent", "p", "x"])).stdout).toBe("401 400 400 400 400 413 200\n");
  });

  it("counts denied spawns without a result being sent", async () => {
    const spawn = { send: { type: "call", call: { tool: "spawn", kind: "spawn" } }, repeat: 9 };
    const project = scriptedProject([[spawn]], { budget: { max_subagents: 1 } });
    expect((await project.run()).json.signal).toBe("fan_out");
    expect(
      agentLog(project)
        .slice(2)
        .map(({ reply }) => [reply.verdict, reply.stop]),
    ).toEqual([
      ["allow", false],
      ["deny", false],
      ["deny", false],
      ["deny", true],
    ]);
  });

  it("fails an agent that promised hooks and sent none", async () => {
    const project = makeProject({ config: { lanes: { p: { agent: "command", hooks: true, command: ["true"] } } } });
    expect((await project.belay(["run", "--agent", "p", "--json", "x"])).json).toMatchObject({
      state: "failed",
      reason: expect.stringContaining("no hook"),
    });
  });
});

it("loses nothing to a terminal's Ctrl-C during the first snapshot, which reaches the whole process group", async () => {
  const project = makeProject({ files: { "notes.txt": "unsaved\n" } });
  const home = project.env.HOME;
  const pause = `touch ${home}/began; until [ -e ${home}/go ]; do sleep 0.05; done; touch ${home}/survived`;
  project.write(
    "../bin/git",
    `#!/bin/sh\ncase "$*" in *check-ignore*--verbose*) ${pause};; esac\nexec /usr/bin/git "$@"\n`,
  );
  project.write("src/a.txt", "");
  chmodSync(project.path("../bin/git"), 0o755);
  const argv = ["setsid", process.execPath, BELAY, "run", "--json", "--", "sh", "-c", "echo new > notes.txt"];
  const running = project.exec(argv, { env: { PATH: `${project.path("../bin")}:${project.env.PATH}` } });
  await expect.poll(() => project.exists("../user/began")).toBe(true);
  process.kill(-running.child.pid, "SIGINT");
  project.write("../user/go", "");

  const { json, stderr } = await running;
  expect({
    state: json.state,
    notes: project.read("notes.txt"),
    gitSurvived: project.exists("../user/survived"),
  }).toEqual({
    state: "cancelled",
    notes: "unsaved\n",
    gitSurvived: true,
  });
  expect(stderr).not.toContain("without snapshots");
});
