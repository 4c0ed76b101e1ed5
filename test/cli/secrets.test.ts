// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are references in settings, not templates.
import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { initRepository } from "../kit/git.ts";
import { libraryProject, service } from "../kit/library.ts";
import { describeNeeding } from "../kit/needs.ts";
import { agentLog, makeProject, ROOT, scriptedLane, scriptedProject } from "../kit/project.ts";
import { sh, withQueue } from "../kit/queue.ts";
import { startServer } from "../kit/serve.ts";
import { enrol, hasTmux, pendingRequests } from "../kit/terminal.ts";
import { withTmux } from "../kit/tmux.ts";
import { itSamples } from "../kit/wide.ts";

/** Every secret in this file starts like this, so one search finds any of them, whole or cut. */
const LEAK = /Fake[A-Z]\w*/g;
const KEY_LINES = Array.from({ length: 25 }, (_, line) => `FakeKey${String(line).padStart(57, "0")}`);
const PRIVATE_KEY = ["-----BEGIN RSA PRIVATE KEY-----", ...KEY_LINES, "-----END RSA PRIVATE KEY-----\n"].join("\n");

function pathsUnder(folder) {
  return [folder, ...readdirSync(folder, { recursive: true }).map((name) => join(folder, String(name)))];
}

/** The secrets in all that Belay shows of its last job, by where they are. The commands run without the job's variables. */
async function leaksOf(project) {
  const shown = {};
  for (const command of ["audit export", "logs last", "status last --json", "status --json", "breaker list --json"]) {
    const { code, stdout, stderr } = await project.belay(command.split(" "));
    expect(code === 2, stderr).toBe(false);
    shown[command] = stdout + stderr;
  }
  // The brief is the agent's own prompt, and must be exact.
  for (const file of pathsUnder(project.path(".belay")).filter((path) => /(json|result\.md|HANDOFF\.md)$/.test(path)))
    shown[file] = readFileSync(file, "utf8");
  return Object.entries<string>(shown).flatMap(
    ([place, text]) => text.match(LEAK)?.map((leak) => `${place}: ${leak}`) ?? [],
  );
}

const trailOf = async (project) => (await project.belay(["audit", "export"])).stdout;

