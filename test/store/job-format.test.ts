import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { laneVariables, requireReferences } from "../../src/core/lane-env.ts";
import { JOB_FORMAT } from "../../src/store/job-format.ts";
import { attemptEndJson, attemptOf, attemptRowOf, jobOf, jsonColumnsOf } from "../../src/store/job-rows.ts";
import { tempFolder } from "../kit/project.ts";
import { unpack } from "../releases/place.mjs";

const JSON_COLUMNS = ["task", "status", "policy", "answer", "changes"];
/** The environment of the Belay process. No value of a format 1 row may be filled in from it. */
const ENV = { HOME: "/home/sam", x: "filled in" };

/** The rows that release 0.1.0 wrote, which are of format 1. There is one job on each lane. */
function releasedRows() {
  const folder = tempFolder();
  unpack("0.1.0.tar.gz", folder);
  const db = new DatabaseSync(join(folder, "state/belay.db"));
  const jobs = db.prepare("select * from jobs order by ordinal").all();
  const attempts = db.prepare("select * from attempts order by started_at").all();
  db.close();
  return { jobs, attempts, queued: jobs.find(({ state }) => state === "queued") };
}

const parsed = (row) => Object.fromEntries(JSON_COLUMNS.map((name) => [name, JSON.parse(row[name])]));
const savedAgain = (row) => ({ ...row, ...jsonColumnsOf(jobOf(row)) });
const lanesOf = ({ policy }) => [policy.lane, ...policy.otherLanes, ...policy.route, policy.peer];

/** A field that is set to undefined is left out. */
function withFields(row, column, fields) {
  return { ...row, [column]: JSON.stringify({ ...JSON.parse(row[column]), ...fields }) };
}

/** Puts a lane with these variables in each of the four places where a policy holds lanes. */
function withLaneEnv(row, env) {
  const lane = { ...parsed(row).policy.lane, env };
  return withFields(row, "policy", { lane, otherLanes: [lane], route: [lane], peer: lane });
}

describe("a row of format 1", () => {
  it("gets an empty list for each one that it lacks", () => {
    const row = withFields(releasedRows().queued, "policy", { notify: undefined, overridden: undefined });
    expect(parsed(row).policy).not.toHaveProperty("prices");
    expect(jobOf(row).policy).toMatchObject({ prices: [], notify: [], overridden: [] });
  });

  it("keeps the lists that it has", () => {
    const notify = [{ target: { type: "slack", url: "${CHAT}" }, on: ["trip"] }];
    const row = withFields(releasedRows().queued, "policy", { notify, overridden: ["model"] });
    expect(jobOf(row).policy).toMatchObject({ notify, overridden: ["model"] });
  });

  it("gives `attendant` as `foregroundProcess`, and `shut` as `excluded`", () => {
    const attendant = { pid: 7, started: "123", host: "example" };
    const shut = { edits: "quota", loops: 1_800_000_000_000 };
    const row = withFields(releasedRows().queued, "task", { attendant, routing: { tried: [], shut, counted: [] } });
    const job = jobOf(row);
    expect(job.foregroundProcess).toEqual(attendant);
    expect(job.routing).toEqual({ tried: [], excluded: shut, counted: [] });
    expect(job).not.toHaveProperty("attendant");
    expect(job).not.toHaveProperty("format");
    expect(parsed(savedAgain(row)).task).toMatchObject({ attendant, routing: { shut } });
  });

  it("gives `turn` as `why`, of a queued job and of an attempt", () => {
    const { queued, attempts } = releasedRows();
    expect(jobOf(queued).status).toEqual({ state: "queued", why: { cause: "start", message: null } });
    expect(attemptOf(attempts[0]).why).toEqual({ cause: "start", message: null });
  });

  it("gives an attempt's `lesson` as `laneOutcome`", () => {
    const attempts = releasedRows().attempts.map(attemptOf);
    expect(Object.fromEntries(attempts.map(({ lane, end }) => [lane, end.laneOutcome]))).toEqual({
      edits: { type: "success" },
      loops: { type: "other", text: expect.stringContaining("brought nothing new") },
      asks: { type: "void" },
      down: { type: "infra", text: expect.stringContaining("Cannot start `./missing`") },
    });
    for (const { end } of attempts) expect(end).not.toHaveProperty("lesson");
  });

  it("gives no `laneOutcome` for an attempt that has no `lesson`", () => {
    const row = withFields(releasedRows().attempts[0], "outcome", { lesson: undefined });
    expect(attemptOf(row).end).not.toHaveProperty("laneOutcome");
  });

  it.each(["${HOME}", "$${x}", "$$${x}", "${UNSET}", "${x:-default}", "a${x}${x}b", "${", "$HOME"])(
    "passes the lane variable %s to the agent as it was written",
    (value) => {
      const lanes = lanesOf(jobOf(withLaneEnv(releasedRows().queued, { VALUE: value })));
      expect(lanes.map((lane) => laneVariables(lane, ENV))).toEqual(Array(4).fill({ VALUE: value }));
      expect(() => requireReferences(lanes[0], ENV)).not.toThrow();
    },
  );

  it("keeps any lane variable literal, however often the job is saved", () => {
    const { queued } = releasedRows();
    const piece = fc.constantFrom("$", "{", "}", "${", "$${", "${HOME}", "x", "UNSET", " ", "\n", "\\", "$&", "값");
    const property = fc.property(fc.string({ unit: piece }), (value) => {
      const released = withLaneEnv(queued, { VALUE: value });
      const saved = savedAgain(released);
      expect(jobOf(saved)).toEqual(jobOf(released));
      expect(savedAgain(saved)).toEqual(saved);
      for (const lane of lanesOf(jobOf(saved))) {
        expect(laneVariables(lane, ENV)).toEqual({ VALUE: value });
        expect(() => requireReferences(lane, ENV)).not.toThrow();
      }
    });
    fc.assert(property, { seed: 16, numRuns: 500 });
  });
});

