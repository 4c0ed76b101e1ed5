import type { Config } from "../config/load.ts";
import { locateProject, type Project } from "../config/project.ts";
import { BelayError } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import { openRuntime, type Runtime } from "../supervisor/runtime.ts";
import { enclosingJob } from "../supervisor/service/enclosing-job.ts";
import { type JobService, openJobService } from "../supervisor/service/job-service.ts";
import { say } from "./view/terminal.ts";

export async function refuseInsideJob(): Promise<void> {
  if (await enclosingJob())
    throw new BelayError("refused", "This command is not available inside a job. A person can run it outside.");
}

/** Opens the store for the current project. A command that an agent runs inside a job never does. */
export async function inProject<T>(work: (rt: Runtime, project: Project) => Promise<T>): Promise<T> {
  await refuseInsideJob();
  const project = await locateProject(process.cwd());
  return withRuntime(process.env, (rt) => work(rt, project));
}

/** For commands that work alike inside a job and outside. `ref` is the commit to read settings from. */
export async function withJobService<T>(work: (service: JobService) => Promise<T>, ref?: string): Promise<T> {
  const job = await enclosingJob();
  if (job && ref !== undefined)
    throw new BelayError("refused", "A child has its parent's settings. Leave out --config-ref.");
  if (job) return work((await import("../supervisor/service/client.ts")).remoteJobService(job));
  return inProject((rt, project) => work(jobServiceOf(rt, project, ref)));
}

export function jobServiceOf(rt: Runtime, { name, root }: Project, ref?: string): JobService {
  return openJobService(rt, { project: name, config: () => configFor(root, ref, rt.env), trouble: say });
}

export async function configFor(root: string, ref?: string, env: Env = process.env): Promise<Config> {
  const { configAtRef, configOf } = await import("../supervisor/config.ts");
  return ref === undefined ? configOf(root, env) : configAtRef(process.cwd(), ref, env);
}

export async function withRuntime<T>(env: Env, work: (rt: Runtime) => Promise<T>): Promise<T> {
  const rt = await openRuntime(env);
  try {
    return await work(rt);
  } finally {
    await rt.store.close();
  }
}