describe("a secret's value", () => {
  it("that a failing check prints reaches no record or message, and plain settings stay", async () => {
    const receiver = await service();
    const project = scriptedProject([[{ sh: "cut -d= -f2 .env" }, { end: "It is FakeDot2222." }]], {
      env: { HOOK: "signing-words" },
      config: { notify: [{ webhook: receiver.url, secret: "${HOOK}" }] },
      files: {
        ".gitignore": ".env\n.env.local\n",
        ".env": "PORT=3000\nNODE_ENV=production\nSTRIPE_KEY=FakeDot2222\n",
        "packages/api/.env.local": "PARTNER=FakeNested3333\n",
        ".env.example": "STRIPE_KEY=Example4444\n",
        ".env.test": "STRIPE_KEY=Tracked5555\n",
      },
    });
    initRepository(project);
    const check = "echo Error: $DB_PASS $(cut -d= -f2 .env packages/api/.env.local .env.example .env.test); false";
    const args = ["run", "--agent", "bot", "--check", check, "--summary", "../summary.md", "Use FakeNested3333."];
    const run = await project.belay(args, { env: { DB_PASS: "FakeEnv1111" } });
    await expect.poll(() => receiver.bodies.length).toBeGreaterThan(0);
    await project.belay(["report", "--html", "../report.html"]);

    expect(run.code).toBe(3);
    expect(await leaksOf(project)).toEqual([]);
    const messages = [
      run.stdout,
      run.stderr,
      ...receiver.bodies,
      project.read("../summary.md"),
      project.read("../report.html"),
    ];
    expect(messages.join("\n").match(LEAK)).toBeNull();
    expect(receiver.bodies[0]).toContain(
      "Error: [redacted] 3000 production [redacted] [redacted] Example4444 Tracked5555",
    );
    expect(agentLog(project)[0].brief).toContain("Use FakeNested3333.");
  });

  it("stays hidden when the agent adds it or removes it, also in a later process", async () => {
    const steps = [
      { sh: "echo NEW_KEY=FakeAdded1111 > .env; mkdir api; printf 'PARTNER=Fake%s' Below2222 > api/.env" },
      { sh: "cut -d= -f2 .env api/.env" },
      { send: { type: "end", answer: "blocked:\n  - problem: FakeOld3333 is gone" } },
    ];
    const project = scriptedProject([steps, [{ end: "It was FakeOld3333." }]], {
      files: { ".env": "OLD=FakeOld3333\n" },
    });
    expect((await project.run()).json.state).toBe("blocked");
    const resumed = await project.belay(["resume", "last", "--json", "--message", "Use FakeAdded1111."]);
    expect(resumed.json.answer).toBe("It was [redacted].");
    expect(await leaksOf(project)).toEqual([]);
    expect(agentLog(project).findLast(({ brief }) => brief).brief).toContain("Use FakeAdded1111.");
  });

  it("is in no commit message of a worktree job, whether it is copied there or not", async () => {
    const project = scriptedProject([[{ sh: "touch new" }, { end: "Used FakeCopied1111 and FakeLeft2222." }]], {
      config: { worktree: { copy: [".env"] } },
      files: { ".gitignore": ".env\n", ".env": "A_KEY=FakeCopied1111\n", "api/.env": "B_KEY=FakeLeft2222\n" },
    });
    const git = initRepository(project);
    const { json } = await project.run("--worktree");
    expect(git("log", "-1", "--format=%b", json.worktree.branch)).toContain("Used [redacted] and [redacted].");
  });

  it("is hidden in a request, which is still approved and repeated exactly", async () => {
    const command = "sh deploy.sh FakeEnv1111 --token FakeShape2222";
    const project = withQueue(
      scriptedProject([[{ sh: command }, { end: "ok" }]], {
        files: { "deploy.sh": 'echo deploy "$@" > deployed' },
        config: { rules: [{ tool: "shell", verdict: "ask" }], approvals: { wait: "1s" } },
      }),
    );
    const approver = await enrol(project);
    const withSecret = { env: { DB_PASS: "FakeEnv1111" } };
    await project.belay(["run", "--agent", "bot", "Deploy."], withSecret);
    const [request] = await pendingRequests(project);
    expect(request.action.command).toBe("sh deploy.sh [redacted] --token [redacted]");
    await project.belay(["approve", request.id], approver);
    await project.belay(["worker", "--once"], withSecret);
    expect(agentLog(project).findLast(({ brief }) => brief).brief).toContain(command);
    expect(project.read("deployed")).toBe("deploy FakeEnv1111 --token FakeShape2222\n");
    expect(await leaksOf(project)).toEqual([]);
  });

  it("in an optional check's command does not keep that check from being skipped", async () => {
    const project = makeProject({ config: { checks: [{ run: "DB_PASS=FakeInline1111 false", optional: true }] } });
    expect((await project.belay(["run", "--json", "--", "true"])).json.state).toBe("done");
    expect(await leaksOf(project)).toEqual([]);
  });

  it("is hidden in a script's error and an effect's record, and the effect replays exactly", async () => {
    const project = makeProject({
      config: { rules: [{ tool: "effect:echo", verdict: "allow" }] },
      files: { ".env": "PARTNER=FakeDot1111\n" },
    });
    const error = ["breaker", "record-error", "--context", "sync", "--threshold", "1", "--message", "no FakeDot1111"];
    await project.belay(error);
    const effect = ["effects", "run", "--id", "a", "--grade", "R0", "--", "echo", "FakeDot1111", "FakeEnv2222"];
    await project.belay(effect, { env: { DB_PASS: "FakeEnv2222" } });
    expect((await project.belay(effect)).stdout).toBe("FakeDot1111 FakeEnv2222\n");
    const [listed] = (await project.belay(["effects", "list", "--json"])).json.effects;
    expect(listed).toMatchObject({
      payload: { argv: ["echo", "[redacted]", "[redacted]"] },
      result: { stdout: "[redacted] [redacted]\n" },
    });
    await project.belay(["run", "--", "true"]);
    expect(await leaksOf(project)).toEqual([]);
  });

  it("is hidden for an agent that a person started, also after the agent has removed it", async () => {
    const project = makeProject({ files: { "api/.env": "PARTNER=FakeDot1111\n" } });
    const hook = (fields) =>
      project.belay(["hook", "claude"], { input: JSON.stringify({ session_id: "s", cwd: project.dir, ...fields }) });
    const use = { tool_name: "Bash", tool_use_id: "1", tool_input: { command: "sed -i s/FakeDot1111/x/ api/.env" } };
    await hook({ hook_event_name: "UserPromptSubmit", prompt: "Replace FakeDot1111" });
    await hook({ hook_event_name: "PreToolUse", ...use });
    project.write("api/.env", "PARTNER=x\n");
    await hook({ hook_event_name: "PostToolBatch", tool_calls: [{ ...use, tool_response: "was FakeDot1111" }] });
    await hook({ hook_event_name: "Stop", last_assistant_message: "FakeDot1111 is gone." });
    expect(await trailOf(project)).toContain("was [redacted]");
    expect(await leaksOf(project)).toEqual([]);
  });

  it("is hidden for a loop in the library, which gets its own values unchanged", async () => {
    const project = await libraryProject({ files: { ".env": "PARTNER=FakeDot1111\n" } });
    const belay = await project.open();
    const { job, value } = await belay.supervise({ prompt: "Read it." }, (own) =>
      own.call({ tool: "read", kind: "search" }, async () => "got FakeDot1111"),
    );
    expect({ value, answer: job.answer }).toEqual({ value: "got FakeDot1111", answer: "got [redacted]" });
    expect(await leaksOf(project)).toEqual([]);
  });
});

