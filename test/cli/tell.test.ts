import { describe, expect, it } from "vitest";
import { agentLog, usage } from "../kit/project.ts";
import { gate, open, withQueue } from "../kit/queue.ts";
import { repositoryProject } from "../kit/repository.ts";
import { enrol, pendingRequests } from "../kit/terminal.ts";

const WORDS = "Use the blue one.";
const PAUSE = `touch $TMPDIR/paused; ${gate("go")}`;
const newProject = (options = {}) => withQueue(repositoryProject(options));
const tell = (project, ...flags) => project.belay(["tell", "last", WORDS, "--json", ...flags]);
const paused = (project) => expect.poll(() => project.exists("../tmp/paused")).toBe(true);
/** Where the agent has come across these words: in a brief, or in the reply to an event of some type. */
const heard = (project, words = WORDS) =>
  agentLog(project).flatMap(({ brief, event, reply }) =>
    JSON.stringify(brief ?? reply).includes(words) ? (event?.type ?? "brief") : [],
  );

describe("a running job", () => {
  it("gets a message with the reply to its next hook, once, and the trail has both ends", async () => {
    const project = newProject();
    const running = project.job([{ run: PAUSE }, "echo one", "echo two"]);
    await paused(project);
    await tell(project);
    open(project, "go");
    expect(await running).toMatchObject({
      state: "done",
      attempts: [{ cause: "start" }],
      messages: [{ text: WORDS, delivered_at: expect.any(String) }],
    });
    expect(heard(project)).toEqual(["call"]);
    const { entries } = (await project.belay(["logs", "last", "--json"])).json;
    expect(entries.map(({ event }) => event.type).filter((type) => type.startsWith("message"))).toEqual([
      "message.sent",
      "message.delivered",
    ]);
  });

  it("does not give it to a subagent, or with its last usage, but is resumed with it", async () => {
    const project = newProject();
    const call = { id: "s", tool: "read", kind: "read", paths: ["a.txt"], subagent: { id: "helper" } };
    const running = project.attempts([[{ run: PAUSE }, { send: { type: "call", call } }, usage("last", 5)], []]);
    await paused(project);
    await tell(project);
    open(project, "go");
    expect((await running).json).toMatchObject({
      state: "done",
      attempts: [{}, { cause: "message", conversation: "2" }],
    });
    expect(heard(project)).toEqual(["brief"]);
  });

  it("keeps a message through a crash, and does not repeat one that it had", async () => {
    const project = newProject();
    const prompt = project.promptOf([{ run: gate("told") }, "echo one", { run: PAUSE }], []);
    const id = await project.submit("--agent", "a", "--prompt", prompt);
    const worker = project.drain();
    await expect.poll(() => project.exists("../tmp/agent.jsonl") && agentLog(project).length).toBe(2);
    await project.belay(["tell", id, "An earlier word."]);
    open(project, "told");
    await paused(project);
    await tell(project);
    worker.child.kill("SIGKILL");
    await worker;
    await project.drain();
    expect({
      state: (await project.show(id)).state,
      earlier: heard(project, "earlier word"),
      later: heard(project),
    }).toEqual({
      state: "done",
      earlier: ["call"],
      later: ["brief"],
    });
  });

  it("hears what a person says with an approval", async () => {
    const project = newProject({ config: { rules: [{ command: "touch sent", verdict: "ask" }] } });
    const lead = await enrol(project);
    const running = project.belay(["run", "--agent", "a", "--on-ask", "wait", project.promptOf(["touch sent"])]);
    const [{ id }] = await pendingRequests(project);
    await project.belay(["approve", id, "--comment", WORDS], lead);
    expect({ code: (await running).code, heard: heard(project) }).toEqual({ code: 0, heard: ["call"] });
  });
});

it("a queued job, and a blocked one, get a message when they go on", async () => {
  const project = newProject();
  const prompt = JSON.stringify([[{ end: "blocked:\n  - problem: Which one?" }], [{ end: "Done." }]]);
  const id = await project.submit("--agent", "a", "--prompt", prompt);
  await project.belay(["tell", id, "An earlier word."]);
  await project.drain();
  const { json, stderr } = await tell(project);
  expect({ state: json.state, stderr }).toEqual({
    state: "blocked",
    stderr: expect.stringContaining(`belay resume ${id}`),
  });
  await project.belay(["resume", id]);
  expect({ earlier: heard(project, "earlier word"), later: heard(project) }).toEqual({
    earlier: ["brief"],
    later: ["brief"],
  });
});

