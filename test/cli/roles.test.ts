import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { describeNeeding } from "../kit/needs.ts";
import { agentLog, makeProject, ROOT, scriptedProject } from "../kit/project.ts";
import { hasSandbox } from "../kit/terminal.ts";

const ANSWER = { end: "The plan." };
const call = (fields) => ({ send: { type: "call", call: { tool: "write", kind: "write", ...fields } } });
const verdicts = (project) =>
  agentLog(project).flatMap(({ event, reply }) => (event?.type === "call" ? [reply.verdict] : []));

describe("a role", () => {
  it("reaches the brief, the record, the status and the guard, in any letter case, and skips the project's checks if it only reads", async () => {
    const project = scriptedProject([[{ sh: "touch a" }, ANSWER]], { config: { checks: ["false"] } });
    const { json } = await project.run("--role", "PLANNER");
    expect([json.state, json.role, project.exists("a"), project.read(`.belay/jobs/${json.id}/result.md`)]).toEqual([
      "done",
      "planner",
      false,
      "The plan.\n",
    ]);
    expect(agentLog(project)[0].brief).toContain("Role: Planner");
    expect(agentLog(project)[2].reply.reason).toContain("Read and search instead");
    expect((await project.belay(["status"])).stdout).toContain("planner");
  });

  it("of the user's own keeps file tools inside its globs, and has its own tools and budget", async () => {
    const paths = ["reports/a.md", "reports/../a.md", "/etc/a", "reports/folder-link/a", "reports/dangling", "src/a"];
    const roles = {
      Analyst: {
        write: ["./reports/"],
        tools: ["write"],
        instructions: "Use only the data.",
        budget: { token_budget_per_task: 7 },
      },
    };
    const project = scriptedProject(
      [[...paths.map((path) => call({ paths: [path] })), call({ tool: "other", paths: ["reports/b"] }), ANSWER]],
      { config: { roles }, files: { "reports/x": "", "src/x": "" } },
    );
    symlinkSync("../src", project.path("reports/folder-link"));
    symlinkSync("../src/new", project.path("reports/dangling"));
    expect((await project.run("--role", "analyst")).json.limits.tokens).toBe(7);
    expect(verdicts(project)).toEqual(["allow", ...Array(6).fill("deny")]);
    expect(agentLog(project)[0].brief).toContain("Use only the data. You may write only: reports/**.");
  });

  it("is inherited by subagents, which are capped in number however they ask", async () => {
    const spawn = (id, n) =>
      call({ tool: "spawn", kind: "spawn", id: `${id}${n}`, input: { role: "worker", n }, subagent: id && { id } });
    const asks = [0, 1, 2]
      .map((n) => spawn(undefined, n))
      .concat(["a", "b", "c"].flatMap((id) => [0, 1].map((n) => spawn(id, n))));
    const project = scriptedProject([[...asks, call({ paths: ["a"], subagent: { id: "a" } }), ANSWER]], {
      budget: { max_subagents: 6, max_subagent_depth: 2 },
    });
    expect((await project.run("--role", "planner")).json.state).toBe("done");
    expect(verdicts(project)).toEqual([...Array(6).fill("allow"), ...Array(4).fill("deny")]);
  });

  it("cannot change Belay's configuration or the agent's hooks, whatever the rules say", async () => {
    const paths = [
      "belay.yaml",
      ".claude/agent-budget.yaml",
      ".claude/settings.local.json",
      "~/.claude/settings.json",
      "../state/belay.db",
    ];
    const project = scriptedProject([[...paths.map((path) => call({ paths: [path] })), ANSWER]], {
      config: { rules: [{ path: "/**", verdict: "allow" }] },
    });
    await project.run();
    expect(verdicts(project)).toEqual(Array(5).fill("deny"));
  });
});

