import { expect, it } from "vitest";
import * as records from "../../src/server/records.ts";
import * as shapes from "../../src/server/shapes.ts";
import { describeOnBothStores } from "../kit/postgres.ts";
import { scriptedLane, scriptedProject, usage } from "../kit/project.ts";
import { enrol, startServer } from "../kit/serve.ts";

async function served(attempts, options, others = {}) {
  const project = scriptedProject(attempts, { ...options, config: { sandbox: "off", ...options.config } });
  const credentials = await enrol(project, others);
  const server = await startServer(project);
  const api = server.as(credentials.lead);
  /** Every answer is held against the shape that the OpenAPI document gives for it. */
  const checked = (shape, { status, json }) => {
    expect([status, json.error]).toEqual([200, undefined]);
    expect(shape.parse(json)).toEqual(json);
    return json;
  };
  const get = async (shape, path) => checked(shape, await api.get(path));
  const post = async (shape, path, body) => checked(shape, await api.post(path, body));
  return {
    project,
    server,
    credentials,
    api,
    get,
    post,
    submit: async (order = {}) =>
      (await post(shapes.submitted, "/api/jobs", { lane: "bot", prompt: "Do it.", ...order })).id,
    reaches: (id, state) => expect.poll(async () => (await api.get(`/api/jobs/${id}`)).json.job.state).toBe(state),
  };
}

