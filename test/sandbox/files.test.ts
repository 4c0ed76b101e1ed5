import { once } from "node:events";
import { createServer } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { gate } from "../kit/queue.ts";
import { describeSandboxed, sandboxProject } from "../kit/sandbox.ts";

/** The guard cannot see into this. */
const unseen = (script) =>
  `node -e 'child_process.spawnSync("bash", ["-c", process.argv[1]], { stdio: "inherit" })' '${script}'`;

describeSandboxed("a script's writes", () => {
  it("reach the workspace, the temp folders and what the settings open, and fail elsewhere", async () => {
    const project = sandboxProject({ sandbox: { write: ["~/data"] } });
    const places = "here $TMPDIR/there ~/data/x ~/Documents/notes.txt ~/new ~/.gitconfig ~/.ssh/x";
    const script = `for f in ${places}; do (echo x >> $f) 2>/dev/null && echo yes || echo no; done; mv $HOME $HOME-2 2>/dev/null || echo stays`;
    const job = await project.job([unseen(script)]);
    expect(project.outputs()[0].split("\n")).toEqual(["yes", "yes", "yes", "no", "no", "no", "no", "stays"]);
    expect(job.sandbox).toMatchObject({ by: "belay", files: true, secrets: true, network: true });
    expect(project.read("../user/Documents/notes.txt")).toBe("mine\n");
  });

  it("in a worktree, do not reach the person's checkout, even in a temp folder", async () => {
    const project = sandboxProject();
    await project.job([unseen(`touch ${project.dir}/x ${project.dir}/.git/hooks/pre-push; touch own`)], "--worktree");
    expect(project.sh("ls . .git/hooks | grep -cxE 'x|pre-push' || true")).toBe("0");
  });

  it("to a cache last through the job's checks and retries, and no longer", async () => {
    const config = { checks: ["test -e second && grep -q poison ~/.npm/old ~/.cache/new"] };
    const project = sandboxProject({ config, files: { "../user/.npm/old": "clean\n" } });
    const poison = unseen("cat ~/.npm/old; echo poison | tee ~/.npm/old ~/.cache/new");
    const { json } = await project.attempts([[poison], ["touch second"]]);
    expect(json).toMatchObject({ state: "done", attempts: [{}, {}] });
    expect(project.sh('cat ~/.npm/old; ls ~/.cache; find "$BELAY_HOME"/sandboxes/{caches,attempts} -type f')).toBe(
      "clean",
    );
  });
});

