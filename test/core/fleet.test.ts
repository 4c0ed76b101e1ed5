import { expect, it } from "vitest";
import { boundHost, HOST_GRACE_MS, rebased } from "../../src/core/fleet.ts";

const queued = (cause, more = {}) => ({
  host: "a:/h",
  session: null,
  ancestors: [],
  routing: { tried: cause === "start" ? [] : ["bot"] },
  status: { state: "queued", turn: { cause } },
  updatedAtMs: 0,
  ...more,
});
const LATER = HOST_GRACE_MS + 1;

it.each([
  ["a new job runs anywhere", queued("start"), { isStaffed: true }, null],
  ["a session's job stays", queued("start", { session: {} }), {}, "a:/h"],
  ["a child stays", queued("start", { ancestors: ["1"] }), {}, "a:/h"],
  ["a link follows the files", queued("start"), { predecessor: { host: "b:/h", changes: { count: 1 } } }, "b:/h"],
  ["a link follows the branch", queued("start"), { predecessor: { host: "b:/h", worktree: {} } }, "b:/h"],
  ["a link needs only an answer", queued("start"), { predecessor: { host: "b:/h", changes: { count: 0 } } }, null],
  ["a started job stays with a living host", queued("restart"), { isStaffed: true, nowMs: LATER }, "a:/h"],
  ["one with no edits leaves a dead host", queued("wait"), {}, null],
  ["one with edits waits for it", queued("restart"), { hasEdits: true }, "a:/h"],
  ["but not for ever", queued("restart"), { hasEdits: true, nowMs: LATER }, null],
  ["unless a person has decided on those edits", queued("approval"), { hasEdits: true, nowMs: LATER }, "a:/h"],
])("%s", (_, job, around, host) => {
  expect(boundHost(job, { predecessor: null, isStaffed: false, hasEdits: false, nowMs: 0, ...around })).toBe(host);
});

it("moves whole paths only", () => {
  expect(rebased({ a: ["/srv/app", "/srv/app/x", "/srv/apple", "ls /srv/app"] }, "/srv/app", "/b")).toEqual({
    a: ["/b", "/b/x", "/srv/apple", "ls /srv/app"],
  });
});
