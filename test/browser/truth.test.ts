// A card acts only on what the person saw, and the screen says only what is so.
import { expect, it } from "vitest";
import { revokeApprover } from "../../src/supervisor/approvals/approvers.ts";
import { serveScript } from "../../src/supervisor/breakers/script.ts";
import { configOf } from "../../src/supervisor/config.ts";
import { openRuntime } from "../../src/supervisor/runtime.ts";
import { button, describeInBrowser, sees, visit } from "../kit/browser.ts";
import { describeOnPostgres } from "../kit/postgres.ts";
import { agentLog, makeProject, scriptedLane, scriptedProject, usage } from "../kit/project.ts";
import { gate, open as openGate, withQueue } from "../kit/queue.ts";
import { enrol, startServer } from "../kit/serve.ts";

const QUICK = { sandbox: "off", snapshots: { enabled: false } };
const REFUSALS = /status of 40[0139]|net::ERR_/;
const card = (page, name) => page.getByRole("article", { name });

async function inStore(project, work) {
  const rt = await openRuntime(project.env);
  return work(rt).finally(() => rt.store.close());
}

/** Keeps the page from hearing of changes, as a sleeping phone is. It returns the function that ends that. */
async function freeze(page) {
  await page.route("**/api/inbox*", (route) => route.abort());
  return () => page.unroute("**/api/inbox*");
}