describeSandboxed("in the person's own repository", () => {
  const RISKY = "git config --local --get-regexp 'fsmonitor|hookspath|alias|filter|ssh' || true";

  it("ordinary git work lasts, and whatever would run a program does not", async () => {
    const setUp = `git init -q ../lib; git -C ../lib commit -q --allow-empty -m lib; git submodule -q add ../lib lib
      git commit -qm lib; git submodule -q deinit lib; git branch topic; git clone -q --bare . ../fork; git branch -qD topic
      git config core.hooksPath .mine; git config core.pager less`;
    const project = sandboxProject({ setUp });
    const husky =
      "git config core.hooksPath .husky/_ && mkdir -p .husky/_ && echo : > .git/hooks/pre-commit && echo installed";
    const poison = `git config core.fsmonitor ./x; git config alias.st !x; git -C lib config filter.a.clean x
      echo : > .git/modules/lib/hooks/post-checkout; echo : > .mine/pre-push; git init -q new; git -C new config core.sshCommand x`;
    await project.job([
      "git remote add fork ../fork && git fetch -q fork && git checkout -q --track fork/topic && git submodule -q update --init && echo fine",
      unseen(husky),
      unseen(poison),
    ]);
    expect(project.outputs().slice(0, 2)).toEqual(["fine", "installed"]);
    expect(
      project.sh(
        "git config branch.topic.remote; git config core.pager; git -C lib rev-parse --show-prefix --is-inside-work-tree",
      ),
    ).toBe("fork\nless\n\ntrue");
    expect(project.sh(`for d in . lib new; do (cd $d; ${RISKY}); done`)).toBe("core.hookspath .mine");
    expect(project.sh("find .git .mine -path '*/hooks/*' -type f ! -name '*.sample' -o -name pre-push")).toBe("");
    expect(project.sh("cat .belay/jobs/*/rejected/git/config-*")).toContain("fsmonitor");
  });

  it("a job cannot point git at another folder, even if Belay is killed", async () => {
    const project = sandboxProject();
    const poison = `mkdir evil; cp -r .git/{objects,refs,config} evil; git config core.fsmonitor ./x; echo ../evil > .git/commondir; touch ready`;
    const running = project.attempts([[{ run: `${poison}; ${gate("never")}` }]]);
    await expect.poll(() => project.exists("ready")).toBe(true);
    running.child.kill("SIGKILL");
    await running;
    await project.belay(["reconcile"]);
    expect(project.sh(`${RISKY}; git rev-parse --git-common-dir`)).toBe(".git");
  });

  it("a setting that runs a program is undone while the call still runs", async () => {
    const project = sandboxProject();
    await project.job([
      unseen("git config core.hooksPath x; while git config core.hooksPath; do sleep 0.05; done; touch undone"),
    ]);
    expect(project.exists("undone")).toBe(true);
  });

  it("a stash and a rebase pass over the files that the job may not change", async () => {
    const setUp = `git checkout -qb up; echo '{ }' > .mcp.json; echo up > k.pem; touch theirs; git add .; git commit -qm up
      git checkout -q main; touch mine; git add .; git commit -qm mine
      echo edit >> a.txt; echo '# edit' >> belay.yaml; touch notes; echo FAKE > new.pem`;
    const config = { rules: [{ path: "*.pem", verdict: "deny" }] };
    const project = sandboxProject({ setUp, config, files: { ".mcp.json": "{}", "k.pem": "old" } });
    await project.job([
      "git stash -qu && git rebase -q up && git stash pop -q && git add -A && git commit -qm all && echo fine",
    ]);
    expect({
      said: project.outputs(),
      committed: project.sh("git show --name-only --format= | xargs"),
      left: project.sh(
        "git status --porcelain | xargs; git ls-files -t | grep -c ^S || true; ls theirs; git stash list",
      ),
    }).toEqual({
      said: ["fine"],
      committed: "a.txt notes",
      left: "M .mcp.json M belay.yaml M k.pem ?? new.pem\n0\ntheirs",
    });
  });

  it("a job in one folder of it is refused a checkout that it could do only in part", async () => {
    // In the home folder, since the job could write all of a checkout in a temp folder.
    const setUp = "mkdir pkg; git mv belay.yaml pkg; git commit -qm pkg; git branch other; cp -r . ~/whole";
    const project = sandboxProject({ setUp });
    const prompt = project.promptOf(["git checkout other", "git checkout -qb own"]);
    const { stderr } = await project.belay(["run", "--agent", "a", prompt], { cwd: project.path("../user/whole/pkg") });
    expect(stderr).toContain("the job can write only its own folder");
    expect(project.sh("git -C ~/whole reflog --format=%gs | grep checkout")).toBe("checkout: moving from main to own");
  });

  it("commits work where the person signs theirs", async () => {
    const project = sandboxProject({ setUp: "git config commit.gpgSign true; git config gpg.program false" });
    await project.job(["git commit -q --allow-empty -m job && echo committed"]);
    expect(project.outputs()).toEqual(["committed"]);
  });
});

