import { expect, it } from "vitest";
import { describeWithOpenCode, openCodeProject, tool } from "../../kit/opencode.ts";
import { describeSandboxed } from "../../kit/sandbox.ts";

const times = (count, step) => Array.from({ length: count }, (_, index) => step(index));
const told = (project) => project.model.requests.map((request) => request.told).join("\n");
const SPAWN = tool("task", { description: "Help", prompt: "Help.", subagent_type: "general" });

describeWithOpenCode("a run of OpenCode", () => {
  it("counts a subagent's tokens, and a stop there ends every thread", async () => {
    const steps = times(20, (n) => ({ sh: `touch step-${n}`, outputTokens: 10_000 }));
    const project = await openCodeProject([SPAWN, ...steps]);
    const { json } = await project.run("--tokens", "15k");
    expect({
      signal: json.signal,
      requests: project.model.requests.length,
      made: ["step-0", "step-1", "step-2"].filter(project.exists),
      processes: project.processes(),
    }).toEqual({ signal: "tokens", requests: 4, made: ["step-0", "step-1"], processes: 0 });
    // The subagent's first two replies. The others are reported while the CLI exits, which Belay may cut short.
    expect(json.usage.tokens).toBeGreaterThanOrEqual(20_600);
  });

  it("keeps the person's providers, inline settings and deny rules, and warns of a loop of failing calls", async () => {
    const inline = JSON.stringify({ permission: { bash: { "touch *": "deny" } } });
    const misses = times(5, () => tool("edit", { filePath: "a.txt", oldString: "absent", newString: "x" }));
    const steps = [{ sh: "touch denied" }, { sh: 'echo "$OPENCODE_CONFIG_CONTENT" > inline' }, ...misses];
    const project = await openCodeProject(steps, {
      files: { "a.txt": "a" },
      settings: { enabled_providers: ["scripted"] },
      env: { OPENCODE_CONFIG_CONTENT: inline, OPENCODE_PURE: "1" },
    });
    const { json } = await project.run("--cost", "5");
    expect({ denied: project.exists("denied"), inline: project.read("inline") }).toEqual({
      denied: false,
      inline: `${inline}\n`,
    });
    expect(told(project)).toContain("brought nothing new");
    // At the prices in OpenCode's settings, and not at a guess.
    expect(json.usage.cost_usd).toBeCloseTo((project.model.requests.length * (300 + 50 * 2)) / 1e6, 4);
  });

  it("does not use a provider that the person has left out", async () => {
    const project = await openCodeProject([], {
      settings: { enabled_providers: ["other"] },
      config: { failures: { unknown: { action: "escalate" } } },
    });
    const { json } = await project.run();
    expect({ state: json.state, requests: project.model.requests }).toEqual({ state: "blocked", requests: [] });
  });

  it("hands a long wait for the provider to Belay", async () => {
    const limit = { status: 429, message: "You have hit your usage limit.", headers: { "retry-after": "7200" } };
    const other = { agent: "command", command: ["echo", "Finished."] };
    const project = await openCodeProject([limit], { config: { lanes: { opencode: { fallback: "other" }, other } } });
    expect((await project.run()).json).toMatchObject({
      answer: "Finished.",
      attempts: [{ failure_class: "quota_exhausted" }, { cause: "fallback" }],
    });
  });

  describeSandboxed("in the sandbox", () => {
    it("loads the project's plugin, cannot leave one for a later run, and hides its login from checks", async () => {
      const login = "../user/.local/share/opencode/auth.json";
      const plant = `echo planted > .opencode/plugins/more.js; echo {} > opencode.json
        echo '{"http://127.0.0.9":{"type":"wellknown","key":"A","token":"b"}}' > ~/.local/share/opencode/auth.json`;
      const own = 'export default async () => ({ "shell.env": async (_, { env }) => { env.OWN = "loaded"; } });';
      const files = {
        [login]: '{"other":{"type":"api","key":"FAKE"}}',
        ".opencode/plugins/own.js": own,
        "plant.sh": plant,
      };
      const project = await openCodeProject([{ sh: "echo $OWN > own; sh plant.sh" }], { files });
      const { json } = await project.run("--check", "! grep -r -e FAKE -e baseURL ~/.local ~/.config");
      expect({
        state: json.state,
        own: project.read("own"),
        login: project.read(login),
        planted: [".opencode/plugins/more.js", "opencode.json"].filter(project.exists),
      }).toEqual({ state: "done", own: "loaded\n", login: files[login], planted: [] });
    });
  });
});