itSamples([
  ["a program's stderr", sh("cat ../key >&2; exit 1")],
  ["a program's stdout, slowly", sh("head -9 ../key; sleep 1.5; tail -n +10 ../key")],
  ["a program's stderr, with no last line", sh("cat ../key ../key | head -n -1 >&2; exit 1")],
  ["a check", ["--check", "cat ../key; seq 1130; false", "--", "true"]],
])("no line of a private key is left where %s is cut", async (_, args) => {
  const project = makeProject({ files: { "../key": PRIVATE_KEY } });
  await project.belay(["run", ...args]);
  expect(await trailOf(project)).toContain("[redacted]");
  expect(await leaksOf(project)).toEqual([]);
});

it("no line of a private key is left where a verification's output is cut for the next attempt", async () => {
  const project = scriptedProject([[{ end: "ok" }]], { files: { "../key": PRIVATE_KEY } });
  await project.run("--verify", "cat ../key; seq 300", "--expect", "absent");
  expect(await trailOf(project)).toContain("[redacted]");
  expect(await leaksOf(project)).toEqual([]);
});

it("a secret among a plain program's arguments is in no title, lane or breaker", async () => {
  const project = makeProject({ files: { ".env": "PARTNER=FakeDot1111\n" } });
  for (let run = 0; run < 3; run++) await project.belay(["run", "--", "false", "FakeDot1111"]);
  const { stdout } = await project.belay(["breaker", "list", "--json"]);
  expect(stdout).toContain("false");
  expect(stdout).not.toMatch(/fakedot/i);
  expect(await leaksOf(project)).toEqual([]);
});

it("a replay hides the project's secrets in titles and questions", async () => {
  const call = { type: "function_call", call_id: "1", name: "exec_command" };
  const lines = [
    { type: "session_meta", payload: { id: "abc" } },
    { type: "event_msg", payload: { type: "user_message", message: "Deploy with FakeDot1111" } },
    { type: "response_item", payload: { ...call, arguments: JSON.stringify({ cmd: "git push -f FakeDot1111" }) } },
  ];
  const transcript = lines.map((line) => `${JSON.stringify({ timestamp: "2026-01-05T09:00:00Z", ...line })}\n`);
  const project = makeProject({ files: { ".env": "PARTNER=FakeDot1111\n", "../codex.jsonl": transcript.join("") } });
  const { stdout } = await project.belay(["replay", "../codex.jsonl"]);
  expect(stdout).toContain("Deploy with [redacted]");
  expect(stdout).toContain("Asks at step 1: git push -f [redacted]");
  expect(stdout.match(LEAK)).toBeNull();
});

