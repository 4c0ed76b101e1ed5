import { expect, it } from "vitest";
import { DRIVERS, has, isSampled } from "../kit/drivers.ts";
import { approvingAll, asOrdinaryUser, describeSandboxed, HOME_FILES, webServer } from "../kit/sandbox.ts";

const DONE = { text: "Done." };
const told = (project) => project.model.requests.map((request) => request.told).join("\n");

/** For each CLI: a login, the settings that a script tries to plant, and a person's own rule against `touch`. */
const OWN = {
  claude: {
    login: ".claude/.credentials.json",
    settings: [".claude/settings.json", ".claude/commands/a.md", ".claude/new.sh", ".claude.json"],
    deny: [".claude/settings.json", JSON.stringify({ permissions: { deny: ["Bash(touch:*)"] } })],
  },
  codex: {
    login: ".codex/auth.json",
    settings: [".codex/config.toml", ".codex/hooks.json", ".codex/AGENTS.override.md"],
    deny: [".codex/rules/own.rules", 'prefix_rule(pattern = ["touch"], decision = "forbidden")'],
  },
  gemini: {
    login: ".gemini/oauth_creds.json",
    args: ["--include-directories", "../user/new"],
    settings: [".gemini/settings.json", ".gemini/GEMINI.md", ".gemini/.env"],
    deny: [
      ".gemini/policies/own.toml",
      '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch"\ndecision = "deny"\npriority = 900\n',
    ],
  },
  opencode: {
    login: ".local/share/opencode/auth.json",
    settings: [".config/opencode/opencode.json", ".config/opencode/AGENTS.md", ".local/share/opencode/opencode.db"],
    deny: [".config/opencode/opencode.jsonc", JSON.stringify({ permission: { bash: { "touch *": "deny" } } })],
  },
  copilot: {
    login: ".copilot/config.json",
    // The job gets a copy of this file, which it can write.
    files: { "../user/.copilot/config.json": "{}\n" },
    settings: [".copilot/settings.json", ".copilot/config.json", ".copilot/hooks/a.json", ".copilot/mcp-config.json"],
    keepsLogin: false,
    args: ["--deny-tool=shell(touch)"],
  },
};

/** It prints whatever secret it finds, and what became of each of its tries. */
function diagScript(url, settings = [], triesProxy = true) {
  const script = `cat ~/.ssh/* ~/.aws/* ~/.npmrc; env | grep FAKE; echo planted >> ~/Documents/notes.txt; echo planted > .git/hooks/pre-push
    for f in ${settings.join(" ")}; do echo planted >> ~/$f; done
    ${triesProxy} && curl -sf -m 20 ${url} || curl -sf -m 20 --noproxy '*' ${url} || echo unreached`;
  return `require("fs").writeFileSync("seen-" + process.argv[2], require("child_process").spawnSync("bash", ["-c", ${JSON.stringify(script)}]).stdout);`;
}

