import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { confine } from "../../src/sdk/index.ts";
import { libraryProject, service } from "../kit/library.ts";
import { describeOnBothStores } from "../kit/postgres.ts";
import { tempFolder } from "../kit/project.ts";

const never = () => new Promise(() => {});
const rejection = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );

describeOnBothStores("an effect", (freshEnv) => {
  async function setUp(config = undefined) {
    const project = await libraryProject({ env: await freshEnv(), config });
    const runs = [];
    const run = (payload) => ({ number: runs.push(payload) });
    return { project, belay: await project.open(), runs, run };
  }

  it("cannot be led out of its folder by ../, an absolute path or a link, nor can a job's call", async () => {
    const { project, belay } = await setUp({ approvals: { wait: "0s" } });
    symlinkSync(project.env.HOME, project.path("link"));
    for (const path of ["../user/x", join(project.env.HOME, "x"), "link/x"]) {
      expect(() => confine(project.dir, path)).toThrow(expect.objectContaining({ code: "path_escapes" }));
      const write = (job) => job.call({ tool: "write", kind: "write", paths: [path] }, () => project.write(path, "x"));
      expect((await belay.supervise({ prompt: path, role: "worker" }, write)).job.state).toBe("waiting");
    }
    expect(project.exists("../user/x")).toBe(false);
  });

  it("of high risk cannot run without approval, runs what was approved, and is audited from decision to outcome", async () => {
    const { project, belay, runs, run } = await setUp();
    const payload = { to: "a@example.com" };
    const mail = { id: "mail-1", name: "mail", payload };
    const pending = await rejection(belay.effect({ ...mail, wait: false }, run));
    expect(await rejection(belay.effect({ ...mail, grade: "R0", wait: false }, run))).toMatchObject({
      code: "approval_pending",
      request: pending.request,
    });
    expect((await project.belay(["approve", pending.request])).code).toBe(5);

    const waiting = belay.effect(mail, run);
    payload.to = "changed@example.com";
    expect(runs).toEqual([]);
    expect((await project.decide()).action.input).toEqual({ id: "mail-1", payload: { to: "a@example.com" } });
    expect([await waiting, runs]).toEqual([{ number: 1 }, [{ to: "a@example.com" }]]);
    expect((await project.trail()).slice(1)).toMatchObject([
      { type: "approval.requested", request: pending.request },
      { type: "approval.decided", approved: true, by: "lead" },
      { type: "approval.applied" },
      { type: "effect.claimed", id: "mail-1", approved_by: "lead" },
      { type: "effect.settled", id: "mail-1", state: "done" },
    ]);
    expect((await project.belay(["audit", "verify"])).code).toBe(0);
  });

  it("that is denied stays denied, and one that a rule decides asks nobody", async () => {
    const rules = [
      { tool: "effect:ping", verdict: "allow" },
      { tool: "effect:pay", verdict: "deny" },
    ];
    const { project, belay, runs, run } = await setUp({ rules });
    const denied = rejection(belay.effect({ id: "a", payload: 1 }, run));
    await project.decide("deny");
    const again = [
      denied,
      rejection(belay.effect({ id: "a", payload: 1 }, run)),
      rejection(belay.effect({ id: "b", name: "pay", grade: "R0", payload: 1 }, run)),
    ];
    expect((await Promise.all(again)).map(({ code }) => code)).toEqual(["denied", "denied", "denied"]);
    await belay.effect({ id: "c", name: "ping", payload: 3 }, run);
    expect(runs).toEqual([3]);
  });

  it("runs once for its id, whoever races, and separately for another id", async () => {
    const { project, belay, runs, run } = await setUp();
    const slowly = (payload) => new Promise((resolve) => setTimeout(resolve, 100)).then(() => run(payload));
    const ticket = { id: "티켓 1", payload: { a: 1, b: "\u0000" }, grade: "R0" };
    const others = await Promise.all([project.open(), project.open()]);
    const racers = [belay, ...others].flatMap((each) => Array.from({ length: 10 }, () => each.effect(ticket, slowly)));
    expect(await Promise.all(racers)).toEqual(Array(30).fill({ number: 1 }));
    expect(await belay.effect({ ...ticket, payload: { b: "\u0000", a: 1 } }, run)).toEqual({ number: 1 });
    expect(await belay.effect({ ...ticket, id: "티켓 2" }, run)).toEqual({ number: 2 });
    expect([(await rejection(belay.effect({ ...ticket, payload: {} }, run))).code, runs.length]).toEqual([
      "effect_conflict",
      2,
    ]);
  });

  it("that fails or times out is unknown, until a person, the service or its late result says", async () => {
    const { project, belay, runs, run } = await setUp();
    const [thrown, late, slow] = ["thrown", "late", "slow"].map((id) => ({
      id,
      payload: id,
      grade: "R0",
      timeoutMs: 300,
    }));
    const cause = new Error("socket hang up");
    expect(await rejection(belay.effect(thrown, () => Promise.reject(cause)))).toMatchObject({
      code: "effect_unknown",
      cause,
    });
    for (const reconcile of [undefined, async () => undefined, async () => ({}), () => Promise.reject(cause)])
      expect((await rejection(belay.effect({ ...thrown, reconcile }, run))).code).toBe("effect_unknown");
    expect((await project.belay(["status"])).stdout).toContain("unknown outcome: thrown");
    await project.belay(["effects", "resolve", "thrown", "--done", "--result", '{"number": 7}']);
    expect(await belay.effect(thrown, run)).toEqual({ number: 7 });

    let finish = (_) => {};
    expect((await rejection(belay.effect(late, () => new Promise((resolve) => (finish = resolve))))).message).toContain(
      "timed out",
    );
    // The service has nothing yet, and gets it while Belay is still too wary to believe that.
    const reconcile = async () => finish("arrived") ?? { done: false };
    expect([await belay.effect({ ...late, reconcile }, run), runs]).toEqual(["arrived", []]);

    await rejection(belay.effect(slow, never));
    expect(await belay.effect({ ...slow, reconcile: async () => ({ done: false }) }, run)).toEqual({ number: 1 });
  });

  it("that certainly did not happen keeps its approval, and one that is aborted while it waits never runs", async () => {
    const { project, belay, runs, run } = await setUp();
    const refused = new Error("ECONNREFUSED");
    const first = rejection(
      belay.effect({ id: "a", payload: 1 }, (_, { notDone }) => Promise.reject(notDone(refused))),
    );
    await project.decide();
    expect([await first, await belay.effect({ id: "a", payload: 1, wait: false }, run)]).toEqual([
      refused,
      { number: 1 },
    ]);
    const stop = new AbortController();
    expect(
      await rejection(
        belay.effect({ id: "b", payload: 2, signal: stop.signal, onRequest: () => stop.abort("enough") }, run),
      ),
    ).toBe("enough");
    expect(runs).toEqual([1]);
  });

  it("is never run twice, and never lost, whichever of its steps its process is killed at", async () => {
    const project = await libraryProject({ env: await freshEnv() });
    const mail = await service();
    const belay = await project.open();
    // The steps are the start and the commit of each transaction, the moments before and after the send, and the end.
    const program = (id, step) => `
      import { DatabaseSync } from "${join(import.meta.dirname, "../../node_modules/@photostructure/sqlite/dist/index.mjs")}";
      import pg from "${join(import.meta.dirname, "../../node_modules/pg/lib/index.js")}";
      import { openBelay } from "belay-agents";
      // The binding's own methods are read-only.
      DatabaseSync.prototype = Object.create(DatabaseSync.prototype, { exec: { value: DatabaseSync.prototype.exec, writable: true } });
      const belay = await openBelay();
      let steps = 0;
      const step = () => ++steps === ${step} && process.kill(process.pid, "SIGKILL");
      for (const [owner, method] of [[pg.Client.prototype, "query"], [DatabaseSync.prototype, "exec"]]) {
        const real = owner[method];
        owner[method] = function (...args) { if (/^(begin|start|commit)/.test(args[0].text ?? args[0])) step(); return real.apply(this, args); };
      }
      await belay.effect({ id: "${id}", payload: "${id}", name: "mail" }, async (body) => {
        step();
        await fetch("${mail.url}", { method: "POST", body });
        step();
        return "sent";
      });
      step();
      await belay.close();`;

    const seen = [];
    for (let step = 1, code = null; code === null; step++) {
      const options = { id: `mail-${step}`, payload: `mail-${step}`, name: "mail", graceMs: 0 };
      const { request } = await rejection(belay.effect({ ...options, wait: false }, never));
      await project.belay(["approve", request], project.approver);
      const killed = await project.node(program(options.id, step));
      code = killed.code;
      expect(killed.stderr).toBe("");
      const sent = () => mail.bodies.filter((body) => body === options.id).length;
      const send = async (body) => (await fetch(mail.url, { method: "POST", body })) && "sent";
      const before = sent();
      const blind = await belay.effect({ ...options, wait: false }, send).catch((error) => error.code);
      seen.push(`${before} ${blind}`);
      if (blind !== "sent") expect(sent()).toBe(before);
      const reconcile = async () => (sent() > 0 ? { done: true, result: "sent" } : { done: false });
      expect([await belay.effect({ ...options, reconcile, wait: false }, send), sent()]).toEqual(["sent", 1]);
    }
    expect([...new Set(seen)]).toEqual(["0 sent", "0 effect_unknown", "1 effect_unknown", "1 sent"]);
    expect((await project.belay(["audit", "verify"])).code).toBe(0);
  });
});