describeOnBothStores("the API", (storeEnv) => {
  it("shows a held call with its steps, takes one decision on it, and tells of the change", async () => {
    const steps = [usage("a", 100), { sh: "echo one" }, usage("b", 50), { sh: "git push --force" }, { end: "Pushed." }];
    const { server, credentials, api, get, post, submit, reaches } = await served(
      [steps],
      { env: await storeEnv() },
      { junior: { maxGrade: "R1" } },
    );
    const events = (
      await fetch(`${server.url}/api/events`, { headers: { authorization: `Bearer ${api.token}` } })
    ).body.getReader();
    const nextEvent = async () => Buffer.from((await events.read()).value).toString();
    expect(await nextEvent()).toContain("event: change");
    const id = await submit();
    expect(await nextEvent()).toContain("event: change");

    await expect.poll(async () => (await get(shapes.inbox, "/api/inbox")).requests.length).toBe(1);
    const [request] = (await get(shapes.inbox, "/api/inbox")).requests;
    expect(request).toMatchObject({
      approval: { grade: "R2", action: { command: "git push --force" } },
      job: { id },
      steps: [{ event: { command: "echo one" } }],
    });
    const path = `/api/approvals/${request.approval.id}`;
    expect((await server.as(credentials.junior).post(`${path}/decision`, { approve: true })).status).toBe(403);
    await post(shapes.request, `${path}/decision`, { approve: true });
    expect((await api.post(`${path}/decision`, { approve: false })).status).toBe(409);
    await reaches(id, "done");
    expect((await get(shapes.request, path)).approval).toMatchObject({ state: "used", decided_by: "lead" });

    const detail = await get(shapes.jobDetail, `/api/jobs/${id}`);
    expect([detail.spend.map(({ tokens }) => tokens), detail.brief]).toEqual([
      [100, 150],
      expect.stringContaining("Do it."),
    ]);
    const { entries } = await get(shapes.entryPage, `/api/jobs/${id}/entries`);
    expect([entries.length, entries[0].event.by]).toEqual([detail.entry_count, "lead"]);

    await expect.poll(async () => (await api.get("/metrics")).text).toContain('belay_verdicts_total{verdict="ask"} 1');
    const metrics = (await api.get("/metrics")).text.split("\n");
    expect(metrics).toEqual(
      expect.arrayContaining([
        'belay_jobs{lane="bot",state="done"} 1',
        'belay_jobs{lane="bot",state="failed"} 0',
        'belay_tokens_total{lane="bot"} 150',
        'belay_verdicts_total{verdict="allow"} 1',
        "belay_hook_duration_seconds_count 8",
      ]),
    );
    await events.cancel();
  });

  it("takes a handoff's option only as it was seen, and rolls back only what was previewed", async () => {
    const attempts = [[{ sh: "echo new > a.txt" }, usage("a", 5000), { sh: "true" }], [{ end: "Done." }]];
    const options = { env: await storeEnv(), files: { "a.txt": "old\n" }, budget: { token_budget_per_task: 1000 } };
    const { project, api, get, post, submit, reaches } = await served(attempts, options);
    const id = await submit();
    await reaches(id, "blocked");
    const [{ job, items }] = (await get(shapes.inbox, "/api/inbox")).handoffs;
    const { letter: option } = items[0].options.find(({ action }) => action === "continue");
    expect((await api.post(`/api/jobs/${id}/resume`, { option, seen: job.created_at })).status).toBe(409);
    expect((await api.post(`/api/jobs/${id}/resume`)).json.error.message).toMatch(/Resume it with more tokens\.$/);
    await post(records.job, `/api/jobs/${id}/resume`, { option, tokens: 9000, seen: job.updated_at });
    await reaches(id, "done");

    expect((await get(shapes.diff, `/api/jobs/${id}/diff`)).patch).toContain("+new");
    const path = `/api/jobs/${id}/rollback`;
    const preview = await post(shapes.rollback, path);
    expect([preview.applied, preview.restored]).toEqual([false, ["a.txt"]]);
    expect((await api.post(path, { confirm: "another" })).status).toBe(409);
    expect(project.read("a.txt")).toBe("new\n");
    await post(shapes.rollback, path, { confirm: preview.digest });
    expect(project.read("a.txt")).toBe("old\n");
    await post(shapes.rollback, path, {
      scope: "undo",
      confirm: (await post(shapes.rollback, path, { scope: "undo" })).digest,
    });
    expect(project.read("a.txt")).toBe("new\n");
  });

  it("shows and resets lanes, pages and searches, and verifies and exports the trail", async () => {
    const down = { agent: "command", command: ["./belay.yaml"], fallback: ["bot"], breakers: { threshold: 1 } };
    const options = { env: await storeEnv(), config: { lanes: { down, idle: scriptedLane([]) } } };
    const { project, api, get, post, submit, reaches } = await served([[{ end: "Done." }]], options);
    const ids = [await submit({ lane: "down", title: "Résumé 100%" })];
    await expect
      .poll(async () => (await api.get("/metrics")).text)
      .toContain('belay_breaker_state{context="infra:down",kind="infra",lane="down",state="open"} 1');
    for (const title of ['Say "hi"', "보고서"])
      await reaches(ids[ids.push(await submit({ title, role: "Planner" })) - 1], "done");

    const lane = async () => (await get(shapes.lanes, "/api/lanes")).lanes.find(({ name }) => name === "down");
    const shut = await lane();
    expect(shut).toMatchObject({
      fallback: ["bot"],
      breakers: [{ state: "open", last_error: expect.stringContaining("not executable") }],
    });
    // As in `belay report`, the job counts for the lane that finished it.
    expect(shut).toMatchObject({ outcomes: { jobs: 0 }, fell_back: [{ to: "bot", jobs: 1 }] });
    await post(shapes.breakers, "/api/breakers/reset", { context: "down" });
    expect((await lane()).breakers).toEqual([]);
    await post(shapes.breakers, "/api/breakers/reset", { context: "idle" });

    async function all(shape, path, field) {
      const found = [];
      for (let cursor = ""; cursor !== null; ) {
        const page = await get(shape, `${path}&cursor=${encodeURIComponent(cursor)}`);
        found.push(...page[field]);
        cursor = page.next;
      }
      return found;
    }
    const jobs = async (query) => (await all(shapes.jobPage, `/api/jobs?limit=1&${query}`, "jobs")).map(({ id }) => id);
    expect(await jobs("")).toEqual(ids.toReversed());
    expect(await jobs("role=Planner&state=done&lane=bot")).toEqual([ids[2], ids[1]]);
    expect([await jobs("q=RÉSUMÉ"), await jobs("q=%25"), await jobs("q=보고"), await jobs(`q=${ids[1]}`)]).toEqual([
      [ids[0]],
      [ids[0]],
      [ids[2]],
      [ids[1]],
    ]);

    const entries = (query) => all(shapes.auditPage, `/api/audit?limit=7&${query}`, "entries");
    const exported = (await api.get("/api/audit/export")).text;
    const hashes = exported
      .trim()
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line).hash);
    expect((await entries("")).map(({ hash }) => hash).sort()).toEqual(hashes.sort());
    expect(await entries(`job=${ids[1]}&type=job.sub`)).toMatchObject([{ chain: ids[1], seq: 1 }]);
    expect(await entries('q="WHAT":"reset"')).toMatchObject([{ event: { by: "lead" } }]);
    expect(await get(shapes.verification, "/api/audit/verification")).toMatchObject({
      ok: true,
      entries: hashes.length,
    });
    const kept = await get(shapes.verification, "/api/audit/verification");
    await reaches(await submit(), "done");
    expect(await get(shapes.verification, "/api/audit/verification")).toEqual(kept);
    const fresh = await post(shapes.verification, "/api/audit/verification");
    expect(fresh.entries).toBeGreaterThan(kept.entries);
    expect(await get(shapes.verification, "/api/audit/verification")).toEqual(fresh);
    project.write("audit.jsonl", exported);
    expect((await project.belay(["audit", "verify", "audit.jsonl"])).code).toBe(0);
  });
});

