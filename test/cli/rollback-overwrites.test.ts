// What a git command overwrites without naming it is saved, or the call asks.
import { describe, expect, it } from "vitest";
import { repositoryProject } from "../kit/repository.ts";
import { itSamples } from "../kit/wide.ts";

const files = { "a.txt": "start\n", ".gitignore": "data/\next/\n.worktrees/\n" };
const OLD_TRACKS_DATA = `git checkout -qb old; mkdir data; echo old > data/app.db; git add -f data; git commit -qm old
  git checkout -q main; mkdir data; echo precious > data/app.db`;
const ONLY_ON_REMOTE = `${OLD_TRACKS_DATA}; git remote add origin .; git fetch -q; git branch -qD old`;
const NESTED = `git clone -q . ext; git worktree add -q .worktrees/f
  for f in ext/a.txt ext/new .worktrees/f/a.txt; do echo precious > $f; done`;
const SUBMODULE = "git clone -q . ../lib; git submodule add -q ../lib lib; git commit -qm lib";

itSamples([
  [["git checkout old -- data/app.db"], OLD_TRACKS_DATA],
  [["git restore -s old data"], OLD_TRACKS_DATA],
  [["git reset -q --hard old"], OLD_TRACKS_DATA],
  [["git merge -q old"], OLD_TRACKS_DATA],
  [["git checkout -q old"], ONLY_ON_REMOTE],
  [["git stash -qa"], OLD_TRACKS_DATA],
  [["cd ext && git checkout -- a.txt", "git -C ext clean -qf", "git -C .worktrees/f reset -q --hard"], NESTED],
])("ignored files come back after %j, which does not ask", async (steps, setUp) => {
  const project = repositoryProject({ files, setUp });
  const start = project.files();
  await project.job(steps);
  expect({ denied: await project.denied(), isChanged: project.files() !== start }).toEqual({
    denied: [],
    isChanged: true,
  });
  await project.rollBack();
  expect({ files: project.files(), stash: project.sh("git stash list") }).toEqual({ files: start, stash: "" });
});

it("saves nothing ignored for an ordinary discard", async () => {
  const project = repositoryProject({ files, setUp: `${OLD_TRACKS_DATA}; echo mine > a.txt` });
  await project.job(["git checkout -- .", "git reset -q --hard"]);
  expect((await project.rollBack()).uncovered).toEqual([{ path: "data", reason: "ignored" }]);
});

it.each([
  [["git rm -q lib", "git submodule deinit lib"], SUBMODULE, "lib/.git"],
  [["git worktree move ./.worktrees/f ./g", "git worktree remove ./.worktrees/f"], NESTED, ".worktrees/f/.git"],
  [["git -C ext reset --hard"], `${NESTED}; git -C ext add a.txt; echo more >> ext/a.txt`, "git's state in ext"],
])("%j asks", async (steps, setUp, lost) => {
  const project = repositoryProject({ files, setUp });
  await project.job(steps);
  expect(await project.denied()).toEqual(steps.map(() => expect.stringContaining(lost)));
});

it("runs no filter to learn what is modified in a nested repository", async () => {
  const project = repositoryProject({ files, setUp: "git clone -q . ext" });
  project.sh(`cd ext; echo '* filter=x' > .gitattributes; git config filter.x.clean 'touch ${project.path("../ran")}; cat'
    touch -d '1 hour ago' a.txt`);
  await project.job(["false && git -C ext reset --hard"]);
  expect(project.exists("../ran")).toBe(false);
});

describe("in a subfolder of a repository", () => {
  const setUp = `rm -rf .git; cd ..; echo start > top; printf '/*\\n!/top\\n!/new\\n!/%s\\n' "$(basename "$OLDPWD")" > .gitignore
    git init -q -b main; git add -A; git commit -qm start; cd -; echo mine > a.txt`;

  it("a call asks if it would discard a change outside the workspace", async () => {
    const project = repositoryProject({ setUp: `${setUp}; echo precious | tee ../top ../new` });
    const steps = ["git reset --hard", "git checkout -- ../top", "git stash && git stash drop", "git clean -f :/"];
    await project.job([...steps, "git checkout -- .", "git clean -fd"]);
    expect(await project.denied()).toEqual(
      ["top", "top", "top", "new"].map((name) => expect.stringContaining(`covers ../${name},`)),
    );
  });

  it("and does not if there is none", async () => {
    const project = repositoryProject({ setUp: `${setUp}; touch -d '1 hour ago' ../top` });
    await project.job(["git stash -qu && git stash pop", "git reset --hard"]);
    expect(await project.denied()).toEqual([]);
    await project.rollBack();
    expect(project.read("a.txt")).toBe("mine\n");
  });
});
