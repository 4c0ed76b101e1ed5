import { hash } from "node:crypto";
import { expect, it } from "vitest";
import { makeProject } from "../kit/project.ts";
import { BUSY, DAY, reporting, shell, times } from "./kit.ts";

/** The command reads the real clock, so its jobs are from yesterday. */
const recently = (lanes) => reporting(lanes, { start: new Date(Date.now() - DAY).toISOString() });

it("shows one report in three ways, in which what users and agents wrote stays text", async () => {
  const { project, runAll } = await recently({ a: shell({ breakers: { threshold: 9 } }) });
  const title = `<script>alert("제목")</script> & \x1b[2J\u202e'`;
  await runAll("a", times(4, "true"), { title, checks: ["false '<img src=x>'"] });
  project.write("old.csv", 'lane,title,status,time\n"""><b>x",t,done,2025-01-01 10:00\n');
  const [text, json] = await Promise.all([
    project.belay(["report", "--compare", "old.csv", "--html", "page.html"]),
    project.belay(["report", "--json"]),
  ]);
  expect(json.json.lanes).toMatchObject([{ lane: "a", failure_rate: 1, streaks: [{ failures: 4, ongoing: true }] }]);
  expect(text.stdout).toMatch(/^a +4 +0 +4 +0 +0 +0 +100% +0%$/m);
  expect(text.stdout).toMatch(/^a +unknown +unknown +4 +4$/m);
  expect(text.stdout).toContain(`<script>alert("제목")</script> & \ufffd'`);

  const page = project.read("page.html");
  expect(page).toContain("&lt;script&gt;alert(&quot;제목&quot;)&lt;/script&gt; &amp; \ufffd&#39;");
  expect(page).toContain("&lt;img src=x&gt;");
  expect(page).toContain("&quot;&gt;&lt;b&gt;x");
  expect(page).toContain("100% of 4 jobs</title></circle>");
  expect(page).not.toMatch(/<(script|img|link|b)\b|https?:| style=|NaN|undefined/);
  const style = /<style>(.*)<\/style>/s.exec(page)[1];
  expect(page).toContain(`content="default-src 'none'; style-src 'sha256-${hash("sha256", style, "base64")}';`);
});

it("compares rates with an export, and leaves out what that cannot say", async () => {
  const { project, runAll } = await recently({ macro: shell({ when_open: "drop", breakers: { threshold: 1 } }) });
  await runAll("macro", ["true", BUSY, ...times(8, "true")]);
  const statuses = [...times(16, "done"), ...times(2, "failed"), ...times(2, "cancelled")];
  const rows = statuses.map((status, n) => `Macro,Briefing,${status},2025-03-${10 + n} 07:00`);
  project.write("old.csv", ["who,title,status,created_at", ...rows, "Macro,Briefing,done,soon"].join("\n"));

  const { json, stderr } = await project.belay([
    "report",
    "--compare",
    "old.csv",
    "--lane-column",
    "who",
    "--json",
    "--html",
    "page.html",
  ]);
  const rates = { jobs: 20, failure_rate: 2 / 18, completion: 0.8 };
  expect(json.comparison).toEqual({
    against: "export",
    from: "2025-03-10T07:00:00.000Z",
    to: "2025-03-29T07:00:00.000Z",
    total: rates,
    lanes: [{ lane: "macro", ...rates }],
    policy_changes: [],
    skipped: { count: 1, unit: "line", first: [{ at: 22, reason: expect.any(String) }] },
  });
  expect(json.warnings).toMatchObject([
    { lane: "macro", text: expect.stringContaining("80% of 20 jobs to 10% of 10") },
  ]);
  expect(stderr).toContain("1 row could not be read");
  expect(project.read("page.html")).toContain("1 row could not be read: line 22");
});

it("tells a newcomer that there are no jobs, and names the cause of bad input", async () => {
  const old = "lane,title,status,time\na,t,done,2025-01-01 10:00\n";
  const project = makeProject({ files: { "old.csv": old } });
  expect(await project.belay(["report", "--compare", "--html", "page.html"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("No jobs were submitted"),
  });
  expect(project.read("page.html")).toContain("No jobs were submitted");
  for (const [args, cause] of [
    [["--since", "30"], "with its unit"],
    [["--compare", "--table", "jobs"], "Name one"],
    [["--html", "no/page.html"], "no folder no"],
    [["--compare", "old.csv", "--html", "./old.csv"], "overwrite the export"],
  ]) {
    const { code, stdout, stderr } = await project.belay(["report", ...args]);
    expect([code, stdout, stderr.trim().split("\n")]).toEqual([2, "", [expect.stringContaining(cause)]]);
  }
  expect(project.read("old.csv")).toBe(old);
});
