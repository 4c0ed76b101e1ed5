import { readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { writeAudit } from "../../src/supervisor/audit/write.ts";
import { openRuntime } from "../../src/supervisor/runtime.ts";
import { button, describeInBrowser, hasFocus, overflowOf, PHONE, sees, tabTo, visit } from "../kit/browser.ts";
import { agentLog, makeProject, scriptedLane, scriptedProject, usage } from "../kit/project.ts";
import { enrol, startServer } from "../kit/serve.ts";

const ASKS = { sandbox: "off", rules: [{ command: "touch *", verdict: "ask" }] };

/** Queues a job without a sign-in, and gives its id. */
async function submit(project, lane, prompt, ...flags) {
  return (await project.belay(["submit", "--json", "--agent", lane, "--prompt", prompt, ...flags])).json.id;
}

const card = (page, name) => page.getByRole("article", { name });

async function giveCredential(within, credential) {
  await within.getByLabel("Credential", { exact: true }).fill(credential);
  await button(within, "Sign in").click();
}

describeInBrowser("the dashboard", (open) => {
  it("signs in once by link, and with a credential where more rights are needed", async () => {
    const project = scriptedProject([[{ sh: "touch one" }, { end: "Stopped short." }]], { config: ASKS });
    const { lead } = await enrol(project);
    const server = await startServer(project);
    const page = await open(server.link, { expected: /status of 401/ });
    await sees(page, "Nothing needs you");
    expect(page.url()).toBe(`${server.url}/#/`);

    await page.getByRole("link", { name: "Jobs", exact: true }).click();
    await sees(page, "No jobs yet");
    expect(await hasFocus(page.getByRole("main"))).toBe(true);
    await button(page, "New job").click();
    await page.getByLabel("Task", { exact: true }).fill("Touch a file");
    await page.getByLabel("Lane").last().selectOption("bot");
    await button(page, "Queue the job").click();
    await page.getByRole("heading", { level: 1, name: "Touch a file" }).waitFor();

    // With approvers enrolled the link cannot approve, and what was typed outlasts the change of sign-in.
    await visit(page, "/");
    await sees(page, "Approvers are enrolled");
    await page.getByLabel("Comment").fill("Not today");
    await button(page, "Deny").click();
    await giveCredential(page.getByRole("dialog"), lead);
    await button(page, "Signed in as lead").waitFor();
    await button(page, "Deny").click();
    await sees(page, /^Denied by lead\.Not today$/);
    await expect.poll(() => JSON.stringify(agentLog(project))).toContain("Not today");
    expect(project.exists("one")).toBe(false);

    const [{ id }] = (await server.as(lead).get("/api/jobs")).json.jobs[0].approvals;
    await button(page, "Signed in as lead").click();
    await button(page, "Sign out").click();
    await page.goto(server.link);
    await sees(page, "no unused link");
    await visit(page, `/requests/${id}`);
    await giveCredential(page, lead);
    await page.getByRole("heading", { name: `Request ${id}` }).waitFor();
    await sees(page, /^Denied by lead\.Not today$/);
  });

  it("approves a held call by keyboard, while nothing moves, and says when the server is gone", async () => {
    const other = { ...scriptedLane([{ sh: "touch two" }]), workspace: "b" };
    const bot = { ...scriptedLane([{ sh: "echo ready" }, { sh: "touch one" }, { end: "Touched." }]), workspace: "a" };
    const project = makeProject({ files: { "a/x": "", "b/x": "" }, config: { ...ASKS, lanes: { bot, other } } });
    const server = await startServer(project);
    const page = await open(server.link, { expected: /net::ERR_/ });
    await submit(project, "bot", "First");
    const [first, second] = [card(page, /First/), card(page, /Second/)];
    await sees(first, "echo ready");
    await sees(first, "touch one");
    await expect.poll(() => page.title()).toBe("(1) Needs you · Belay");

    await page.keyboard.press("Tab");
    expect(await hasFocus(button(page, "Skip to the content"))).toBe(true);
    await page.keyboard.press("Enter");
    await tabTo(page, first.getByLabel("Comment"));
    await page.keyboard.type("Go on");
    const place = await button(first, "Approve").boundingBox();
    await submit(project, "other", "Second");
    const nextPlace = await second.boundingBox();
    expect(await button(first, "Approve").boundingBox()).toEqual(place);
    expect(await hasFocus(first.getByLabel("Comment"))).toBe(true);

    await tabTo(page, button(first, "Approve"));
    await page.keyboard.press("Enter");
    await sees(first, /^Approved by .*\.Go on$/);
    await button(page, "Clear 1 settled").waitFor();
    expect(await second.boundingBox()).toEqual(nextPlace);
    expect(await hasFocus(first.getByRole("status"))).toBe(true);

    await first.getByRole("link", { name: "First" }).press("Enter");
    await sees(page, "The job is done");
    expect([project.exists("a/one"), project.exists("b/two")]).toEqual([true, false]);

    await visit(page, "/jobs?state=running");
    await page.getByRole("link", { name: "Second" }).click();
    await button(page, "Cancel").click();
    await button(page, "Cancel the job").click();
    await sees(page, "Withdrawn");
    await sees(page, "The job is cancelled");

    // A change of network makes the page connect again, which fails until the network is back.
    await page.context().setOffline(true);
    await page.evaluate(() => dispatchEvent(new Event("online")));
    await sees(page, "Disconnected");
    await page.context().setOffline(false);
    await sees(page, /^Live$/);
    server.running.child.kill("SIGKILL");
    await sees(page, "Disconnected");
  });

  it("shows what an agent wrote as text, and what cannot be seen by its code", async () => {
    const markup = `<img src=x onerror="document.title='taken'"><script>close()</script>`;
    const command = `touch 'safe\u202Etxt.sh' '\u001B[2K' '<b>${"w".repeat(150)}'`;
    const steps = [{ sh: `echo ${JSON.stringify(markup)} | tee '<i>.html'` }, { sh: command }, { end: markup }];
    const rules = [{ command: "touch * * *", verdict: "ask" }];
    const project = scriptedProject([steps], { config: { ...ASKS, rules } });
    const page = await open((await startServer(project)).link, { screen: PHONE });
    const id = await submit(project, "bot", markup, "--title", markup);
    async function staysText(text) {
      await sees(page.getByRole("main"), text);
      expect([await page.locator("main :is(img, script, b, i)").count(), await overflowOf(page)]).toEqual([0, 0]);
    }

    await staysText(markup);
    expect(await page.locator(".action").textContent()).toBe(
      command.replace("\u202E", "U+202E").replace("\u001B", "U+001B"),
    );
    await sees(page, "characters that cannot be seen");
    await button(page, "Deny").click();
    for (const [path, text] of [
      [`/jobs/${id}`, "The job is done"],
      [`/jobs/${id}?tab=diff`, "<i>.html"],
      [`/jobs/${id}?tab=brief`, "Job ID"],
      ["/jobs", "unknown"],
      ["/audit?q=onerror", "job.submitted"],
    ]) {
      await visit(page, path);
      await staysText(text);
    }
    await visit(page, `/jobs/${id}?tab=answer`);
    expect(await page.locator(".document").textContent()).toBe(markup);
    expect(await page.title()).not.toContain("taken");
  });

  it("keeps a page of a long timeline on the screen, and reaches the rest", async () => {
    const project = scriptedProject([[{ end: "Done." }]], { config: { sandbox: "off" } });
    const { id } = (await project.run()).json;
    const rt = await openRuntime(project.env);
    const key = { project: project.dir, id };
    const notices = Array.from({ length: 10_000 }, (_, index) => ({ type: "notice", text: `Notice ${index + 1}.` }));
    const note = (facts) => rt.store.write(key, (tx) => writeAudit(rt, tx, key, facts));
    for (let from = 0; from < notices.length; from += 500) await note(notices.slice(from, from + 500));
    const page = await open((await startServer(project)).link);
    const rows = page.locator(".timeline li");
    const holds = (text) => expect.poll(() => page.locator(".timeline").textContent()).toContain(text);

    await sees(page, "Nothing needs you");
    await visit(page, `/jobs/${id}`);
    await holds("Notice 10000.");
    await note([{ type: "notice", text: "One more." }]);
    await rt.store.close();
    await holds("One more.");
    expect(await rows.count()).toBe(500);
    await page.locator(".pager").getByText("First").click();
    await holds("Submitted by");
    await page.locator(".pager").getByText("Later").click();
    await holds("Notice 900.");
    expect(await rows.count()).toBe(500);

    // The oldest entries lie several of the server's windows back.
    await visit(page, "/audit?type=job.submitted");
    await sees(page, "Submitted by");
  });

  it("pages a long diff, sends a handoff's words on Enter, and tells of broken settings", async () => {
    const attempts = [
      [{ sh: "seq 300000 > big" }, usage("a", 5000), { sh: "true" }],
      [usage("b", 5000), { sh: "true" }],
    ];
    const project = scriptedProject(attempts, { config: { sandbox: "off" }, budget: { token_budget_per_task: 1000 } });
    const { id } = (await project.run()).json;
    const page = await open((await startServer(project)).link, { expected: /status of 409/ });
    await page.getByLabel("Your own words").fill("Go on");
    expect(await button(page, "Send and continue").getAttribute("aria-disabled")).toBe("true");
    await page.getByLabel("More tokens").fill("10");
    await page.keyboard.press("Enter");
    await expect.poll(() => JSON.stringify(agentLog(project))).toContain("Go on");
    await expect.poll(() => page.getByRole("article").count()).toBe(2);

    await visit(page, `/jobs/${id}?tab=diff`);
    await expect.poll(() => page.locator(".diff-line").count()).toBe(1000);
    await button(page, "Show more").click();
    await expect.poll(() => page.locator(".diff-line").count()).toBe(2000);

    await visit(page, "/lanes");
    const settings = project.read("belay.yaml");
    project.write("belay.yaml", "lanes: [");
    await sees(page, "The settings cannot be read");
    await page.getByText("Fallback map").waitFor({ state: "detached" });
    expect(await page.getByText("not in the settings").count()).toBe(0);
    project.write("belay.yaml", settings);
    await page.getByText("The settings cannot be read").waitFor({ state: "detached" });

    await visit(page, "/");
    await button(page, /Roll back/).click();
    await sees(page.getByRole("dialog"), "This is a preview");
    project.write("big", "mine");
    await button(page, "Roll back and cancel").click();
    await sees(page.getByRole("dialog"), "no longer what was previewed");
  });

  it.each([
    ["a job's page", "Done.", "Roll back 1 path"],
    ["a handoff", null, "Roll back and cancel"],
  ])("spares a file that may be the person's, in a rollback from %s", async (_, answer, confirm) => {
    const steps = [{ sh: "sh make.sh" }, ...(answer ? [{ end: answer }] : [usage("a", 5000), { sh: "true" }])];
    const project = scriptedProject([steps], { config: { sandbox: "off" }, budget: { token_budget_per_task: 1000 } });
    project.write("make.sh", "touch built notes");
    const { id } = (await project.run()).json;
    const page = await open((await startServer(project)).link);
    if (answer) await visit(page, `/jobs/${id}`);
    await button(page, /Roll back/).click();
    const tick = page.getByLabel("Keep notes as it is");
    await tick.check();
    await sees(page.getByRole("dialog"), "You asked for that");
    expect(await hasFocus(tick)).toBe(true);
    await button(page, confirm).click();
    await expect.poll(() => project.exists("built")).toBe(false);
    expect(project.exists("notes")).toBe(true);
  });

  it("is filled by the demo, whose jobs can all be steered from a phone", async () => {
    const project = makeProject();
    const demo = project.belay(["demo", "--serve", "--json"]);
    await expect.poll(() => demo.output.stdout || demo.child.exitCode !== null).toBeTruthy();
    const page = await open(JSON.parse(demo.output.stdout).sign_in_link, { screen: PHONE, expected: /net::ERR_/ });
    const [folder] = readdirSync(project.env.TMPDIR).filter((name) => name.startsWith("belay-demo-"));
    const inDemo = (path) => `${project.env.TMPDIR}/${folder}/${path}`;
    async function fits(...texts) {
      for (const text of texts) await sees(page, text);
      expect(await overflowOf(page)).toBe(0);
    }
    async function openJob(title) {
      await visit(page, `/jobs?q=${title}`);
      await page.getByRole("link", { name: title }).click();
    }

    await fits("R2 · irreversible", "Recommended", "refund-1042", "login:spare");
    await button(card(page, /Release/), "Approve").click();
    await button(card(page, /ranking/), /Recommended/).click();
    await button(card(page, /refund-1042/), "It happened").click();
    await button(card(page, /login:spare/), "Reset the breaker").click();
    await fits("Approved by", "You chose option A", "Recorded as done", "The breaker is closed", "needs you");

    await visit(page, "/jobs");
    await fits(
      "Version 2.4.0 is pushed",
      "The best hit now comes first",
      "sends no idempotency key",
      "takes a discount",
    );
    const main = (repository) => readFileSync(inDemo(`${repository}/refs/heads/main`), "utf8");
    expect(main("origin.git")).toBe(main("project/release/.git"));
    await openJob("Plan");
    await fits("the planner role may not");
    await openJob("Document");
    await page.getByRole("img", { name: /Tokens over time: .* of a limit of 200k/ }).waitFor();

    const cart = () => readFileSync(inDemo("project/shop/src/cart.mjs"), "utf8");
    await openJob("Add discount codes");
    await page.getByRole("link", { name: "Diff" }).click();
    await fits("PERCENT_OFF");
    await button(page, "Roll back").click();
    await sees(page.getByRole("dialog"), "src/discounts.mjs");
    expect(cart()).toContain("discount");
    await button(page, "Roll back 3 paths").click();
    await fits("2 restored, 1 removed");
    expect(cart()).not.toContain("discount");
    await button(page, "Undo").click();
    await button(page, "Bring back 3 paths").click();
    await sees(page, "The rollback is undone");
    expect(cart()).toContain("discount");
    await button(page, "Done").click();
    await expect.poll(() => hasFocus(button(page, "Roll back"))).toBe(true);

    await visit(page, "/lanes");
    await fits("infra:primary", "529 Overloaded", /\d+m.* left/, "1 job fell back to backup");
    await page.getByRole("list", { name: "Fallbacks of primary" }).waitFor();
    const primary = page.getByRole("region", { name: "Lane primary" });
    await button(primary, "Reset").click();
    await button(page, "Reset the breaker").click();
    await sees(primary, "was reset");
    await button(primary, "Reset").waitFor({ state: "detached" });
    expect(await hasFocus(primary.getByRole("status"))).toBe(true);
    await visit(page, "/review");
    await fits("Write a README", "needs a look");
    await visit(page, "/audit");
    await page.getByLabel("Search the entries").fill("--force");
    await fits("The record is intact", "approval.decided");
    await page.waitForURL(/#\/audit\?q=--force$/);
    await Promise.all([
      page.waitForResponse((response) => response.request().method() === "POST" && response.ok()),
      button(page, "Verify").click(),
    ]);
    await fits("The record is intact");
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export").click()]);
    expect(readFileSync(await download.path(), "utf8")).toContain("approval.decided");

    demo.child.kill("SIGINT");
    expect([(await demo).code, readdirSync(project.env.TMPDIR)]).toEqual([0, []]);
    expect(demo.output.stderr).not.toContain("supervisor ended");
  });
});