describeInBrowser("the dashboard's truth", (open) => {
  /** Serves the project, and opens the page as this approver. */
  async function openAs(project, name, others = {}) {
    const credentials = await enrol(project, others);
    const server = await startServer(project, [], { env: { BELAY_CREDENTIAL: credentials[name] } });
    const page = await open(server.link, { expected: REFUSALS });
    await button(page, `Signed in as ${name}`).waitFor();
    return { page, credentials, api: server.as(credentials.lead) };
  }

  describeOnPostgres("stale cards", (storeEnv) => {
    it("settle no later run of an effect, and pass off no other decision as one's own", async () => {
      const config = { ...QUICK, approvals: { expires: "1h" }, rules: [{ tool: "effect:sh", verdict: "allow" }] };
      const project = makeProject({ config, env: await storeEnv() });
      const pay = () => project.belay(["effects", "run", "--id", "pay", "--", "sh", "-c", "kill -9 $$"]);
      const ask = (id) => project.belay(["effects", "run", "--id", id, "--", "echo", id]);
      await Promise.all([pay(), ask("mail"), ask("post")]);
      const { page, api, credentials } = await openAs(project, "lead", { deputy: {} });
      await card(page, /pay/).waitFor();
      const [mail, post] = ["mail", "post"].map((name) => card(page, new RegExp(`Effect ${name}`)));
      const { requests } = (await api.get("/api/inbox")).json;
      const idOf = (effect) => requests.find(({ approval }) => approval.effect === effect).approval.id;

      const thaw = await freeze(page);
      await api.post("/api/effects/resolution", { id: "pay", done: false });
      await pay();
      const comment = ["--comment", "word ".repeat(300)];
      await project.belay(["approve", idOf("mail"), ...comment], { env: { BELAY_CREDENTIAL: credentials.deputy } });
      await button(card(page, /pay/), "It did not happen").click();
      await sees(page, "may have run again");
      await button(mail, "Deny").click();
      await sees(mail, "already approved by deputy");
      await thaw();
      await inStore(project, (rt) => revokeApprover(rt, project.dir, "deputy", credentials.lead));
      await sees(mail, /^No longer valid: deputy approved it.* Your own answer did not go through/);
      expect((await api.get("/api/inbox")).json.effects).toHaveLength(1);
      await expect.poll(() => card(page, /pay/).count()).toBe(2);

      await button(post, "Always allow").click();
      await page.getByRole("dialog").getByRole("textbox").fill("effect:echo");
      await button(page, "Approve and add the rule").click();
      await sees(post, "Approved by lead");
      await inStore(project, (rt) =>
        rt.store.write({ project: "", id: "" }, async ({ db }) => {
          const row = await db.selectFrom("approvals").selectAll().where("id", "=", idOf("post")).executeTakeFirst();
          const value = row.value.replace(/("state":"granted","expiresAtMs":)\d+/, "$11");
          await db.updateTable("approvals").set({ value }).where("id", "=", row.id).execute();
        }),
      );
      await sees(post, "Expired unused");
      await page.getByRole("link", { name: "Rules" }).click();
      await sees(page, "effect:echo");
      await button(page, "Remove").click();
      await sees(page, "No approver has added a rule");

      await inStore(project, (rt) =>
        rt.store.write({ project: "", id: "" }, ({ db }) =>
          db.updateTable("sign_ins").set({ expires_at: 1 }).execute(),
        ),
      );
      await page.reload();
      await sees(page, "Your sign-in has ended");
    });
  });

  it("takes an answer to each of a handoff's questions, within the approver's grade", async () => {
    const question = (problem, ...options) =>
      `  - problem: ${problem}\n    recommendations:\n${options.map((each) => `      - "${each}"\n`).join("")}`;
    const answer = `blocked:\n${question("Which table?", "option_A: Keep the table | risk: R0", "option_B: Drop the table | risk: R2")}${question("Which name?", "option_A: Call it orders | risk: R0")}`;
    const project = withQueue(
      scriptedProject([[{ end: answer }], [{ sh: gate("go") }, { end: "Done." }]], { config: QUICK }),
    );
    const { id } = (await project.run()).json;
    const { page, credentials, api } = await openAs(project, "junior", { junior: { maxGrade: "R1" } });
    const asJunior = {
      method: "POST",
      headers: { authorization: `Bearer ${credentials.junior}` },
      body: '{"option":"B"}',
    };
    expect((await fetch(new URL(`/api/jobs/${id}/resume`, page.url()), asJunior)).status).toBe(403);
    await button(page, /Drop the table/).click();
    await sees(page.getByRole("dialog"), "junior may decide up to R1");
    await page.keyboard.press("Escape");

    await page.getByLabel("Your own words").fill("Be quick");
    await button(page, /^A Keep the table/).click();
    await button(page, /Call it orders/).click();
    expect((await api.get(`/api/jobs/${id}`)).json.job.state).toBe("blocked");
    await button(page, "Send and continue").click();
    await expect.poll(() => JSON.stringify(agentLog(project))).toMatch(/Keep the table.*Call it orders.*Be quick/);

    await visit(page, `/jobs/${id}`);
    await page.getByLabel("Message to the agent").fill("And add a test");
    await button(page, "Send").click();
    await sees(page, "yet to read 1 message");
    openGate(project, "go");
    await sees(page, "The job is done");
    expect(JSON.stringify(agentLog(project))).toContain("And add a test");
  });

  it("keeps a new job's form, and says so when an earlier version did arrive", async () => {
    const project = scriptedProject([[{ end: "Done." }]], { config: QUICK });
    const { page, api } = await openAs(project, "lead");
    await visit(page, "/jobs?state=odd");
    await sees(page, "must be one of: queued");
    await visit(page, "/jobs");
    await button(page, "New job").click();
    await page.getByLabel("Task", { exact: true }).fill("First words");
    await page.keyboard.press("Escape");
    project.write("belay.yaml", { ...QUICK, lanes: { later: scriptedLane([{ end: "Done." }]) } });
    await button(page, "New job").click();
    await page.getByRole("dialog").getByLabel("Lane").selectOption("later");

    await page.route("**/api/jobs?*", async (route) =>
      route.request().method() === "POST" ? route.fetch().then(() => route.abort()) : route.continue(),
    );
    await button(page, "Queue the job").click();
    await sees(page, "may have done this all the same");
    await page.unrouteAll({ behavior: "wait" });
    await page.getByRole("dialog").getByRole("textbox", { name: "Task" }).fill("Better words");
    await button(page, "Queue the job").click();
    await sees(page, "An earlier version of this form did arrive");
    await button(page, "Queue this version").click();
    await page.getByRole("heading", { level: 1, name: "Better words" }).waitFor();
    expect((await api.get("/api/jobs")).json.jobs.map(({ title }) => title)).toEqual(["Better words", "First words"]);
    await page.getByRole("link", { name: "Diff" }).click();
    await page.getByRole("heading", { name: "No changes" }).waitFor();

    await page.route("**/api/audit?*", () => {});
    await visit(page, "/audit");
    await sees(page, "Belay is slow to answer");
    await page.unrouteAll({ behavior: "ignoreErrors" });
  });

  it("gives on Lanes the report's rates, with retried, rerouted and cancelled jobs, and says what holds a lane", async () => {
    const fails = (error) => [{ send: { type: "end", error } }];
    const lanes = {
      shaky: scriptedLane(fails("The tool broke"), [{ end: "Done." }]),
      stuck: scriptedLane([{ end: "blocked:\n  - problem: No key" }]),
      spent: { ...scriptedLane(fails("Credit balance is too low")), fallback: "shaky", account: "team" },
      sibling: { ...scriptedLane([]), account: "team" },
      capped: { ...scriptedLane([usage("a", 5000), { end: "Done." }]), daily_tokens: 1000 },
      limited: scriptedLane(fails("API Error: 429 rate limit. Try again in 3000 seconds")),
    };
    const project = withQueue(makeProject({ config: { ...QUICK, lanes } }));
    await project.belay(["cancel", await project.submit("--agent", "shaky", "Unwanted")]);
    const { page, api } = await openAs(project, "lead");
    for (const lane of ["shaky", "stuck", "spent", "capped", "limited"])
      await api.post("/api/jobs", { lane, prompt: `On ${lane}` });
    const states = async () =>
      (await api.get("/api/jobs")).json.jobs.map(({ state, retry_at }) => (retry_at ? "held" : state));
    await expect.poll(states).toEqual(["held", "done", "done", "blocked", "done", "cancelled"]);
    await project.belay(["breaker", "record-error", "--context", "spent", "--message", "of a script"]);

    await visit(page, "/lanes");
    const lane = (name) => page.getByRole("region", { name: `Lane ${name}` });
    const { lanes: reported } = (await project.belay(["report", "--since", "24h", "--json"])).json;
    const rated = reported.filter(({ failure_rate }) => failure_rate !== null);
    expect(rated.map(({ lane: name, failure_rate }) => [name, failure_rate]).sort()).toEqual([
      ["capped", 0],
      ["shaky", 0],
      ["stuck", 1],
    ]);
    for (const { lane: name, failure_rate, done, failed } of rated)
      await sees(lane(name), `${failure_rate * 100}% failed, of ${done + failed} job`);
    await sees(lane("capped"), /Held until .*lane capped has used its daily/);
    await sees(lane("limited"), /Held until .*limiting requests/);
    await sees(lane("sibling"), /Held until .*as lane spent has found/);

    await button(page.locator(".lane", { hasText: "Scripts' breakers" }), "Reset").click();
    await button(page, "Reset the breaker").click();
    await sees(page, "spent was reset");
    await project.belay(["breaker", "reset", "--context", "spent"]);
    expect((await api.get("/api/lanes")).json.lanes.find(({ name }) => name === "spent").holds).toHaveLength(1);
    await lane("spent").getByRole("link", { name: "1 job fell back to shaky" }).click();
    await expect.poll(() => page.locator(".jobs a").allTextContents()).toEqual(["On spent"]);
  });

  it("shows a job's whole commands, its children's spend and its diff as it is, and finds in Audit what Audit shows", async () => {
    const long = `echo ${"x".repeat(150)} > one; rm -f never-there`;
    const child = scriptedLane([usage("c", 7000), { end: "Done." }]);
    const delegate = { run: "belay wait $(belay submit --agent child --role planner Look)" };
    const steps = [usage("a", 1000), delegate, { sh: long }, { sh: "echo b > one" }, { sh: "git push --force" }];
    const project = withQueue(
      scriptedProject([[...steps, { end: "Done." }]], { config: { sandbox: "off", lanes: { child } } }),
    );
    const { page, api } = await openAs(project, "lead");
    const { id } = (await api.post("/api/jobs", { lane: "bot", title: "Tidy", prompt: "Sweep the cellar" })).json;
    await button(page, "Deny").click();
    await visit(page, "/jobs?q=cellar");
    await page.getByRole("link", { name: "Tidy" }).click();
    for (const text of ["The job is done", long]) await sees(page, text);
    await page.getByRole("img", { name: /Tokens over time: 8k/ }).waitFor();

    await page.getByRole("link", { name: "Diff" }).click();
    await sees(page.locator(".diff"), /^b$/);
    await project.belay(["rollback", id, "--scope", "last_operation", "--yes"]);
    await sees(page.locator(".diff"), "xxxx");

    const rows = () => page.locator(".entries li").allTextContents();
    await visit(page, "/audit?q=Denied by lead");
    await expect.poll(rows).toEqual([expect.stringMatching(/Denied by lead: git push --force.*Tidy/)]);
    await visit(page, "/audit?q=Approved");
    await sees(page, "No entry matches");
    await visit(page, "/audit?q=git push&type=result");
    await expect.poll(rows).toEqual([expect.stringContaining("Did not run: git push")]);
  });

  it("calls none of over 50 waiting items settled, keeps a breaker's card current, and comes back to the same place", async () => {
    const project = makeProject({ config: QUICK });
    const escalate = (contexts, message = "first error") =>
      inStore(project, async (rt) => {
        const scope = {
          project: project.dir,
          root: project.dir,
          defaults: async () => configOf(project.dir, project.env),
        };
        for (const context of contexts)
          await serveScript({ ...rt, log: () => {} }, scope, {
            verb: "error",
            context,
            message,
            chosen: { strategy: "escalation" },
          });
      });
    await escalate(Array.from({ length: 50 }, (_, index) => `sync-${index + 10}`));
    const { page } = await openAs(project, "lead");
    await card(page, /sync-59/).waitFor();
    await escalate(["a-1", "a-2", "sync-10"], "second error");
    await sees(card(page, /sync-10/), "second error");
    await expect.poll(() => page.title()).toBe("(52) Needs you · Belay");
    expect([await page.locator(".need").count(), await page.locator(".settled").count()]).toEqual([52, 0]);
    await button(card(page, /sync-10/), "Reset the breaker").click();
    await sees(card(page, /sync-10/), "The breaker is closed.");
    await sees(card(page, /sync-10/), /^ ?closed$/);
    expect(
      await card(page, /sync-10/)
        .getByText("second error")
        .count(),
    ).toBe(0);

    await visit(page, "/audit");
    await button(page, "Show older").click();
    const row = page.locator(".entries li").nth(52);
    await row.scrollIntoViewIfNeeded();
    const place = await row.boundingBox();
    await visit(page, "/jobs");
    await sees(page, "No jobs yet");
    await page.goBack();
    await expect.poll(() => row.boundingBox()).toEqual(place);
  });
});
