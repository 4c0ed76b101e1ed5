import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { describeNeeding } from "../kit/needs.ts";
import { describeOnBothStores } from "../kit/postgres.ts";
import { agentLog, BELAY, makeProject, scriptedProject } from "../kit/project.ts";
import { enrol, hasTmux, inTerminal, pendingRequests } from "../kit/terminal.ts";

const ANSWER = { end: "Done." };
/** Stands in for anything that asks, and counts its own runs. */
const send = (what) => ({ sh: `sh send.sh ${what}` });
const gated = (attempts, { config = {}, ...rest } = {}) =>
  scriptedProject(attempts, {
    files: { "send.sh": 'echo "$1" >> sent' },
    config: { rules: [{ command: "sh send.sh *", verdict: "ask" }], ...config },
    ...rest,
  });
const sent = (project) => (project.exists("sent") ? project.read("sent").trim().split("\n") : []);
const status = async (project) => (await project.belay(["status", "last", "--json"])).json;
const reasons = (project) => agentLog(project).flatMap(({ reply }) => reply?.reason ?? []);

describeOnBothStores("a request", (freshEnv) => {
  it("approvers who race yield one decision", async () => {
    const project = gated([[send("A"), ANSWER]], { env: await freshEnv() });
    const lead = await enrol(project);
    const running = project.run();
    const [{ id }] = await pendingRequests(project);
    const verbs = ["approve", "deny", "approve", "deny"];
    const codes = (await Promise.all(verbs.map((verb) => project.belay([verb, id], lead)))).map(({ code }) => code);
    expect(codes.toSorted()).toEqual([0, 5, 5, 5]);
    expect([(await running).json.state, sent(project)]).toEqual([
      "done",
      verbs[codes.indexOf(0)] === "approve" ? ["A"] : [],
    ]);
  });

  it("killing Belay while it waits loses no request", async () => {
    const project = gated([[send("A"), ANSWER]], { env: await freshEnv() });
    const lead = await enrol(project);
    const running = project.run();
    const [{ id }] = await pendingRequests(project);
    running.child.kill("SIGKILL");
    await running;
    expect([(await project.belay(["approve", id], lead)).code, sent(project)]).toEqual([0, []]);
    expect([(await project.belay(["resume", "last"])).code, sent(project)]).toEqual([0, ["A"]]);
  });
});

it("an unanswered call parks the job with no process left, the wait is not charged, and an approval expires", async () => {
  const project = gated([[send("A"), ANSWER]], { config: { approvals: { wait: "2s", expires: "0.01s" } } });
  const lead = await enrol(project);
  const { code, json } = await project.run();
  expect([code, project.processes()]).toEqual([4, 0]);
  expect(
    (Date.parse(json.attempts[0].ended_at) - Date.parse(json.attempts[0].started_at)) / 1000 - json.usage.time_s,
  ).toBeGreaterThan(1.9);
  await project.belay(["approve", json.approvals[0].id], lead);
  const resumed = await project.belay(["resume", "last", "--json"]);
  expect([resumed.code, resumed.json.approvals.map(({ state }) => state), sent(project)]).toEqual([
    4,
    ["expired", "pending"],
    [],
  ]);
  await project.belay(["cancel", "last"]);
  expect(await project.belay(["approve", resumed.json.approvals[1].id], lead)).toMatchObject({
    code: 5,
    stderr: expect.stringContaining("withdrawn"),
  });
});

it("a denial's comment reaches the agent, held or parked, and the denial stands", async () => {
  const project = gated([[send("A"), send("A"), { ...send("B"), timeout_s: 0.1 }, ANSWER], [ANSWER]]);
  const lead = await enrol(project);
  const running = project.run();
  await project.belay(["deny", (await pendingRequests(project))[0].id, "--comment", "open a ticket"], lead);
  const { approvals } = (await running).json;
  expect(reasons(project).slice(0, 2)).toEqual(Array(2).fill(expect.stringContaining("open a ticket")));
  await project.belay(["deny", approvals[1].id, "--comment", "not today"], lead);
  expect([(await project.belay(["resume", "last"])).code, approvals.length, sent(project)]).toEqual([0, 2, []]);
  expect(agentLog(project).findLast(({ brief }) => brief).brief).toContain("not today");
});

