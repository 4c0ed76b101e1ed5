import { rmSync } from "node:fs";
import { expect, it } from "vitest";
import { Authenticator } from "../../src/server/authenticator.ts";
import * as shapes from "../../src/server/shapes.ts";
import { bearerOf, signIn } from "../../src/supervisor/approvals/sign-in.ts";
import { landingProject } from "../kit/landing.ts";
import { describeOnBothStores } from "../kit/postgres.ts";
import { makeProject } from "../kit/project.ts";
import { sh, withQueue } from "../kit/queue.ts";
import { enrol, startServer } from "../kit/serve.ts";
import { HOUR, supervised } from "../kit/supervisor.ts";

const QUICK = { sandbox: "off", snapshots: { enabled: false } };

describeOnBothStores("a server of all projects", (storeEnv) => {
  it("runs every queue from any folder, and shows a limited credential only its own project", async () => {
    const lanes = { echo: { agent: "command", command: ["echo", "hello"] } };
    const shop = withQueue(makeProject({ config: { ...QUICK, lanes, project: "shop" }, env: await storeEnv() }));
    const { BELAY_HOME, BELAY_DATABASE_URL } = shop.env;
    const sibling = () => withQueue(makeProject({ config: QUICK, env: { BELAY_HOME, BELAY_DATABASE_URL } }));
    const [gone, late] = [sibling(), sibling()];
    const credentials = await enrol(shop, { clerk: { projects: ["shop"] } });
    const first = await shop.submit("--title", "Mend the cart", "--prompt", "Round the TOTAL up", "--agent", "echo");
    const old = (await gone.belay(["run", "--json", ...sh("true")])).json.id;
    rmSync(gone.dir, { recursive: true });
    const server = await startServer(shop, ["--all"], { cwd: shop.env.HOME });
    const [lead, clerk] = [server.as(credentials.lead), server.as(credentials.clerk)];
    const second = await late.submit(...sh("true"));
    const listed = async (client, query = "") => (await client.get(`/api/jobs${query}`)).json.jobs.map(({ id }) => id);

    await expect.poll(() => listed(lead, "?state=done")).toEqual([second, old, first]);
    const page = shapes.jobPage.parse((await lead.get("/api/jobs?limit=2")).json);
    expect([await listed(lead, `?cursor=${page.next}`), await listed(lead, "?q=total%20round")]).toEqual([
      [first],
      [first],
    ]);
    expect((await lead.get("/api/inbox")).json.projects).toContainEqual({ name: gone.dir, is_here: false });
    expect((await lead.get(`/api/jobs/${second}`)).json.job.project).toBe(late.dir);
    expect((await lead.post("/api/jobs", { lane: "echo", prompt: "x" })).json.error.message).toContain("?project=");
    expect((await lead.get("/metrics")).text).toContain('belay_jobs{project="shop",lane="echo",state="done"} 1');

    expect([await listed(clerk), await listed(clerk, `?q=${second}`)]).toEqual([[first], []]);
    const elsewhere = [`/jobs/${second}`, `/jobs/${second}/diff`, `/audit?job=${second}`, `/lanes?project=${late.dir}`];
    for (const path of elsewhere) expect((await clerk.get(`/api${path}`)).status, path).toBe(404);
    for (const path of ["/api/inbox", "/api/session", "/api/audit", "/api/branches", "/metrics"])
      expect((await clerk.get(path)).text, path).not.toContain(late.dir);
    expect((await clerk.post("/api/jobs", { lane: "echo", prompt: "x" })).json).toMatchObject({
      project: "shop",
      is_new: true,
    });

    const everywhere = async (...args) => (await shop.belay([...args, "--all", "--json"], { cwd: shop.env.HOME })).json;
    expect((await everywhere("status")).jobs.map(({ project }) => project)).toEqual([
      "shop",
      late.dir,
      gone.dir,
      "shop",
    ]);
    expect((await everywhere("status", second)).project).toBe(late.dir);
    const report = await everywhere("report");
    expect([report.total.jobs, report.projects.find(({ project }) => project === "shop").total.jobs]).toEqual([4, 2]);
    server.running.child.kill("SIGTERM");
    expect((await server.running.ended()).code).toBe(0);
  });
});

it("lands and discards only the work that was seen", async () => {
  const project = landingProject({ config: { sandbox: "off", checks: ["true"] } });
  const [moved, unwanted] = [await project.branch("touch one"), await project.branch("touch two")];
  const api = await (await startServer(project)).signIn();
  const { branches } = shapes.branches.parse((await api.get("/api/branches")).json);
  expect(branches).toEqual((await project.land()).json.branches);
  const { digest } = (await api.post(`/api/jobs/${unwanted}/discard`)).json;
  project.sh(`git branch -f belay/${moved} $(git commit-tree -p belay/${moved} -m later belay/${moved}^{tree})`);
  project.write(`${(await project.show(unwanted)).worktree.path}/notes`, "mine");

  await api.post("/api/landings", { branches: [{ id: moved, commit: branches[0].commit }] });
  await expect
    .poll(async () => shapes.landings.parse((await api.get("/api/landings")).json).landings)
    .toMatchObject([{ state: "ended", results: [{ id: moved, outcome: "changed" }] }]);
  expect((await api.post(`/api/jobs/${unwanted}/discard`, { confirm: digest })).status).toBe(409);
  expect([project.tree(), (await api.get("/api/branches")).json.branches[0].commit]).toEqual([
    "a.txt",
    project.sh(`git rev-parse belay/${moved}`),
  ]);
});

it("lets a link expire after 12 hours, and a sign-in after 30 days", async () => {
  const { rt, project } = await supervised({});
  const authenticator = new Authenticator({ rt, served: { only: project.dir }, trouble: () => {} });
  const proof = { link: { name: "lead", project: project.dir, alone: true } };
  async function signsInAfter(ms) {
    const code = authenticator.offerLink(proof);
    rt.clock.advance(ms);
    return authenticator.signIn(code, "here").then(
      () => true,
      () => false,
    );
  }
  expect([await signsInAfter(12 * HOUR - 1), await signsInAfter(12 * HOUR)]).toEqual([true, false]);

  const token = await signIn(rt, proof);
  rt.clock.advance(30 * 24 * HOUR - 1);
  expect(await bearerOf(rt, token)).toMatchObject({ name: "lead" });
  rt.clock.advance(1);
  expect(await bearerOf(rt, token)).toBeNull();
});
