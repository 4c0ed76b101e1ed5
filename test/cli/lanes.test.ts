import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { policyFor } from "../../src/config/policy.ts";
import { configOf } from "../../src/supervisor/config.ts";
import { makeProject, ROOT, scriptedLane } from "../kit/project.ts";
import { gate, open, withQueue } from "../kit/queue.ts";
import { MINUTE, supervisorOf } from "../kit/supervisor.ts";

const QUICK = {
  sandbox: "off",
  snapshots: { enabled: false },
  failures: { overloaded: { backoff: "0.01s", max_waits: 1 } },
};
const projectOf = (lanes, more = {}) => withQueue(makeProject({ config: { ...QUICK, lanes, ...more } }));
/** A plain program that runs its task as a shell script. */
const shell = (more = {}) => ({ agent: "command", command: ["sh", "-c", "{prompt}"], ...more });
const fail = (error) => ({ send: { type: "end", error } });
const BUSY = "echo 'API Error: 529 Overloaded' >&2; exit 1";
const logOf = (project) => project.read("../state/belay.log").trim().split("\n");

describe("a lane's breakers", () => {
  it("open on three provider failures however worded, log each refusal, and can be reset", async () => {
    const project = projectOf({ any: shell() }, { log_file: "../refusals.log" });
    const run = (script, ...flags) => project.belay(["run", "--agent", "any", "--json", "--prompt", script, ...flags]);
    for (const text of ["API Error: 529 Overloaded", "Rate limit reached", "API Error: Connection error."])
      await run(`echo '${text}' >&2; exit 1`);
    const held = await run("touch ran", "--no-wait", "--title", 'a\u2028b" agent=other');
    expect([held.code, held.json]).toMatchObject([
      5,
      { state: "queued", code: "AGENT_INFRA_CB_BLOCKED", retry_at: expect.any(String) },
    ]);
    const worker = await project.belay(["worker", "--once", "--no-wait"]);
    expect([worker.code, worker.stderr]).toEqual([
      5,
      expect.stringMatching(/waits for lane any, which keeps failing \(until /),
    ]);
    const [line, ...more] = project.read("../refusals.log").trim().split("\n");
    expect([line, more]).toEqual([
      expect.stringMatching(/^\d{4}-\S+Z AGENT_INFRA_CB_BLOCKED agent=any action=held .* title="a b\\" agent=other"/),
      [],
    ]);
    expect(held.stderr).toContain(line);

    const [breaker] = (await project.belay(["breaker", "list", "--json"])).json.breakers;
    expect(breaker).toMatchObject({ context: "infra:any", state: "open", error_count: 3 });
    await project.belay(["breaker", "record-success", "--context", "infra:any"]);
    expect((await project.belay(["status"])).stdout).toMatch(/infra:any +open for/);
    const waiting = project.drain();
    await project.belay(["breaker", "reset", "--context", "any"]);
    expect([(await waiting).code, project.exists("ran")]).toEqual([0, true]);
  });

  it("count a job once, however many attempts it made", async () => {
    const project = projectOf({ bot: scriptedLane([fail("API Error: 529 Overloaded")]) });
    const { code, json } = await project.belay(["run", "--agent", "bot", "--no-wait", "--json", "task"]);
    expect([code, json]).toMatchObject([
      5,
      { state: "queued", code: "llm_infra_failure_retry_deferred", attempts: [{}, {}] },
    ]);
    await project.belay(["resume", "last", "--no-wait"]);
    expect((await project.belay(["breaker", "list", "--json"])).json.breakers).toMatchObject([
      { state: "closed", error_count: 1 },
    ]);
    await project.belay(["breaker", "reset", "--context", "bot"]);
    expect((await project.show("last")).retry_at).toBeNull();
    expect(logOf(project)[0]).toContain("llm_infra_failure_retry_deferred agent=bot class=overloaded");
  });

  it("admit one probe, with its children, and free its place if it is cancelled", async () => {
    const project = projectOf({ a: shell({ breakers: { threshold: 1, cooldown: "0.1s" } }) });
    await project.belay(["run", "--agent", "a", BUSY]);
    const probe = await project.submit(
      "--agent",
      "a",
      "--role",
      "reviewer",
      `belay run --agent a true && touch "$HOME/asked"; ${gate("go")}`,
    );
    const next = await project.submit("--agent", "a", "--role", "reviewer", "true");
    const worker = project.drain();
    await expect.poll(() => project.exists("../user/asked")).toBe(true);
    expect((await project.show(next)).attempts).toEqual([]);
    await project.belay(["cancel", probe]);
    await worker;
    open(project, "go");
    expect([
      (await project.show(next)).state,
      (await project.belay(["breaker", "list", "--json"])).json.breakers,
    ]).toEqual(["done", []]);
  });
});

describe("routing", () => {
  it("takes a job to its lane's fallback, unless it has --no-fallback", async () => {
    const project = projectOf({ a: { agent: "command", command: ["./missing"], fallback: "b" }, b: shell() });
    const run = async (...flags) => (await project.belay(["run", "--agent", "a", "--json", ...flags, "true"])).json;
    expect(await run()).toMatchObject({ state: "done", lane: "b" });
    expect(await run("--no-fallback")).toMatchObject({ state: "failed", lane: "a" });
  });

  it("drops at submission with the reason, and can resume what it dropped", async () => {
    const project = projectOf({ a: shell({ when_open: "drop", breakers: { threshold: 1 } }) });
    await project.belay(["run", "--agent", "a", BUSY]);
    expect(await project.belay(["submit", "--agent", "a", "true"])).toMatchObject({
      code: 5,
      stderr: expect.stringMatching(/dropped: .*keeps failing/),
    });
    expect((await project.belay(["wait"])).code).toBe(5);
    await project.belay(["breaker", "reset", "--context", "infra:a"]);
    expect((await project.belay(["resume", "last"])).code).toBe(0);
  });
});

it("the example deployment loads, and refuses its portfolio lane a job that collects data", async () => {
  const project = withQueue(
    makeProject({ files: { "belay.yaml": readFileSync(join(ROOT, "examples/analysts/belay.yaml"), "utf8") } }),
  );
  const config = configOf(project.dir, process.env);
  const routeOf = (lane) =>
    policyFor(config, { target: { lane }, limits: {} })
      .route.map(({ name }) => name)
      .join(" ");
  expect(["codex", "cowork", "ron", "analyst-pm"].map(routeOf)).toEqual([
    "codex cowork ron",
    "cowork ron",
    "ron cowork",
    "analyst-pm",
  ]);
  expect(config.schedules.map(({ settings }) => config.lanes.get(settings.agent).lane.whenOpen)).toEqual(
    Array(5).fill("drop"),
  );

  const submit = (...args) => project.belay(["submit", "--agent", "analyst-pm", ...args, "task"]);
  for (const args of [
    ["--title", "시장 데이터 수집"],
    ["--needs", "data-collection"],
  ])
    expect(await submit("--role", "portfolio", ...args)).toMatchObject({
      code: 5,
      stderr: expect.stringContaining("needs data-collection"),
    });
  expect(await submit()).toMatchObject({ code: 5, stderr: expect.stringContaining("does not take the worker role") });
  expect(await project.jobs()).toEqual([]);

  const { scheduler, advance } = await supervisorOf(project);
  await scheduler().fireDue();
  advance(24 * 60 * MINUTE);
  await scheduler().fireDue();
  expect((await project.jobs()).map(({ lane, state }) => `${lane} ${state}`)).toEqual(
    config.schedules.map(({ settings }) => `${settings.agent} queued`),
  );
  const { checks } = (await project.belay(["doctor", "--json"])).json;
  expect(checks.filter(({ name }) => name.startsWith("schedule")).map(({ status }) => status)).toEqual(
    Array(5).fill("ok"),
  );
});