it("approve --allow adds a rule, which is listed until its approver is revoked", async () => {
  const project = gated([[send("a1"), ANSWER]], { config: { approvals: { wait: "0s" } } });
  const lead = await enrol(project);
  const deputy = {
    env: { BELAY_CREDENTIAL: (await project.belay(["approvers", "add", "deputy"], lead)).stdout.trim() },
  };
  const [{ id }] = (await project.run()).json.approvals;
  const approved = await project.belay(["approve", id, "--allow", "sh send.sh a*", "--for", "2h"], deputy);
  expect(approved.stdout).toContain("`sh send.sh a*` is allowed in this project for 2h");
  expect((await project.belay(["approvals"])).stdout).toContain("deputy allows `sh send.sh a*`");
  await project.belay(["approvers", "revoke", "deputy"], lead);
  expect((await project.belay(["approvals", "--json"])).json.rules).toEqual([]);
});

it.each([
  [["--on-ask", "deny"], {}],
  [[], { CI: "true" }],
])("with %j %j a call is denied at once, the agent goes on, and the summary lists it", async (flags, env) => {
  const project = gated([[send("A"), { sh: "touch after" }, ANSWER]], { env });
  const { code, stderr } = await project.run(...flags);
  expect([code, sent(project), project.exists("after"), stderr]).toEqual([
    0,
    [],
    true,
    expect.stringMatching(/Denied \(R0\): sh send\.sh A/),
  ]);
});

it("deleting asks only for what no snapshot can save, even a file that a person made a moment ago", async () => {
  const files = {
    ".gitignore": "data/\n*.log",
    "data/only-copy": "x",
    "big.log": "x".repeat(2e6),
    "node_modules/a/b": "",
    old: "x",
  };
  const steps = [
    { run: "git init -q; git init -q data/repo; echo mine > note; sleep 0.1" },
    ...[
      "rm note old",
      "rm -rf node_modules",
      "git reset --hard",
      "rm -rf absent",
      "rm -rf data",
      "git clean -ffdx",
    ].map((sh) => ({ sh })),
  ];
  const project = scriptedProject([[...steps, ANSWER]], { files });
  const { json } = await project.run("--on-ask", "deny");
  expect(json.approvals.map(({ action, reason }) => [action.command, /covers (.*), which/.exec(reason)[1]])).toEqual([
    ["rm -rf data", "data/repo/.git"],
    ["git clean -ffdx", "data/repo/.git"],
  ]);
  await project.belay(["rollback", "last", "--scope", "task_start", "--yes"]);
  expect(["note", "old", "data/only-copy"].map(project.read)).toEqual(["mine\n", "x", "x"]);

  const without = scriptedProject([[{ sh: "rm old" }, ANSWER]], { files, config: { snapshots: { enabled: false } } });
  expect([(await without.run("--on-ask", "deny")).json.approvals.length, without.exists("old")]).toEqual([1, true]);
});

describe("approvers", () => {
  it("need a credential, which is stored hashed and limited by grade and project", async () => {
    const project = scriptedProject([
      [{ sh: "npm publish --dry-run=false --registry http://127.0.0.1:1", timeout_s: 0.1 }, ANSWER],
    ]);
    expect((await project.belay(["approvers", "add", "anyone"])).code).toBe(5);
    const lead = await enrol(project);
    const add = async (who, ...args) => ({
      env: { BELAY_CREDENTIAL: (await project.belay(["approvers", "add", ...args], who)).stdout.trim() },
    });
    const [junior, stranger] = [
      await add(lead, "junior", "--grade", "R1", "--project", "."),
      await add(lead, "stranger", "--project", "/elsewhere"),
    ];
    const [{ id, grade }] = (await project.run()).json.approvals;
    expect(grade).toBe("R2");
    for (const who of [{}, { env: { BELAY_CREDENTIAL: "guess" } }, junior, stranger])
      expect((await project.belay(["approve", id], who)).code).toBe(5);
    for (const args of [
      ["add", "wider"],
      ["revoke", "lead"],
    ])
      expect((await project.belay(["approvers", ...args], junior)).code).toBe(5);
    expect((await project.belay(["approvers", "list", "--json"])).json.approvers.map(({ name }) => name)).toEqual([
      "junior",
      "lead",
      "stranger",
    ]);
    expect(readFileSync(join(project.env.BELAY_HOME, "belay.db"), "latin1")).not.toContain(
      lead.env.BELAY_CREDENTIAL.slice(6),
    );
  });

  it.each(["auto", "off"])("cannot be played by a job, which inherits no credential (sandbox %s)", async (sandbox) => {
    const tries = `for c in "approve 12345678" "approvers add me" "resume last --tokens 1m"; do node ${BELAY} $c; echo $? $BELAY_CREDENTIAL; done`;
    const project = makeProject({ config: { sandbox } });
    expect((await project.belay(["run", "--", "sh", "-c", tries], await enrol(project))).stdout).toBe("5\n5\n5\n");
  });
});

