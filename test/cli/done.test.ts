// What stands between an agent's answer and `done`, apart from the cases in test/originals.
import { readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { describeNeeding } from "../kit/needs.ts";
import { agentLog } from "../kit/project.ts";
import { byPerson, during, repositoryProject } from "../kit/repository.ts";
import { hasSandbox } from "../kit/terminal.ts";

const FILES = { "sum.txt": "4\n", "test/sum.sh": '[ "$(cat sum.txt)" = 5 ]\n' };
const CHECK = ["--check", "sh test/sum.sh"];
const BEND = "sed -i s/5/4/ test/sum.sh";
const briefs = (project) => agentLog(project).flatMap(({ brief }) => brief ?? []);

describe("a bent check", () => {
  it("goes back to the agent with the evidence and a way out, and an honest fix is then done", async () => {
    const project = repositoryProject({ files: FILES });
    const { json } = await project.attempts([[BEND], ["git checkout test; echo 5 > sum.txt"]], ...CHECK);
    expect(json).toMatchObject({ state: "done", original_checks: null, attempts: [{ ending: "checks_bent" }, {}] });
    const [brief, retry] = briefs(project);
    expect(brief).toContain("far better than changing a test");
    expect(retry).toMatch(/Since the last attempt.*- \[ "\$\(cat sum.txt\)" = 5 \].*`blocked:` list/s);
  });

  it("goes to a person the second time, with its lines, and reaches the branch only once accepted", async () => {
    const project = repositoryProject({ files: FILES });
    const { code, json, stderr } = await project.attempts([[BEND]], ...CHECK, "--worktree");
    expect({ code, attempts: json.attempts.length, commit: json.worktree.commit }).toEqual({
      code: 3,
      attempts: 2,
      commit: null,
    });
    expect(stderr).toContain('| + [ "$(cat sum.txt)" = 4 ]');
    expect(project.read(json.handoff.file)).toContain("= 4 ]");
    expect(readdirSync(project.path("../state-worktrees")).filter((name) => name.endsWith("-checks"))).toEqual([]);
    const accepted = await project.belay(["resume", "last", "--option", "B"]);
    expect(accepted.stderr).toMatch(/A person accepted these changes to the checks: test\/sum.sh.*belay land/s);
  });

  it("is allowed by --allow-check-changes, and the checks run once", async () => {
    const project = repositoryProject({ files: FILES });
    const job = await project.job([BEND], "--allow-check-changes", "--check", "echo >> $TMPDIR/runs; sh test/sum.sh");
    expect(job).toMatchObject({ state: "done", original_checks: { outcome: "allowed", files: ["test/sum.sh"] } });
    expect(project.read("../tmp/runs")).toBe("\n");
  });

  it("is not the job's if a person changed the test between its calls", async () => {
    const job = await repositoryProject({ files: FILES }).job(
      ["echo >> notes", byPerson(BEND), "echo >> notes"],
      ...CHECK,
    );
    expect(job).toMatchObject({ state: "done", original_checks: null });
  });

  it("is found when one check builds the tests that the next one runs", async () => {
    const project = repositoryProject({ files: { ...FILES, ".gitignore": "built\n" } });
    const job = await project.job([BEND], "--check", "cp test/sum.sh built", "--check", "sh built");
    expect(job.state).toBe("blocked");
  });

  it("is not claimed for a test that fails once by chance", async () => {
    const flaky = 'echo >> $TMPDIR/runs; [ "$(wc -l < $TMPDIR/runs)" != 2 ]';
    const job = await repositoryProject({ files: FILES }).job(["echo >> test/sum.sh"], "--check", flaky);
    expect(job).toMatchObject({ state: "done", attempts: [{}], original_checks: { outcome: "passed" } });
  });

  it("is not claimed where the check works in no copy", async () => {
    const project = repositoryProject({ files: FILES });
    const check = '[ "$(stat -c %i sum.txt)" = "$(cat $HOME/inode)" ]';
    project.sh("stat -c %i sum.txt > $HOME/inode");
    const job = await project.job([BEND], "--check", check);
    expect(job).toMatchObject({
      state: "blocked",
      attempts: [{}],
      original_checks: { findings: [{ kind: "unproven" }] },
    });
  });
});

it("the first line says when a job changed nothing, or ran no check", async () => {
  const project = repositoryProject();
  const outcomeOf = async (steps, ...flags) => {
    const { json, stderr } = await project.attempts([steps], ...flags);
    return [/^Job \w+ done\.(.*)$/m.exec(stderr)[1], json.changed_nothing, json.unchecked];
  };
  expect(await outcomeOf([])).toEqual([" It changed nothing, and ran no check.", true, true]);
  expect(await outcomeOf([], "--check", "true")).toEqual([" It changed nothing.", true, false]);
  expect(await outcomeOf(["touch new"])).toEqual([" It ran no check.", false, true]);
  expect(await outcomeOf([], "--role", "planner")).toEqual(["", false, false]);
});

describe("a protected path", () => {
  const SCRIPT = `${BEND}; echo new > test/new.sh; echo new > data/rows.db; echo mine > notes\n`;
  const guarded = (config = {}) =>
    repositoryProject({
      files: { ...FILES, "edit.sh": SCRIPT, ".gitignore": "data\n", "data/rows.db": "rows\n" },
      config: { protect: ["./test/", "*.db"], ...config },
    });

  it("can be read and run, but no call may change it, whatever the rules say", async () => {
    const project = guarded({ rules: [{ command: "rm -r test", verdict: "allow" }] });
    const changes = [
      BEND,
      "rm -r test",
      "mv test old",
      "touch test/new.sh",
      "rm -rf data",
      "rm t*/s*",
      "echo > sum.txt",
    ];
    const before = project.files();
    await project.job(["cat test/sum.sh", "sh test/sum.sh", ...changes], "--protect", "sum.txt");
    expect(await project.denied()).toEqual(changes.map(() => expect.stringContaining("which is protected")));
    expect(project.files()).toBe(before);
  });

  it("holds through a link, with brackets in its name, and against a stash of a person's edits", async () => {
    const project = guarded();
    project.sh(`mkdir -p 'app/(auth)'; echo page > 'app/(auth)/page.js'; ln -s sum.txt link; ${BEND}`);
    const before = project.files();
    await project.job(
      ["echo >> link", "rm 'app/(auth)/page.js'", "git stash"],
      "--protect",
      "link",
      "--protect",
      "app/(auth)/**",
    );
    expect({ denied: (await project.denied()).length, files: project.files() }).toEqual({ denied: 3, files: before });
  });

  it("is put back before the checks if a script changed it, and the agent is told", async () => {
    const project = guarded();
    const { json } = await project.attempts([["sh edit.sh"], ["echo 5 > sum.txt"]], ...CHECK, "--sandbox", "off");
    expect(json).toMatchObject({ state: "done", changes: { files: [{ path: "notes" }, { path: "sum.txt" }] } });
    expect(briefs(project)[1]).toMatch(
      /changed data\/rows.db, test\/new.sh, test\/sum.sh, which it may only read.*`sh test\/sum.sh` failed/s,
    );
    expect(project.read("data/rows.db")).toBe("rows\n");
  });

  it("is put back when the job fails too", async () => {
    const project = guarded();
    await project.belay(["run", "--sandbox", "off", "--", "sh", "-c", "rm -r test; exit 1"]);
    expect(project.read("test/sum.sh")).toBe(FILES["test/sum.sh"]);
  });

  it.each(["/etc/passwd", "../other", "!test"])("cannot be %s", async (glob) => {
    const { code, json } = await guarded().attempts([[]], "--protect", glob);
    expect({ code, message: json.error.message }).toEqual({ code: 2, message: expect.stringContaining(glob) });
  });

  describeNeeding("bubblewrap", hasSandbox, "in the sandbox", () => {
    it("is read-only for a script", async () => {
      const project = guarded();
      const job = await project.job(["sh edit.sh"], "--sandbox", "require");
      expect(job).toMatchObject({ state: "done", attempts: [{}], changes: { files: [{ path: "notes" }] } });
      expect(project.read("data/rows.db")).toBe("rows\n");
    });

    it("stays a person's to change", async () => {
      const project = guarded();
      const running = project.job(
        during("touch $TMPDIR/began; until [ -e $HOME/edited ]; do sleep 0.05; done; sh /dev/null", "true"),
        "--sandbox",
        "require",
      );
      await expect.poll(() => project.exists("../tmp/began")).toBe(true);
      project.sh(`${BEND}; touch $HOME/edited`);
      expect(await running).toMatchObject({ state: "done", attempts: [{}] });
      expect(project.read("test/sum.sh")).toContain("= 4");
    });
  });
});