describe("a diff", () => {
  const SOURCE = 'const login = { password: "placeholder", token: string };\n';

  it("names secret files and their keys, and hides values elsewhere, in the command and the API", async () => {
    const project = makeProject({ files: { ".env": "A_KEY=FakeOld1111\nGONE=1\n", "../key": PRIVATE_KEY } });
    project.write(
      "../job.sh",
      "printf 'A_KEY=FakeNew2222\\nDEBUG=1\\n' > .env; cp ../key deploy_key; echo FakeBytes > tls.key; echo FakeOld1111 FakeNew2222 > notes.txt",
    );
    await project.belay(["run", "--", "sh", "../job.sh"]);
    const { stdout, stderr } = await project.belay(["diff", "last"]);
    const { json } = await project.belay(["diff", "last", "--json"]);
    const api = await (await (await startServer(project)).signIn()).get(`/api/jobs/${json.id}/diff`);

    expect([stdout, stderr, JSON.stringify(json), api.text].join().match(LEAK)).toBeNull();
    expect(stdout).toContain("\n+[redacted] [redacted]\n");
    expect(stderr).toContain(
      ".env holds secrets, and is left out of the patch. Added DEBUG. Changed A_KEY. Removed GONE.",
    );
    expect(api.json).toMatchObject({
      redacted: true,
      secret_files: [
        { path: ".env", keys: { added: ["DEBUG"], changed: ["A_KEY"], removed: ["GONE"] } },
        { path: "deploy_key", keys: null },
        { path: "tls.key", keys: null },
      ],
    });
    expect((await project.belay(["diff", "last", "--show-secrets"])).stdout).toContain("+A_KEY=FakeNew2222\n");
  });

  it("leaves out settings files that hold credentials, and shows those that are meant to be shared", async () => {
    const project = makeProject({
      files: {
        ".gitignore": "prod.tfvars\nconfig/*.yml\n",
        "prod.tfvars": 'db_password = "FakeVars1111"\n',
        "config/database.yml": "password: FakeGone2222\n",
        "config/colours.yml": "sky: blue\n",
        "shared.tfvars": 'region = "eu-west-1"\n',
        "compose.yml": "password: placeholder\n",
      },
    });
    initRepository(project);
    const edits = "echo '#' | tee -a *.tfvars *.yml config/*; rm config/database.yml; cp prod.tfvars backup.txt";
    await project.belay(["run", ...sh(edits)]);
    const { json } = await project.belay(["diff", "last", "--json"]);

    expect(json.patch.match(LEAK)).toBeNull();
    expect(json.secret_files.map(({ path }) => path)).toEqual(["config/database.yml", "prod.tfvars"]);
    for (const line of ['+db_password = "[redacted]"', " sky: blue", ' region = "eu-west-1"', " password: placeholder"])
      expect(json.patch).toContain(line);
  });

  it("of ordinary source still applies, byte for byte", async () => {
    const project = makeProject({ files: { ".env": "DB_PASS=postgres\n", "../source": `${SOURCE}// postgres\n` } });
    initRepository(project);
    await project.belay(["run", ...sh("cp ../source login.ts; cp ../source .env.example; echo A=1 >> .env")]);
    const { stdout: patch } = await project.belay(["diff", "last"]);
    await project.belay(["rollback", "last", "--scope", "task_start", "--yes"]);
    expect((await project.exec(["git", "apply"], { input: patch })).code).toBe(0);
    for (const name of ["login.ts", ".env.example"]) expect(project.read(name)).toBe(project.read("../source"));
  });

  it("does not show secrets to a job that asks for them", async () => {
    const project = withQueue(makeProject());
    const { json } = await project.belay(["run", "--json", ...sh("belay diff last --show-secrets 2>&1; true")]);
    expect(json.answer).toContain("not available inside a job");
  });
});

