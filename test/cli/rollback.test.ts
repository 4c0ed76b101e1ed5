import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { onBlobs } from "../host/snapshots/fixture.ts";
import { COMMAND_POLL, makeProject, scriptedProject } from "../kit/project.ts";

const sh = async (project, script) => (await project.exec(["bash", "-ec", script])).stdout;
const TREE =
  "find . -name .git -prune -o -name .belay -prune -o -print0 | sort -z | xargs -0 ls -ldn | awk '{ $2 = $5 = $6 = $7 = $8 = \"\"; print }'; find . -name .git -prune -o -name .belay -prune -o -type f -print0 | sort -z | xargs -0 cksum";
const GIT = "git -c user.name=t -c user.email=t@example.com";
const rollback = (project, ...flags) => project.belay(["rollback", "last", "--json", "--yes", ...flags]);
/** Lets the next change fall clearly after the last one, by the clock that dates files. */
const SETTLE = "sleep 0.1";

it("undoes shell edits on top of the user's work, and leaves their index and stash alone", async () => {
  const edits =
    "echo agent >> staged; mv unstaged renamed; rm note .env; printf '\\0\\1' > binary; chmod +x script; ln -sfn ../outside link; mkdir -p new/deep; echo x > new/deep/file";
  const project = scriptedProject([[...edits.split("; ").map((each) => ({ sh: each })), { end: "ok" }]], {
    files: { "../outside": "not ours" },
  });
  await sh(
    project,
    `git init -q; echo .env > .gitignore; echo 1 | tee staged unstaged script; printf '\\0' > binary; ln -s staged link; git add .; ${GIT} commit -qm one
    echo s >> script; ${GIT} stash -q; echo 2 >> staged; git add staged; echo 3 >> unstaged; echo mine > note; echo key > .env; chmod 600 .env`,
  );
  const state = () => sh(project, `${TREE}; cksum .git/index; git stash list; git for-each-ref`);
  const before = await state();
  expect((await project.run()).json.state).toBe("done");
  const after = await state();

  const preview = await project.belay(["rollback", "last", "--scope", "task_start", "--dry-run"]);
  expect([preview.stdout, await state()]).toEqual([
    expect.stringMatching(/restore {2}\.env.*remove {3}new\/deep\/file/s),
    after,
  ]);
  expect((await project.belay(["rollback", "last", "--scope", "task_start"])).code).toBe(2);
  expect((await rollback(project, "--scope", "task_start")).json).toMatchObject({ applied: true, conflicts: [] });
  expect([await state(), project.read("../outside")]).toEqual([before, "not ours"]);
  expect((await project.belay(["diff", "last", "--json"])).json.changes).toEqual([]);
  await rollback(project, "--undo");
  expect(await state()).toBe(after);
});

it("steps back one operation at a time, past calls that changed nothing, and leaves what checks wrote", async () => {
  const project = scriptedProject([[{ sh: "echo 1 > a" }, { sh: "echo 2 > a" }, { sh: "sh -c true" }, { end: "ok" }]]);
  await project.run("--check", "touch coverage");
  const seen = [];
  for (const flags of [[], [], [], ["--undo"], ["--undo"]]) {
    await rollback(project, ...flags);
    seen.push([project.exists("a") && project.read("a"), project.exists("coverage")]);
  }
  expect(seen).toEqual([
    ["1\n", true],
    [false, true],
    [false, true],
    ["1\n", true],
    ["2\n", true],
  ]);
  expect((await rollback(project, "--undo")).code).toBe(2);
});

it("keeps an ignored folder whose rule was removed and a person's later edit, and says what it never covered", async () => {
  const project = makeProject({ files: { ".gitignore": "data/\n", "data/big": "precious", a: "start", b: "start" } });
  await project.belay(["run", "--", "sh", "-c", ": > .gitignore; echo agent | tee a b"]);
  project.write("a", "person");
  const { json } = await rollback(project);
  expect(json).toMatchObject({
    restored: [".gitignore", "b"],
    conflicts: [{ path: "a" }],
    uncovered: [{ path: "data" }],
  });
  expect(["data/big", "a", "b"].map(project.read)).toEqual(["precious", "person", "start"]);
});

it("takes a change made between calls for a person's, and one made by a background command for the agent's", async () => {
  const pause = { run: `touch ../paused; until [ -e ../go ]; do sleep 0.05; done; ${SETTLE}` };
  const background = "(until [ -e ../late ]; do sleep 0.05; done; echo x > by-background) >/dev/null 2>&1 &";
  const project = scriptedProject([
    [
      { sh: "touch first" },
      pause,
      { sh: "touch second" },
      { sh: background },
      { run: `${SETTLE}; touch ../late; until [ -e by-background ]; do sleep 0.05; done; ${SETTLE}` },
      { end: "ok" },
    ],
  ]);
  const running = project.run();
  await expect.poll(() => project.exists("../paused")).toBe(true);
  await expect
    .poll(async () => (await project.belay(["audit", "show", "last", "--json"])).stdout, COMMAND_POLL)
    .toContain('"operation"');
  project.write("by-person", "mine");
  expect((await rollback(project)).code).toBe(5);
  project.write("../go", "");
  expect((await running).json.changes.files.map(({ path }) => path)).toEqual(["by-background", "first", "second"]);
  await rollback(project, "--scope", "task_start");
  expect(readdirSync(project.dir).sort()).toEqual([".belay", "belay.yaml", "by-person"]);
});

