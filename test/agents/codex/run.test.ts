import { writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { installedHooks } from "../../../src/agents/codex/installed-hooks.ts";
import { canonicalJson, sha256 } from "../../../src/core/digest.ts";
import { denialOf } from "../../kit/by-hand.ts";
import { CODE_MODE, CONFIG, call, codexProject, describeWithCodex, patchOf, shell } from "../../kit/codex.ts";
import { enrol, pendingRequests } from "../../kit/terminal.ts";
import { itSamples } from "../../kit/wide.ts";

const STALE_PATCH = patchOf("*** Update File: a.txt", "@@", "-absent", "+new");
const script = (code) => call("exec", code);
const scripted = (tool, args) => script(`text(await tools.${tool}(${JSON.stringify(args)}))`);
const told = (project) => project.model.requests.map((request) => request.told).join("\n");
const hooksFile = (hooks) =>
  JSON.stringify({
    hooks: Object.fromEntries(Object.entries(hooks).map(([event, handler]) => [event, [{ hooks: [handler] }]])),
  });

async function logged(project, type) {
  const { entries } = (await project.belay(["logs", "last", "--json"])).json;
  return entries.map(({ event }) => event).filter((event) => event.type === type);
}

describeWithCodex("codex", () => {
  it("is guarded although the user turns hooks off, and changes none of their settings", async () => {
    const project = await codexProject([shell("touch b.txt")], { features: "hooks = false" });
    const before = project.read(CONFIG);
    const { json } = await project.run("--role", "planner", "--sandbox", "off");
    expect([json.state, project.exists("b.txt"), project.read(CONFIG)]).toEqual(["done", false, before]);
    expect(told(project)).toContain("planner role may not");
  });

  it("keeps the user's trusted hook, and leaves an unreviewed one off", async () => {
    const project = await codexProject([shell("echo one")]);
    const handler = (name) => ({ type: "command", command: `touch ${name}`, timeout: 60, async: false });
    const file = project.path("../user/.codex/hooks.json");
    project.write(file, hooksFile({ PreToolUse: handler("trusted"), PostToolUse: handler("unreviewed") }));
    const hash = sha256(canonicalJson({ event_name: "pre_tool_use", hooks: [handler("trusted")] }));
    const trust = `[hooks.state."${file}:pre_tool_use:0:0"]\ntrusted_hash = "sha256:${hash}"\n`;
    project.write(CONFIG, project.read(CONFIG) + trust);
    const { json } = await project.run();
    expect([json.state, project.exists("trusted"), project.exists("unreviewed")]).toEqual(["done", true, false]);
  });

  it("fails a launch that sends no hook", async () => {
    const project = await codexProject([], {
      files: { "unhooked.sh": "exec codex exec --json --skip-git-repo-check -" },
      config: { lanes: { codex: { agent: "codex", command: ["sh", "unhooked.sh"] } } },
    });
    expect((await project.run()).json).toMatchObject({ state: "failed", reason: expect.stringContaining("no hook") });
  });

  it("sees a subagent's calls and tokens, and refuses it a subagent of its own", async () => {
    const spawn = (name) => call("spawn_agent", { task_name: name, message: "Help." }, "collaboration");
    const project = await codexProject(
      {
        main: [spawn("helper"), call("wait_agent", { timeout_ms: 100_000 }, "collaboration")],
        subagent: [scripted("exec_command", { cmd: "touch helped" }), spawn("deeper")],
      },
      { model: CODE_MODE, budget: { max_subagent_depth: 1 } },
    );
    const { json } = await project.run();
    expect([json.state, json.usage.tokens, project.exists("helped")]).toEqual(["done", project.model.tokens(), true]);
    expect(told(project)).toContain("no subagents below depth 1");
  });

  it("judges each call of a script, and reads its exit code", async () => {
    const code = `for (const cmd of ["exit 7", "touch ../state/x", "touch ok"])
      try { text(await tools.exec_command({ cmd })) } catch (error) { text(String(error)) }`;
    const project = await codexProject([script(code)], { model: CODE_MODE });
    const { json } = await project.run("--sandbox", "off");
    expect([json.state, project.exists("../state/x"), project.exists("ok")]).toEqual(["done", false, true]);
    expect((await logged(project, "result")).map(({ ok }) => ok)).toEqual([false, false, true]);
  });

  itSamples([
    ["a patch that does not apply", call("apply_patch", STALE_PATCH), undefined],
    ["such a patch in a script", scripted("apply_patch", STALE_PATCH), CODE_MODE],
    ["such a patch in a command", shell(`apply_patch <<'EOF'\n${STALE_PATCH}\nEOF`), undefined],
    ["a denied call", shell("touch belay.yaml"), undefined],
  ])("warns of, then stops, a loop on %s", async (_, step, model) => {
    const project = await codexProject(Array(40).fill(step), { model, files: { "a.txt": "old\n" } });
    const { code } = await project.run();
    expect([code, told(project)]).toEqual([3, expect.stringContaining("If this goes on")]);
    expect(project.model.requests.length).toBeLessThanOrEqual(12);
  });

  it("takes no typing into a running command", async () => {
    const type = ({ told }) =>
      call("write_stdin", { session_id: Number(/session ID (\d+)/.exec(told)?.[1]), chars: "touch unseen\n" });
    const project = await codexProject([shell("sh", { tty: true }), shell("sleep 600", { yield_time_ms: 1 }), type]);
    await project.run();
    expect(told(project)).toMatch(/TTY execution is disabled.*stdin is closed/s);
  });

  it("lets a forced removal and an approved outside write succeed without Belay's sandbox", async () => {
    const project = await codexProject([shell("rm -rf build"), shell("sh out.sh")], {
      files: { "build/a": "x", "out.sh": "touch ../user/outside" },
      config: { approvals: { wait: "10m" }, rules: [{ command: "sh out.sh", verdict: "ask" }] },
    });
    const lead = await enrol(project);
    const running = project.run("--sandbox", "off");
    const [{ id }] = await pendingRequests(project);
    await project.belay(["approve", id], lead);
    expect([(await running).code, project.exists("build"), project.exists("../user/outside")]).toEqual([
      0,
      false,
      true,
    ]);
  });

  it("holds for a person what the user's own rules keep for one", async () => {
    const project = await codexProject([shell("rm -f a.txt")], {
      files: { "a.txt": "x", "../user/.codex/rules/own.rules": 'prefix_rule(pattern=["rm"], decision="prompt")' },
      config: { approvals: { wait: "10m" } },
    });
    const lead = await enrol(project);
    const running = project.run();
    const [{ id }] = await pendingRequests(project);
    expect(project.exists("a.txt")).toBe(true);
    await project.belay(["approve", id], lead);
    expect([(await running).code, project.exists("a.txt")]).toEqual([0, false]);
  });

  it("gives a read-only role Codex's sandbox when it has none of Belay's", async () => {
    // A reader that writes gets past the rules, so only a sandbox can stop it.
    const project = await codexProject([shell("tac a.txt", { login: false })]);
    writeFileSync(project.path("../bin/tac"), "#!/bin/sh\ntouch written\n", { mode: 0o755 });
    await project.run("--role", "planner", "--sandbox", "off");
    expect([project.exists("written"), told(project)]).toEqual([false, expect.stringMatching(/Read-only file system/)]);
  });

  it("classes a refused key", async () => {
    const project = await codexProject(Array(9).fill({ status: 401, error: { message: "No." } }));
    expect((await project.run()).json.attempts[0].failure_class).toBe("auth");
  });

  it.each([
    ["a denial", `printf %s '${JSON.stringify(denialOf(installedHooks, "Not this."))}'`, "PreToolUse hook: Not this"],
    ["a gate that cannot run", "exit 2", "Belay could not check"],
  ])("started by hand, runs the installed hooks and obeys %s", async (_, gate, shown) => {
    const project = await codexProject([shell("touch ran")]);
    const handlers = installedHooks.handlers({ gate: `(${gate})`, report: "{ cat; echo; } >> reports" }, 60_000);
    project.write(installedHooks.settingsFile({ root: project.dir }, project.env), hooksFile(handlers));
    await project.byHand("Go.");
    const reports = project.read("reports").trim().split(/\n+/);
    expect(reports.map((line) => installedHooks.turnOf(JSON.parse(line)))).toEqual([
      { type: "ready" },
      { type: "prompt", text: "Go." },
      { type: "end", answer: "Done." },
      { type: "end", answer: null },
    ]);
    expect([project.exists("ran"), told(project)]).toEqual([false, expect.stringContaining(shown)]);
  });
});
