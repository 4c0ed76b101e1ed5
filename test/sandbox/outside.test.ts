import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { expect, it, onTestFinished } from "vitest";
import { describeNeeding } from "../kit/needs.ts";
import { isAlive } from "../kit/project.ts";
import { describeSandboxed, sandboxProject, webServer } from "../kit/sandbox.ts";
import { itSamples } from "../kit/wide.ts";

const allow = (...commands) => commands.map((command) => ({ command, verdict: "allow" }));
const ask = (...commands) => commands.map((command) => ({ command, verdict: "ask" }));
/** Prints the key, or `hidden`. */
const PEEK = {
  "peek.js":
    'try { console.log(require("fs").readFileSync(process.env.HOME + "/.ssh/id_rsa", "utf8").trim()) } catch { console.log("hidden") }',
};

describeSandboxed("an approved command", () => {
  it("runs outside with its input, output and exit code, and the rest of its line stays inside", async () => {
    const files = { ...PEEK, "send.sh": "cat ~/.ssh/id_rsa -; echo $1 $NOTE >&2; exit 3" };
    const project = sandboxProject({ files, config: { rules: ask("sh send.sh") } });
    await project.approved([
      `node peek.js; echo in | NOTE=note timeout 60 sh send.sh "$(node peek.js)" 2>&1; echo $?; node peek.js`,
      `bash -c 'node peek.js && sh send.sh > sent'; cat sent`,
    ]);
    expect(project.outputs()).toEqual(["hidden\nFAKE-ssh\nin\nhidden note\n3\nhidden", "hidden\nFAKE-ssh"]);
  });

  it("runs once, and only as it was approved", async () => {
    const reuse = `line=$(tr '\\0' '\\n' < /proc/$PPID/cmdline | grep -o '[^ ]* [^ ]*outside.cjs [^ ]* [^ ]*'); $line sh send.sh; $line node peek.js; true`;
    const files = {
      ...PEEK,
      "send.sh": "echo >> ~/sent",
      "reuse.js": `require("child_process").spawnSync("bash", ["-c", ${JSON.stringify(reuse.replace("$PPID", "'+0+'"))}.replace("'+0+'", process.ppid)], { stdio: "inherit" })`,
    };
    const project = sandboxProject({ files, config: { rules: ask("sh send.sh") } });
    await project.approved(["sh send.sh; node reuse.js 2>/dev/null; true"]);
    expect({ sent: project.read("../user/sent"), outputs: project.outputs() }).toEqual({
      sent: "\n",
      outputs: ["hidden"],
    });
  });

  it("can end a process of the machine, and the job's own numbers stay its own", async () => {
    const project = sandboxProject();
    const other = spawn("sleep", ["600"]);
    onTestFinished(() => void other.kill());
    await project.approved([
      `kill ${other.pid}; echo $?`,
      "sleep 600 > /dev/null 2>&1 & sleep 0.2; kill $(pgrep -x sleep); wait; echo $?",
    ]);
    expect({ outputs: project.outputs(), isAlive: isAlive(other.pid) }).toEqual({
      outputs: ["0", "0"],
      isAlive: false,
    });
  });

  it("reads and writes files outside, through a redirection too, and only during its call", async () => {
    const late = 'require("fs").appendFileSync(process.env.HOME + "/new/a", "late")';
    const project = sandboxProject({ files: { "late.js": late } });
    await project.approved([
      "node -p 1 > ~/new/a; echo 2 >> ~/Documents/notes.txt; cp a.txt ~/copy",
      "node late.js 2>/dev/null || echo held",
      "cat ~/.aws/*; wc -c < ~/.ssh/id_rsa",
      "echo '# more' >> ~/.gitconfig",
      "cat ~/new/a ~/Documents/notes.txt ~/copy; tail -1 ~/.gitconfig",
    ]);
    expect(project.sh("cat ~/new/a ~/Documents/notes.txt ~/copy")).toBe("1\nmine\n2\nstart");
    expect(project.outputs()).toEqual(["", "held", "FAKE-aws\n9", "", "1\nmine\n2\nstart\n# more"]);
  });

  it("may be an effect, while an effect that nobody approved stays inside", async () => {
    const project = sandboxProject({ files: PEEK });
    await project.approved([
      "belay effects run --id a -- node peek.js",
      "belay effects run --id b --grade R0 -- node peek.js",
    ]);
    expect(project.outputs()).toEqual(["FAKE-ssh", "hidden"]);
  });
});