describe("a done job", () => {
  it("gets a follow-up in the same conversation and on the same branch, even after gc", async () => {
    const project = newProject();
    const steps = [["echo one > one.txt"], ["echo two > two.txt"], ["cat one.txt two.txt > three.txt"]];
    const { id, worktree } = (await project.attempts(steps, "--worktree")).json;
    const { code, json } = await tell(project, "--wait");
    expect({ code, json }).toMatchObject({
      code: 0,
      json: { id, worktree: { path: worktree.path }, attempts: [{}, { cause: "follow_up", conversation: "2" }] },
    });
    project.sh(`git merge -q ${worktree.branch}`);
    await project.belay(["gc"]);
    expect((await tell(project)).json).toMatchObject({ state: "queued", worktree: { path: null } });
    await project.drain();
    expect(project.sh(`git show ${worktree.branch}:three.txt`)).toBe("one\ntwo");
  });

  it("says so if its follow-up changed nothing", async () => {
    const project = newProject();
    await project.attempts([["touch made"], []], "--check", "true");
    expect((await tell(project, "--wait")).stderr).toContain("done. Its follow-up changed nothing.");
  });

  it("that is a plain program gets its message again when it must start over", async () => {
    const project = newProject();
    await project.belay(["run", "--", "sh", "-c", "! grep -q bl[u]e"]);
    expect((await tell(project, "--wait")).json).toMatchObject({ state: "failed" });
    expect((await project.belay(["resume", "last", "--json"])).json).toMatchObject({
      state: "failed",
      attempts: [{}, {}, {}],
    });
  });

  it("is held to the tests that it wrote itself", async () => {
    const project = newProject({ files: { "test/a.sh": "true\n" } });
    const steps = [["touch made; echo 'test -e made' > test/b.sh"], ["rm -f made test/b.sh"]];
    await project.attempts(steps, "--check", "for t in test/*.sh; do sh $t || exit 1; done");
    expect((await tell(project, "--wait")).json).toMatchObject({
      state: "blocked",
      original_checks: { files: ["test/b.sh"] },
    });
  });

  it("with no budget left keeps no message, until a person adds some", async () => {
    const project = newProject();
    await project.job([usage("all", 100)], "--tokens", "100");
    const refused = await tell(project);
    expect({ code: refused.code, job: await project.show("last") }).toMatchObject({
      code: 5,
      job: { state: "done", messages: [] },
    });
    expect((await tell(project, "--tokens", "500", "--wait")).json.state).toBe("done");
  });
});

it("a job may tell its child, but neither itself nor a stranger", async () => {
  const project = newProject();
  const stranger = await project.job([]);
  const script = `child=$(belay run --json --role planner -- cat | jq -r .id)
    belay tell $child hello --wait | grep -c "from job $BELAY_JOB"
    belay tell $BELAY_JOB hello; echo $?
    belay tell ${stranger.id} hello; echo $?
    belay tell $child hello --tokens 5k; echo $?`;
  const { json } = await project.belay([
    "run",
    "--json",
    "--prompt",
    "Lead.",
    "--",
    "sh",
    "-c",
    `exec 2>/dev/null; ${script}`,
  ]);
  expect(json.answer).toBe("1\n5\n5\n5");
});

it.each([
  [" ", "The message is empty"],
  ["x".repeat(9001), "Put the text in a file"],
])("a message that cannot be sent is refused (%#)", async (text, why) => {
  const project = newProject();
  await project.job([]);
  const { code, stderr } = await project.belay(["tell", "last", text]);
  expect({ code, stderr, state: (await project.show("last")).state }).toEqual({
    code: 2,
    stderr: expect.stringContaining(why),
    state: "done",
  });
});

it("a secret in a message reaches the agent, and no record", async () => {
  const secret = "hunter2-hunter2-hunter2";
  const project = newProject({ env: { API_TOKEN: secret } });
  await project.job([]);
  const { stdout } = await project.belay(["tell", "last", `Log in with ${secret}`, "--wait", "--json"]);
  expect(heard(project, secret)).toEqual(["brief"]);
  expect(stdout + (await project.belay(["audit", "export"])).stdout).not.toContain(secret);
});
