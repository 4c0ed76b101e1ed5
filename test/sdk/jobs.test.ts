import { describe, expect, it } from "vitest";
import { waitBeforeRetry } from "../../src/core/step-policy.ts";
import { libraryProject, service } from "../kit/library.ts";

const never = () => new Promise(() => {});
const codeOf = (promise) =>
  promise.then(
    () => "ok",
    ({ code }) => code,
  );

describe("a supervised loop", () => {
  it("is stopped at its budget, and taken up under its key after a person adds to that", async () => {
    const project = await libraryProject();
    const belay = await project.open();
    let replies = 0;
    const run = () =>
      belay.supervise({ prompt: "Think.", key: "k", tokens: 1000 }, async (job) => {
        while (replies < 5) {
          await job.proceed();
          await job.usage({ inputTokens: 400, outputTokens: 0, model: "claude-haiku-4-5" });
          replies++;
        }
        return job.message;
      });
    expect([(await run()).job, replies]).toMatchObject([
      { state: "blocked", signal: "tokens", usage: { tokens: 1200, cost_usd: 0.0012 } },
      3,
    ]);
    expect([(await run()).job.state, replies]).toEqual(["blocked", 3]);
    expect((await project.belay(["resume", "last", "--tokens", "1000", "--message", "Go on."])).code).toBe(0);
    expect((await project.drain()).json.jobs).toEqual([]);
    expect(await run()).toMatchObject({ value: "Go on.", job: { state: "done", usage: { tokens: 2000 } } });
  });

  it("ends at its time, on its signal or on cancel, though its code never returns", async () => {
    const project = await libraryProject();
    const belay = await project.open();
    const stop = new AbortController();
    const signals = [];
    const hang = (then) => (job) => Promise.all([signals.push(job.signal), then(job), never()]);
    const cancel = (job) => project.belay(["cancel", job.id]);
    const jobs = await Promise.all([
      belay.supervise(
        { prompt: "a", timeMs: 300 },
        hang(() => {}),
      ),
      belay.supervise(
        { prompt: "b", signal: stop.signal },
        hang(() => stop.abort()),
      ),
      belay.supervise({ prompt: "c" }, hang(cancel)),
    ]);
    expect([jobs.map(({ job }) => job.state), signals.map(({ aborted }) => aborted)]).toEqual([
      ["blocked", "cancelled", "cancelled"],
      [true, true, true],
    ]);
  });

  it("holds its role, for calls, effects and children, and throws its own errors", async () => {
    const project = await libraryProject();
    const belay = await project.open();
    const { value } = await belay.supervise({ prompt: "Plan.", role: "planner" }, async (job) => [
      await codeOf(job.call({ tool: "read", kind: "read", paths: ["a"] }, () => "")),
      await codeOf(job.call({ tool: "sh", command: "touch a" }, never)),
      await codeOf(belay.effect({ id: "a", payload: 1, grade: "R0" }, never)),
      await codeOf(belay.submit({ prompt: "Edit.", role: "worker" })),
      await codeOf(job.usage({ inputTokens: Number.NaN, outputTokens: 1 })),
    ]);
    expect(value).toEqual(["ok", "denied", "denied", "refused", "bad_usage"]);
    await expect(belay.supervise({ prompt: "Fail." }, () => Promise.reject(new TypeError("a bug")))).rejects.toThrow(
      TypeError,
    );
    expect(await project.show("last")).toMatchObject({ state: "failed", reason: "a bug" });
  });

  it("with a role that writes is checked and can be rolled back", async () => {
    const project = await libraryProject({ config: { checks: ["test -e made"] } });
    const belay = await project.open();
    const { job } = await belay.supervise({ prompt: "Make.", role: "worker" }, (own) =>
      own.call({ tool: "write", kind: "write", paths: ["made"] }, () => project.write("made", "x")),
    );
    expect([job.state, (await belay.rollback(job.id)).removed, project.exists("made")]).toEqual([
      "done",
      ["made"],
      false,
    ]);
  });

  it("keeps its spend when its process is killed", async () => {
    const project = await libraryProject();
    const code = (end) => `import { openBelay } from "belay-agents";
      const belay = await openBelay();
      const { job } = await belay.supervise({ prompt: "a", key: "k" }, async (job) => { await job.usage({ inputTokens: 7, outputTokens: 0 }); ${end} });
      console.log(job.state, job.usage.tokens);`;
    await project.node(code('process.kill(process.pid, "SIGKILL")'));
    expect((await project.node(code(""))).stdout).toBe("done 14\n");
  });
});