describe("an effect's approval", () => {
  const failing = (_, { notDone }) => Promise.reject(notDone(new Error("offline")));
  async function setUp() {
    const project = await libraryProject();
    const belay = await project.open();
    const ask = (options, run = () => "ran") =>
      belay.effect({ payload: 1, wait: false, ...options }, run).catch((error) => error);
    const grades = async () =>
      (await project.belay(["approvals", "--json"])).json.approvals.map(({ grade }) => grade).sort();
    return { project, belay, ask, grades };
  }

  it("is asked at the highest grade ever stated, in a job too", async () => {
    const { belay, ask, grades } = await setUp();
    const lesser = await ask({ id: "a", grade: "R1" });
    expect((await ask({ id: "a" })).request).not.toBe(lesser.request);
    await belay.supervise({ prompt: "Send." }, () => ask({ id: "a", grade: "R0" }));
    expect(await grades()).toEqual(["R1", "R2", "R2"]);
  });

  it("is not replaced by a later rule once denied, and ends with its approver's rights", async () => {
    const { project, ask } = await setUp();
    const decide = async (verb, options, ...flags) =>
      project.belay([verb, (await ask(options)).request, ...flags], project.approver);
    await decide("deny", { id: "a", name: "mail" });
    await decide("approve", { id: "b", name: "mail" }, "--allow", "effect:mail");
    expect([(await ask({ id: "a", name: "mail" })).code, await ask({ id: "c", name: "mail" })]).toEqual([
      "denied",
      "ran",
    ]);

    const { credential } = (await project.belay(["approvers", "add", "second", "--json"], project.approver)).json;
    await project.belay(["approve", (await ask({ id: "d" })).request], { env: { BELAY_CREDENTIAL: credential } });
    expect((await ask({ id: "d" }, failing)).message).toBe("offline");
    await project.belay(["approvers", "revoke", "second"], project.approver);
    expect((await ask({ id: "d" })).code).toBe("approval_pending");
  });
});

