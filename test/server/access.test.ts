import { request } from "node:http";
import { expect, it } from "vitest";
import { COMMAND_POLL, makeProject, scriptedProject } from "../kit/project.ts";
import { gate, open, sh, withQueue } from "../kit/queue.ts";
import { enrol, startServer } from "../kit/serve.ts";

const RIGHTS = ["viewer", "submitter", "approver"];

async function operationsOf(client) {
  const { paths } = (await client.get("/api/openapi.json")).json;
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { security }]) => ({
      method: method.toUpperCase(),
      path: path.replace("{id}", "00000000"),
      right: security[0]?.bearer[0],
    })),
  );
}

/** `fetch` will not send a Host or a Sec-Fetch header of the caller's own. */
function statusOf(url, headers, method = "GET") {
  return new Promise((resolve, reject) =>
    request(url, { method, headers }, (response) => resolve(response.resume().statusCode))
      .on("error", reject)
      .end(),
  );
}

it("refuses an anonymous caller and a job's token on every route but health and signing in", async () => {
  const project = withQueue(makeProject());
  const server = await startServer(project);
  const operations = await operationsOf(await server.signIn());
  expect(operations.filter(({ right }) => !right).map(({ path }) => path)).toEqual(["/health", "/api/session"]);
  expect(operations.length).toBeGreaterThan(20);
  const id = await project.submit(
    "--sandbox",
    "off",
    ...sh(`echo $BELAY_TOKEN > ../user/t; mv ../user/t ../user/token; ${gate("go")}`),
  );
  await expect.poll(() => project.exists("../user/token")).toBe(true);
  const job = server.as(project.read("../user/token").trim());

  const statuses = async (client) => {
    const all = [];
    for (const { method, path } of [...operations.filter(({ right }) => right), { method: "GET", path: "/other" }])
      all.push((await client.send(method, path)).status);
    return all;
  };
  expect(new Set(await statuses(server.as(null)))).toEqual(new Set([401]));
  expect((await server.as(null).post("/api/session", { secret: job.token })).status).toBe(401);
  // After ten, its tries are no longer even looked at.
  expect(new Set(await statuses(job))).toEqual(new Set([401, 429]));
  expect((await server.as(null).get("/health")).json).toEqual({ ok: true });
  open(project, "go");
  await project.reaches(id, { state: "done" });
});

it("gives each route only to those with its right, and to nobody who is revoked or of another project", async () => {
  const project = makeProject();
  const { lead, ...others } = await enrol(project, {
    viewer: { right: "viewer" },
    submitter: { right: "submitter" },
    stranger: { projects: ["other"] },
  });
  const server = await startServer(project);
  const operations = (await operationsOf(server.as(lead))).filter(({ right }) => right);
  expect(operations.filter(({ method, right }) => method === "POST" && right === "viewer")).toEqual([]);
  for (const own of ["viewer", "submitter"]) {
    for (const { method, path, right } of operations.filter(({ path }) => !/events|export|verification/.test(path))) {
      const { status } = await server.as(others[own]).send(method, path);
      expect([own, method, path, status === 403]).toEqual([
        own,
        method,
        path,
        RIGHTS.indexOf(right) > RIGHTS.indexOf(own),
      ]);
    }
  }
  const { message } = (await server.as(others.viewer).post("/api/jobs")).json.error;
  expect(message).toContain("a submitter's credential");
  expect((await server.as(others.stranger).get("/api/jobs")).status).toBe(401);

  const viewer = await server.signIn(others.viewer);
  const events = await fetch(`${server.url}/api/events`, { headers: { authorization: `Bearer ${viewer.token}` } });
  expect((await viewer.get("/api/session")).json).toMatchObject({ name: "viewer", right: "viewer" });
  const own = await project.belay(["approvers", "add", "other"], { env: { BELAY_CREDENTIAL: others.submitter } });
  expect([own.code, own.stderr]).toEqual([5, expect.stringContaining("Only an approver can enrol")]);
  await project.belay(["approvers", "revoke", "viewer"], { env: { BELAY_CREDENTIAL: lead } });
  expect((await viewer.get("/api/session")).status).toBe(401);
  // It resolves, since the stream has ended.
  expect(await events.text()).toContain("event: change");
});