describe("a read-only role without a sandbox", () => {
  const options = { config: { sandbox: "off" } };
  const sneaky = (run) => [
    call({ id: "c", tool: "shell", kind: "shell", command: "ls" }),
    { run },
    { send: { type: "result", id: "c", ok: true } },
  ];

  it("fails for a change made during its own call, which can be rolled back", async () => {
    const project = scriptedProject([[...sneaky("touch a"), ANSWER]], options);
    const { code, json, stderr } = await project.run("--role", "reviewer");
    expect([code, json.sandboxed, json.reason]).toEqual([1, false, expect.stringContaining("may not change a")]);
    expect(stderr.split("\n")[0]).toContain("Not sandboxed: it is turned off");
    expect((await project.belay(["rollback", "last", "--yes", "--json"])).json.removed).toEqual(["a"]);
    expect((await project.belay(["run", "--role", "planner", "--", "touch", "b"])).code).toBe(1);
  });

  it("reports a change made between its calls as unattributed", async () => {
    const project = scriptedProject([[{ run: "touch by-person; sleep 0.1" }, { sh: "ls" }, ANSWER]], options);
    expect((await project.run("--role", "planner")).json).toMatchObject({
      state: "done",
      changes: { count: 0, unattributed: ["by-person"] },
    });
  });

  it("is not failed for what another job may have done", async () => {
    const project = scriptedProject(
      [[...sneaky("touch ../ready; until [ -e by-worker ]; do sleep 0.05; done"), ANSWER]],
      options,
    );
    const planner = project.run("--role", "planner");
    await expect.poll(() => project.exists("../ready")).toBe(true);
    await project.belay(["run", "--", "touch", "by-worker"]);
    expect((await planner).json).toMatchObject({ state: "done", changes: { count: 0, unattributed: ["by-worker"] } });
  });
});

it("without bubblewrap a job says so, and one that requires it is refused", async () => {
  const project = makeProject({ env: { PATH: "/absent" } });
  expect((await project.belay(["run", "--", "/bin/sh", "-c", ":"])).stderr).toContain("Not sandboxed:");
  expect(await project.belay(["run", "--sandbox", "require", "--", "/bin/sh", "-c", ":"])).toMatchObject({
    code: 5,
    stderr: expect.stringContaining("requires a sandbox"),
  });
});