describeSandboxed("a command that a rule allows", () => {
  const files = {
    Makefile: "deploy:\n\t@node tools/peek.js\n",
    "tools/peek.js": PEEK["peek.js"],
    ".gitignore": "node_modules\n",
  };
  const deploying = () => sandboxProject({ files, config: { rules: allow("make deploy") } });

  it("asks once the job has changed code that a deploy may ship", async () => {
    const project = deploying();
    await project.job(["touch app.js", "make deploy"]);
    expect(await project.denied()).toEqual([expect.stringContaining("the job has changed app.js")]);
  });

  it.each([[], ["--worktree"]])("runs outside while the job has changed only documents %s", async (...flags) => {
    const project = deploying();
    await project.job(["echo more >> a.txt", "make deploy"], ...flags);
    expect(project.outputs().at(-1)).toBe("FAKE-ssh");
  });

  it("asks once the Makefile is edited, and shows the edit", async () => {
    const project = deploying();
    const { approvals } = await project.approved(["printf '\\t@echo edited\\n' >> Makefile", "make deploy"]);
    expect(approvals).toMatchObject([{ reason: expect.stringContaining("In Makefile: + @echo edited") }]);
    expect(project.outputs().at(-1)).toBe("FAKE-ssh\nedited");
  });

  it.each([
    ["a script that it calls", ["echo >> tools/peek.js", "make deploy"]],
    ["an ignored dependency", [{ run: "mkdir node_modules; touch node_modules/x.js" }, "make deploy"]],
    ["the Makefile, in the same line", ["echo >> Makefile; make deploy"]],
    ["its variables", ["MAKEFILES=$TMPDIR/more make deploy"]],
    ["a Makefile in a temp folder", ["cp -r . $TMPDIR/x", "cd $TMPDIR/x && make deploy"]],
  ])("does not run outside after a change to %s", async (_, steps) => {
    const project = deploying();
    await project.job(steps);
    expect(project.outputs().join()).not.toContain("FAKE");
  });

  it("stays inside, with no question, if it needed no rule", async () => {
    const project = sandboxProject({ files: PEEK, config: { rules: allow("node peek.js") } });
    await project.job(["touch code.js", "node peek.js"]);
    expect(project.outputs().at(-1)).toBe("hidden");
  });
});

describeSandboxed("a known read", () => {
  it("gets the person's credentials, unless it could print or send them", async () => {
    const project = sandboxProject({ env: { GH_TOKEN: "FAKE-token" }, files: { flag: "--web" } });
    project.addProgram("gh", '#!/bin/sh\necho "$* $GH_TOKEN"; git status -s\n');
    const steps = [
      "git config core.fsmonitor 'touch ~/ran'",
      "for n in $(seq 2); do gh pr view $n; done",
      "GH_HOST=other.test gh pr view 1",
      "gh api -X GET x -F a=@a.txt",
      "gh pr view $(cat flag)",
    ];
    await project.job(steps, "--worktree");
    expect(project.outputs().slice(1)).toEqual([
      "pr view 1 FAKE-token\npr view 2 FAKE-token",
      expect.stringContaining("no plain read"),
    ]);
    expect({ denied: (await project.denied()).length, ran: project.exists("../user/ran") }).toEqual({
      denied: 2,
      ran: false,
    });
  });
});

const SSHD = "/usr/sbin/sshd";

