import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { initRepository } from "../kit/git.ts";
import { makeProject } from "../kit/project.ts";
import { sh, withQueue } from "../kit/queue.ts";
import { itSamples } from "../kit/wide.ts";

function repository(config = undefined, files = {}) {
  const project = withQueue(makeProject({ config, files: { "a.txt": "a\n", "lock.txt": "1\n", ...files } }));
  const git = initRepository(project);
  const run = async (script, ...flags) =>
    (await project.belay(["run", "--worktree", "--json", ...flags, ...sh(script)])).json;
  return { ...project, git, run, changed: (branch) => git("diff", "--name-status", "main", branch).split("\n") };
}

describe("a job in a worktree", () => {
  it("commits its work to a branch, and leaves the main checkout as it was", async () => {
    const project = repository();
    project.write("a.txt", "unsaved\n");
    const before = [project.git("status", "--porcelain"), project.git("rev-parse", "HEAD")];
    const { stderr } = await project.belay([
      "run",
      "--worktree",
      "--title",
      "Tidy up",
      ...sh("rm lock.txt; echo b > '새 파일*.txt'; echo Tidied."),
    ]);
    const { id, worktree } = await project.show("last");
    expect(stderr).toContain("without the uncommitted changes");
    expect(stderr).toContain(`belay land ${id}`);
    expect(project.git("-c", "core.quotePath=false", "diff", "--name-status", "main", worktree.branch)).toBe(
      "D\tlock.txt\nA\t새 파일*.txt",
    );
    expect(project.git("log", "-1", "--format=%B", worktree.branch)).toBe(`Tidy up\n\nTidied.\n\nBelay-Job: ${id}`);
    expect([project.git("status", "--porcelain"), project.git("rev-parse", "HEAD")]).toEqual(before);
  });

  it("commits a rollback and its undo, and advises a merge only while there is something to merge", async () => {
    const project = repository();
    const { id, worktree } = await project.run("echo b > a.txt; touch new");
    await project.belay(["rollback", id, "--yes"]);
    expect(project.changed(worktree.branch)).toEqual([""]);
    expect(await project.show(id)).toMatchObject({ next_command: null, worktree: { commit: null } });
    await project.belay(["rollback", id, "--undo", "--yes"]);
    expect(project.changed(worktree.branch)).toEqual(["M\ta.txt", "A\tnew"]);
    expect(await project.show(id)).toMatchObject({
      next_command: `belay land ${id}`,
      worktree: { commit: project.git("rev-parse", worktree.branch) },
    });
  });

  it("is prepared off the budget, and commits none of the preparation", async () => {
    const setup = ["sleep 2; echo built > built.txt", "echo 2 > lock.txt; echo 2 > a.txt"];
    const project = repository({ worktree: { copy: [".env*", "c*/key", "missing"], setup } });
    for (const name of [".env", ".env.local", "conf/key"]) project.write(name, "secret");
    const startedMs = performance.now();
    const job = await project.run(
      "cat .env built.txt; echo more >> .env; git add .env; echo 3 > a.txt; touch conf/new",
    );
    const secondsBesideSleep = (performance.now() - startedMs) / 1000 - 2;
    expect(job).toMatchObject({ state: "done", answer: "secretbuilt" });
    expect(job.usage.time_s).toBeLessThan(secondsBesideSleep);
    expect(project.changed(job.worktree.branch)).toEqual(["M\ta.txt", "A\tconf/new"]);
    expect((await project.belay(["logs"])).stdout).toContain("names missing, which is not in");
  });

  it("fails with the output of a setup that fails, and is prepared afresh on resume", async () => {
    const project = repository({ worktree: { setup: 'test ! -e stale && touch stale; ls "$HOME/ready"' } });
    expect(await project.run("touch made")).toMatchObject({
      state: "failed",
      reason: expect.stringContaining("No such file"),
    });
    project.write("../user/ready", "");
    const { json } = await project.belay(["resume", "last", "--json"]);
    expect(project.changed(json.worktree.branch)).toEqual(["A\tmade"]);
  });

  it("keeps the agent's own commits, even on a branch of its own, and runs no hook", async () => {
    const project = repository();
    writeFileSync(
      project.path(".git/hooks/reference-transaction"),
      '#!/bin/sh\n[ -n "$BELAY_JOB" ] || touch "$HOME/hooked"\n',
      { mode: 0o755 },
    );
    const { worktree } = await project.run(
      "git checkout -qb own; touch one; git add one; git -c user.name=A -c user.email=a@b commit -qm One; touch two",
    );
    expect([project.changed(worktree.branch), project.exists("../user/hooked")]).toEqual([["A\tone", "A\ttwo"], false]);
  });

  it("starts from the branch of the job that it follows", async () => {
    const project = repository();
    await project.submit("--worktree", ...sh("echo first >> a.txt"));
    await project.submit("--after", "last", "--role", "reviewer", ...sh("cat a.txt"));
    const last = await project.submit("--after", "last", ...sh("echo third >> a.txt"));
    await project.drain();
    expect((await project.jobs())[1].answer).toBe("a\nfirst");
    expect(project.git("show", `belay/${last}:a.txt`)).toBe("a\nfirst\nthird");
  });

  it("starts from that branch as a person has since amended it, and keeps it from gc meanwhile", async () => {
    const project = repository();
    const { worktree } = await project.run("echo wrong > a.txt");
    writeFileSync(join(worktree.path, "a.txt"), "mended");
    project.git("-C", worktree.path, "commit", "--all", "--message=Mend");
    project.git("merge", worktree.branch);
    project.git("commit", "--allow-empty", "--message=Later");
    const next = await project.submit("--after", "last", ...sh("cat a.txt"));
    expect((await project.belay(["gc", "--json"])).json.removed_worktrees).toEqual([]);
    await project.drain();
    expect((await project.show(next)).answer).toBe("mended");
  });

  it("works in the project's own folder of a larger repository", async () => {
    const project = repository(undefined, { "app/belay.yaml": "", "app/src/x": "" });
    const { json } = await project.belay(["run", "--worktree", "--json", ...sh("touch made")], {
      cwd: project.path("app/src"),
    });
    expect(project.changed(json.worktree.branch)).toEqual(["A\tapp/src/made"]);
  });

  it("is refused outside a repository, and leaves no job", async () => {
    const project = withQueue(makeProject());
    expect(await project.belay(["submit", "--worktree", "task"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("needs a git repository"),
    });
    expect(await project.jobs()).toEqual([]);
  });
});

describe("gc", () => {
  itSamples([
    ["mkdir out; echo report > out/r.md", 0],
    ["touch a; echo note > notes.log", 0],
    ["touch a; echo more >> .env", 0],
    ["git init -q sub; git -C sub -c user.name=A -c user.email=a@b commit -q --allow-empty -m One", 0],
    ["touch a; mkdir out; touch out/results", 0],
    [`echo '{"main":"out/built"}' > package.json; mkdir out; touch out/built node_modules/.cache`, 1],
  ])("after `%s` and a merge removes %i worktrees", async (script, count) => {
    const project = repository(
      { worktree: { copy: ".env", setup: "mkdir node_modules; touch node_modules/x" } },
      { ".gitignore": "out\n*.log\n.env\nnode_modules\n" },
    );
    project.write(".env", "secret");
    project.git("merge", (await project.run(script)).worktree.branch);
    expect((await project.belay(["gc", "--json"])).json.removed_worktrees).toHaveLength(count);
  });

  it("removes the worktrees that are merged or squashed, and no other", async () => {
    const project = repository({ worktree: { copy: ".env" } });
    project.write(".env", "secret");
    const jobs = {};
    for (const name of ["merged", "squashed", "unmerged", "edited"]) jobs[name] = await project.run(`touch ${name}`);
    jobs.failed = await project.run("touch loose; exit 1");
    for (const name of ["merged", "edited"]) project.git("merge", "--no-edit", jobs[name].worktree.branch);
    project.git("merge", "--squash", jobs.squashed.worktree.branch);
    project.git("commit", "--message=Squash");
    writeFileSync(join(jobs.edited.worktree.path, "a.txt"), "a person's edit");

    const left = () => Object.keys(jobs).filter((name) => existsSync(jobs[name].worktree.path));
    expect((await project.belay(["gc", "--dry-run", "--json"])).json.removed_worktrees).toHaveLength(2);
    expect(left()).toHaveLength(5);
    expect((await project.belay(["gc"])).stdout).toMatch(/loose is in no commit.*its commits are not merged/s);
    expect(left()).toEqual(["unmerged", "edited", "failed"]);
    expect(project.git("branch", "--list", "belay/*").split("\n")).toHaveLength(3);
    expect(readFileSync(join(jobs.edited.worktree.path, "a.txt"), "utf8")).toBe("a person's edit");
    expect(await project.show(jobs.merged.id)).toMatchObject({ worktree: { path: null }, next_command: null });
    expect((await project.belay(["gc", "--older-than", "0s"])).code).toBe(0);
  });
});
