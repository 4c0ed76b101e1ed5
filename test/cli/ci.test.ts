import { expect, it } from "vitest";
import { makeProject } from "../kit/project.ts";

it("--config-ref takes both files from a commit, whatever the working tree says", async () => {
  const project = makeProject({ config: { checks: ["echo base-check"] }, files: { a: "" } });
  await project.exec([
    "sh",
    "-c",
    "git init -q -b base; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm base",
  ]);
  project.write("belay.yaml", "checks: []");
  project.write(".claude/agent-budget.yaml", "token_budget_per_task: 9999999");
  project.write("pkg/a/belay.yaml", "");
  const { json } = await project.belay(["run", "--json", "--config-ref", "base", "--", "true"], {
    cwd: project.path("pkg/a"),
  });
  expect([json.checks, json.limits.tokens]).toEqual([[{ command: "echo base-check", ok: true }], 500_000]);
  for (const ref of ["absent", "--help-all", ""]) {
    expect(
      await project.belay(["run", `--config-ref=${ref}`, "--summary", "out/s.md", "--", "touch", "ran"]),
    ).toMatchObject({ code: 2 });
    expect([project.exists("ran"), project.read("out/s.md")]).toEqual([
      false,
      expect.stringContaining("Cannot read settings"),
    ]);
  }
});

it("--summary keeps an agent's words as text, and its secrets out", async () => {
  const project = makeProject({ env: { DEPLOY_TOKEN: "very-secret-value" } });
  await project.belay([
    "run",
    "--summary",
    "../s.md",
    "--title",
    "t",
    "--",
    "sh",
    "-c",
    "printf '```\\n![x](http://example.com) %s' $DEPLOY_TOKEN",
  ]);
  expect(project.read("../s.md")).toMatch(
    /^## Belay job \w{8}: done\n.*\n````text\n```\n!\[x\]\S+ \[redacted\]\n````\n$/s,
  );
});

it.each([
  ["SIGTERM", "cancelled"],
  ["SIGKILL", "was killed"],
])("--summary is there after %s", async (signal, text) => {
  const project = makeProject();
  const running = project.belay(["run", "--summary", "../s.md", "--", "sh", "-c", "touch ready; sleep 600"]);
  await expect.poll(() => project.exists("ready")).toBe(true);
  running.child.kill(signal);
  await running;
  expect(project.read("../s.md")).toContain(text);
});

it("--summary adds to what the step and the job have written", async () => {
  const project = makeProject({ files: { "../s.md": "Before" } });
  await project.belay(["run", "--summary", "../s.md", "--", "sh", "-c", "echo During >> ../s.md"]);
  await project.belay(["run", "--summary", "../s.md", "--", "false"]);
  const summary = project.read("../s.md");
  expect(summary).toMatch(/^Before\n+During\n## Belay job \w{8}: done\n.*\n## Belay job \w{8}: failed\n/s);
  expect(summary).not.toContain("killed");
});