it("takes a handoff's rollback only as it was previewed, and names what it kept", async () => {
  const attempts = [[{ sh: "echo new | tee a.txt b.txt" }, usage("a", 5000), { sh: "true" }]];
  const options = { files: { "a.txt": "old\n" }, budget: { token_budget_per_task: 1000 } };
  const { project, api, get, post, submit, reaches } = await served(attempts, options);
  const id = await submit();
  await reaches(id, "blocked");
  const { handoff } = await get(shapes.jobDetail, `/api/jobs/${id}`);
  const { letter: option } = handoff[0].options.find(({ action }) => action === "rollback");
  const preview = async () => (await post(shapes.rollback, `/api/jobs/${id}/rollback`)).digest;
  const stale = await preview();
  project.write("b.txt", "mine\n");
  expect((await api.post(`/api/jobs/${id}/resume`, { option, confirm: stale })).status).toBe(409);
  expect(project.read("a.txt")).toBe("new\n");
  expect(await post(records.job, `/api/jobs/${id}/resume`, { option, confirm: await preview() })).toMatchObject({
    state: "cancelled",
    reason: expect.stringContaining("Not rolled back: b.txt (someone else changed it since)"),
  });
  expect([project.read("a.txt"), project.read("b.txt")]).toEqual(["old\n", "mine\n"]);
});

it("refuses to resume a parked job, and names the request to decide", async () => {
  const { api, get, submit, reaches } = await served([[{ sh: "git push --force" }]], {
    config: { approvals: { wait: "1s" } },
  });
  const id = await submit();
  await reaches(id, "waiting");
  const [{ approval }] = (await get(shapes.inbox, "/api/inbox")).requests;
  const { status, json } = await api.post(`/api/jobs/${id}/resume`, { tokens: 10 });
  expect([status, json.error.message]).toEqual([409, expect.stringContaining(`request ${approval.id}`)]);
});

it("cuts a long patch, and a long answer in a list", async () => {
  const answer = "word ".repeat(400).trim();
  const { get, submit, reaches } = await served([[{ sh: "seq 300000 > big" }, { end: answer }]], {});
  const id = await submit();
  await reaches(id, "done");
  const { patch, cut } = await get(shapes.diff, `/api/jobs/${id}/diff`);
  expect([cut, Math.ceil(patch.length / 1000), patch.at(-1)]).toEqual([true, 1000, "\n"]);
  expect((await get(shapes.jobPage, "/api/jobs")).jobs[0].answer).toHaveLength(500);
  expect((await get(shapes.jobDetail, `/api/jobs/${id}`)).job.answer).toBe(answer);
});

it("resolves an effect of unknown outcome, and names the fault of a bad request", async () => {
  const { project, api, get, post } = await served([[]], {});
  await project.belay(["effects", "run", "--id", "mail/1", "--grade", "R0", "--", "sh", "-c", "kill -9 $PPID"]);
  expect((await get(shapes.inbox, "/api/inbox")).effects).toMatchObject([{ id: "mail/1", state: "unknown" }]);
  expect(await post(records.effect, "/api/effects/resolution", { id: "mail/1", done: true })).toMatchObject({
    state: "done",
  });

  const problems = [
    [await api.post("/api/jobs", { lane: "bot", prompt: " " }), 400, "prompt"],
    [await api.post("/api/jobs", { lane: "bot", prompt: "a", checks: ["true"] }), 400, "checks"],
    [await api.post("/api/jobs", { lane: "other", prompt: "a" }), 400, "other"],
    [await api.post("/api/jobs", []), 400, "one JSON object"],
    [await api.get("/api/jobs?state=busy"), 400, "queued"],
    [await api.get("/api/jobs?lane=%00"), 400, "NUL"],
    [await api.get("/api/jobs/ffffffff"), 404, "no job"],
    [await api.get("/api/approvals/ffffffff"), 404, "no request"],
    [await api.post("/api/breakers/reset", { context: "other" }), 404, "no such breaker"],
  ];
  for (const [{ status, json }, expected, words] of problems)
    expect([status, json.error.message]).toEqual([expected, expect.stringContaining(words)]);

  const document = (await api.get("/api/openapi.json")).text;
  const references = new Set([...document.matchAll(/"\$ref":"([^"]+)"/g)].map(([, path]) => path));
  expect(references).toEqual(
    new Set(Object.keys(JSON.parse(document).components.schemas).map((name) => `#/components/schemas/${name}`)),
  );
});
