import { describe, expect, test } from "vitest";
import type { CallKind } from "../../../src/core/events.ts";
import type { PathPolicy } from "../../../src/core/risk/judge.ts";
import { BUILT_IN_ROLES, type Role } from "../../../src/core/roles.ts";
import { judgeCall, judgeShell, PATH_POLICY, WORKSPACE } from "./setup.ts";

const { worker, planner } = BUILT_IN_ROLES;
const analyst: Role = { name: "analyst", tools: null, write: ["reports/**"], instructions: "" };

const LINKS = {
  [`${WORKSPACE}/reports/code`]: `${WORKSPACE}/src`,
  [`${WORKSPACE}/etc`]: "/etc",
  [`${WORKSPACE}/policy`]: `${WORKSPACE}/belay.yaml`,
  [`${WORKSPACE}/state`]: "/home/user/.local/state/belay",
  "/link": WORKSPACE,
};
const pathPolicy: PathPolicy = {
  ...PATH_POLICY,
  realPath(path) {
    const link = Object.entries(LINKS).find(([from]) => `${path}/`.startsWith(`${from}/`));
    return link ? pathPolicy.realPath(link[1] + path.slice(link[0].length)) : path;
  },
};

function verdictOn(kind: CallKind, path: string, role: Role): string {
  return judgeCall({ tool: kind, kind, paths: [path] }, { role, pathPolicy }).verdict;
}

describe("file tools", () => {
  test.each([
    ["reports/q3.md", "allow", "allow"],
    [`${WORKSPACE}/src/../reports/q3.md`, "allow", "allow"],
    ["/link/reports/q3.md", "allow", "allow"],
    ["reports/../src/a.ts", "deny", "allow"],
    ["reports/code/a.ts", "deny", "allow"],
    ["reports/code/../a.ts", "deny", "allow"],
    ["/tmp/a", "deny", "allow"],
    ["../project-old/reports/q3.md", "deny", "ask"],
    ["/etc/hosts", "deny", "ask"],
    ["~/.bashrc", "deny", "ask"],
    ["etc/hosts", "deny", "ask"],
    ["etc/../a", "deny", "ask"],
    [".git/config", "deny", "ask"],
    ["policy", "deny", "deny"],
    ["Belay.yaml", "deny", "deny"],
    [".belay/jobs/a.json", "deny", "deny"],
  ])("writing %s: analyst %s, worker %s", (path, forAnalyst, forWorker) => {
    expect([analyst, worker, planner].map((role) => verdictOn("write", path, role))).toEqual([
      forAnalyst,
      forWorker,
      "deny",
    ]);
  });

  test.each([
    ["read", "belay.yaml", "allow"],
    ["read", "/etc/hosts", "allow"],
    ["list", "~/.ssh", "allow"],
    ["read", "~/.ssh/id_rsa", "ask"],
    ["read", "etc/shadow", "ask"],
    ["search", "/home/user", "ask"],
    ["read", "state/key", "deny"],
  ] as const)("%s %s: %s for every role", (kind, path, verdict) => {
    expect([verdictOn(kind, path, planner), verdictOn(kind, path, worker)]).toEqual([verdict, verdict]);
  });

  test("paths start at the call's folder, and all of them count", () => {
    const edit = (paths: string[]) =>
      judgeCall({ tool: "patch", kind: "edit", paths, cwd: `${WORKSPACE}/reports` }, { role: analyst }).verdict;
    expect([edit(["a"]), edit(["a", "../b"]), edit([])]).toEqual(["allow", "deny", "deny"]);
  });

  test("a workspace may itself be a link", () => {
    expect(
      judgeShell("touch reports/a", { role: analyst, pathPolicy: { ...pathPolicy, workspace: "/link" } }).verdict,
    ).toBe("allow");
  });

  test("removing a link leaves its target alone, unless a slash follows it", () => {
    expect(["rm etc", "rm -r etc/"].map((command) => judgeShell(command, { pathPolicy }).verdict)).toEqual([
      "allow",
      "ask",
    ]);
  });
});

describe("a role with writable globs", () => {
  test.each([
    ["mkdir -p reports/q3 && grep -c a src/a.ts > reports/q3/count", "allow"],
    ["cd reports && cp ../README.md . && rm old.md", "allow"],
    ["sort -o src/a reports/a", "deny"],
    ["mv src/a.ts reports/", "deny"],
    ['touch "reports/$NAME"', "deny"],
    ["ln -s ../src reports/new && touch reports/new/a", "deny"],
    ["python report.py > reports/a", "deny"],
    ["git push", "deny"],
  ])("%s: %s", (command, verdict) => {
    expect(judgeShell(command, { role: analyst }).verdict).toBe(verdict);
  });

  test("is told what it may do instead", () => {
    expect(judgeShell("touch a", { role: analyst }).reason).toMatch(/analyst role may not.*write only reports\/\*\*/);
  });
});

describe("tools", () => {
  const mcp = { tool: "mcp__db__query", kind: "other", paths: [] } as const;

  test("an unknown tool is a write, which a restricted role must list", () => {
    expect(judgeCall(mcp)).toMatchObject({ grade: "R0", verdict: "allow", writes: true });
    expect(judgeCall(mcp, { role: planner }).verdict).toBe("deny");
    expect(judgeCall(mcp, { role: { ...planner, tools: ["mcp__db__*"] } }).verdict).toBe("allow");
  });

  test("any role writes the agent's own plan, but nothing beside it and nothing that a link there leads to", () => {
    const realPath = (path) => path.replace("/home/user/.claude/plans/link.md", "/home/user/.bashrc");
    const verdictOf = (name, role) =>
      judgeShell(`echo plan > ~/.claude/plans/${name}`, { role, pathPolicy: { ...PATH_POLICY, realPath } }).verdict;
    expect({
      plan: verdictOf("fix.md", planner),
      script: verdictOf("fix.sh", worker),
      link: verdictOf("link.md", worker),
    }).toEqual({ plan: "allow", script: "ask", link: "ask" });
  });

  test("a list shuts out every other tool, but not subagents", () => {
    const role = { ...worker, tools: ["read"] };
    expect(judgeShell("ls", { role })).toMatchObject({
      verdict: "deny",
      reason: expect.stringContaining("Its tools are: read"),
    });
    expect(judgeCall({ tool: "task", kind: "spawn", paths: [] }, { role }).verdict).toBe("allow");
  });

  test.each([
    "status",
    "logs a",
    "diff a",
    "explain 'rm a'",
    "wait a",
    "submit --agent codex --prompt a",
    "job done a",
  ])("a planner may run belay %s", (words) => {
    expect(judgeShell(`belay ${words}`, { role: planner }).verdict).toBe("allow");
  });
});
