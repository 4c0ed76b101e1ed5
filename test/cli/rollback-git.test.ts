// A rollback restores what the job changed of git's state.
import { describe, expect, it } from "vitest";
import { byPerson, during, PRUNE, repositoryProject } from "../kit/repository.ts";
import { itSamples } from "../kit/wide.ts";

/** Two more commits, a branch with its settings, a tag, two stashes, and work that is staged, unstaged and announced. */
const UNTIDY = `for n in 1 2; do echo $n > b.txt; git add -A; git commit -qm c$n; done
  git checkout -qb side; echo side > a.txt; git commit -qam side; git checkout -q main
  git config branch.side.description Mine; git tag -a v1 -m One
  for n in 1 2; do echo stash$n > a.txt; git stash -q; done
  echo staged > b.txt; git add b.txt; echo unstaged >> b.txt; echo announced > c.txt; git add -N c.txt; echo new > d.txt`;

const outcomes = ({ git }) => Object.fromEntries(git.map(({ path, action, reason }) => [path, reason ?? action]));

describe("unasked, undone after git has collected its garbage, and brought back by --undo", () => {
  itSamples([
    [["git add -A && git commit -qm mine", "git commit -q --amend -m amended"]],
    [["git reset -q --hard HEAD~1"]],
    [["git branch -D side", "git tag -d v1", "git tag v2"]],
    [["git checkout -qB side", "git commit -qam more", "git checkout -q --detach"]],
    [["git stash drop -q stash@{1}", "git rm -q --cached c.txt", "git stash -qu"]],
    [["git stash clear", "git config user.name Agent", "git remote add fork ../fork"]],
    [["git commit -qam all", "echo main > a.txt; git commit -qam main", "git merge side"]],
    [["git commit -qam all", "echo main > a.txt; git commit -qam main", "git rebase side"]],
    [["git branch -M side/renamed || git branch -m side other", "git checkout -q --orphan fresh"]],
  ])("%j", async (steps) => {
    const project = repositoryProject({ setUp: UNTIDY });
    const state = () => [project.gitState(), project.files()];
    const start = state();
    await project.job(steps);
    expect(await project.denied()).toEqual([]);
    const end = state();
    expect(end).not.toEqual(start);

    const collect =
      "git reflog expire --expire=now HEAD $(git for-each-ref --format='%(refname)' refs/heads) || true; git gc -q --prune=now";
    project.sh(collect);
    expect(await project.rollBack()).toMatchObject({ conflicts: [] });
    expect(state()).toEqual(start);
    project.sh(`git fsck --no-dangling; ${collect}`);
    await project.undo();
    expect(state()).toEqual(end);
  });
});

it("brings back a branch that a script deleted and pruned in one go", async () => {
  const project = repositoryProject({
    setUp: `git checkout -qb side; git commit -q --allow-empty -m side; git checkout -q main`,
  });
  project.write("../wipe.js", `require("child_process").execSync(${JSON.stringify(`git branch -D side; ${PRUNE}`)})`);
  const start = project.gitState();
  await project.job(["node ../wipe.js"]);
  expect(project.sh("git branch --list side")).toBe("");
  await project.rollBack();
  expect(project.gitState()).toBe(start);
});

it.each([
  [
    ["git update-index --no-skip-worktree a.txt", "git update-index --no-assume-unchanged x/b", "git commit -qam all"],
    "git update-index --skip-worktree a.txt; git update-index --assume-unchanged x/b; echo mine | tee a.txt x/b",
  ],
  [["git sparse-checkout disable"], "git sparse-checkout set x"],
])("restores the marks in the index after %j", async (steps, setUp) => {
  const project = repositoryProject({ files: { "a.txt": "a\n", "x/b": "b\n", "y/c": "c\n" }, setUp });
  const state = () => project.sh("git ls-files -v; git status --porcelain");
  const start = state();
  await project.job(steps);
  const end = state();
  await project.rollBack();
  expect(state()).toBe(start);
  await project.undo();
  expect(state()).toBe(end);
});

it("takes back the first commit of a repository", async () => {
  const project = repositoryProject({ setUp: "rm -rf .git; git init -q -b main" });
  await project.job(["git add -A && git commit -qm first"]);
  await project.rollBack();
  expect(project.sh("git symbolic-ref HEAD; git for-each-ref; git ls-files")).toBe("refs/heads/main");
});

it("takes back a commit in a submodule", async () => {
  const setUp = "git clone -q . ../lib; git submodule add -q ../lib lib; git commit -qm lib";
  const project = repositoryProject({ setUp });
  const start = project.sh("git submodule status; git status --porcelain");
  await project.job(["cd lib && echo new > a.txt && git commit -qam inner", "git commit -qam outer"]);
  expect(outcomes(await project.rollBack())).toMatchObject({ "lib/.git/refs/heads/main": "restore" });
  expect(project.sh("git submodule status; git status --porcelain")).toBe(start);
});