it("signs in by its link once, keeps the sign-in over a restart, and ends it on request", async () => {
  const project = makeProject();
  const first = await startServer(project);
  const owner = await first.signIn();
  expect((await owner.get("/api/session")).json).toMatchObject({ right: "approver", limited_because: null });
  expect((await first.as(null).post("/api/session", { secret: first.link.split("/").at(-1) })).status).toBe(401);
  const taken = await project.belay(["serve", "--port", new URL(first.url).port]);
  expect([taken.code, taken.stderr]).toEqual([2, expect.stringContaining("the port is taken")]);
  first.running.child.kill("SIGTERM");
  expect((await first.running.ended()).code).toBe(0);

  const again = (await startServer(project)).as(owner.token);
  expect((await again.get("/api/jobs")).status).toBe(200);
  await enrol(project);
  expect((await again.get("/api/session")).json).toMatchObject({
    right: "submitter",
    limited_because: expect.stringContaining("enrolled"),
  });
  await again.send("DELETE", "/api/session");
  expect((await again.get("/api/jobs")).status).toBe(401);
});

it("gives no right to approve through a server that an agent could have started", async () => {
  const project = withQueue(scriptedProject([[{ sh: "git push --force" }]]));
  const running = project.run("--sandbox", "off");
  await expect
    .poll(async () => (await project.belay(["approvals", "--json"])).json.approvals.length, COMMAND_POLL)
    .toBe(1);
  const server = await startServer(project);
  const link = await server.signIn();
  const [{ approval, job }] = (await link.get("/api/inbox")).json.requests;
  const refused = await link.post(`/api/approvals/${approval.id}/decision`, { approve: true });
  expect([refused.status, refused.json.error.message]).toEqual([403, expect.stringContaining("A job was running")]);
  await link.post(`/api/jobs/${job.id}/cancel`);
  expect((await running).json.state).toBe("cancelled");

  const { lead } = await enrol(project);
  const vouched = await (await startServer(project, [], { env: { BELAY_CREDENTIAL: lead } })).signIn();
  expect((await vouched.get("/api/session")).json).toMatchObject({ name: "lead", right: "approver" });
});

it("refuses foreign hosts, other sites, large bodies and guessing", async () => {
  const project = makeProject();
  const { lead } = await enrol(project);
  const server = await startServer(project, ["--url", "https://belay.test"]);
  expect(server.link).toMatch(/^https:\/\/belay.test\/#\/sign-in\/\w{48}$/);
  const signedIn = await server.signIn(lead);
  const ask = (headers, path = "/api/jobs") =>
    statusOf(server.url + path, { authorization: `Bearer ${lead}`, ...headers });
  for (const headers of [
    {},
    { host: "localhost:1" },
    { host: "[::1]" },
    { host: "belay.test", origin: "https://belay.test" },
    { origin: server.url, "sec-fetch-site": "same-origin" },
  ])
    expect([headers, await ask(headers)]).toEqual([headers, 200]);
  for (const headers of [
    { host: "other.test" },
    { host: "belay.test.other.test" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
    { "sec-fetch-site": "same-site" },
  ])
    expect([headers, await ask(headers)]).toEqual([headers, 403]);
  expect(await ask({ host: "other.test" }, "/")).toBe(403);
  expect(await ask({ "sec-fetch-site": "cross-site" }, "/")).toBe(200);
  const page = await server.as(null).get("/");
  expect(page.headers.get("content-security-policy")).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect(await statusOf(`${server.url}/api/session`, { "content-length": 2_000_000 }, "POST")).toBe(413);

  const chunked = { method: "POST", body: new Blob([" ".repeat(1024 * 1024 + 1)]).stream(), duplex: "half" };
  expect((await fetch(`${server.url}/api/session`, chunked)).status).toBe(413);

  const guesses = await Promise.all(
    Array.from({ length: 30 }, (_, n) => server.as(null).post("/api/session", { secret: `belay_${n}` })),
  );
  expect(guesses.filter(({ status }) => status === 401)).toHaveLength(10);
  const limited = await server.as(null).post("/api/session", { secret: lead });
  expect([limited.status, Number(limited.headers.get("retry-after")) > 0]).toEqual([429, true]);
  expect((await signedIn.get("/api/jobs")).status).toBe(200);
});