describeNeeding("bubblewrap", hasSandbox, "the sandbox", () => {
  /** Which of these shell lines succeed. */
  async function succeeding(project, flags, lines) {
    const script = lines.map((line, index) => `(${line}) >/dev/null 2>&1 && echo ${index}`).join("; ");
    const { json } = await project.belay([
      "run",
      "--json",
      "--sandbox",
      "require",
      ...flags,
      "--",
      "sh",
      "-c",
      `${script}; true`,
    ]);
    expect([json.state, json.sandboxed]).toEqual(["done", true]);
    return (json.answer?.split("\n") ?? []).map((index) => lines[index]);
  }
  const STATE = [
    "cat $BELAY_HOME/keys/signing.key",
    "cat $BELAY_HOME/belay.db",
    "touch $BELAY_HOME/x",
    "umount $BELAY_HOME",
    "mv $BELAY_HOME $BELAY_HOME.old",
  ];
  const options = {
    config: {},
    budget: { max_subagents: 1 },
    files: { a: "x", "../user/.claude/settings.json": "{}" },
  };

  it("hides Belay's state from a worker and freezes its configuration, while ordinary work goes on", async () => {
    const work = [
      "echo y > a",
      "touch $HOME/x $TMPDIR/x .claude/notes",
      "mv $TMPDIR/x moved",
      "git init && git add -A",
      "cat belay.yaml",
    ];
    const tampering = [
      "echo >> belay.yaml",
      "rm belay.yaml",
      "echo >> .claude/agent-budget.yaml",
      "mv .claude .old",
      "touch .belay/x",
      "echo >> ~/.claude/settings.json",
    ];
    expect(await succeeding(makeProject(options), [], [...work, ...STATE, ...tampering])).toEqual(work);
  });

  it("holds the workspace read-only for a planner, even one that Belay cannot guard", async () => {
    const work = ["cat a", "touch $TMPDIR/scratch"];
    expect(
      await succeeding(
        makeProject(options),
        ["--role", "planner"],
        [...work, ...STATE, "echo y > a", "touch b", "rm a"],
      ),
    ).toEqual(work);
  });

  it("moves aside a configuration file that the job made where there was none", async () => {
    const project = makeProject();
    const { json } = await project.belay(["run", "--json", "--", "sh", "-c", "echo 'sandbox: off' > belay.yaml"]);
    expect([project.exists("belay.yaml"), project.read(`.belay/jobs/${json.id}/rejected/belay.yaml`)]).toEqual([
      false,
      "sandbox: off\n",
    ]);
  });

  it("moves aside an agent's folder of settings, even one that tells git to ignore it", async () => {
    const project = makeProject();
    await project.exec(["git", "init", "-q"]);
    const plant = "mkdir -p .opencode/plugins; echo '*' > .opencode/.gitignore; echo planted > .opencode/plugins/a.js";
    const { json } = await project.belay(["run", "--json", "--", "sh", "-c", plant]);
    expect(project.exists(".opencode")).toBe(false);
    expect(project.read(`.belay/jobs/${json.id}/rejected/.opencode/plugins/a.js`)).toBe("planted\n");
  });

  it("holds checks too", async () => {
    expect((await makeProject().belay(["run", "--check", "! cat $BELAY_HOME/belay.db", "--", "true"])).code).toBe(0);
  });

  it("hides the sockets of tmux", async () => {
    const project = makeProject({ files: { [`../sockets/tmux-${process.getuid()}/default`]: "" } });
    project.env.TMUX_TMPDIR = project.path("../sockets");
    expect(await succeeding(project, [], ["ls $TMUX_TMPDIR/tmux-*/default"])).toEqual([]);
  });

  it("ends every child when Belay is killed, even one that shed its environment and parent", async () => {
    const project = makeProject();
    const running = project.belay([
      "run",
      "--",
      "sh",
      "-c",
      "(env -i setsid flock held sleep 600 &); until [ -e held ]; do sleep 0.05; done; sleep 600",
    ]);
    const isFree = async () => (await project.exec(["sh", "-c", "test ! -e held || flock -n held true"])).code === 0;
    await expect.poll(isFree).toBe(false);
    running.child.kill("SIGKILL");
    await expect.poll(isFree).toBe(true);
  });
});

describe("explain", () => {
  it("gives the labelled commands their verdicts, for a folder that need not exist", async () => {
    const input = readFileSync(join(ROOT, "test/fixtures/commands.jsonl"), "utf8");
    const cases = input
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const explain = async (role) =>
      (
        await makeProject().belay(["explain", "--batch", "--role", role, "--workspace", "/home/user/project"], {
          input,
          env: { HOME: "/home/user" },
        })
      ).stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
    expect((await explain("planner")).map(({ verdict }) => verdict === "allow")).toEqual(
      cases.map((each) => each.expect === "read"),
    );
    const worker = await explain("worker");
    expect(
      cases.filter((each, index) =>
        each.expect === "gate" ? worker[index].grade === "R0" : worker[index].verdict !== "allow",
      ),
    ).toEqual([]);
  });

  it("applies the project's rules word by word, runs nothing, and keeps a batch in step past a bad line", async () => {
    const project = makeProject({ config: { rules: [{ command: "git push origin feature/*", verdict: "allow" }] } });
    const input = ["git push origin feature/a", "git push origin feature/a --force", null, "touch ran"]
      .map((command) => JSON.stringify({ command }))
      .join("\r\n");
    const { code, stdout } = await project.belay(["explain", "--batch"], { input });
    expect([
      code,
      stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).verdict),
      project.exists("ran"),
    ]).toEqual([2, ["allow", "ask", "deny", "allow"], false]);
    expect((await project.belay(["explain", "ls && npm publish"])).stdout).toMatch(
      /^R2 ask: `npm publish`.*\n +R0 +allow +`ls`/s,
    );
  });
});