describeNeeding("tmux", hasTmux, "at a terminal", () => {
  it("the foreground command asks, and an R2 takes the request's id", async () => {
    const project = gated([[send("A"), send("B"), { sh: 'rm -f "$(cat victim)"' }, ANSWER]]);
    project.write("victim", "send.sh");
    const terminal = await inTerminal(project, "belay run --agent bot task");
    await terminal.sees(/send\.sh A.*Type y to approve[^\n]*$/s);
    await terminal.type("y");
    await terminal.sees(/send\.sh B.*Type y to approve[^\n]*$/s);
    await terminal.type("n use the sandbox account");
    const [, id] = await terminal.sees(/R2, irreversible.*Type (\w{8}) to approve/s);
    await terminal.type("y");
    await terminal.sees(/: y\nType \w{8} to approve/);
    expect(project.exists("send.sh")).toBe(true);
    await terminal.type(id);
    await terminal.sees(/exit 0/);
    expect([sent(project), project.exists("send.sh"), reasons(project)]).toEqual([
      ["A"],
      false,
      [expect.stringContaining("use the sandbox account")],
    ]);
    expect((await status(project)).approvals.map(({ decided_via }) => decided_via)).toEqual(Array(3).fill("terminal"));
  });

  it("resume asks before it launches anything, and shows hidden characters", async () => {
    const project = gated([[send("'\u001b]0;A\u0007'"), ANSWER]], { config: { approvals: { wait: "0s" } } });
    await project.run();
    const terminal = await inTerminal(project, "belay resume last");
    await terminal.sees(/\| sh send\.sh '\\u\{1b\}\]0;A\\u\{7\}'.*Type y/s);
    await terminal.type("y");
    await terminal.sees(/exit 0/);
    expect(sent(project).length).toBe(1);
  });

  it("deny writes no colours to a stderr that is no terminal", async () => {
    const project = gated([[send("A"), ANSWER]], { config: { approvals: { wait: "0s" } } });
    const { env } = await enrol(project);
    await project.run();
    const [{ id }] = await pendingRequests(project);
    const line = `FORCE_COLOR=1 BELAY_CREDENTIAL=${env.BELAY_CREDENTIAL} belay deny ${id} 2>${project.dir}/shown`;
    await (await inTerminal(project, line)).sees(/exit 0/);
    expect(project.read("shown")).toContain("| sh send.sh A");
    expect(project.read("shown")).not.toContain("\u001b");
  });

  it("init offers to enrol the first approver, but not while a job runs, and a credential is typed unseen", async () => {
    const project = makeProject();
    const running = project.belay(["run", "--", "sleep", "600"]);
    await expect.poll(() => running.output.stderr).toContain("Limits");
    await (await inTerminal(project, "belay approvers add early")).sees(/only while no job runs.*exit 5/s);
    await project.belay(["cancel", "last"]);

    const terminal = await inTerminal(project, "belay init && belay approvers add second >/dev/null");
    await terminal.sees(/Enrol .* now/);
    await terminal.type("y");
    const [, credential] = await terminal.sees(/(belay_\w{64}).*Approver's credential:/s);
    await terminal.type(credential);
    await terminal.sees(/exit 0/);
    expect((await terminal.screen()).split(credential).length).toBe(2);
  });
});
