import { BelayError } from "../core/errors.ts";
import type { Job, JobKey } from "../core/job.ts";
import { descendantsOf, findJob, jobIdsWithPrefix, lastRootId } from "../store/jobs.ts";
import type { Tx } from "../store/tables.ts";
import type { Runtime } from "./runtime.ts";

/** `name` is a job's id, a unique prefix of an id, or `last`: the newest job that is not a child. */
export async function resolveJob(rt: Runtime, project: string, name: string): Promise<JobKey> {
  const ids = await rt.store.read(async (tx) => {
    if (name === "last") return lastRootId(tx, project);
    return /^[0-9a-f]{1,8}$/i.test(name) ? jobIdsWithPrefix(tx, project, name.toLowerCase()) : [];
  });
  const [id, another] = ids;
  if (id === undefined && name === "last")
    throw new BelayError(
      "bad_usage",
      `There is no job \`last\`, as project ${project} has no jobs yet. Start one with \`belay run\`.`,
    );
  if (id === undefined) throw noSuchJob({ project, id: name });
  if (another === undefined) return { project, id };
  throw new BelayError("bad_usage", `\`${name}\` could be job ${id} or ${another}. Give more of the id.`);
}

export async function requireJob(tx: Tx, key: JobKey): Promise<Job> {
  const job = await findJob(tx, key);
  if (!job) throw noSuchJob(key);
  return job;
}

function noSuchJob({ project, id }: JobKey): BelayError {
  return new BelayError(
    "bad_usage",
    `There is no job \`${id}\` in project ${project}. \`belay status\` lists its jobs.`,
  );
}

/** The job as it is now, and then its descendants, oldest first. */
export async function treeOf(tx: Tx, key: JobKey): Promise<Job[]> {
  const job = await requireJob(tx, key);
  return [job, ...(await descendantsOf(tx, job))];
}

/** An id that no job has yet. Ids are short enough for a large project to draw the same id twice. */
export async function freshKey(rt: Runtime, project: string): Promise<JobKey> {
  const key = { project, id: rt.randomHex(4) };
  return (await rt.store.read((tx) => findJob(tx, key))) ? freshKey(rt, project) : key;
}

/** The jobs that this one follows directly. */
export function predecessorsOf(tx: Tx, { project, after }: Pick<Job, "project" | "after">): Promise<Job[]> {
  return Promise.all(after.map(({ id }) => requireJob(tx, { project, id })));
}