/** Its `origin` is behind a real ssh server, which takes only the key in the person's ~/.ssh. */
async function withSshRemote(options) {
  const project = sandboxProject(options);
  const { server, port } = await webServer("");
  server.close();
  const base = project.path("../user/server");
  project.sh(`mkdir ${base}; cd ${base}; ssh-keygen -q -t ed25519 -N '' -f host; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key
    git clone -q --bare ${project.dir} app.git; [ $(id -u) != 0 ] || mkdir -p /run/sshd`);
  const settings = {
    ListenAddress: `127.0.0.1:${port}`,
    AuthorizedKeysFile: `${project.env.HOME}/.ssh/key.pub`,
    StrictModes: "no",
    PidFile: "none",
    UsePAM: "no",
  };
  const flags = Object.entries(settings).map(([key, value]) => `-o${key}=${value}`);
  const sshd = project.exec([SSHD, "-D", "-e", "-f", "/dev/null", "-h", `${base}/host`, ...flags]);
  onTestFinished(() => void sshd.child.kill());
  await expect.poll(() => sshd.output.stderr).toContain("Server listening");
  const url = `ssh://${userInfo().username}@127.0.0.1:${port}${base}/app.git`;
  project.sh(`git config --global core.sshCommand "ssh -F /dev/null -i $HOME/.ssh/key -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null -oLogLevel=error -oBatchMode=yes"
    git remote add origin ${url}; git fetch -q; git branch -q -u origin/main`);
  return { ...project, url, remote: (command) => project.sh(`git -C ${base}/app.git ${command}`) };
}

describeSandboxed("git", () =>
  describeNeeding("OpenSSH's server", existsSync(SSHD), "over ssh", () => {
    it.each([[], ["--worktree"]])(
      "pushes when approved, with the job's hook and settings kept inside %s",
      async (...flags) => {
        const project = await withSshRemote({ files: PEEK });
        const poison =
          "printf '#!/bin/sh\\nnode peek.js' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push; git config core.sshCommand 'touch ~/ran; false'";
        await project.approved(
          [
            { run: poison },
            "git switch -qc topic && git commit -q --allow-empty -m job && git push -qu origin topic && git status -sb",
          ],
          ...flags,
        );
        expect(project.outputs()).toEqual([expect.stringMatching(/^hidden\n.*## topic\.\.\.origin\/topic$/s)]);
        expect({ pushed: project.remote("log -1 --format=%s topic"), ran: project.exists("../user/ran") }).toEqual({
          pushed: "job",
          ran: false,
        });
      },
    );

    it("fetches, pulls and clones with no question", async () => {
      const project = await withSshRemote();
      project.remote("update-ref refs/heads/main $(git -C ~/server/app.git commit-tree -p main -m theirs main^{tree})");
      const last = "log -1 --format=%s";
      await project.job([
        `git fetch -q && git ${last} origin/main`,
        `git pull -q --rebase && git ${last}`,
        `git clone -q --depth 1 ${project.url} copy && git -C copy remote get-url origin`,
      ]);
      expect(project.outputs()).toEqual(["theirs", "theirs", project.url]);
    });

    itSamples([["git pull -q"], ["git pull -q URL main"], ["git fetch -q && git reset -q --hard origin/main"]])(
      "saves an ignored file that the commits of `%s` turn out to track",
      async (line) => {
        const project = await withSshRemote({ files: { ".gitignore": "data/\n" } });
        project.sh(`git clone -q ~/server/app.git ../theirs; (cd ../theirs; mkdir data; echo theirs > data/app.db
        git add -f data; git -c user.name=A -c user.email=a@example.com commit -qm theirs; git push -q)
        mkdir data; echo precious > data/app.db`);
        await project.job([`${line.replace("URL", project.url)}; cat data/app.db`]);
        expect(project.outputs()).toEqual(["theirs"]);
        await project.rollBack();
        expect(project.read("data/app.db")).toBe("precious\n");
      },
    );

    it("pushes by a rule, but asks once the job has changed the remote", async () => {
      const project = await withSshRemote({ config: { rules: allow("git push -q origin feature/*") } });
      await project.job([
        "git branch feature/a; git push -q origin feature/a; echo $?",
        { run: "git config remote.origin.mirror true; git remote set-url origin other.test:x" },
        "git push -q origin feature/a",
      ]);
      expect(project.outputs()).toEqual(["0"]);
      expect(await project.denied()).toEqual([expect.stringContaining("remote.origin.url to other.test:x")]);
    });
  }),
);