describe("Belay's files", () => {
  const modeOf = (path) => statSync(path).mode & 0o777;
  const openToOthers = (paths) => paths.filter((path) => modeOf(path) & 0o077);
  const withUsualUmask = (project, line) => project.exec(["sh", "-c", `umask 022; ${line}`]);

  it("are for their owner only, and the agent's and the user's files keep their modes", async () => {
    const project = withQueue(makeProject({ files: { "src/old": "1", "../report.html": "" } }));
    for (const folder of [project.env.BELAY_HOME, project.path(".belay")]) mkdirSync(folder, { mode: 0o755 });
    chmodSync(project.path("src/old"), 0o664);
    // The pause lets a file grow old enough for git to take it into the snapshots' index.
    await withUsualUmask(
      project,
      "belay run --check 'sleep 2.2; touch checked' --check false -- sh -c 'touch made; echo hi'",
    );
    await withUsualUmask(
      project,
      "belay breaker record-error --context a --threshold 1; belay report --html ../report.html",
    );
    await withUsualUmask(project, "belay run --summary ../summary.md -- rm src/old; belay rollback last --yes");

    const own = [...pathsUnder(project.env.BELAY_HOME), ...pathsUnder(project.path(".belay"))];
    expect(own.join()).toMatch(/index-.*HANDOFF\.md/s);
    expect(openToOthers([...own, project.path("../report.html"), project.path("../summary.md")])).toEqual([]);
    const [made, checked, restored] = ["made", "checked", "src/old"].map((name) => modeOf(project.path(name)));
    expect({ made, checked, restored }).toEqual({ made: 0o644, checked: 0o644, restored: 0o664 });
  });

  it("that an earlier release left open are closed, with the log of a database that is in use", async () => {
    const project = withQueue(makeProject());
    const home = project.env.BELAY_HOME;
    await startServer(project);
    const files = ["belay.db", "belay.db-wal", "belay.db-shm"].map((name) => join(home, name));
    expect(openToOthers(files)).toEqual([]);
    for (const path of [home, ...files]) chmodSync(path, 0o755);
    await project.belay(["status"]);
    expect(openToOthers([home, ...files])).toEqual([]);
  });
});

