import { describe, expect, it } from "vitest";
import { BelayError } from "../../src/core/errors.ts";
import { listOperations } from "../../src/store/operations.ts";
import { agentLog, scriptedLane } from "../kit/project.ts";
import { supervised } from "../kit/supervisor.ts";

const STEPS = [{ sh: "cat notes.txt" }, { sh: "echo new > notes.txt" }, { end: "Done." }];

/** Starts a job whose first snapshot waits for the test, and returns once its write has reached Belay. */
async function startWithSlowSnapshot(more = {}, controls = {}) {
  const config = { snapshots: { enabled: true }, lanes: { bot: scriptedLane(STEPS) } };
  const supervisor = await supervised(config, { files: { "notes.txt": "old\n" } });
  const { rt, project } = supervisor;
  const openSnapshots = rt.snapshots;
  const gate = {};
  const opened = new Promise((open, fail) => Object.assign(gate, { open, fail }));
  rt.snapshots = async (...where) => {
    await opened;
    return openSnapshots(...where);
  };
  const ended = supervisor.run("bot", "Rewrite the notes.", more, controls);
  const calls = async () => (await supervisor.events()).filter(({ type }) => type === "call");
  await expect.poll(calls).toHaveLength(2);

  async function notesBefore(id) {
    const [start] = await rt.store.read((tx) => listOperations(tx, { project: project.dir, id }));
    const snapshots = await openSnapshots(project.dir, { enabled: true, maxBytes: 2 ** 30, exclude: [] });
    return snapshots.read(start.before, "notes.txt");
  }
  const outputs = () => agentLog(project).flatMap(({ event }) => (event?.type === "result" ? [event.output] : []));
  return { ...supervisor, gate, ended, notesBefore, outputs };
}

describe("while the first snapshot is taken", () => {
  it("the agent reads, and its first write waits", async () => {
    const { project, gate, ended, notesBefore, outputs, pass } = await startWithSlowSnapshot();
    await pass(5000);
    expect({ outputs: outputs(), notes: project.read("notes.txt") }).toEqual({ outputs: ["old\n"], notes: "old\n" });

    gate.open();
    const job = await ended;
    expect(job).toMatchObject({ state: "done", changes: { count: 1 } });
    expect({ before: await notesBefore(job.id), after: project.read("notes.txt") }).toEqual({
      before: "old\n",
      after: "new\n",
    });
  });

  it("the wait uses none of the job's time", async () => {
    const { gate, ended, pass } = await startWithSlowSnapshot({ limits: { time: 10_000 } });
    await pass(15_000);
    gate.open();
    expect(await ended).toMatchObject({ state: "done" });
  });

  it("a cancel keeps the waiting write from running", async () => {
    const cancel = new AbortController();
    const { project, gate, ended } = await startWithSlowSnapshot({}, { signal: cancel.signal });
    cancel.abort("a test");
    gate.open();
    expect(await ended).toMatchObject({ state: "cancelled" });
    expect(project.read("notes.txt")).toBe("old\n");
  });

  it("a failure of the snapshot is reported, and the job goes on", async () => {
    const { gate, ended, events } = await startWithSlowSnapshot();
    gate.fail(new BelayError("snapshot_failed", "The disk is gone."));
    expect(await ended).toMatchObject({ state: "done" });
    expect(await events()).toContainEqual({
      type: "notice",
      text: expect.stringMatching(/without snapshots.*disk is gone/),
    });
  });
});
