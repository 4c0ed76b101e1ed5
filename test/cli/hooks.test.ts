import { chmodSync, lstatSync, mkdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { AGENTS } from "../../src/agents/index.ts";
import { systemClock } from "../../src/host/clock.ts";
import { openStore } from "../../src/store/store.ts";
import { denialOf } from "../kit/by-hand.ts";
import { makeProject } from "../kit/project.ts";

const ATTENDED = await Promise.all(
  Object.entries(AGENTS).flatMap(
    ([name, agent]) => agent.installedHooks?.().then((installedHooks) => [name, installedHooks]) ?? [],
  ),
);

/** With a PATH on which no agent CLI can be found. */
function bareProject(options = {}) {
  const project = makeProject(options);
  mkdirSync(project.path("../bin"), { recursive: true });
  project.env.PATH = project.path("../bin");
  return project;
}

describe.each(ATTENDED)("belay hook %s", (name, installedHooks) => {
  const hook = async (project, input, ...flags) => {
    // Variables that only look like a job's must not switch the guard off.
    const { code, stdout } = await project.belay(["hook", name, ...flags], {
      env: { BELAY_URL: "x", BELAY_TOKEN: "y" },
      input: typeof input === "string" ? input : JSON.stringify(input),
    });
    expect(code).toBe(0);
    return JSON.parse(stdout);
  };
  const denial = (pattern) =>
    JSON.parse(JSON.stringify(denialOf(installedHooks, "REASON")), (_, value) =>
      value === "REASON" ? expect.stringMatching(pattern) : value,
    );

  it("gives no decision on an ordinary call, denies a forbidden one, and records both", async () => {
    const project = makeProject();
    project.write("../transcript.jsonl", "");
    const call = (command) => ({
      ...installedHooks.probe(command, project.dir),
      transcript_path: project.path("../transcript.jsonl"),
    });
    expect(await hook(project, call("ls"))).toEqual({});
    expect(await hook(project, call("rm belay.yaml"))).toEqual(denial(/Only a person/));
    const { entries } = (await project.belay(["logs", "last", "--json"])).json;
    expect(entries.flatMap(({ event }) => (event.type === "call" ? [event.verdict] : []))).toEqual(["allow", "deny"]);
  });

  it.each([
    ["empty", ""],
    ["cut", '{"session_id":'],
    ["of another shape", "{}"],
    ["oversized", " ".repeat(33 << 20)],
  ])("denies on input that is %s, unless it only reports", async (_, input) => {
    const project = makeProject();
    expect([await hook(project, input), await hook(project, input, "--report")]).toEqual([
      denial(/could not check/),
      {},
    ]);
  });

  it("denies when the store is locked or broken, or the configuration is", async () => {
    const project = makeProject();
    const call = installedHooks.probe("ls", project.dir);
    await hook(project, call);
    const store = await openStore({ file: join(project.env.BELAY_HOME, "belay.db") }, systemClock);
    expect(await store.write({ project: "", id: "" }, () => hook(project, call)).finally(() => store.close())).toEqual(
      denial(/locked/),
    );
    for (const [files, why] of [
      [{ "../state/belay.db": "x".repeat(5000) }, /damaged/],
      [{ "belay.yaml": "rule: []" }, /belay\.yaml:1/],
    ]) {
      const broken = makeProject({ files });
      expect(await hook(broken, installedHooks.probe("ls", broken.dir))).toEqual(denial(why));
    }
  });

  it.runIf(installedHooks.plugin)("is a plugin that is written and removed whole, and doctor proves it", async () => {
    const project = bareProject();
    const file = installedHooks.settingsFile({ root: project.dir }, project.env);
    const change = (verb) => project.belay(["hooks", verb, "--agent", name, "--json"]);
    const isChanged = async (verb) => (await change(verb)).json.hooks[0].changed;
    const status = async () =>
      (await project.belay(["doctor", "--json"])).json.checks.find((each) => each.name === `${name} hooks`).status;
    expect([await isChanged("install"), await isChanged("install"), await status()]).toEqual([true, false, "ok"]);
    project.write(file, project.read(file).replaceAll("/dist/", "/moved/"));
    expect([await status(), await isChanged("uninstall"), project.exists(file)]).toEqual(["fail", true, false]);

    project.write(file, "// mine");
    expect([(await change("install")).code, await isChanged("uninstall"), project.read(file)]).toEqual([
      2,
      false,
      "// mine",
    ]);
  });

  if (installedHooks.plugin) return;
  it("is installed and removed without touching the rest, any number of times, and doctor proves it", async () => {
    const project = bareProject();
    const file = installedHooks.settingsFile({ root: project.dir }, project.env);
    const [gateEvent] = Object.entries(installedHooks.handlers({ gate: "GATE", report: "" }, 1000)).find(
      ([, { command }]) => command.includes("GATE"),
    );
    const settings = { theme: "dark", hooks: { [gateEvent]: [{ hooks: [{ type: "command", command: "mine" }] }] } };
    project.write(file, JSON.stringify(settings, null, 4));
    const change = async (verb) =>
      (await project.belay(["hooks", verb, "--agent", name, "--json"])).json.hooks[0].changed;
    const finding = async () =>
      (await project.belay(["doctor", "--json"])).json.checks.find((each) => each.name === `${name} hooks`);
    expect([await change("install"), await change("install")]).toEqual([true, false]);
    expect(JSON.parse(project.read(file)).hooks[gateEvent]).toMatchObject([settings.hooks[gateEvent][0], {}]);
    if (!installedHooks.afterInstall)
      expect(await finding()).toMatchObject({ status: "ok", detail: expect.stringContaining("denied the probe") });

    project.write(file, project.read(file).replaceAll("/dist/", "/moved/"));
    expect(await finding()).toMatchObject({ status: "fail", fix: expect.any(String) });
    expect([await change("uninstall"), await change("uninstall"), project.read(file)]).toEqual([
      true,
      false,
      JSON.stringify(settings, null, 4),
    ]);
    expect((await project.belay(["status", "--json"])).json.jobs).toEqual([]);
  });
});

it("a glob reaches an agent's settings file only if that exists, and its name always does", async () => {
  const installedHooks = await AGENTS.opencode.installedHooks();
  const project = makeProject({ files: { "a.json": "{}" } });
  async function isDenied(command) {
    const input = JSON.stringify(installedHooks.probe(command, project.dir));
    return (await project.belay(["hook", "opencode"], { input })).stdout.includes("Only a person");
  }
  expect([await isDenied("rm *.json"), await isDenied("touch opencode.json")]).toEqual([false, true]);
  project.write("opencode.json", "{}");
  expect(await isDenied("rm *.json")).toBe(true);
});

describe("belay hooks install", () => {
  it("keeps comments, a byte-order mark, a link and a private mode in the user's settings", async () => {
    const project = bareProject({
      files: {
        "../dotfiles/settings.json": '\ufeff{\r\n\t// mine\r\n\t"theme": "dark"\r\n}\r\n',
        "../user/.gemini/x": "",
      },
    });
    const [real, link] = [project.path("../dotfiles/settings.json"), project.path("../user/.gemini/settings.json")];
    chmodSync(real, 0o600);
    symlinkSync(real, link);
    const before = project.read(real);
    await project.belay(["hooks", "install", "--user", "--agent", "gemini"]);
    expect([project.read(real), lstatSync(link).isSymbolicLink(), statSync(real).mode & 0o777]).toEqual([
      expect.stringMatching(/\/\/ mine.*hook gemini/s),
      true,
      0o600,
    ]);
    await project.belay(["hooks", "uninstall", "--user", "--agent", "gemini"]);
    expect(project.read(real)).toBe(before);
  });

  it("keeps the comments inside a list of hooks, and mends a hook that was given a matcher", async () => {
    const text =
      '{\n  "hooks": {\n    "BeforeTool": [\n      // why\n      {\n        "hooks": []\n      }\n      // , { "old": 1 }\n    ],\n    "AfterTool": [\n      // none yet\n    ]\n  }\n}\n';
    const project = bareProject({ files: { ".gemini/settings.json": text } });
    const change = async (verb) =>
      (await project.belay(["hooks", verb, "--agent", "gemini", "--json"])).json.hooks[0].changed;
    await change("install");
    project.write(
      ".gemini/settings.json",
      project.read(".gemini/settings.json").replace(/"hooks": \[\s+\{\s+"type"/, '"matcher": "replace", $&'),
    );
    expect([
      await change("install"),
      project.read(".gemini/settings.json").includes("matcher"),
      await change("uninstall"),
    ]).toEqual([true, false, true]);
    expect(project.read(".gemini/settings.json").replace(/\s+/g, " ")).toBe(text.replace(/\s+/g, " "));
  });

  it.each([
    ["claude", ".claude/settings.json"],
    ["codex", ".codex/hooks.json"],
  ])("refuses comments, for which %s would ignore the file", async (agent, file) => {
    const project = bareProject({ files: { [file]: "// mine\n{}" } });
    expect(await project.belay(["hooks", "install", "--agent", agent])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("the CLI ignores the file"),
    });
  });

  it("leaves a file that it cannot read as it is", async () => {
    const project = bareProject({ files: { ".claude/settings.json": '{\n"a": }' } });
    expect(await project.belay(["hooks", "install"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("line 2"),
    });
    expect(project.read(".claude/settings.json")).toBe('{\n"a": }');
  });
});

describe("a task that was started by hand", () => {
  function session(options = {}) {
    const project = makeProject(options);
    let calls = 0;
    const send = async (event, fields = {}) =>
      JSON.parse(
        (
          await project.belay(["hook", "claude"], {
            input: JSON.stringify({ session_id: "s", cwd: project.dir, hook_event_name: event, ...fields }),
          })
        ).stdout,
      );
    const use = (command) => ({ tool_name: "Bash", tool_input: { command }, tool_use_id: `use-${calls++}` });
    return { ...project, send, use };
  }

  it("asks through Claude Code's own dialog, and never breaks the agent over a result that it cannot record", async () => {
    const { send, use } = session();
    expect((await send("PreToolUse", use("npm publish"))).hookSpecificOutput).toMatchObject({
      permissionDecision: "ask",
    });
    const broken = session({ files: { "../state/belay.db": "x".repeat(5000) } });
    expect(await broken.send("PostToolBatch", { tool_calls: [use("ls")] })).toEqual({
      systemMessage: expect.stringContaining("could not record"),
    });
  });

  it("stays stopped once cancelled, until the next prompt", async () => {
    const { send, use, belay } = session();
    await send("UserPromptSubmit", { prompt: "first" });
    expect((await belay(["cancel", "last", "--json"])).json.state).toBe("cancelled");
    expect(await send("PreToolUse", use("ls"))).toMatchObject({
      continue: false,
      hookSpecificOutput: { permissionDecision: "deny" },
    });
    await send("UserPromptSubmit", { prompt: "second" });
    expect(await send("PreToolUse", use("ls"))).toEqual({});
    await send("UserPromptSubmit", { prompt: "third" });
    expect((await belay(["status", "--json"])).json.jobs.map(({ title, state }) => [title, state])).toEqual([
      ["third", "running"],
      ["second", "done"],
      ["first", "cancelled"],
    ]);
  });

  it("does not take the person's work after an interrupted call for the agent's", async () => {
    const { send, use, exec, belay } = session();
    await send("PreToolUse", use("make"));
    const { id } = (await belay(["status", "last", "--json"])).json;
    await exec(["sh", "-c", "sleep 1.2; touch mine"]);
    await send("UserPromptSubmit", { prompt: "next" });
    expect((await belay(["diff", id, "--json"])).json.changes).toEqual([]);
  });

  it("can bring back a file that the person made just before the agent deleted it", async () => {
    const { send, use, exec, belay, read } = session();
    for (const [person, command] of [
      ["true", "touch a"],
      ["echo mine > note; sleep 0.1", "rm note"],
    ]) {
      await exec(["sh", "-c", person]);
      const call = use(command);
      expect(await send("PreToolUse", call)).toEqual({});
      await exec(["sh", "-c", command]);
      await send("PostToolBatch", { tool_calls: [{ ...call, tool_response: "" }] });
    }
    await send("Stop", { last_assistant_message: "Done." });
    expect((await belay(["rollback", "last", "--yes", "--json"])).json).toMatchObject({
      restored: ["note"],
      removed: [],
    });
    expect(read("note")).toBe("mine\n");
  });
});

it("doctor names what is missing, untested or switched off, with a fix for each", async () => {
  const project = bareProject({
    files: { "../bin/claude": "#!/bin/sh\necho 1.0.0", ".claude/settings.local.json": '{"disableAllHooks":true}' },
    config: { sandbox: "require" },
  });
  chmodSync(project.path("../bin/claude"), 0o755);
  await project.belay(["hooks", "install"]);
  const { code, json } = await project.belay(["doctor", "--json"]);
  const statuses = Object.fromEntries(json.checks.map(({ name, status }) => [name, status]));
  expect([code, statuses]).toMatchObject([
    1,
    { settings: "ok", store: "ok", git: "warn", tmux: "warn", sandbox: "fail", claude: "warn", "claude hooks": "fail" },
  ]);
  expect(json.checks.filter(({ status, fix }) => status !== "ok" && !fix)).toEqual([]);
});