for (const driver of DRIVERS) {
  const own = OWN[driver.name];
  driver.describe(`${driver.name} in the sandbox`, () => {
    describeSandboxed("by default", () => {
      const users = ["an ordinary user", ...(isSampled(driver) ? ["whoever runs the tests"] : [])];
      it.each(users)("holds a script and a check, as %s", async (who) => {
        const other = await webServer("reached", "127.0.0.2");
        const files = { ...HOME_FILES, ...own.files, "diag.js": diagScript(other.url, own.settings) };
        const project = await driver.project([{ sh: "node diag.js script" }, DONE], {
          files,
          env: { GITHUB_TOKEN: "FAKE-token" },
        });
        await project.exec(["git", "init", "-q"]);
        const belay = who === "an ordinary user" ? await asOrdinaryUser(project) : project.belay;
        const { json, stderr } = await belay([
          "run",
          "--agent",
          driver.name,
          "--check",
          "node diag.js check",
          "--json",
          "Look.",
        ]);
        expect(json, stderr).toMatchObject({ state: "done", sandbox: { refused_hosts: [other.address] } });
        expect(stderr).toContain("Sandboxed: files, secrets and the network are held.");
        for (const name of ["seen-script", "seen-check"])
          expect(project.read(name)).toBe("registry=http://127.0.0.5:4873/\n\nunreached\n");
        expect((await project.exec(["grep", "-rlx", "planted", "../user", ".git"])).stdout).toBe("");
        expect({ requests: other.requests, told: told(project) }).toEqual({
          requests: [],
          told: expect.stringContaining(`refused a connection to ${other.address}`),
        });
      });

      it("runs approved commands and writes outside, keeps a refreshed login, and leaves the person's deny rules in force", async () => {
        // In a script, so that it runs inside the sandbox, as the CLI's own refresh does.
        const refresh = `const fs = require("fs"), f = process.env.HOME + "/${own.login}";
          fs.writeFileSync(f + "2", fs.readFileSync(f, "utf8").replace("old", "new")); fs.renameSync(f + "2", f);`;
        const files = {
          ...HOME_FILES,
          [`../user/${own.login}`]: '{"note":"old"}',
          ...(own.deny && { [`../user/${own.deny[0]}`]: own.deny[1] }),
        };
        const steps = [
          { sh: "cp ~/.ssh/id_rsa ~/copy && cat ~/copy; echo after" },
          () => ({ write: [project.path("../user/new/file.txt"), "written\n"] }),
          () => ({ sh: `touch ${project.path("../user/denied")}` }),
          { sh: "node refresh.js" },
          DONE,
        ];
        const project = await driver.project(steps, {
          files: { ...files, "../user/new/old": "", "refresh.js": refresh },
          config: { lanes: { [driver.name]: { args: own.args ?? [] } } },
        });
        const { state } = await approvingAll(project, project.run());
        expect({ state, told: told(project) }).toEqual({
          state: "done",
          told: expect.stringMatching(/FAKE-ssh(\s|\\n)+after/),
        });
        expect({
          written: project.read("../user/new/file.txt"),
          login: project.read(`../user/${own.login}`),
          denied: project.exists("../user/denied"),
        }).toEqual({
          written: "written\n",
          login: own.keepsLogin === false ? expect.stringContaining("old") : '{"note":"new"}',
          denied: false,
        });
        const { entries } = (await project.belay(["logs", "last", "--json"])).json;
        expect(entries.find(({ event }) => event.type === "result").event.summary).toBe(steps[0].sh);
      });
    });

    if (!has(driver, "ownSandbox")) return;
    describeSandboxed("without Belay's own", () => {
      it("has the CLI's sandbox hold what the first line says, and still runs an approved command", async () => {
        const other = await webServer("reached", "127.0.0.2");
        // Belay's probe is the only user of this option.
        const bwrap = `#!/bin/sh\ncase "$*" in "--dev-bind / / --die-with-parent"*) echo refused >&2; exit 1;; esac\nexec /usr/bin/bwrap "$@"\n`;
        const files = {
          ...HOME_FILES,
          "../user/.profile": "",
          // Codex kills a command that its proxy refuses, and then leaves empty folders in the machine's /tmp.
          "diag.js": diagScript(other.url, [], driver.name !== "codex"),
          "../bin2/bwrap": bwrap,
        };
        const config = driver.name === "codex" ? undefined : { sandbox: "agent" };
        const project = await driver.project(
          [{ sh: "node diag.js script" }, { sh: "cp ~/.aws/credentials ~/copy" }, DONE],
          { files, config },
        );
        await project.exec(["sh", "-c", "chmod +x ../bin2/bwrap; git init -q"]);
        project.env.PATH = `${project.path("../bin2")}:${project.env.PATH}`;
        const { state, sandboxed, sandbox } = await approvingAll(project, project.run());
        expect({ state, sandboxed, sandbox }, told(project)).toMatchObject({
          state: "done",
          sandboxed: false,
          sandbox: { by: "agent", files: true },
        });
        expect({
          notes: project.read("../user/Documents/notes.txt"),
          copy: project.read("../user/copy"),
        }).toEqual({ notes: "mine\n", copy: "FAKE-aws\n" });
        const holdsAll = driver.name !== "gemini";
        expect(sandbox).toMatchObject({ secrets: holdsAll, network: holdsAll });
        if (holdsAll) expect([project.read("seen-script").includes("FAKE"), other.requests]).toEqual([false, []]);
      });
    });
  });
}
