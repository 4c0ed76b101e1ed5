import { describe, expect, it } from "vitest";
import { opencode } from "../../src/agents/opencode/index.ts";
import { installedHooks } from "../../src/agents/opencode/installed-hooks.ts";
import { classify } from "../../src/core/failures/classify.ts";
import { formatAddress } from "../../src/core/sandbox/addresses.ts";
import { makeProject, tempFolder } from "../kit/project.ts";

const SETTINGS = "../user/.config/opencode/opencode.jsonc";
const EXIT = { code: 1, signal: null };

function open(project, more = {}) {
  const launch = { lane: { args: [] }, cwd: project.dir, env: project.env, scratch: tempFolder(), sinceMs: 0 };
  return opencode.open({ ...launch, brief: "The brief.", message: null, conversation: null, ...more });
}

describe("what OpenCode needs in the sandbox", () => {
  async function needsOf(files, env = {}, lane = {}) {
    const project = makeProject({ files, env });
    const needs = await opencode.sandboxNeeds({ lane: { args: [], ...lane }, cwd: project.dir, env: project.env });
    return { ...needs, hosts: needs.addresses.map(formatAddress).toSorted() };
  }

  it("is the providers that are named or logged in to, and no other", async () => {
    const files = {
      [SETTINGS]:
        '// mine\n{ "model": "anthropic/a", "provider": { "own": { "options": { "baseURL": "http://localhost:8123", "timeout": {env:WAIT} } } }, }',
      "../user/.local/share/opencode/auth.json": '{ "zai": { "type": "api" } }',
      "../user/.cache/opencode/models.json": '{ "zai": { "api": "https://api.z.ai/v4", "env": ["ZHIPU_API_KEY"] } }',
    };
    const { hosts, variables } = await needsOf(files, { GITHUB_TOKEN: "t", OPENAI_API_KEY: "k" });
    expect({ hosts, variables }).toEqual({
      hosts: ["api.anthropic.com", "api.z.ai", "localhost:8123"],
      variables: ["OPENCODE_*", "ANTHROPIC_API_KEY", "ZHIPU_API_KEY"],
    });
  });

  it("is those that have a key if no model is named, and never GitHub's for its token alone", async () => {
    const env = { GITHUB_TOKEN: "t", GROQ_API_KEY: "k" };
    expect((await needsOf({}, env)).hosts).toEqual(["api.groq.com", "opencode.ai"]);
    expect((await needsOf({}, env, { args: ["-m", "xai/a"] })).hosts).toEqual(["api.x.ai"]);
  });

  it("is the files that the person's settings include, and not those that a project's do", async () => {
    const including = (path) => JSON.stringify({ username: `{file:${path}}` });
    const { read } = await needsOf({ [SETTINGS]: including("~/.keys/a"), "opencode.json": including("~/.ssh/id_rsa") });
    expect(read.map((path) => path.replace(/.*\/user\//, ""))).toEqual([".config/opencode", ".keys/a"]);
  });
});

describe("a launch of OpenCode", () => {
  it.each(["--pure", "--attach=http://a", "--dir", "-c", "-s", "--format"])("refuses %s", (flag) => {
    expect(opencode.laneProblem({ args: ["--agent", "plan", "-m", "a/b"] })).toBeNull();
    expect(opencode.laneProblem({ args: [flag] })).toMatchObject({ key: "args" });
  });

  it.each([
    ["settings that it cannot read", { "opencode.json": "{" }, /not a JSON object/],
    [
      "managed settings that would undo its lock",
      { "../managed/opencode.json": '{"enabled_providers":["a"]}' },
      /unguarded/,
    ],
  ])("refuses %s", async (_, files, message) => {
    const project = makeProject({ files });
    project.env.OPENCODE_TEST_MANAGED_CONFIG_DIR = project.path("../managed");
    await expect(open(project)).rejects.toThrow(message);
  });

  it("resumes a sandboxed conversation in its own database, and begins anew where the person's is out of reach", async () => {
    const project = makeProject();
    const first = await open(project, { sandboxed: true, conversation: "ses_byhand" });
    expect({ stdin: first.stdin, argv: first.argv.join(" ") }).toEqual({
      stdin: "The brief.",
      argv: expect.not.stringContaining("--session"),
    });
    const [{ id }] = first.line('{"type":"step_start","sessionID":"ses_a"}', "stdout");
    const second = await open(project, { sandboxed: false, conversation: id });
    expect([second.argv.at(-1), second.env.OPENCODE_DB]).toEqual(["--session=ses_a", first.env.OPENCODE_DB]);
  });

  it.each([
    ["auth", { name: "APIError", data: { message: "No.", statusCode: 401 } }],
    ["rate_limit", { name: "APIError", data: { message: "Slow down.", statusCode: 429 } }],
    [
      "context_overflow",
      { name: "ContextOverflowError", data: { message: "prompt is too long: 9 tokens > 8 maximum" } },
    ],
  ])("gives the class %s", async (expected, error) => {
    const running = await open(makeProject());
    await running.hook({ hook_event_name: "chat.message" });
    running.line(JSON.stringify({ type: "error", error }), "stdout");
    expect(classify(running.finish(EXIT).outcome.fault).class).toBe(expected);
  });
});

describe("a turn of OpenCode that was started by hand", () => {
  const idle = (lineage, ...news) =>
    installedHooks.turnOf({
      hook_event_name: "session.status",
      lineage,
      input: { status: { type: "idle" } },
      events: news.map((properties) => ({ lineage, properties })),
    });

  it("ends with its answer, its failure or an interrupt, and not with a subagent's", () => {
    expect([
      idle(["a"], { part: { type: "text", text: "Done." } }),
      idle(["a"], { error: { name: "APIError", data: { message: "No." } } }),
      idle(["a"], { error: { name: "MessageAbortedError" } }),
      idle(["a", "b"]),
    ]).toEqual([
      { type: "end", answer: "Done." },
      { type: "end", answer: null, failure: "No." },
      { type: "end", answer: null },
      null,
    ]);
  });
});