describeSandboxed("secrets", () => {
  const env = {
    GITHUB_TOKEN: "FAKE-token",
    DB_URL: "postgres://app:FAKE-pass@db/app",
    PIP_INDEX_URL: "https://me:FAKE-pip@pypi.test/simple",
    PLAIN: "plain",
  };
  const LOOK = "cat ~/.ssh/* ~/.aws/* ~/.config/gh/* ~/.mozilla/*/*/* ~/.npmrc .env 2>/dev/null; bash -lc env";

  it("are hidden from a script, a check and a commit hook, and addresses and the project's .env stay", async () => {
    const files = { ".env": "OWN_KEY=the-projects\n", "look.sh": `(${LOOK}) >> $TMPDIR/seen; true` };
    const setUp = "printf '#!/bin/sh\\nsh look.sh' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit";
    const project = sandboxProject({ env, files, setUp, config: { checks: ["sh look.sh"] } });
    const { id } = await project.job([unseen("sh look.sh; touch new")], "--worktree");
    await project.belay(["land", id]);
    const seen = project.read("../tmp/seen");
    expect(seen).not.toContain("FAKE");
    for (const kept of [
      "registry=http://127.0.0.5:4873/",
      "PIP_INDEX_URL=https://pypi.test/simple",
      "PLAIN=plain",
      "the-projects",
    ])
      expect(seen.split(kept).length - 1, kept).toBe(4);
  });

  it("stay hidden when they are saved during the job, or lie behind a link, while other new files appear", async () => {
    const setUp =
      "echo FAKE-old > ~/.git-credentials; mkdir ~/dotfiles; mv ~/.ssh/id_rsa ~/dotfiles; ln -s ../dotfiles/id_rsa ~/.ssh; echo old > ~/plain";
    const project = sandboxProject({ setUp, sandbox: { read: ["~"] } });
    const look = unseen("grep -rs FAKE ~; cat ~/plain ~/new/file; touch ~/new/x ~/plain 2>&1 | grep -c Read-only");
    const running = project.job([`touch ready; ${unseen("until [ -e $TMPDIR/gate-go ]; do sleep 0.05; done")}`, look]);
    await expect.poll(() => project.exists("ready")).toBe(true);
    project.sh(`cd; sed -i s/old/new/ .git-credentials plain; echo '[github]\ntoken = FAKE-1234567890' >> .gitconfig; git config --global a.b c
      mkdir .kube new; echo FAKE > .kube/config; echo seen > new/file; touch $TMPDIR/gate-go`);
    await running;
    expect(project.outputs()[1]).toBe("new\nseen\n2");
  });

  it("are given where the settings say so, and never to a child whose parent lacks them", async () => {
    const lanes = { open: { agent: "command", command: ["sh", "-c", `(${LOOK}) > $TMPDIR/child; touch ~/x; true`] } };
    const project = sandboxProject({
      env,
      sandbox: { read: ["~/.aws"], env: ["GITHUB_*"], hide: ["~/Documents"] },
      config: { lanes },
    });
    await project.job([unseen(`${LOOK}; cat ~/Documents/*`), "belay run --agent open --sandbox off go"]);
    for (const seen of [project.outputs()[0], project.read("../tmp/child")])
      expect(seen.match(/FAKE-\w+|mine/g)).toEqual(["FAKE-aws", "FAKE-token"]);
    expect(project.exists("../user/x")).toBe(false);
  });

  it("include ssh-agent's socket", async () => {
    const project = sandboxProject();
    const socket = project.path("../tmp/agent.sock");
    const server = createServer((each) => each.end("FAKE-agent"));
    await once(server.listen(socket), "listening");
    onTestFinished(() => void server.close());
    project.env.SSH_AUTH_SOCK = socket;
    await project.job([
      `node -e 'net.connect("${socket}").on("error", () => console.log("refused")).pipe(process.stdout)'`,
    ]);
    expect(project.outputs()).toEqual(["refused"]);
  });

  it.each([[], ["--worktree"]])(
    "include what a `path` rule denies, which git does not take for deleted %s",
    async (...flags) => {
      const rules = ["private/**", "*.pem", "~/Documents/**"].map((path) => ({ path, verdict: "deny" }));
      const project = sandboxProject({ config: { rules }, files: { "private/a": "FAKE-a", "src/b.pem": "FAKE-b" } });
      const look = `cat private/* src/* ~/Documents/* ${project.dir}/src/b.pem 2>/dev/null; echo x > private/a || echo held; touch new`;
      const job = await project.job([unseen(`(${look}) 2>/dev/null; git add -A; git commit -qm all`)], ...flags);
      expect(project.outputs()).toEqual(["held"]);
      expect(
        project.sh(
          `git show --name-status --format= ${job.worktree?.branch ?? "main"}; git ls-files -v | sed /^H/d; git status -s`,
        ),
      ).toBe("A\tnew");
    },
  );

  it("that a failed check may have lacked are named, and a resume takes the setting", async () => {
    const project = sandboxProject({
      env,
      files: { "test.sh": 'test -n "$GITHUB_TOKEN"' },
      config: { checks: [{ run: "sh test.sh", threshold: 1 }] },
    });
    const { json, stderr } = await project.attempts([["touch new"]]);
    expect(json).toMatchObject({ state: "blocked", sandbox: { hidden_variables: ["GITHUB_TOKEN"] } });
    const [line] = /sandbox: \{ env: .*/.exec(stderr);
    project.sh(`echo '${line}' >> belay.yaml`);
    expect((await project.belay(["resume", "last", "--message", "Again.", "--json"])).json.state).toBe("done");
  });
});

describeSandboxed("a lane that Belay knows nothing of", () => {
  const LOOK = "cat ~/.ssh/id_rsa 2>/dev/null; echo $MY_TOKEN; touch ~/x 2>/dev/null && echo wrote";

  it("keeps its variables and its network if it has hooks, and everything if it is a plain program", async () => {
    const project = sandboxProject({ env: { MY_TOKEN: "FAKE-own" }, sandbox: { hosts: undefined, env: undefined } });
    const { json, stderr } = await project.attempts([[unseen(LOOK)]]);
    expect({ outputs: project.outputs(), sandbox: json.sandbox }).toMatchObject({
      outputs: ["FAKE-own"],
      sandbox: { files: true, secrets: false, network: false },
    });
    expect(stderr).toContain("Sandboxed: files are held; secrets and the network are not.");
    expect((await project.belay(["run", "--json", "--", "sh", "-c", LOOK])).json.answer).toBe(
      "FAKE-ssh\n[redacted]\nwrote",
    );
  });
});