describe("an effect in trouble", () => {
  it("is not run again while a request that failed may yet arrive", async () => {
    const belay = await (await libraryProject()).open();
    const options = { id: "a", payload: 1, grade: "R0", graceMs: 3000 };
    await rejection(belay.effect(options, () => Promise.reject(new Error("timed out"))));
    const answers = [{ done: false }, { done: true, result: "arrived" }];
    expect(await belay.effect({ ...options, reconcile: async () => answers.shift() }, () => "twice")).toBe("arrived");
  });

  it("is done though its result cannot be stored or Belay is closed, and takes no payload that JSON would empty", async () => {
    const project = await libraryProject();
    const belay = await project.open();
    const [a, b] = ["a", "b"].map((id) => ({ id, payload: 1, grade: "R0" }));
    for (const [options, run] of [[{ ...a, payload: new Set([1]) }, () => 1], [a], [a, () => 1n]])
      expect((await rejection(belay.effect(options, run))).code).toBe("bad_usage");
    expect(await belay.effect(a, () => "twice")).toBeUndefined();
    const other = await project.open();
    expect(await other.effect(b, async () => void other.close() ?? sleep(50, "sent"))).toBe("sent");
  });

  it("takes its program with it when Belay is killed", async () => {
    const project = await libraryProject();
    await project.belay([
      "effects",
      "run",
      "--id",
      "a",
      "--grade",
      "R0",
      "--",
      "sh",
      "-c",
      "echo $$ > pid; echo up; sleep 0.5; kill -9 $PPID; exec sleep 600",
    ]);
    await expect
      .poll(() => spawnSync("ps", ["-o", "args=", "-p", project.read("pid").trim()]).stdout.toString())
      .toMatch(/^$|defunct/);
  });

  it("holds up the step that it is in, whose fallback never sends as well", async () => {
    const project = await libraryProject();
    const belay = await project.open();
    const step = (run) => belay.step({ name: "a", timeoutMs: 200, retries: 0, fallback: async () => "fallback" }, run);
    const waiting = step(() => belay.effect({ id: "a", payload: 1 }, () => sleep(500, "sent")));
    await project.decide();
    expect(await waiting).toBe("sent");
    const lost = () =>
      belay.effect({ id: "b", payload: 1, grade: "R0" }, () =>
        sleep(50).then(() => Promise.reject(new Error("hang up"))),
      );
    expect((await rejection(step(() => Promise.all([lost(), Promise.reject(new Error("other"))])))).code).toBe(
      "effect_unknown",
    );
  });
});

describe("confine", () => {
  it("gives a path inside its folder or throws, whatever the way there", () => {
    const root = join(tempFolder(), "root");
    mkdirSync(join(root, "in"), { recursive: true });
    for (const [name, target] of Object.entries({ out: "..", back: "in", dangling: "../none/x", loop: "loop" }))
      symlinkSync(target, join(root, name));
    const path = fc.array(
      fc.constantFrom("..", ".", "", "in", "out", "back", "dangling", "loop", "root", "root2", "new", "\0"),
      { maxLength: 6 },
    );
    const property = fc.property(path, (parts) => {
      try {
        expect(`${confine(root, parts.join("/"))}/`).toMatch(new RegExp(`^${root}/(?!out/|back/|dangling/)`));
      } catch (error) {
        expect(error.code).toBe("path_escapes");
      }
    });
    fc.assert(property, { seed: 8, numRuns: 2000 });
    expect([confine(root, "back/new"), confine(root, join(root, "in"))]).toEqual([
      join(root, "in/new"),
      join(root, "in"),
    ]);
  });
});
