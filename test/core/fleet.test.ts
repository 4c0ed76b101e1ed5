import { expect, it } from "vitest";
import { boundHost, HOST_GRACE_MS, holdForOtherWorker, rebased } from "../../src/core/fleet.ts";

const queued = (cause, more = {}) => ({
  host: "a:/h",
  session: null,
  ancestors: [],
  after: [],
  routing: { tried: cause === "start" ? [] : ["bot"] },
  status: { state: "queued", why: { cause } },
  updatedAtMs: 0,
  ...more,
});
const link = (more, state = "done") => ({ host: "b:/h", status: { state }, ...more });
const LATER = HOST_GRACE_MS + 1;

it.each([
  ["a new job runs anywhere", queued("start"), { hasWorker: true }, null],
  ["a session's job stays", queued("start", { session: {} }), {}, "a:/h"],
  ["a child stays", queued("start", { ancestors: ["1"] }), {}, "a:/h"],
  ["a link follows the files", queued("start"), { followed: [link({ changes: { count: 1 } })] }, "b:/h"],
  ["a link follows the branch", queued("start"), { followed: [link({ worktree: {} })] }, "b:/h"],
  ["a link needs only an answer", queued("start"), { followed: [link({ changes: { count: 0 } })] }, null],
  [
    "or the files of an earlier link",
    queued("start"),
    { followed: [link({ host: "c:/h" }), link({ changes: { count: 1 } })] },
    "b:/h",
  ],
  [
    "a broken chain is anybody's to cancel",
    queued("start"),
    { followed: [link({ worktree: {} }, "cancelled"), link({ worktree: {} })] },
    null,
  ],
  ["a started job stays with a living host", queued("restart"), { hasWorker: true, nowMs: LATER }, "a:/h"],
  ["one with no edits leaves a dead host", queued("wait"), {}, null],
  ["one with edits waits for it", queued("restart"), { hasEdits: true }, "a:/h"],
  ["but not for ever", queued("restart"), { hasEdits: true, nowMs: LATER }, null],
  ["unless a person has decided on those edits", queued("approval"), { hasEdits: true, nowMs: LATER }, "a:/h"],
])("%s", (_, job, around, host) => {
  expect(boundHost(job, { followed: [], hasWorker: false, hasEdits: false, nowMs: 0, ...around })).toBe(host);
});

it("moves whole paths only", () => {
  expect(rebased({ a: ["/srv/app", "/srv/app/x", "/srv/apple", "ls /srv/app"] }, "/srv/app", "/b")).toEqual({
    a: ["/b", "/b/x", "/srv/apple", "ls /srv/app"],
  });
});

it("leaves a job beyond its share to other hosts, but not for ever", () => {
  const posts = ["a:/h", "b:/h"].map((host) => ({ host, lanes: ["bot"] }));
  const fleetView = { own: posts[0], all: posts, leftSinceMs: new Map([["1", 0]]) };
  const heldOn = (running, nowMs, name = "bot") =>
    holdForOtherWorker(queued("start", { id: "1" }), { name, concurrency: 2 }, fleetView, running, nowMs)?.on;
  expect([heldOn([posts[1]], 0), heldOn([posts[0]], 0), heldOn([posts[0]], 6000), heldOn([], 0, "other")]).toEqual([
    undefined,
    "share",
    undefined,
    "host",
  ]);
});
