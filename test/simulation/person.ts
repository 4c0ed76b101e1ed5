import { hasCode } from "../../src/core/errors.ts";
import { decide } from "../../src/supervisor/approvals/decide.ts";
import { listPending, resolveApproval } from "../../src/supervisor/approvals/list.ts";
import { listEffects } from "../../src/supervisor/effects/list.ts";
import { resolveEffect } from "../../src/supervisor/effects/resolve.ts";
import { cancelJob } from "../../src/supervisor/jobs/cancel.ts";
import type { Runtime } from "../../src/supervisor/runtime.ts";
import { resumeJob } from "../../src/supervisor/worker/resume.ts";
import { type Fleet, PROJECT } from "./fleet.ts";
import type { Process } from "./process.ts";

/** A person who looks in now and then, and sees to whatever waits for one. */
export async function servePeople(fleet: Fleet, rt: Runtime, self: Process): Promise<void> {
  while (!fleet.leaving.signal.aborted) {
    await self.turn(fleet.random.int(1000, 7000));
    if (fleet.witness.seen.has("approval.requested")) await decideRequests(fleet, rt);
    if (fleet.witness.seen.has("effect.claimed")) await resolveEffects(fleet, rt, self);
    await resumeJobs(fleet, rt, self);
  }
}

async function decideRequests({ random, witness }: Fleet, rt: Runtime): Promise<void> {
  for (const { id, action } of await listPending(rt, PROJECT)) {
    const request = await resolveApproval(rt, PROJECT, id);
    const approve = random.chance(75);
    if (approve) witness.approved(action.command ?? (action.input as { id: string }).id, id);
    await decide(rt, request, { terminal: true }, { approve, comment: null }).catch(unless(/withdrawn/));
  }
}

/** Scripts can ask the service themselves. A job's effect takes a person. */
async function resolveEffects(fleet: Fleet, rt: Runtime, self: Process): Promise<void> {
  for (const { id, job } of await listEffects(rt, PROJECT, 10, "unknown")) {
    const done = fleet.service.look(id);
    if (done === null || job === null) continue;
    fleet.note(self, `finds that ${id} is ${done ? "" : "not "}done`, `resolved as ${done ? "" : "not "}done`);
    await resolveEffect(rt, PROJECT, id, { done }).catch(unless(/Only an unknown one/));
  }
}

async function resumeJobs(fleet: Fleet, rt: Runtime, self: Process): Promise<void> {
  for (const [id, state] of fleet.witness.states) {
    // A cancel finds nothing to do if the job is done, and a message may then have begun a follow-up.
    if (state === "blocked" && fleet.witness.unwanted.has(id))
      await cancelJob(rt, { project: PROJECT, id }, fleet.foregroundOf(self).watcher);
    if ((state !== "blocked" && state !== "failed") || fleet.witness.unwanted.has(id)) continue;
    fleet.witness.resuming.add(self);
    await resumeJob(rt, { project: PROJECT, id }, { queue: true }, fleet.foregroundOf(self)).catch(
      unless(/follows job/),
    );
    fleet.witness.resuming.delete(self);
  }
}

/** For a refusal that a race with another process explains. */
export function unless(expected: RegExp): (error: Error) => void {
  return (error) => {
    if (!hasCode(error, "refused") || !expected.test(error.message)) throw error;
  };
}