it.each(["auto", "off"])(
  "covers a call whose result never came and whose supervisor was killed, but no later work (sandbox %s)",
  async (sandbox) => {
    const project = scriptedProject(
      [
        [
          { send: { type: "call", call: { tool: "x", kind: "other" } } },
          { run: "touch made; until [ -e ../go ]; do sleep 0.05; done" },
        ],
      ],
      { config: { sandbox } },
    );
    const running = project.run();
    await expect.poll(() => project.exists("made")).toBe(true);
    const spent = async () => (await project.belay(["status", "last", "--json"])).json.usage.time_s;
    await expect.poll(spent).toBeGreaterThan((await spent()) + 0.5);
    running.child.kill("SIGKILL");
    project.write("../go", "");
    await expect.poll(project.processes).toBe(0);
    await sh(project, "sleep 0.5; touch thesis");
    expect([(await rollback(project)).json.removed, project.exists("thesis")]).toEqual([["made"], true]);
  },
);

it("works past the disk ceiling", async () => {
  const project = makeProject({ config: { snapshots: { max_size: "200KB" } } });
  await project.belay(["run", "--", "touch", "made"]);
  project.write("big", randomBytes(500_000));
  expect((await rollback(project)).json.removed).toEqual(["made"]);
});

it("gives a diff that git can apply in reverse", async () => {
  const project = makeProject({ files: { a: "one\r\n" } });
  await project.belay(["run", "--", "sh", "-c", "printf 'two\\r\\n' >> a; echo new > b"]);
  await project.exec(["git", "apply", "-R"], { input: (await project.belay(["diff", "last"])).stdout });
  expect([project.read("a"), project.exists("b")]).toEqual(["one\r\n", false]);
});

it("refuses a damaged snapshot before changing anything, and escalates", async () => {
  const project = makeProject({ files: { a: "start", b: "other" } });
  await project.belay(["run", "--", "sh", "-c", "echo agent | tee a b"]);
  onBlobs(join(project.env.BELAY_HOME, "snapshots"), "delete from blobs where hash = ?", "start");
  expect(await rollback(project)).toMatchObject({ code: 1, stderr: expect.stringContaining("was escalated") });
  expect([project.read("a"), project.read("b"), readdirSync(project.path(".belay/escalations")).length]).toEqual([
    "agent\n",
    "agent\n",
    1,
  ]);
  expect((await project.belay(["status", "--json"])).json.escalations).toMatchObject([
    { context: expect.stringMatching(/^rollback /) },
  ]);
});

it("finishes a rollback that was killed halfway when it is run again, and can still undo all of it", async () => {
  const project = makeProject();
  await project.belay(["run", "--", "sh", "-c", "mkdir many; cd many; seq 1000 2999 | xargs touch"]);
  const left = () => (project.exists("many") ? readdirSync(project.path("many")).length : 0);
  const first = rollback(project);
  while (left() === 2000);
  first.child.kill("SIGKILL");
  await first;
  await rollback(project);
  expect(left()).toBe(0);
  await rollback(project, "--undo");
  expect(left()).toBe(2000);
});

it("saves a snapshot outside any job, which serves diff, rollback and undo", async () => {
  const project = makeProject({ files: { a: "saved" } });
  const { id } = (await project.belay(["snapshot", "--json"])).json;
  project.write("a", "changed");
  expect((await project.belay(["diff", id.slice(0, 5)])).stdout).toContain("+changed");
  await rollback(project);
  expect(project.read("a")).toBe("saved");
  await rollback(project, "--undo");
  expect([project.read("a"), (await project.belay(["status", "--json"])).json.jobs]).toEqual(["changed", []]);
});

it("gc removes the snapshots of old, ended jobs only", async () => {
  const project = makeProject();
  const ended = (await project.belay(["run", "--json", "--", "touch", "a"])).json;
  const blocked = (await project.belay(["run", "--json", "--check", "false", "--", "touch", "b"])).json;
  const gc = async (...flags) => (await project.belay(["gc", "--json", ...flags])).json.removed;
  expect([await gc(), await gc("--older-than", "0s", "--dry-run"), await gc("--older-than", "0s")]).toEqual([
    [],
    [ended.id],
    [ended.id],
  ]);
  expect(await project.belay(["diff", ended.id])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no snapshots"),
  });
  expect((await project.belay(["rollback", blocked.id, "--yes", "--json"])).json.removed).toEqual(["b"]);
});

it("a job goes on at the disk ceiling, says so, and can still be undone", async () => {
  const project = makeProject({ files: { big: randomBytes(500_000) }, config: { snapshots: { max_size: "100KB" } } });
  const { code, stderr } = await project.belay(["run", "--", "/bin/sh", "-c", ": > made"]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining("reached their ceiling") });
  expect((await rollback(project)).json.removed).toEqual(["made"]);
});

it("a job goes on without git, and says that it cannot be undone", async () => {
  const project = makeProject({ files: { "a/b": "" }, env: { PATH: "/absent" } });
  const { code, json, stderr } = await project.belay(["run", "--json", "--", "/bin/sh", "-c", ": > made"]);
  expect([code, json.changes]).toEqual([0, null]);
  expect(stderr).toMatch(/^Job \w+ on command.*\n.*without snapshots/);
});
