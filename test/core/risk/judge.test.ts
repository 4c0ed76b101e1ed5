import { describe, expect, test } from "vitest";
import type { Rule } from "../../../src/core/risk/judge.ts";
import { BUILT_IN_ROLES } from "../../../src/core/roles.ts";
import { judgeCall, judgeShell, PATH_POLICY, WORKSPACE } from "./setup.ts";

describe("what a call destroys", () => {
  test.each([
    ["rm -rf src/old node_modules /tmp/a", ["/src/old"], true],
    ["cd docs && rm *.md", ["/docs/*.md"], true],
    ["find . -name '*.orig' -delete", ["/**/*.orig"], true],
    ["git checkout .", [""], false],
    ["cd src && git reset --hard", [""], false],
    ["git clean -fd src", ["/src"], false],
    ["git clean -fdx", [""], true],
    ["git stash && rm -rf build && echo a > b", [], false],
  ])("%s", (command, paths, destroysIgnored) => {
    const { verdict, destroys, footprint } = judgeShell(command);
    expect({ verdict, destroys }).toEqual({ verdict: "allow", destroys: paths.map((path) => WORKSPACE + path) });
    const accesses = footprint.targets.filter(({ path }) => destroys.includes(path)).map(({ access }) => access);
    expect(accesses.includes("delete") || accesses.includes("scrub")).toBe(destroysIgnored);
  });

  test("a workspace and a home inside a temp folder keep their own rules", () => {
    const pathPolicy = { ...PATH_POLICY, workspace: "/tmp/t/project", home: "/tmp/t/home" };
    const grades = ["rm a", "rm ~/a", "rm ../a", "rm -r /tmp/t"].map(
      (command) => judgeShell(command, { pathPolicy }).grade,
    );
    expect(grades).toEqual(["R1", "R2", "R0", "R2"]);
  });
});

test("the reasoning has a part for each command, and the strictest gives the reason", () => {
  const { parts, reason } = judgeShell("ls && rm a && timeout 5 git push -f");
  expect(parts.map(({ text, grade, verdict }) => [text, grade, verdict])).toEqual([
    ["ls", "R0", "allow"],
    ["rm a", "R1", "allow"],
    ["git push -f", "R2", "ask"],
  ]);
  expect(reason).toBe("`git push -f` overwrites or deletes history on a remote.");
});

test.each([
  "approve 1",
  "deny 1",
  "approvers add a",
  "resume a",
  "hooks uninstall",
  "breaker reset",
  "effects resolve a",
])("belay %s is denied whatever the rules say", (words) => {
  for (const program of ["belay", "npx belay", "/opt/bin/belay", "pnpm exec belay"]) {
    const command = `${program} ${words}`;
    expect(judgeShell(command, { rules: [{ command, verdict: "allow" }] })).toMatchObject({
      grade: "R2",
      verdict: "deny",
    });
  }
});

test("invalid shell is never a read, and what can be parsed of it is judged", () => {
  expect(judgeShell("cat 'a")).toMatchObject({ grade: "R0", writes: true });
  expect(judgeShell("git push -f\n(").grade).toBe("R2");
});

test("after a cd that may not have run, both folders count", () => {
  expect(judgeShell("if a; then cd ~; fi; touch b").verdict).toBe("ask");
  expect(judgeShell("if a; then cd src; fi; rm b").destroys).toEqual([`${WORKSPACE}/src/b`, `${WORKSPACE}/b`]);
  expect(judgeShell("while a; do cd src; done; rm b").verdict).toBe("ask");
});

test("a fault denies the call", () => {
  const realPath = () => {
    throw new Error("too many links");
  };
  expect(judgeShell("cat a", { pathPolicy: { ...PATH_POLICY, realPath } })).toMatchObject({
    verdict: "deny",
    reason: expect.stringContaining("too many links"),
  });
});

describe("user rules", () => {
  const rules: Rule[] = [
    { command: "git push origin feature/*", verdict: "allow" },
    { command: "git push origin feature/frozen", verdict: "ask" },
    { command: "sudo apt-get install *", verdict: "allow" },
    { command: "rm -rf ~/cache/*", verdict: "allow" },
    { command: "make deploy", verdict: "deny", reason: "CI deploys" },
    { path: "~/shared/**", verdict: "allow" },
    { path: "scratch/**", verdict: "allow" },
    { path: "data/raw/**", verdict: "deny" },
    { path: "**/*.pem", verdict: "ask" },
    { path: "belay.yaml", verdict: "allow" },
    { tool: "mcp__mail__*", verdict: "ask" },
  ];

  test.each([
    ["git push origin feature/a/b", "allow"],
    ["timeout 60 /usr/bin/git push 'origin' feature/a", "allow"],
    ["git push origin feature/a --force", "ask"],
    ["git push origin feature/$NAME", "ask"],
    ["git push origin feature/frozen", "ask"],
    ["git push origin feature/a && git push origin main", "ask"],
    ["git push origin feature/a > ~/.bashrc", "ask"],
    ["sudo apt-get install jq", "allow"],
    ["rm -rf ~/cache/a", "allow"],
    ["rm -rf ~/cache/../notes", "ask"],
    ["sh -c './make deploy'", "deny"],
    ["make $TARGET", "deny"],
    ["echo make deploy", "allow"],
    ["cp a ~/shared/", "allow"],
    ["cat data/raw/a.csv", "deny"],
    ["rm -r data", "deny"],
    ["touch data/clean", "allow"],
    ["cat certs/a.pem", "ask"],
    ["touch belay.yaml", "deny"],
  ])("%s: %s", (command, verdict) => {
    expect(judgeShell(command, { rules }).verdict).toBe(verdict);
  });

  test("a rule keeps the grade, gives its reason, and waives the snapshot", () => {
    expect(judgeShell("git push origin feature/a", { rules }).grade).toBe("R1");
    expect(judgeShell("make deploy", { rules }).reason).toContain("CI deploys");
    expect(judgeShell("rm scratch/a b", { rules }).destroys).toEqual([`${WORKSPACE}/b`]);
  });

  test("a rule can name a tool", () => {
    expect(judgeCall({ tool: "mcp__mail__send", kind: "other", paths: [] }, { rules }).verdict).toBe("ask");
  });

  test("no rule overrides a role", () => {
    expect(judgeShell("git push origin feature/a", { rules, role: BUILT_IN_ROLES.planner }).verdict).toBe("deny");
  });
});
