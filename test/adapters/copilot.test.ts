import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { copilot } from "../../src/agents/copilot/index.ts";
import { tempFolder } from "../kit/project.ts";

const ALLOW = { verdict: "allow" };

async function launch({ args = [], settings = {} } = {}) {
  const home = tempFolder();
  mkdirSync(join(home, ".copilot"));
  writeFileSync(join(home, ".copilot/settings.json"), JSON.stringify(settings));
  const placement = { lane: { args }, cwd: home, env: { HOME: home }, scratch: tempFolder() };
  return copilot.open({ ...placement, brief: "Go.", message: null, sinceMs: 0, isNearLimit: () => false });
}

function hookOf(event, tool_name, tool_input, more = {}) {
  return { hook_event_name: event, session_id: "s", cwd: "/p", tool_name, tool_input, ...more };
}

describe("a request for permission", () => {
  async function decisionOn(running, toolName, toolInput, more = {}) {
    const exchange = await running.hook({ hookName: "permissionRequest", cwd: "/p", toolName, toolInput, ...more });
    return exchange.reply(ALLOW).behavior;
  }

  it("is granted only while Belay has allowed that very call", async () => {
    const running = await launch();
    const input = { path: "a.txt", file_text: "" };
    const edit = (path, more = {}) => decisionOn(running, "edit", { file_path: path }, more);
    const unjudged = await edit("/p/a.txt");
    const exchange = await running.hook(hookOf("PreToolUse", "Write", input));
    const held = await edit("/p/a.txt");
    exchange.reply(ALLOW);
    const allowed = await edit("/p/a.txt");
    const otherFile = await edit("/p/b.txt");
    const otherAgent = await edit("/p/a.txt", { agent_id: "aide" });
    await running.hook(hookOf("PostToolUse", "Write", input));
    const ended = await edit("/p/a.txt");
    expect({ allowed, others: [unjudged, held, otherFile, otherAgent, ended] }).toEqual({
      allowed: "allow",
      others: Array(5).fill("deny"),
    });
  });

  it("is granted for the command that Belay put in place of the call's own", async () => {
    const running = await launch();
    const exchange = await running.hook(hookOf("PreToolUse", "Bash", { command: "git push", description: "Push" }));
    const { modifiedArgs } = exchange.reply({ ...ALLOW, command: "outside git push" });
    expect(modifiedArgs).toEqual({ command: "outside git push", description: "Push" });
    expect(await decisionOn(running, "bash", { command: "outside git push" })).toBe("allow");
    expect(await decisionOn(running, "bash", { command: "rm a.txt" })).toBe("deny");
  });
});

it.each([
  ["shell(git push)", "Bash", { command: "cd app && git -C . push origin" }, { command: "git pull" }],
  ["shell(git:*)", "Bash", { command: "echo $(/usr/bin/git log)" }, { command: "gitea git" }],
  ["write, shell(npm run test:*)", "Bash", { command: "npm run test:unit" }, { command: "npm run build" }],
  ["shell(rm)", "Bash", { command: "if (" }, { command: "echo rm" }],
  ["write(.env)", "Write", { path: "app/.env" }, { path: "app/a.env" }],
  ["write(/p/a.txt)", "Edit", { path: "b/../a.txt" }, { path: "b/a.txt" }],
  [
    "url(*.example.com)",
    "Bash",
    { command: "curl http://a.example.com:81/b" },
    { command: "curl https://example.org" },
  ],
  ["url(https://example.com/a)", "WebFetch", { url: "https://example.com/a/b" }, { url: "https://example.com/b" }],
])("the person's rule %s refuses what it covers", async (rule, tool, hit, miss) => {
  const running = await launch({ args: [`--deny-tool=${rule}`] });
  const refusalOf = async (input) => (await running.hook(hookOf("PreToolUse", tool, input))).asks.call.refusal;
  expect(await refusalOf(hit)).toMatchObject({ does: expect.stringContaining("the person's Copilot CLI rule") });
  expect(await refusalOf(miss)).toBeUndefined();
});

it("takes deny rules for MCP tools and URLs from the flags and the settings", async () => {
  const args = ["--deny-tool", "github-mcp-server(get_me)", "--deny-url", "a.test", "--model", "c.test"];
  const running = await launch({ args, settings: { deniedUrls: ["b.test"] } });
  const isRefused = async (tool, input) =>
    Boolean((await running.hook(hookOf("PreToolUse", tool, input))).asks.call.refusal);
  const fetches = (host) => isRefused("WebFetch", { url: `https://${host}/` });
  expect({
    named: await isRefused("github-mcp-server-get_me", {}),
    other: await isRefused("github-mcp-server-list_issues", {}),
    hosts: [await fetches("a.test"), await fetches("b.test"), await fetches("c.test")],
  }).toEqual({ named: true, other: false, hosts: [true, true, false] });
});

it("keeps a slow command open until it has ended", async () => {
  const running = await launch();
  async function resultsOf(tool, input, text) {
    await running.hook(hookOf("PreToolUse", tool, input));
    const exchange = await running.hook(
      hookOf("PostToolUse", tool, input, { tool_result: { text_result_for_llm: text } }),
    );
    return exchange.observations.map(({ call, result }) => ({ tool: call.tool, ok: result.ok }));
  }
  const moved = "a\n<command with shellId: 7 is still running after 30 seconds. Use stop_bash to stop it.>";
  expect(await resultsOf("Bash", { command: "make" }, moved)).toEqual([]);
  expect(await resultsOf("read_bash", { shellId: "7" }, "b\n<shellId: 7 completed with exit code 2>")).toEqual([
    { tool: "Bash", ok: false },
    { tool: "read_bash", ok: true },
  ]);
});

it("has a hook that denies the call and ends the CLI if the relay cannot run", async () => {
  const { argv } = await launch();
  const folder = argv.find((word) => word.startsWith("--plugin-dir=")).replace("--plugin-dir=", "");
  const [{ bash }] = JSON.parse(readFileSync(join(folder, "hooks.json"), "utf8")).hooks.PreToolUse;
  // The outer shell stands in for the CLI. Without a PATH, the hook finds neither the relay's bash nor `sleep`.
  const cli = spawnSync("/bin/sh", ["-c", '/bin/sh -c "$0"; echo survived', bash], { env: { PATH: "/absent" } });
  expect({ signal: cli.signal, reply: JSON.parse(String(cli.stdout)) }).toMatchObject({
    signal: "SIGTERM",
    reply: { permissionDecision: "deny" },
  });
});

it.each([
  [["--allow-all-tools"], true],
  [["--allow-tool=shell"], true],
  [["-sp", "Go."], true],
  [["--deny-tool=shell(rm)", "--add-dir", "../lib"], false],
])("with the lane's arguments %j, refuses the lane: %s", (args, isRefused) => {
  expect(copilot.laneProblem({ args }) !== null).toBe(isRefused);
});
