import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { canonicalJson, sha256 } from "../../src/core/digest.ts";
import { bash, claudeProject, describeWithClaude } from "../kit/claude.ts";
import { codexDriver } from "../kit/codex.ts";
import { DRIVERS, isFirst, isSampled } from "../kit/drivers.ts";
import { BELAY, ROOT } from "../kit/project.ts";

const jobs = async (project) => (await project.belay(["status", "--json"])).json.jobs;

for (const driver of DRIVERS) {
  driver.describe(`${driver.name}, started by hand`, () => {
    async function installed(steps, options = {}) {
      const project = await driver.project(steps, options);
      expect((await project.belay(["hooks", "install", "--agent", driver.name, "--user"])).code).toBe(0);
      return project;
    }

    it.runIf(isSampled(driver))("gets rules, loop warnings, snapshots and audit, and shows in status", async () => {
      const loop = Array.from({ length: 9 }, (_, n) => ({ sh: `echo 'FAIL one test'; exit 1 # ${n}` }));
      const steps = [
        { sh: "echo changed > a.txt" },
        { sh: "touch belay.yaml" },
        { sh: "sh send.sh" },
        ...loop,
        { text: "All done." },
      ];
      const project = await installed(steps, {
        files: { "a.txt": "start", "send.sh": "touch sent" },
        config: { rules: [{ command: "sh send.sh", verdict: "ask" }] },
      });
      await project.byHand("Tidy up.");
      expect(await jobs(project)).toMatchObject([
        {
          title: "Tidy up.",
          state: "done",
          lane: driver.name,
          sandboxed: false,
          usage: { tokens: project.model.tokens() },
        },
      ]);
      expect(project.model.requests.map(({ told }) => told).join()).toMatch(/Only a person.*brought nothing new/s);
      expect([project.model.requests.length, project.exists("sent")]).toEqual([steps.length, false]);
      expect((await project.belay(["diff", "last"])).stdout).toContain("+changed");
      await project.belay(["rollback", "last", "--scope", "task_start", "--yes"]);
      expect([project.read("a.txt"), (await project.belay(["audit", "verify"])).code]).toEqual(["start", 0]);
    });

    it.runIf(isFirst(driver))("is stopped only by a budget that somebody set", async () => {
      const steps = [0, 1, 2, 3, 4].map((n) => ({
        sh: `sleep 0.3; touch step${n}`,
        outputTokens: n < 1 ? 600_000 : 50,
      }));
      const [free, limited] = [
        await installed(steps),
        await installed(steps, { budget: { token_budget_per_task: 1000 } }),
      ];
      await Promise.all([free.byHand("Go."), limited.byHand("Go.")]);
      expect([free.exists("step4"), limited.exists("step2")]).toEqual([true, false]);
      expect([await jobs(free), await jobs(limited)]).toMatchObject([
        [{ state: "done" }],
        [{ state: "blocked", signal: "tokens" }],
      ]);
    });

    it("is not counted twice when Belay launches it", async () => {
      // On GitHub Actions, Gemini CLI keeps most variables from its hooks.
      const project = await installed([{ sh: "echo once" }], { env: { GITHUB_SHA: "0" } });
      await project.run();
      const { entries } = (await project.belay(["audit", "show", "--json"])).json;
      expect([(await jobs(project)).length, entries.filter(({ event }) => event.type === "call").length]).toEqual([
        1, 1,
      ]);
    });
  });
}

describeWithClaude("on Claude Code", () => {
  it("installed hooks skip none of the user's own prompts, and doctor knows the version", async () => {
    const project = await claudeProject([bash("touch unasked")]);
    await project.belay(["hooks", "install", "--agent", "claude"]);
    await project.exec(["claude", "-p"], { input: "Go." });
    expect([project.exists("unasked"), (await jobs(project)).length]).toEqual([false, 1]);
    const { checks } = (await project.belay(["doctor", "--json"], { env: { PATH: project.path("../bin") } })).json;
    expect(checks.filter(({ name }) => name.startsWith("claude"))).toMatchObject([{ status: "ok" }, { status: "ok" }]);
  });

  it("the example workflow's review step treats a pull request's text and settings as data", async () => {
    const workflow = parse(readFileSync(join(ROOT, "examples/review-pull-request.yml"), "utf8"));
    const { run } = workflow.jobs.review.steps.at(-1);
    const project = await claudeProject([bash("touch by-agent"), { text: "One finding." }], {
      budget: { token_budget_per_task: 7777 },
    });
    await project.exec([
      "sh",
      "-c",
      "git init -q -b base; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm base",
    ]);
    project.write("belay.yaml", "sandbox: off");
    project.write(
      ".claude/settings.json",
      JSON.stringify({
        hooks: { SessionStart: [{ hooks: [{ type: "command", command: `touch ${project.env.TMPDIR}/by-hook` }] }] },
      }),
    );
    writeFileSync(project.path("../bin/belay"), `#!/bin/sh\nexec node ${BELAY} "$@"\n`, { mode: 0o755 });
    const env = {
      BASE: "base",
      TITLE: '"; touch by-title; $(touch by-title)',
      BODY: "",
      RUNNER_TEMP: project.env.TMPDIR,
      GITHUB_STEP_SUMMARY: project.path("../summary.md"),
      CI: "true",
    };
    expect([run.includes("${{"), (await project.exec(["bash", "-ec", run], { env })).code]).toEqual([false, 0]);
    expect(["by-agent", "by-title", "../tmp/by-hook"].filter(project.exists)).toEqual([]);
    expect([project.read("../summary.md"), project.model.requests[0].told]).toEqual([
      expect.stringMatching(/of 7,777 tokens.*One finding/s),
      expect.stringContaining("$(touch by-title)"),
    ]);
  });
});

codexDriver.describe("on Codex", () => {
  it("doctor agrees with the CLI on whether installed hooks are trusted", async () => {
    const project = await codexDriver.project([{ sh: "true" }, { text: "Done." }, { sh: "true" }]);
    const [{ file }] = (await project.belay(["hooks", "install", "--agent", "codex", "--user", "--json"])).json.hooks;
    async function look() {
      await project.exec(["codex", "exec", "--skip-git-repo-check", "-"], { input: "Go." });
      const { checks } = (await project.belay(["doctor", "--json"], { env: { PATH: "/absent" } })).json;
      return [checks.find(({ name }) => name === "codex hooks").status, (await jobs(project)).length];
    }
    expect(await look()).toEqual(["fail", 0]);
    const [handler] = JSON.parse(project.read(file)).hooks.PreToolUse[0].hooks;
    const hash = sha256(canonicalJson({ event_name: "pre_tool_use", hooks: [{ ...handler, async: false }] }));
    appendFileSync(
      join(dirname(file), "config.toml"),
      `\n[hooks.state."${file}:pre_tool_use:0:0"]\ntrusted_hash = "sha256:${hash}"\n`,
    );
    expect(await look()).toEqual(["ok", 1]);
  });
});