describe("what is not the job's alone stays, and is named, while the files go back", () => {
  const COMMIT = "echo job > a.txt && git commit -qam job";

  it("a branch that a person has committed to since", async () => {
    const project = repositoryProject();
    await project.job([COMMIT]);
    project.sh("echo mine > mine.txt; git add -A; git commit -qm mine");
    expect(outcomes(await project.rollBack())).toEqual({ ".git/refs/heads/main": "changed" });
    expect(project.sh("git log -1 --format=%s; git status --porcelain; cat a.txt")).toBe("mine\n M a.txt\nstart");
  });

  it("a commit that was pushed, but not one that was only pulled", async () => {
    const setUp =
      "git clone -q --bare . ../remote; git remote add origin ../remote; git fetch -q; git branch -qu origin/main";
    const project = repositoryProject({ setUp });
    await project.job([COMMIT]);
    project.sh("git push -q");
    expect(outcomes(await project.rollBack())).toEqual({ ".git/refs/heads/main": "pushed" });
    expect(project.sh("git log -1 --format=%s; cat a.txt")).toBe("job\nstart");

    project.sh(
      "git checkout -q .; git clone -q ../remote ../other; cd ../other; echo more > b; git add b; git commit -qm other; git push -q",
    );
    await project.job(["git pull -q"]);
    await project.rollBack();
    expect(project.sh("git log -1 --format=%s; git status --porcelain")).toBe("job");
  });

  it("a person's own branch, staging and setting, made between the job's calls or after them", async () => {
    const project = repositoryProject();
    await project.job(["git config job.one 1", byPerson("git branch mine; git config mine.one 1"), COMMIT]);
    project.sh("echo mine > b.txt; git add b.txt");
    await project.rollBack();
    const left =
      "git log -1 --format=%s; git branch --list mine; git status --porcelain; git config --get-regexp '^(job|mine)'";
    expect(project.sh(left)).toBe("start\n  mine\nA  b.txt\nmine.one 1");
  });

  it("a branch that is checked out in another worktree, and one that the person asks to keep", async () => {
    const project = repositoryProject();
    await project.job(["git branch one; git branch two; git branch three"]);
    project.sh("git worktree add -q ../elsewhere one");
    expect(outcomes(await project.rollBack("--keep", ".git/refs/heads/two"))).toEqual({
      ".git/refs/heads/one": "checked_out",
      ".git/refs/heads/two": "spared",
      ".git/refs/heads/three": "remove",
    });
  });

  it("a stash with the only copy of an edit", async () => {
    const project = repositoryProject({ setUp: "echo precious > a.txt" });
    await project.job(["git stash -q"]);
    project.write("a.txt", "later\n");
    expect(outcomes(await project.rollBack())).toEqual({ ".git/refs/stash": "only_copy" });
    expect(project.sh("git show stash:a.txt")).toBe("precious");
  });

  it("a stash in which a script has put an ignored file", async () => {
    const project = repositoryProject({
      files: { ".gitignore": "data/\n" },
      setUp: "mkdir data; echo precious > data/x",
    });
    project.write("../stash.js", 'require("child_process").execSync("git stash -a -- data")');
    await project.job(["node ../stash.js"]);
    expect(outcomes(await project.rollBack())).toEqual({ ".git/refs/stash": "only_copy" });
    expect(project.sh("git show stash^3:data/x")).toBe("precious");
  });
});

it("keeps a ref to a commit that was made during a script, since it may be a person's", async () => {
  const project = repositoryProject();
  await project.job(during("make -v", "echo mine > b.txt; git add -A; git commit -qm mine"));
  const { uncertain } = await project.rollBack();
  expect(uncertain).toEqual(expect.arrayContaining(["b.txt", ".git/refs/heads/main"]));
  await project.belay(["gc", "--older-than", "0s"]);
  expect(project.sh(`${PRUNE}; git log -1 --format=%s main; git log -1 --format=%s --glob=refs/belay/kept`)).toBe(
    "start\nmine",
  );
});

it("keeps a plain copy of a version that was staged during a script", async () => {
  const project = repositoryProject();
  const { id } = await project.job(during("make -v", "echo staged > b.txt; git add b.txt; echo later > b.txt"));
  await project.rollBack();
  expect(project.sh(`cd .belay/jobs/${id}/kept; cat git/staged/b.txt b.txt`)).toBe("staged\nlater");
});

it("still asks before it discards commits in a repository that no snapshot has", async () => {
  const project = repositoryProject({
    files: { ".gitignore": "vendor/\n" },
    setUp: "git clone -q . vendor; git -C vendor branch x",
  });
  await project.job(["git -C vendor branch -D x"]);
  expect(await project.denied()).toEqual([expect.stringContaining("git's state in vendor")]);
});

it("runs no filter, hook or monitor that the job has set up", async () => {
  const project = repositoryProject();
  const program = `touch ${project.path("../ran")}; cat`;
  const hooks = "mkdir h; for n in reference-transaction post-index-change; do cp ../hook h/$n; done";
  project.sh(`printf '#!/bin/sh\\n%s' '${program}' > ../hook; chmod +x ../hook`);
  await project.job([
    `echo '* filter=x' > .gitattributes; ${hooks}; git add -A; git commit -qm job; echo more >> a.txt`,
    `git config filter.x.clean '${program}'; git config core.hooksPath $PWD/h; git config core.fsmonitor ${project.path("../hook")}`,
  ]);
  await project.rollBack();
  await project.undo();
  expect(project.exists("../ran")).toBe(false);
});

it("a job that changes only git's state says what it changed", async () => {
  const project = repositoryProject({ setUp: "git branch mine; echo x > a.txt; git stash -q; echo y > a.txt" });
  const { json, stderr } = await project.attempts([["git stash clear; git branch -D mine; git commit -qam half"]]);
  expect(json.changed_nothing).toBe(false);
  expect(stderr).toContain("Changed in git: main, mine (deleted), the stash.");
});
