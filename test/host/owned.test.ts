import { expect, it } from "vitest";
import { OwnedProcesses } from "../../src/host/processes/owned.ts";

/** Above any real process id, so that none is this test's own. */
const [LEADER, MEMBER] = [9_000_001, 9_000_002];
const inGroup = (pid, started = "first") => ({ pid, started, parent: 1, group: LEADER, carries: () => false });

function ownedAfterSeeingLeader() {
  const owned = new OwnedProcesses("marker");
  owned.remember(inGroup(LEADER));
  owned.among([inGroup(LEADER)]);
  return owned;
}

it("a group stays a launch's own after its leader has ended", () => {
  expect(ownedAfterSeeingLeader().among([inGroup(MEMBER)])).toMatchObject([{ pid: MEMBER }]);
});

it("a group is a stranger's once its id names a new process", () => {
  const owned = ownedAfterSeeingLeader();
  expect(owned.among([inGroup(LEADER, "later"), inGroup(MEMBER)])).toEqual([]);
  expect(owned.among([inGroup(MEMBER)])).toEqual([]);
});

it("a group that was seen empty is forgotten", () => {
  const owned = ownedAfterSeeingLeader();
  owned.among([]);
  expect(owned.among([inGroup(MEMBER)])).toEqual([]);
});