describe("a row of today's format", () => {
  it("reads as the job that was written", () => {
    const { jobs } = releasedRows();
    expect(jobs.map(({ state }) => state)).toEqual(["done", "blocked", "waiting", "failed", "queued"]);
    for (const row of jobs) expect(jobOf(savedAgain(row)), row.lane).toEqual(jobOf(row));
  });

  it("has the released keys and values, with only the format and the new settings added", () => {
    for (const row of releasedRows().jobs) {
      const {
        task,
        policy: { sandbox: mode, ...policy },
        ...others
      } = parsed(row);
      // These are plain programs and agents with hooks of their own, which keep their variables and their network.
      const files = (lane) => (lane.hooks ? { write: [], read: [], hide: [] } : null);
      const held = (lane) => lane && { ...lane, sandbox: { mode, files: files(lane), env: null, network: null } };
      const lanes = {
        lane: held(policy.lane),
        route: policy.route.map(held),
        otherLanes: policy.otherLanes.map(held),
        peer: held(policy.peer),
      };
      expect(parsed(savedAgain(row)), row.lane).toEqual({
        ...others,
        task: { ...task, format: JOB_FORMAT, after: task.after ? [task.after] : [] },
        policy: { ...policy, ...lanes, addresses: [], prices: [], allowCheckChanges: false, protect: [], review: null },
      });
    }
  });

  it("has the released keys and values for the end of an attempt", () => {
    for (const row of releasedRows().attempts)
      expect(JSON.parse(attemptEndJson(attemptOf(row).end)), row.lane).toEqual(JSON.parse(row.outcome));
  });

  it("has the released columns for an attempt", () => {
    for (const row of releasedRows().attempts) {
      const written = attemptRowOf({ project: row.project, id: row.job }, attemptOf(row));
      expect({ ...written, outcome: null }, row.lane).toEqual({ ...row, outcome: null, sandbox: null });
    }
  });

  it("has its lane variables filled in from the environment", () => {
    const row = withLaneEnv(savedAgain(releasedRows().queued), { ONE: "${HOME}", TWO: "$${x}" });
    expect(laneVariables(jobOf(row).policy.lane, ENV)).toEqual({ ONE: "/home/sam", TWO: "${x}" });
  });
});

describe("the number of a format", () => {
  const numbered = (format) => withFields(savedAgain(releasedRows().queued), "task", { format });

  it("has an upgrade step, from the first number to today's", () => {
    for (let format = 2; format <= JOB_FORMAT; format++) expect(jobOf(numbered(format)).status.state).toBe("queued");
  });

  it("is refused if a newer Belay wrote it", () => {
    expect(() => jobOf(numbered(JOB_FORMAT + 1))).toThrow(/stored by a newer Belay .* Upgrade/);
  });
});