describe("a lane's environment", () => {
  const lane = (script, more) => ({ lanes: { own: { agent: "command", command: ["sh", "-c", script], ...more } } });

  it("takes references from the process that launches, stores no value, and redacts by either name", async () => {
    const env = {
      API_KEY: "${WORK}",
      MODEL: "${SOURCE_TOKEN}",
      REGION: "${PLACE}",
      TEXT: "$${HOME}",
      PARTNER: "FakeWritten3333",
    };
    const script = 'echo "$API_KEY $MODEL $REGION $TEXT $PARTNER ${WORK:-hidden}" | tee ../user/seen';
    const project = withQueue(makeProject({ config: lane(script, { env, unset_env: ["WORK"] }) }));
    const id = await project.submit("--agent", "own", "Go.");
    const variables = { WORK: "FakeWork1111", SOURCE_TOKEN: "FakeSource2222", PLACE: "eu-central-1" };
    await project.belay(["worker", "--once"], { env: variables });

    expect(project.read("../user/seen")).toBe(
      "FakeWork1111 FakeSource2222 eu-central-1 ${HOME} FakeWritten3333 hidden\n",
    );
    expect((await project.show(id)).answer).toBe("[redacted] [redacted] eu-central-1 ${HOME} [redacted] hidden");
    expect(await leaksOf(project)).toEqual([]);
    const api = await (await startServer(project)).signIn();
    for (const path of ["/api/lanes", "/api/jobs", `/api/jobs/${id}`])
      expect((await api.get(path)).text.match(LEAK)).toBeNull();
    const stored = pathsUnder(project.env.BELAY_HOME).filter((path) => statSync(path).isFile());
    expect(stored.filter((file) => /FakeWork|FakeSource/.test(readFileSync(file, "latin1")))).toEqual([]);
  });

  it("starts nothing while a variable is unset, and goes on once it is set", async () => {
    const project = makeProject({ config: lane("touch ran", { env: { API_KEY: "${WORK}" } }) });
    const { json } = await project.belay(["run", "--agent", "own", "--json", "Go."]);
    expect(json.reason).toMatch(
      /Lane own takes `env.API_KEY` from the variable WORK, which is empty or not set. Set WORK/,
    );
    expect(project.exists("ran")).toBe(false);
    expect((await project.belay(["resume", "last", "--json"], { env: { WORK: "x" } })).json.state).toBe("done");
  });

  it.each([
    ["${A:-b}", /belay.yaml:\d+: lane `own`: `env.X` must write a variable as/],
    ["${BELAY_CREDENTIAL}", /no agent may have/],
  ])("refuses the value %s", async (value, message) => {
    const project = makeProject({ config: lane("true", { env: { X: value } }) });
    expect(await project.belay(["run", "--agent", "own", "Go."])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(message),
    });
  });

  it("hides what unset_env matches from the agent, the setup, the checks and the verification", async () => {
    const note = (who) => `echo ${who} $AWS_A $AWS_B $AWSOME >> $TMPDIR/seen`;
    const steps = [{ sh: "touch a.ts" }, { run: note("agent") }, { end: "ok" }];
    // Belay's own variables are not the lane's to hide, so the agent can still reach its job.
    const bot = { ...scriptedLane(steps), unset_env: ["AWS_*", "BELAY_[JUT]*"] };
    const project = scriptedProject([], {
      env: { AWS_A: "a", AWS_B: "b", AWSOME: "kept" },
      config: {
        lanes: { bot },
        worktree: { setup: [note("setup")] },
        checks: [{ run: note("check"), after_edit: ["*.ts"] }],
      },
    });
    initRepository(project);
    expect((await project.run("--worktree", "--verify", note("verify"))).json.state).toBe("done");
    expect(project.read("../tmp/seen")).toBe("setup kept\ncheck kept\nagent kept\nverify kept\ncheck kept\n");
  });

  it("hides from a child on another lane what its parent's lane hides", async () => {
    const parent = { ...scriptedLane([{ run: "belay run --agent own Go." }, { end: "ok" }]), unset_env: ["AWS_*"] };
    const { lanes } = lane("echo $AWS_A $OWN $OTHER > $TMPDIR/seen", { unset_env: ["OWN"] });
    const project = withQueue(
      scriptedProject([], {
        env: { AWS_A: "a", OWN: "o", OTHER: "kept" },
        config: { lanes: { ...lanes, bot: parent } },
      }),
    );
    expect((await project.run()).json.state).toBe("done");
    expect(project.read("../tmp/seen")).toBe("kept\n");
  });

  describeNeeding("tmux", hasTmux, "in a session that Belay starts", () => {
    it("holds too, even against the variables of the tmux server", async () => {
      const script =
        'echo "$API_KEY $AWS_OWN $AWS_SERVER." > $HOME/seen; belay job ack $JOB; belay job done $JOB --result $API_KEY';
      const command = [process.execPath, join(ROOT, "test/kit/terminal-agent.mjs"), "one", script];
      const term = {
        agent: "command",
        foreground: "terminal-agent",
        command,
        env: { API_KEY: "${WORK}" },
        unset_env: ["AWS_*"],
      };
      const project = withTmux(makeProject({ config: { lanes: { term } } }));
      await project.startSession("other", "sleep", "600");
      await project.tmux("set-environment", "-g", "AWS_SERVER", "s");
      const args = ["run", "--agent", "term", "--agent-session", "tmux:one", "--json", "Go."];
      const { json } = await project.belay(args, { env: { WORK: "FakeWork1111", AWS_OWN: "o" } });
      expect({ answer: json.answer, seen: project.read("../user/seen") }).toEqual({
        answer: "[redacted]",
        seen: "FakeWork1111  .\n",
      });
    });
  });
});
