import { rmSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { gitFolderWith } from "../../src/host/checkout.ts";
import { initRepository } from "../kit/git.ts";
import { makeProject } from "../kit/project.ts";

const NO_REPOSITORY = "is in none. Commit first";
/** Makes git take every repository for another user's, without the rights that `chown` needs. */
const OTHER_OWNER = { GIT_TEST_ASSUME_DIFFERENT_OWNER: "1" };

function repository() {
  const project = makeProject({ config: { sandbox: "off" }, files: { "a.txt": "a\n" } });
  return { ...project, git: initRepository(project) };
}

const submit = (project, options = {}) => project.belay(["submit", "--worktree", "--", "/bin/true"], options);

describe("a job that needs a worktree", () => {
  it("is told of dubious ownership, with a command that mends it", async () => {
    const project = repository();
    const { stderr } = await submit(project, { env: OTHER_OWNER });
    expect(stderr).toContain("another user owns the repository");
    await project.exec(["sh", "-c", /run: (.*)/.exec(stderr)[1]]);
    expect(await submit(project, { env: OTHER_OWNER })).toMatchObject({ code: 0 });
  });

  it("is told that git is missing", async () => {
    const { stderr } = await submit(repository(), { env: { PATH: "/absent" } });
    expect(stderr).toContain("git is not installed");
  });

  it.each([
    { file: ".git/HEAD", told: "is damaged: git does not recognise it" },
    { file: ".git/refs/heads/main", told: "is damaged: its current branch cannot be read" },
    { file: ".git/config", told: "bad config line" },
    { file: ".git/index", told: "index file" },
  ])("is told that $file is damaged", async ({ file, told }) => {
    const project = repository();
    project.write(file, "[not what git wrote");
    const { code, stderr } = await submit(project);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(told) });
  });

  it("is told that the last commit is lost", async () => {
    const project = repository();
    const head = project.git("rev-parse", "HEAD");
    rmSync(project.path(`.git/objects/${head.slice(0, 2)}/${head.slice(2)}`));
    expect((await submit(project)).stderr).toContain("bad object HEAD");
  });

  it("is told to commit only where there is no repository, or no commit", async () => {
    const project = makeProject({ config: { sandbox: "off" } });
    expect((await submit(project)).stderr).toContain(NO_REPOSITORY);
    await project.exec(["git", "init"]);
    expect((await submit(project)).stderr).toContain(NO_REPOSITORY);
  });

  it("is in no repository where git is told not to look further up", async () => {
    const project = repository();
    project.write("inner/belay.yaml", "");
    const options = { cwd: project.path("inner"), env: { GIT_CEILING_DIRECTORIES: project.dir } };
    expect((await submit(project, options)).stderr).toContain(NO_REPOSITORY);
  });
});

it("a host of a fleet does not take a repository that git refuses for one that lacks a commit", async () => {
  const { dir, env, path } = repository();
  expect(await gitFolderWith(dir, "HEAD", env)).toBe(path(".git"));
  expect(await gitFolderWith(dir, "0123456789abcdef", env)).toBeNull();
  await expect(gitFolderWith(dir, "HEAD", { ...env, ...OTHER_OWNER })).rejects.toThrow("dubious ownership");
});
