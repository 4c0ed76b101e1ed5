import { writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { BelayError } from "../../src/core/errors.ts";
import { listOperations } from "../../src/store/operations.ts";
import { LoopAttempt } from "../../src/supervisor/runners/library.ts";
import { scriptedLane } from "../kit/project.ts";
import { supervised } from "../kit/supervisor.ts";

const shell = (id, command) => ({ id, tool: "shell", kind: "shell", command, paths: [], input: { command } });

/** A project whose first snapshot waits until the test opens the gate. */
async function withSlowSnapshot(lanes = {}) {
  const supervisor = await supervised({ snapshots: { enabled: true }, lanes }, { files: { "notes.txt": "old\n" } });
  const { rt, project } = supervisor;
  const openSnapshots = rt.snapshots;
  const gate = { isReached: false };
  const opened = new Promise((open, fail) => Object.assign(gate, { open, fail }));
  rt.snapshots = async (...where) => {
    if (gate.isReached) return openSnapshots(...where);
    gate.isReached = true;
    await opened;
    return openSnapshots(...where);
  };

  async function notesBefore(id) {
    const [start] = await rt.store.read((tx) => listOperations(tx, { project: project.dir, id }));
    const settings = { enabled: true, maxBytes: 2 ** 30, exclude: [] };
    const snapshots = await openSnapshots({ project: project.dir, workspace: project.dir, settings });
    return snapshots.read(start.before, "notes.txt");
  }
  return { ...supervisor, gate, notesBefore };
}

/** Starts a job that reads and then writes, and returns once its write has reached Belay. */
async function startReaderAndWriter(more = {}, controls = {}) {
  const supervisor = await withSlowSnapshot();
  const { project } = supervisor;
  const read = [];
  function loop(context) {
    const attempt = new LoopAttempt(context);
    return attempt.run(async () => {
      await attempt.ask(shell("1", "cat notes.txt"));
      read.push(project.read("notes.txt"));
      await attempt.ask(shell("2", "echo new > notes.txt"));
      writeFileSync(project.path("notes.txt"), "new\n");
      return "Done.";
    });
  }
  const ended = supervisor.run(
    "own",
    "Rewrite the notes.",
    { target: { loop: "own" }, role: "worker", ...more },
    { loop, ...controls },
  );
  await expect.poll(() => read).toHaveLength(1);
  return { ...supervisor, ended, read };
}

describe("while the first snapshot is taken", () => {
  it("the agent reads, and its first write waits", async () => {
    const { project, gate, ended, notesBefore, read, pass } = await startReaderAndWriter();
    await pass(5000);
    expect({ read, notes: project.read("notes.txt") }).toEqual({ read: ["old\n"], notes: "old\n" });

    gate.open();
    const job = await ended;
    expect(job).toMatchObject({ state: "done", changes: { count: 1 } });
    expect({ before: await notesBefore(job.id), after: project.read("notes.txt") }).toEqual({
      before: "old\n",
      after: "new\n",
    });
  });

  it("the wait uses none of the job's time", async () => {
    const { gate, ended, pass } = await startReaderAndWriter({ limits: { time: 10_000 } });
    await pass(15_000);
    gate.open();
    expect(await ended).toMatchObject({ state: "done" });
  });

  it("a cancel calls the snapshot off, and keeps the waiting write from running", async () => {
    const cancel = new AbortController();
    const { rt, project, gate, ended, events } = await startReaderAndWriter({}, { signal: cancel.signal });
    cancel.abort("a test");
    gate.open();
    const { id, state } = await ended;
    expect({ state, notes: project.read("notes.txt") }).toEqual({ state: "cancelled", notes: "old\n" });
    expect(await rt.store.read((tx) => listOperations(tx, { project: project.dir, id }))).toEqual([]);
    expect((await events()).filter(({ type }) => type === "notice")).toEqual([]);
  });

  it("a cancel keeps a plain program from starting", async () => {
    const cancel = new AbortController();
    const { project, gate, run, events } = await withSlowSnapshot();
    const ended = run(["sh", "-c", "echo new > notes.txt"], "Rewrite the notes.", {}, { signal: cancel.signal });
    await expect.poll(() => gate.isReached).toBe(true);
    cancel.abort("a test");
    gate.open();
    expect({ state: (await ended).state, notes: project.read("notes.txt") }).toEqual({
      state: "cancelled",
      notes: "old\n",
    });
    expect((await events()).map(({ type }) => type)).not.toContain("agent.launched");
  });

  it("an agent that chooses its own hook timeout does not start", async () => {
    const bot = scriptedLane([{ sh: "echo new > notes.txt", timeout_s: 1 }, { end: "Done." }]);
    const { gate, run, pass, events } = await withSlowSnapshot({ bot });
    const ended = run("bot", "Rewrite the notes.");
    await expect.poll(() => gate.isReached).toBe(true);
    await pass(5000);
    expect((await events()).map(({ type }) => type)).not.toContain("agent.launched");
    gate.open();
    expect(await ended).toMatchObject({ state: "done", changes: { count: 1 } });
  });

  it("a failure of the snapshot is reported, and the job asks before it overwrites a file", async () => {
    const cancel = new AbortController();
    const { gate, ended, events, pendingRequest } = await startReaderAndWriter({}, { signal: cancel.signal });
    gate.fail(new BelayError("snapshot_failed", "The disk is gone."));
    const request = await pendingRequest();
    expect(request.reason).toContain("No snapshot covers notes.txt");
    cancel.abort("a test");
    await ended;
    expect(await events()).toContainEqual({
      type: "notice",
      text: expect.stringMatching(/without snapshots.*disk is gone/),
    });
  });
});
