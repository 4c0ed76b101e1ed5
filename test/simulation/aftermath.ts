import type { Job } from "../../src/core/job.ts";
import { listHeads } from "../../src/store/audit.ts";
import { listJobs } from "../../src/store/jobs.ts";
import { verifyStore } from "../../src/supervisor/audit/trail.ts";
import { type Fleet, PROJECT } from "./fleet.ts";

/** Holds the store against the world's record at the end. Gives the hashes that vouch for the whole trail. */
export async function checkAftermath(fleet: Fleet): Promise<string[]> {
  const { witness } = fleet;
  const { store, signer } = fleet.stage.rt;
  const jobs = await store.read((tx) => listJobs(tx, PROJECT, 100));
  for (const id of witness.accepted.keys())
    if (!jobs.some((job) => job.id === id)) witness.broke("jobs", `Job ${id} was accepted, and is not in the store.`);
  for (const job of jobs) {
    if (!hasEndedForCause(fleet, job))
      witness.broke("jobs", `Job ${job.id} is ${job.status.state}, which neither its agents nor a person made it.`);
  }
  const { problems, entries } = await verifyStore(store, PROJECT, signer);
  if (problems.length > 0) witness.broke("audit", problems.join("; "));
  if (entries !== witness.entries)
    witness.broke("audit", `${witness.entries} entries were written; ${entries} are left.`);
  return (await store.read((tx) => listHeads(tx, PROJECT))).map(({ hash }) => hash);
}

function hasEndedForCause({ witness }: Fleet, { id, status, answer, after }: Job): boolean {
  if (status.state === "cancelled")
    return witness.unwanted.has(id) || (after !== null && /follows/.test(status.reason));
  if (status.state === "failed") return witness.unwanted.has(id);
  const last = witness.tenures.get(id)?.findLast(({ agent }) => agent?.name.startsWith("agent"));
  return status.state === "done" && last?.finished === true && answer?.trim() === last.agent?.name;
}
