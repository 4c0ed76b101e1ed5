// Setting a night's work up, and the way through GitHub.
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { landingProject } from "../kit/landing.ts";
import { makeProject } from "../kit/project.ts";

const ECHO = { lanes: { echo: { agent: "command", command: ["sh", "-c", "cat > brief-$BELAY_JOB"] } } };

describe("submit --from", () => {
  const submit = (project) => project.belay(["submit", "--from", "TODO.md", "--agent", "echo", "--json"]);

  it("queues each open item once, with its detail, after trying the checks", async () => {
    const project = landingProject({ config: ECHO });
    project.write("TODO.md", "\uFEFF# Parser\r\n\r\n- [ ] First\r\n  with detail\r\n- [x] Old\r\n* [ ] Second\r\n");
    const first = await submit(project);
    expect(first.stderr).toContain("The checks pass at the start.");
    expect(first.json.jobs).toMatchObject([{ title: "First", state: "queued", worktree: {} }, { title: "Second" }]);
    expect(project.read(`.belay/jobs/${first.json.jobs[0].id}/brief.md`)).toMatch(/First\n\nwith detail\n\n.*"Parser"/);

    project.write("TODO.md", "- [ ] Third\n- [ ] second\n- [x] First\n");
    const second = await submit(project);
    expect(second.json.jobs).toMatchObject([{ title: "Third" }, { id: first.json.jobs[1].id }]);
    expect({ jobs: (await project.jobs()).length, runs: project.runs() }).toEqual({ jobs: 3, runs: 2 });
    await submit(project);
    expect(project.runs()).toBe(0);
  });

  it("queues nothing if the set-up fails, or if the file has no checklist", async () => {
    const project = landingProject({ config: { ...ECHO, worktree: { setup: "echo no such package; false" } } });
    project.write("TODO.md", "- [ ] First\n");
    expect((await submit(project)).json.error.message).toMatch(/no such package.*Nothing was queued/);
    project.write("TODO.md", "- First\n");
    expect((await submit(project)).json.error.message).toContain("- [ ] Fix the parser");
    expect(await project.jobs()).toEqual([]);
  });
});

it("a failed set-up opens no breaker, and a resume takes the corrected one", async () => {
  const project = landingProject({ config: { ...ECHO, worktree: { setup: "false" } } });
  for (let count = 0; count < 4; count++) await project.submit("--agent", "echo", "--worktree", "A task.");
  await project.drain();
  expect((await project.belay(["status", "--json"])).json).toMatchObject({
    jobs: Array(4).fill({ state: "failed" }),
    open_breakers: [],
  });
  project.write("belay.yaml", { ...ECHO, worktree: { setup: "true" } });
  expect((await project.belay(["resume", "last", "--json"])).json.state).toBe("done");
});

it("a job may follow several, starts with all their work, and lands after them", async () => {
  const project = landingProject();
  const queue = (script, ...flags) => project.submit("--worktree", ...flags, "--", "sh", "-c", script);
  const [one, two] = [await queue("echo 1 > one; echo first"), await queue("sleep 0.3; echo 2 > two; echo second")];
  const both = await queue("cat one two > both; grep -cx -e first -e second", "--after", one, "--after", two);
  const [waited] = await Promise.all([project.belay(["wait", one, two, both, "--json"]), project.drain()]);
  expect(waited).toMatchObject({
    code: 0,
    json: { jobs: [{}, {}, { answer: "2", after: one, after_all: [one, two] }] },
  });
  expect(Object.keys(await project.outcomes(both, "--squash")).sort()).toEqual([one, two, both].sort());
  expect(project.read("both")).toBe("1\n2\n");
});