describe("a step", () => {
  const get = (url) => async (signal) => {
    const response = await fetch(url, { signal });
    if (!response.ok) throw response;
    return "ok";
  };

  it("waits as long as Retry-After says, and tries again after its timeout", async () => {
    const belay = await (await libraryProject()).open();
    const times = [];
    const { url } = await service(() =>
      [() => [429, { "retry-after": "1" }], never, () => [200]][times.push(Date.now()) - 1](),
    );
    expect(await belay.step({ name: "a", backoffMs: 1, timeoutMs: 2000 }, get(url))).toBe("ok");
    expect([times.length, times[1] - times[0] >= 1000]).toEqual([3, true]);
  });

  it("falls back when its retries run out, and stops asking once its breaker is open", async () => {
    const project = await libraryProject();
    const belay = await project.open();
    let requests = 0;
    const { url } = await service(() => [503, { n: ++requests }]);
    for (let n = 0; n < 5; n++)
      expect(await belay.step({ name: "a", backoffMs: 1, retries: 1, fallback: async () => "stale" }, get(url))).toBe(
        "stale",
      );
    expect([requests, (await project.belay(["status", "--json"])).json.escalations]).toEqual([6, []]);
  });

  it("goes to a person when nothing is left, and hands off the job that it ends", async () => {
    const project = await libraryProject();
    const belay = await project.open();
    const { url } = await service(() => [403]);
    const { job } = await belay.supervise({ prompt: "Fetch." }, () => belay.step({ name: "a" }, get(url)));
    expect(job).toMatchObject({ state: "blocked", reason: expect.stringContaining("The step a failed: Forbidden") });
    expect((await project.belay(["status", "--json"])).json.escalations).toMatchObject([{ context: "outside:a" }]);
  });

  it("keeps a service open to others, however many of its requests are bad", async () => {
    const belay = await (await libraryProject()).open();
    const { url } = await service(() => [404]);
    for (let n = 0; n < 4; n++) expect(await codeOf(belay.step({ name: "a" }, get(url)))).toBe("needs_review");
    expect(await belay.step({ name: "a" }, async () => "ok")).toBe("ok");
  });

  it("tries an effect again only when it was certainly not done", async () => {
    const belay = await (await libraryProject()).open();
    let tries = 0;
    const send = (_, { notDone }) =>
      Promise.reject(++tries < 3 ? notDone(new Error("connect ECONNREFUSED")) : new Error("socket hang up"));
    const step = belay.step({ name: "a", backoffMs: 1, retries: 9 }, (signal) =>
      belay.effect({ id: "a", payload: 1, grade: "R0", signal }, send),
    );
    expect([await codeOf(step), tries]).toEqual(["effect_unknown", 3]);
  });

  it.each([
    ["overloaded", 529, null, 4000, 4000],
    ["rate_limit", 429, 7, 7000, 7000],
    ["rate_limit", 429, 3600, null, null],
    ["quota_exhausted", 429, null, null, null],
    ["parse_error", undefined, null, 0, null],
    ["context_overflow", undefined, null, null, 0],
    ["auth", undefined, null, null, null],
    ["unknown", 404, null, null, null],
    ["unknown", undefined, null, 4000, 4000],
  ])(
    "after a third %s (%s, %s s) waits %s ms for a model and %s for a service",
    (name, status, retryAfterS, ...expected) => {
      const waitOf = (kind, failures) =>
        waitBeforeRetry(
          kind,
          { class: name, status, retryAfterS },
          failures,
          { retries: 3, backoffMs: 1000, maxWaitMs: 60_000 },
          {},
        );
      expect([waitOf("model", 3), waitOf("outside", 3), waitOf("model", 4), waitOf("outside", 4)]).toEqual([
        ...expected,
        null,
        null,
      ]);
    },
  );
});
