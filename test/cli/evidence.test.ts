import { describe, expect, it } from "vitest";
import { initRepository } from "../kit/git.ts";
import { agentLog, makeProject, scriptedLane } from "../kit/project.ts";
import { sh, withQueue } from "../kit/queue.ts";
import { hasSandbox } from "../kit/terminal.ts";
import { itSamples } from "../kit/wide.ts";

const ARTIFACT = "execution_artifact_path_not_found";
const COMMAND = "missing_verification_command";
const VALUE = "missing_verification_value";
const runPlain = (script, flags, project = makeProject({ files: { old: "x" } })) =>
  project.belay(["run", "--json", ...flags, ...sh(script)]);

describe("a job that owes evidence", () => {
  it.each([
    ["true", ["--artifact", "out"], ARTIFACT, "does not exist"],
    ["touch out", ["--artifact", "out"], ARTIFACT, "is empty"],
    ["true", ["--artifact", "old"], ARTIFACT, "not written by this job"],
    ["ln -s old out", ["--artifact", "out"], ARTIFACT, "not written by this job"],
    ["true", ["--artifact", "out", "--check", "echo x > out"], ARTIFACT, "does not exist"],
    ["true", ["--verify", "exit 3"], COMMAND, "exit code 3"],
    ["echo 42", ["--verify", "echo 41", "--expect", "^42$"], VALUE, "does not match"],
    ["echo 41", ["--expect", "42"], VALUE, "The answer does not match"],
    [`echo ${"a".repeat(60)}b`, ["--expect", "^(a+)+$"], VALUE, "does not match"],
  ])("after `%s` with %j fails as %s", async (script, flags, code, reason) => {
    expect(await runPlain(script, flags)).toMatchObject({
      code: 1,
      json: { state: "failed", code, reason: expect.stringContaining(reason) },
    });
  });

  it("is done when all of it is there", async () => {
    const flags = ["--artifact", "old", "--artifact", "site/", "--verify", "seq 5000; cat old", "--expect", "^1$"];
    expect((await runPlain("printf x > old; echo page > site/index", flags)).json).toMatchObject({
      state: "done",
      code: null,
    });
  });

  it("is not credited with what a worktree's checkout wrote", async () => {
    const project = makeProject({ files: { old: "x" } });
    initRepository(project);
    expect((await runPlain("true", ["--worktree", "--artifact", "old"], project)).json.code).toBe(ARTIFACT);
  });

  it("is not credited on a retry with what its check wrote, and fails on a folder that cannot be made", async () => {
    const project = makeProject({ config: { lanes: { bot: scriptedLane([]) } } });
    const run = (...flags) => project.belay(["run", "--agent", "bot", "--json", ...flags, "task"]);
    expect((await run("--artifact", "out", "--check", "sleep 0.1; echo x > out")).json.code).toBe(ARTIFACT);
    expect((await run("--artifact", "/proc/no/such")).json.reason).toContain("Cannot make /proc/no");
  });

  it("hears of a gap like a failed check, and may close it", async () => {
    const project = makeProject({
      config: { lanes: { bot: scriptedLane([{ sh: "echo a > one" }], [{ sh: "echo b > two" }]) } },
    });
    const { json } = await project.belay([
      "run",
      "--agent",
      "bot",
      "--artifact",
      "one",
      "--artifact",
      "two",
      "--json",
      "task",
    ]);
    const [first, second] = agentLog(project).filter(({ brief }) => brief);
    expect([json.state, first.brief, second.brief]).toEqual([
      "done",
      expect.stringContaining(project.path("two")),
      expect.stringContaining("The artifact two does not exist"),
    ]);
  });

  it.each(hasSandbox ? ["require", "off"] : ["off"])(
    "may write its artifacts as a planner, and nothing beside them (sandbox: %s)",
    async (sandbox) => {
      const steps = [
        "mkdir -p plans && echo plan > plans/a.md",
        "echo copy > ~/out/b.md",
        "echo x > plans/c.md",
        "echo x > ~/out/d.md",
      ];
      const project = makeProject({
        config: { sandbox, lanes: { bot: scriptedLane(steps.map((command) => ({ sh: command }))) } },
      });
      const { json } = await project.belay([
        "run",
        "--agent",
        "bot",
        "--role",
        "planner",
        "--artifact",
        "plans/a.md",
        "--artifact",
        "~/out/b.md",
        "--json",
        "task",
      ]);
      expect([json.state, json.changes.files.map(({ path }) => path)]).toEqual(["done", ["plans/a.md"]]);
      expect(["../user/out/b.md", "plans/c.md", "../user/out/d.md"].map(project.exists)).toEqual([true, false, false]);
    },
  );

  it.runIf(hasSandbox)(
    "as a reader in the sandbox cannot change what stands beside its artifact, and fails for adding to it",
    async () => {
      const project = makeProject({ files: { old: "x" } });
      const flags = ["--role", "planner", "--artifact", "plan.md"];
      expect((await runPlain("echo y > old; echo plan > plan.md", flags, project)).json.state).toBe("done");
      expect((await runPlain("touch new; echo plan > plan.md", flags, project)).json.reason).toContain(
        "may not change new",
      );
      expect(project.read("old")).toBe("x");
    },
  );

  it.each(["belay.yaml", ".belay/jobs/x", "../state/belay.db", ".claude", "."])("may not owe %s", async (path) => {
    expect(await runPlain("true", ["--artifact", path])).toMatchObject({
      code: 5,
      stderr: expect.stringContaining("Belay's configuration"),
    });
  });

  it("cannot give a child an artifact beyond its own rights", async () => {
    const project = withQueue(makeProject({ config: { roles: { analyst: { write: ["reports/**"] } } } }));
    const script =
      'for path in reports/a src/a ~/a; do belay run --role planner --artifact $path -- sh -c "echo x > $path" >&2; echo $?; done';
    expect((await runPlain(script, ["--role", "analyst"], project)).json.answer).toBe("0\n5\n5");
  });
});

describe("on a lane with evidence: required", () => {
  const report = (command, value = "42") =>
    `All done.\n\n- **Artifact:** \`out\`\n- **Verification command:** \`${command}\`\n- Verification value: ${value}`;

  itSamples([
    [report("cat out"), "done", null],
    ["All done.", "failed", ARTIFACT],
    ["artifact: out", "failed", COMMAND],
    [report("cat out", "43"), "failed", VALUE],
    [report("touch ran; git push --force"), "failed", COMMAND],
  ])("the answer %j leaves the job %s", async (end, state, code) => {
    const project = makeProject({
      config: { lanes: { bot: { ...scriptedLane([{ sh: "echo 42 > out" }, { end }]), evidence: "required" } } },
    });
    const { json } = await project.belay(["run", "--agent", "bot", "--json", "task"]);
    expect([json.state, json.code, json.attempts.length, project.exists("ran")]).toEqual([
      state,
      code,
      code ? 3 : 1,
      false,
    ]);
  });
});
