// A job with --worktree has a repository of its own, and its commit is the work that was checked.
import { existsSync, lstatSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { createClone } from "../../src/host/worktrees/clone.ts";
import { JobRepository } from "../../src/host/worktrees/repository.ts";
import { agentLog, BELAY } from "../kit/project.ts";
import { repositoryProject } from "../kit/repository.ts";
import { hasSandbox } from "../kit/terminal.ts";
import { itSamples } from "../kit/wide.ts";

const filesOf = (project, { worktree }) => project.sh(`git diff --name-only main ${worktree.branch}`).split("\n");
const briefsOf = (project) => agentLog(project).flatMap(({ brief }) => brief ?? []);
const WITH_SUBMODULE = "git clone -q . ../lib; git submodule add -q ../lib lib; git commit -qm lib";
const WITH_SECRET = {
  files: { ".gitignore": ".env\n", "a.txt": "start\n" },
  config: { worktree: { copy: [".env"] } },
  setUp: "printf 'PORT=1\\nAPI_KEY=sk-live-0123456789abcdef\\n' > .env",
};
const hook = (name, body) => `printf '#!/bin/sh\\n%s\\n' '${body}' > .git/hooks/${name}; chmod +x .git/hooks/${name}`;

describe("the job's repository", () => {
  it("has the person's branches, tags, remotes, identity and settings, and changes none of them", async () => {
    const setUp = `git branch side; git tag -a v1 -m One; git clone -q --bare . ../remote; git remote add origin ../remote
      git fetch -q; git remote set-head origin main; git config my.setting 'a "quoted" \\ value'; echo mine > a.txt; git stash -q
      printf '[user]\\nemail = work@example.invalid\\n' > ~/work; git config --global "includeIf.gitdir:$PWD/.path" ~/work
      git config --global status.showUntrackedFiles no; git config --global safe.bareRepository explicit`;
    const project = repositoryProject({ setUp });
    const look =
      "git rev-parse side v1 origin/HEAD; git ls-remote origin | cut -f2; git config my.setting; git config user.email";
    const [seen, start] = [project.sh(look), project.gitState()];
    const job = await project.job(
      [
        `(${look}; git stash list) > seen`,
        "git branch -D side; git tag -d v1; git config my.setting x; git stash clear",
      ],
      "--worktree",
    );
    expect(project.sh(`git show ${job.worktree.branch}:seen`)).toBe(seen);
    expect(project.sh(`git log -1 --format=%ae ${job.worktree.branch}`)).toBe("work@example.invalid");
    project.sh(`git merge -q ${job.worktree.branch}`);
    expect((await project.belay(["gc", "--json"])).json.removed_worktrees).toEqual([job.id]);
    project.sh("git reset -q --hard HEAD~1");
    expect(project.gitState()).toBe(start);
  });

  it("belongs to the project, for the commands that a person runs in it", async () => {
    const project = repositoryProject({ files: { "lib/a": "" } });
    const job = await project.job(["echo new > b"], "--worktree");
    const cwd = `${job.worktree.path}/lib`;
    expect((await project.belay(["status", "--json"], { cwd })).json.jobs).toMatchObject([{ id: job.id }]);
    expect((await project.belay(["diff", "last"], { cwd })).stdout).toContain("+new");
  });

  it("gives a child's work to its parent, and to the person", async () => {
    const project = repositoryProject();
    const child = `node ${BELAY} run --agent a --json '${project.promptOf(["cat parent > child"])}' > $TMPDIR/child.json`;
    const merge = 'git merge -q "$(git branch --list "belay/*" --format="%(refname:short)" | grep -v $BELAY_JOB)"';
    const job = await project.job(
      ["echo p > parent; git add -A; git commit -qm parent", { run: child }, merge],
      "--worktree",
    );
    expect(filesOf(project, job)).toEqual(["child", "parent"]);
    expect(project.sh("git branch --list 'belay/*' | wc -l")).toBe("2");
  });

  it.runIf(hasSandbox)("runs its filters and hooks only in the sandbox", async () => {
    const project = repositoryProject({ config: { sandbox: "require" }, env: { BELAY_CREDENTIAL: "not-for-jobs" } });
    // All that the sandbox shows of Belay's folder is the way to its own files.
    const spy = `{ ls ${project.env.BELAY_HOME} | grep -vx sandboxes; echo ran$BELAY_CREDENTIAL; } >> ${project.path("../seen")}`;
    project.sh(hook("pre-commit", spy));
    const job = await project.job(
      [`git config filter.x.clean '${spy}; cat'; echo '* filter=x' > .gitattributes`],
      "--worktree",
    );
    project.sh(`touch ${job.worktree.path}/a.txt`);
    await project.rollBack();
    await project.belay(["gc"]);
    expect(project.sh("sort -u ../seen")).toBe("ran");
  });

  it("is made again from the job's own commit, after gc has removed its branch", async () => {
    const project = repositoryProject();
    const { worktree } = await project.job(["echo job > b"], "--worktree");
    const base = project.sh("git rev-parse HEAD");
    project.sh(`git merge -q --squash ${worktree.branch}; git commit -qm squash`);
    await project.belay(["gc"]);
    const stored = { ...worktree, gitFolder: project.path(".git"), source: project.dir, follows: null, base };
    expect(existsSync(worktree.path)).toBe(false);
    await createClone(new JobRepository(stored, project.env, []), project.dir);
    expect(project.sh("git rev-parse HEAD", worktree.path)).toBe(worktree.commit);
  });

  it("does not move a branch on which the person has committed", async () => {
    const project = repositoryProject();
    const { worktree } = await project.job(["echo job > b"], "--worktree");
    project.sh(`git checkout -q ${worktree.branch}; git commit -q --allow-empty -m mine; git checkout -q main`);
    const { stderr } = await project.belay(["rollback", "last", "--yes"]);
    expect({ stderr, tip: project.sh(`git log -1 --format=%s ${worktree.branch}`) }).toEqual({
      stderr: expect.stringContaining("has commits that the job did not make"),
      tip: "mine",
    });
  });
});

describe("work that the commit would lack goes back to the agent", () => {
  const SIDE =
    "git checkout -qb side; echo side > a.txt; git commit -qam side; git checkout -q main; echo main > a.txt; git commit -qam main";
  const FIX = "echo fix > fix; git add -A; git commit -qm 'the fix'";

  itSamples([
    ["a commit left on its branch", `${FIX}; git checkout -q HEAD~1`, "git checkout -q -", "the fix"],
    [
      "a commit left on no branch",
      `git checkout -q --detach; ${FIX}; git checkout -q -`,
      "git cherry-pick HEAD@{1}",
      "on no branch",
    ],
    [
      "a commit on another branch",
      `git checkout -qb try; ${FIX}; git checkout -q -`,
      "git merge -q --squash try",
      "the branch try",
    ],
    ["a stash", "echo fix > fix; git stash -qu", "git stash apply -q", "the stash"],
    [
      "a stash of a file that was written anew",
      "echo fix > fix; git stash -qu; echo other > fix",
      "git stash drop",
      "the stash",
    ],
    [
      "a commit on a tag",
      `${FIX}; git tag -am Keep keep; git reset -q --hard HEAD~1`,
      "git merge -q keep",
      "the tag keep",
    ],
    [
      "markers from a squash",
      "echo fix > fix; git merge --squash side; git add -A; git reset -q --mixed; git read-tree HEAD",
      "echo both > a.txt",
      "conflict markers: a.txt",
    ],
    [
      "markers around edited sides",
      "echo fix > fix; git cherry-pick -n side; sed -i 's/^[ms]/X/' a.txt; git add -A",
      "echo both > a.txt",
      "conflict markers: a.txt",
    ],
    [
      "markers that are meant, until it says so",
      "echo fix > fix; git merge --squash side; git add -A",
      "echo 'a.txt conflict-marker-size=32' > .gitattributes",
      "conflict-marker-size",
    ],
    [
      "a huge file in its history",
      `truncate -s 51M core; ${FIX}; git rm -q core; git commit -qm gone`,
      "git reset -q --soft main",
      "core (over 50 MB)",
    ],
    ["a merge in conflict", "echo fix > fix; git merge side", "echo both > a.txt; git add a.txt", "in conflict: a.txt"],
    [
      "markers that were added",
      "echo fix > fix; git merge side; git commit -qam merged",
      "echo both > a.txt",
      "conflict markers: a.txt",
    ],
    ["a rebase under way", `${FIX}; git rebase side; git add a.txt`, "git rebase --abort", "rebase is under way"],
  ])("%s", async (_, mistake, mending, told) => {
    const project = repositoryProject({ setUp: SIDE });
    const { json } = await project.attempts([[mistake], [mending]], "--worktree");
    expect({ state: json.state, briefs: briefsOf(project).length }).toEqual({ state: "done", briefs: 2 });
    expect(briefsOf(project)[1]).toContain(told);
    expect(filesOf(project, json)).toContain("fix");
  });

  it("but not what it has amended, rebased, reset or deleted on purpose", async () => {
    const project = repositoryProject({ setUp: SIDE });
    const steps = [
      `${FIX}; git commit -q --amend -m better; git checkout -q HEAD~1; git checkout -q -`,
      "git rebase -q --onto side main",
      "git checkout -qb try; git commit -q --allow-empty -m try; git checkout -q -; git branch -D try",
      "git commit -q --allow-empty -m oops; git reset -q --hard HEAD~1",
    ];
    expect(await project.job(steps, "--worktree")).toMatchObject({ state: "done", attempts: [{}] });
  });

  it("nor markers in a test's data or a manual, nor a tag that it has fetched", async () => {
    const release = `git clone -q . ../up; cd ../up; git checkout -q --detach; echo r > r; git add r
      GIT_COMMITTER_DATE=2020-01-01T00:00 git commit -qm release; git tag v1`;
    const project = repositoryProject({ setUp: `${SIDE}; ${release}` });
    const steps = [
      `git fetch -q --tags ${project.path("../up")}; git checkout -q v1; git checkout -q -`,
      "git merge -q -s ours side",
      "printf '<<<<<<< HEAD\\nours\\n=======\\ntheirs\\n>>>>>>> side\\n' | tee fixture >> a.txt; git add -A; git commit -qm data",
    ];
    const job = await project.job(steps, "--worktree");
    expect(job).toMatchObject({ state: "done", attempts: [{}] });
    expect(filesOf(project, job)).toEqual(["a.txt", "fixture"]);
  });

  it.each([
    ["cp .env old; git add -A; git commit -qm one; git rm -q old; git commit -qm two", "old"],
    ["cp .env a.txt; git commit -qam one", "a.txt"],
  ])("a secret in its history, after `%s`", async (mistake, file) => {
    const project = repositoryProject(WITH_SECRET);
    const { json } = await project.attempts([[mistake], ["git reset -q --soft main; echo fix > fix"]], "--worktree");
    expect(briefsOf(project)[1]).toContain(`Your commits hold ${file} (a copy of a secret file)`);
    expect(filesOf(project, json)).toEqual(["fix"]);
    expect(project.sh(`git log -p ${json.worktree.branch}`)).not.toContain("sk-live");
  });

  it("a commit on another branch of a submodule, which gc then keeps, and a discard saves", async () => {
    const project = repositoryProject({ setUp: WITH_SUBMODULE });
    const { json: job } = await project.attempts(
      [[`cd lib; git checkout -qb try; ${FIX}; git checkout -q -`], []],
      "--worktree",
    );
    expect(briefsOf(project)[1]).toContain("git -C lib/ branch -D try");
    await project.belay(["cancel", job.id]);
    expect((await project.belay(["gc", "--json"])).json.kept_because[job.id]).toContain("lib/ has commits");

    const [{ saved_in }] = (await project.belay(["discard", job.id, "--yes", "--json"])).json.jobs;
    const fetch = `git -C lib fetch -q ${saved_in}/lib/discarded.bundle try`;
    expect(project.sh(`${fetch}; git -C lib rev-list --count HEAD..FETCH_HEAD`)).toBe("1");
  });

  it("edits in a submodule, whose commit then reaches the person's copy", async () => {
    const project = repositoryProject({ setUp: WITH_SUBMODULE });
    const { json } = await project.attempts(
      [["grep start lib/a.txt && echo new > lib/a.txt"], ["git -C lib commit -qam new"]],
      "--worktree",
    );
    expect(briefsOf(project)[1]).toContain("The submodule lib has changes");
    project.sh(`git merge -q ${json.worktree.branch}`);
    await project.belay(["gc"]);
    expect(existsSync(json.worktree.path)).toBe(false);
    expect(project.sh("git submodule update -q --no-fetch; cat lib/a.txt")).toBe("new");
  });
});

describe("the commit", () => {
  const SCAFFOLD =
    "mkdir -p web/deep; echo a > web/index.js; echo b > web/deep/b; git -C web/deep init -q; cd web; git init -q; git add index.js; git commit -qm scaffold";

  it.each([[[SCAFFOLD]], [[`${SCAFFOLD}; rm -rf deep/.git`, "git add -A; git commit -qm pointer"]]])(
    "has a new folder with its own repository as files",
    async (steps) => {
      const project = repositoryProject();
      const job = await project.job(
        steps.map((step) => ({ run: step })),
        "--worktree",
      );
      expect(filesOf(project, job)).toEqual(["web/deep/b", "web/index.js"]);
    },
  );

  itSamples(["true", "git add -A ':!.env*' ':!core'; git commit -qm mine"])(
    "leaves out and lists what is not the work, after `%s`",
    async (commit) => {
      const project = repositoryProject(WITH_SECRET);
      const junk =
        "mkdir -p node_modules/x env; touch node_modules/x/i.js env/pyvenv.cfg; truncate -s 51M core; cp .env .env.old";
      const work = "echo fix > fix; printf 'PORT=1\\nAPI_KEY=\\n' > .env.example";
      const job = await project.job(
        [junk, work, commit],
        "--worktree",
        "--check",
        "mkdir -p coverage; date > coverage/lcov; echo more >> fix",
      );
      expect(filesOf(project, job)).toEqual([".env.example", "fix"]);
      expect(project.sh(`git show ${job.worktree.branch}:fix`)).toBe("fix\nmore");
      expect(job.worktree.left_out.toSorted()).toEqual([
        ".env.old (a copy of a secret file)",
        "core (over 50 MB)",
        "coverage/lcov (written by a check)",
        "env/ (dependencies or a cache)",
        "node_modules/ (dependencies or a cache)",
      ]);

      project.sh(`git merge -q ${job.worktree.branch}`);
      const { saved_files } = (await project.belay(["gc", "--json"])).json;
      expect(project.sh("find . -type f | sort", saved_files[job.id]).split("\n")).toEqual([
        "./.env.old",
        "./core",
        "./coverage/lcov",
      ]);
    },
  );

  itSamples([
    ["a moved huge file", "truncate -s 51M big", "mv big huge", ["big", "huge"]],
    [
      "moved test data that looks like dependencies",
      "mkdir -p t/node_modules; touch t/node_modules/a; echo 1 > t/node_modules/b",
      "mv t u; echo 2 > u/node_modules/b",
      ["t/node_modules/a", "t/node_modules/b", "u/node_modules/a", "u/node_modules/b"],
    ],
    [
      "no dependency that equals a tracked file by chance",
      "touch empty",
      "rm empty; mkdir node_modules; touch node_modules/empty; cp a.txt node_modules",
      ["empty"],
    ],
    [
      "source beside the marks of a build",
      "true",
      "mkdir c py; touch c/{CMakeLists.txt,CMakeCache.txt,main.c} py/{pyvenv.cfg,app.py}",
      ["c/CMakeLists.txt", "c/main.c", "py/app.py"],
    ],
    [
      "names that are not UTF-8",
      "echo 1 > $'caf\\xe9'",
      `for f in caf*; do echo 2 | tee "$f" > "$f é"; done`,
      ['"caf\\351"', '"caf\\351 \\303\\251"'],
    ],
    [
      "edits that git was told to overlook",
      "touch b c",
      "git update-index --assume-unchanged a.txt; git update-index --skip-worktree b c; echo 2 | tee a.txt > b; rm c",
      ["a.txt", "b", "c"],
    ],
  ])("has %s", async (_, given, step, files) => {
    const project = repositoryProject({ setUp: `${given}; git add -A; git commit -q --allow-empty -m given` });
    const { worktree } = await project.job([{ run: step }], "--worktree");
    expect(project.sh(`git diff --name-only --no-renames main ${worktree.branch}`).split("\n")).toEqual(files);
  });

  it("has an edit of a template that always looked like the secret file", async () => {
    const setUp = `${WITH_SECRET.setUp}; cp .env a.txt; git commit -qam template`;
    const project = repositoryProject({ ...WITH_SECRET, setUp });
    expect(filesOf(project, await project.job(["echo HOST=x >> a.txt"], "--worktree"))).toEqual(["a.txt"]);
  });

  it.each([
    ["outside the checkout", "../hooks", "git config core.hooksPath ../hooks"],
    ["linked into the checkout", "scripts", "ln -s ../../scripts/pre-commit .git/hooks"],
    ["linked to elsewhere", "../tool", "ln -s ../../../tool/pre-commit .git/hooks"],
    ["in a linked folder", "scripts", "rm -r .git/hooks; ln -s ../scripts .git/hooks"],
  ])("passes a hook %s, which finds its helper", async (_, folder, install) => {
    const setUp = `mkdir ${folder}; echo 'echo ran > $TMPDIR/hooked' > ${folder}/helper
      ${hook("pre-commit", 'sh "$(dirname "$(readlink -f "$0")")/helper"')}; mv .git/hooks/pre-commit ${folder}
      git add -A; git commit -q --allow-empty -m hooks; ${install}`;
    const project = repositoryProject({ setUp });
    expect(await project.job(["touch b"], "--worktree")).toMatchObject({ state: "done" });
    expect(project.read("../tmp/hooked")).toBe("ran\n");
  });

  it("passes the repository's hooks, even if the job has turned them off", async () => {
    const project = repositoryProject({ setUp: hook("pre-commit", "! git diff --cached | grep TODO") });
    const { json } = await project.attempts(
      [["echo TODO later > b; git config core.hooksPath /dev/null"], ["echo fine > b"]],
      "--worktree",
    );
    expect(briefsOf(project)[1]).toContain("+TODO later");
    expect(project.sh(`git show ${json.worktree.branch}:b`)).toBe("fine");
  });

  it("is checked again if a hook has changed it", async () => {
    const project = repositoryProject({ setUp: hook("pre-commit", "echo broken > b; git add b") });
    const job = await project.job(["echo fine > b"], "--worktree", "--check", "grep fine b");
    expect(job.state).toBe("blocked");
  });
});

it("an ignored artifact outlives the job's folder", async () => {
  const project = repositoryProject({ files: { ".gitignore": "out/\n" } });
  const job = await project.job(["echo code > b; echo 1,2 > out/rows.csv"], "--worktree", "--artifact", "out/rows.csv");
  project.sh(`git merge -q ${job.worktree.branch}`);
  await project.belay(["gc"]);
  expect(existsSync(job.worktree.path)).toBe(false);
  expect(project.read(`.belay/jobs/${job.id}/files/out/rows.csv`)).toBe("1,2\n");
});

it("what a job made or changed in a folder that it was given outlives the job's folder", async () => {
  const project = repositoryProject({
    files: { ".gitignore": "made/\ncopied/\n" },
    config: { worktree: { copy: ["copied"], setup: "mkdir -p made/db; touch made/db/same made/db/edited" } },
    setUp: "mkdir copied; touch copied/same copied/edited",
  });
  const step = "touch b made/new; echo 1 | tee made/db/edited > copied/edited; mkdir made/.cache; touch made/.cache/x";
  const job = await project.job([step], "--worktree");
  project.sh(`git merge -q ${job.worktree.branch}`);
  const { saved_files } = (await project.belay(["gc", "--json"])).json;
  expect(project.sh("find * -type f | sort", saved_files[job.id])).toBe("copied/edited\nmade/db/edited\nmade/new");
});

it("a submodule's artifacts and left-out files stop no job, and outlive its folder", async () => {
  const project = repositoryProject({ files: { ".gitignore": "*.csv\n" }, setUp: WITH_SUBMODULE });
  const check = "mkdir lib/__pycache__; touch lib/__pycache__/a.pyc lib/report";
  const job = await project.job(
    ["touch b; echo 1 > lib/rows.csv"],
    "--worktree",
    "--artifact",
    "lib/rows.csv",
    "--check",
    check,
  );
  expect(job).toMatchObject({ state: "done", attempts: [{}] });
  project.sh(`git merge -q ${job.worktree.branch}`);
  const { saved_files } = (await project.belay(["gc", "--json"])).json;
  expect(project.sh("find * -type f | sort", saved_files[job.id])).toBe("lib/report\nlib/rows.csv");
});

it("a job with a linked worktree of release 0.1.0 is resumed, merged and removed", async () => {
  const project = repositoryProject({ files: { ".gitignore": ".env\n", "a.txt": "start\n" } });
  const { id, worktree } = (
    await project.belay(["run", "--worktree", "--json", "--", "sh", "-c", "test -f .git && touch second"])
  ).json;
  const { path, branch } = worktree;
  project.sh(`rm -rf ${path}; git worktree add -q ${path} ${branch}; touch ${path}/{.env,copied,built}`);
  // That release gave a stamp to an ignored copy too, and null only to a copy that git would see.
  const stampOf = (name) => `0 ${lstatSync(`${path}/${name}`).ctimeMs}`;
  const prepared = { ".env": stampOf(".env"), built: stampOf("built"), copied: null };
  project.write(
    `${project.sh("git rev-parse --absolute-git-dir", path)}/belay-prepared.json`,
    JSON.stringify(prepared),
  );
  project.sh("touch first; git add first; git commit -qm first; echo edit > a.txt", path);
  // These are the person's, although the job's repository shows them.
  project.sh(
    "git checkout -qb side; touch s; git add s; git commit -qm s; git tag v1; git checkout -q main; echo mine > a.txt; git stash -q",
  );

  const job = (await project.belay(["resume", id, "--json"])).json;
  expect({ state: job.state, files: filesOf(project, job) }).toEqual({
    state: "done",
    files: ["a.txt", "first", "second"],
  });
  project.sh(`git merge -q ${branch}`);
  expect((await project.belay(["gc", "--json"])).json.removed_worktrees).toEqual([id]);
  expect(existsSync(path)).toBe(false);
  expect(project.sh("git worktree list | wc -l; git branch --format='%(refname:short)'; git stash list | wc -l")).toBe(
    "1\nmain\nside\n1",
  );
});