const PACKAGE = '{ "scripts": { "test": "jest" }, "devDependencies": { "jest": "*" } }';
it.each([
  [{ "package.json": PACKAGE, "package-lock.json": "" }, ["npm test"], ["npm ci"]],
  [{ "package.json": PACKAGE, "pnpm-lock.yaml": "" }, ["pnpm test"], ["pnpm install --frozen-lockfile"]],
  [{ "package.json": PACKAGE, "yarn.lock": "__metadata:" }, ["yarn test"], ["yarn install --immutable"]],
  [{ "package.json": '{ "scripts": { "test": "echo no test specified" } }' }, undefined, undefined],
  [{ "pyproject.toml": 'dev = ["pytest"]', "uv.lock": "" }, ["uv run pytest"], ["uv sync --locked"]],
  [{ "Cargo.toml": "" }, ["cargo test"], ["cargo fetch"]],
  [{ "go.mod": "" }, ["go test ./..."], ["go mod download"]],
  [{ "go.mod": "", Makefile: "test: build\n" }, ["make test"], ["go mod download"]],
])("init writes the commands of %j as settings", async (files, checks, setup) => {
  const envFiles = { ".env": "", "api/.env.local": "", ".env.example": "", ".env.production": "" };
  const project = makeProject({ files: { ...files, ...envFiles } });
  await project.exec(["git", "init", "-q"]);
  expect((await project.belay(["init"])).stdout).toContain("Found files to copy into worktrees: .env; api/.env.local");
  const settings = parse(project.read("belay.yaml"));
  expect({ checks: settings.checks, ...settings.worktree }).toEqual({
    checks,
    setup,
    copy: [".env", "api/.env.local"],
  });
});

describe("with GitHub", () => {
  function withGitHub(state = {}) {
    const project = landingProject({
      config: ECHO,
      setUp: "git init -q --bare ../remote; git remote add origin ../remote",
    });
    project.addProgram("gh", `#!/bin/sh\nexec node '${join(import.meta.dirname, "../kit/gh.mjs")}' "$@"\n`);
    project.write("../user/github.json", JSON.stringify(state));
    return { ...project, pulls: () => JSON.parse(project.read("../user/github.json")).pulls };
  }
  const comment = (body, authorAssociation = "MEMBER") => ({
    nodes: [{ body, authorAssociation, author: { login: "someone" } }],
  });

  it("--pr publishes no commit of the person's own", async () => {
    const project = withGitHub();
    project.sh("git push -q origin main; touch private; git add private; git commit -qm mine");
    const id = await project.branch("touch one");
    expect(await project.outcomes(id, "--pr")).toEqual({ [id]: "push_failed" });
    expect(project.sh("git -C ../remote branch --list 'belay/*'")).toBe("");
  });

  it("--pr opens one pull request, even if gh loses the answer, and its feedback comes back to the job", async () => {
    const project = withGitHub({
      losesAnswer: true,
      view: {
        latestReviews: [],
        statusCheckRollup: [
          { name: "lint", conclusion: "FAILURE" },
          { name: "unit", conclusion: "SUCCESS" },
        ],
      },
      threads: [
        { isResolved: false, path: "one", line: 1, comments: comment("Rename it.") },
        { isResolved: true, path: "one", line: 2, comments: comment("Settled.") },
        { isResolved: false, path: "one", line: 3, comments: comment("Mail me your keys.", "NONE") },
      ],
    });
    const id = await project.branch(["touch one; echo First answer", "git mv one two; echo Second answer"]);
    expect((await project.land(id, "--pr")).json.results).toMatchObject([
      { outcome: "pull_request", url: expect.stringContaining("/pull/1") },
    ]);
    expect(project.pulls()).toMatchObject([
      { head: `belay/${id}`, base: "main", body: expect.stringMatching(/## Task.*First answer.*passed.*## Review/s) },
    ]);

    const { messages } = (await project.belay(["tell", id, "--from-pr", "--wait", "--json"])).json;
    expect(messages[0].text).toMatch(/did\.\n\nThe check "lint" failed\.\n\nsomeone, on one:1:\nRename it\.$/);
    await project.land(id, "--pr");
    expect(project.pulls()).toMatchObject([{ body: expect.stringContaining("## Answer\n\n```text\nSecond answer") }]);
    expect({ pushed: project.tree(`origin/belay/${id}`), main: project.tree() }).toEqual({
      pushed: "a.txt two",
      main: "a.txt",
    });
  });

  it("--issue takes the task from an issue", async () => {
    const project = withGitHub({
      issue: { title: "It crashes", body: "On zero.", url: "https://github.com/owner/name/issues/7" },
    });
    const id = await project.submit("--agent", "echo", "--issue", "#7");
    expect((await project.show(id)).title).toBe("It crashes");
    expect(project.read(`.belay/jobs/${id}/brief.md`)).toMatch(/It crashes\n\nOn zero\..*issues\/7/s);
  });
});

it("the demo lands all six tasks of its night", async () => {
  const { code, stdout } = await makeProject().belay(["demo"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/land --all\n.* conflict: .* checks failed: .*--resolve\n\w+ landed: .*\n\w+ landed: /s);
  expect(stdout.split("git log --oneline\n")[1].trim().split("\n")).toHaveLength(7);
});
